//! Commands from `salt`, `salt-run` and the like. They are not sealed, but carry credentials.

use std::sync::Arc;

use api::{Args, Kind, Result};
use proto::message::{ClearRequest, Credentials};
use proto::zmtp::Responder;
use value::{Map, Value, map};

use crate::access::{self, Denial, Principal};
use crate::delivery::answer_inquiry;
use crate::master::Master;
use crate::pool::Pool;
use crate::publish::{publish, republish};
use crate::runner::Call;
use crate::tiers;

/// The wheel functions that only the daemon can answer.
pub const CONNECTED: &str = "minions.connected";
pub const SYNDICS: &str = "minions.syndics";

/// What Salt's clients put beside a function's arguments.
const CLIENT_FIELDS: &[&str] = &["client", "cmd", "fun", "full_return", "print_event", "user"];

pub async fn serve(master: &Arc<Master>, link: &mut Responder, load: Map) -> Value {
    if load.get_str("cmd") == Some(proto::join::COMMAND) {
        drop(load);
        return crate::keys::join(master, link).await.to_value();
    }
    let served = match ClearRequest::parse(load) {
        Ok(Some(request)) => dispatch(master, link, request).await,
        Ok(None) => Ok(Map::new().into()),
        Err(error) => Err(api::Error::from(error).into()),
    };
    served.unwrap_or_else(|denial| {
        tracing::warn!("A command from {} was refused: {}", link.peer(), denial.message);
        denial.into()
    })
}

async fn dispatch(
    master: &Arc<Master>,
    link: &mut Responder,
    request: ClearRequest,
) -> Result<Value, Denial> {
    Ok(match request {
        ClearRequest::Publish { publish: job, credentials } => {
            let sender = identify(master, link, credentials, job.user.as_deref()).await?;
            publish(master, sender, job).await.to_value()
        }
        ClearRequest::Republish { publish: job, credentials } => {
            let sender = identify(master, link, credentials, job.user.as_deref()).await?;
            republish(master, sender, job).await.to_value()
        }
        ClearRequest::Fates { jid, minions, with_returns, user, credentials } => {
            let sender = identify(master, link, credentials, user.as_deref()).await?;
            let answer =
                move |it: &Master| Ok(answer_inquiry(it, &sender, &jid, minions, with_returns));
            master.work(Pool::Disk, answer).await??
        }
        ClearRequest::Runner { fun, load, credentials } => {
            let sender = identify(master, link, credentials, load.get_str("user")).await?;
            // Salt's client nests the whole call under `kwarg`.
            let nested =
                load.get("kwarg").and_then(Value::as_map).filter(|_| !load.contains_key("arg"));
            let call =
                admit(master, &sender, Kind::Runner, fun, arguments(nested.unwrap_or(&load))?)?;
            let reply = map! { "tag" => call.tag(), "jid" => &call.jid };
            call.start(master);
            reply.into()
        }
        ClearRequest::Wheel { fun, load, credentials } => {
            let sender = identify(master, link, credentials, load.get_str("user")).await?;
            wheel(master, &sender, fun, arguments(&load)?).await?.into()
        }
        ClearRequest::MakeToken { load, credentials } => {
            // Salt's clients take anything but an empty reply for a token.
            let made = access::make_token(master, credentials, &load, link.peer()).await;
            made.map_or_else(|_| "".into(), Value::from)
        }
        ClearRequest::Census { cursor, credentials } => {
            if !identify(master, link, credentials, None).await?.is_unrestricted() {
                return Err(Denial::unauthorized(
                    "Only the master's own key may ask for a census.",
                ));
            }
            master.work(Pool::Disk, move |it| tiers::take_census(it, &cursor)).await?.into()
        }
        ClearRequest::GetToken { token } => access::get_token(master, token).await?.into(),
        ClearRequest::CheckToken { token } => access::check_token(master, token).await?.into(),
        ClearRequest::RevokeToken { token } => access::revoke_token(master, token).await?.into(),
        ClearRequest::Ping { load } => load.into(),
    })
}

async fn identify(
    master: &Arc<Master>,
    link: &mut Responder,
    credentials: Credentials,
    claimed: Option<&str>,
) -> Result<Principal, Denial> {
    let sender = Principal::authenticate(master, credentials, claimed, link.peer()).await?;
    link.trust();
    Ok(sender)
}

fn admit(
    master: &Master,
    sender: &Principal,
    kind: Kind,
    fun: String,
    args: Args,
) -> Result<Call, Denial> {
    master.access.blacklist.check(sender, &[])?;
    sender.may_call(kind, &fun, &args)?;
    let call = Call::admit(master, kind, fun, args, sender.name())?;
    master.ledger.enter(&call.jid, sender, false);
    Ok(call)
}

async fn wheel(
    master: &Arc<Master>,
    sender: &Principal,
    fun: String,
    args: Args,
) -> Result<Map, Denial> {
    let show_ip = args.named.get("show_ip").is_some_and(Value::is_truthy);
    let name = format!("wheel.{fun}");
    let call = admit(master, sender, Kind::Wheel, fun.clone(), args)?;
    let tag = call.tag();
    let mut data =
        map! { "fun" => name, "jid" => &call.jid, "tag" => &tag, "user" => sender.name() };
    let outcome = match fun.as_str() {
        CONNECTED => map! { "return" => connected(master, show_ip).await?, "success" => true },
        SYNDICS => map! { "return" => master.describe_syndics(), "success" => true },
        _ => call.run(master.clone()).await,
    };
    data.extend(["return", "success"].map(|field| (field, outcome.get(field))));
    Ok(map! { "tag" => tag, "data" => data })
}

async fn connected(master: &Arc<Master>, show_ip: bool) -> Result<Value> {
    crate::roster::catch_up(master, Default::default()).await?;
    let found = master.work(Pool::Control, |it| Ok(it.connected())).await?;
    Ok(match show_ip {
        true => found.into_iter().map(|(id, at)| (id, at.to_string())).collect::<Map>().into(),
        false => found.into_keys().collect(),
    })
}

/// A call gives its arguments as `arg` and `kwarg`, or by name among its own fields.
pub fn arguments(call: &Map) -> Result<Args> {
    let mut named = call.clone();
    let positional: Vec<Value> = named.remove("arg").unwrap_or_default().to()?;
    let keywords: Map = named.remove("kwarg").unwrap_or_default().to()?;
    let is_argument = |name: &str| !name.starts_with("__") && !CLIENT_FIELDS.contains(&name);
    named.retain(|name, _| name.as_str().is_some_and(is_argument));
    let mut args = Args::from_wire(&positional);
    args.named.extend(named.into_iter().chain(keywords));
    args.named.remove("__kwarg__");
    Ok(args)
}
