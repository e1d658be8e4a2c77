//! Requests from minions, on either wire. An accepted minion is authenticated, but not trusted.

pub mod events;
mod files;
mod mine;
mod peer;
mod pillar;
mod pin;
pub mod returns;
mod secret;
mod settings;
mod syndic;
mod upload;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use api::{Context, Result, bail};
pub use files::FileService;
pub use pin::Pin;
use proto::message::{EventBatch, Opened, REFUSAL, Request, Sealed, bad_load};
use proto::zmtp::Responder;
use store::KeyState;
use value::{Map, Value, map};

use crate::delivery;
use crate::keys::{KeyAdmin, Selection};
use crate::master::Master;
use crate::native::Line;
use crate::pool::Pool;
use crate::roster::{self, Changes, Member};
use crate::tiers;

/// A request whose sender has been proved. Handlers learn who is asking from here alone.
pub struct Caller {
    member: Arc<Member>,
    opened: Opened,
    /// The size of the request on the wire.
    bytes: usize,
}

impl Caller {
    /// Salt's minion masks nothing, so what it reports is masked here.
    fn load_as_shown(&self) -> Map {
        const REPORTS: [&str; 3] = ["_return", "_minion_event", "_mine"];
        const TOLD: [&str; 5] = ["return", "fun_args", "arg", "data", "events"];
        let mut load = self.opened.load.clone();
        let is_report = load.get_str("cmd").is_some_and(|command| REPORTS.contains(&command));
        let secrets = self.member.secrets.lock();
        if is_report && !self.opened.is_native() && !secrets.is_empty() {
            let mask = secrets.mask();
            let told = load.iter_mut().filter(|(name, _)| TOLD.iter().any(|it| *name == it));
            told.for_each(|(_, value)| *value = mask.value(value));
        }
        load
    }
}

/// Returns the reply frame.
pub async fn serve(
    master: &Arc<Master>,
    link: &mut Responder,
    sealed: Sealed,
    bytes: usize,
) -> Result<Vec<u8>> {
    roster::catch_up(master, Changes::default()).await?;
    let id = sealed.id.clone();
    let caller = match master.work_sized(bytes, move |it| authenticate(it, &sealed, bytes)).await? {
        Ok(caller) => Arc::new(caller),
        Err(error) => {
            tracing::info!("A request from {} as {id} was refused: {error}", link.peer());
            return Ok(bad_load());
        }
    };
    link.trust_within(caller.member.visits.begin())?;
    *caller.member.address.lock() = Some(link.peer().ip().to_canonical());
    Ok(answer_or_excuse(master, link, &caller).await)
}

/// Returns the reply's body. An error means that the request could not be read.
pub async fn serve_native(
    master: &Arc<Master>,
    member: Arc<Member>,
    mut line: Arc<Line>,
    body: Arc<Vec<u8>>,
) -> Result<Vec<u8>> {
    roster::catch_up(master, Changes::default()).await?;
    if member.lines.is_revoked() {
        bail!("its key is no longer accepted");
    }
    let (id, bytes) = (member.id.clone(), body.len());
    let opened = master.work_sized(bytes, move |_| Opened::native(&id, &body)).await??;
    Ok(answer_or_excuse(master, &mut line, &Arc::new(Caller { member, opened, bytes })).await)
}

async fn answer_or_excuse(
    master: &Arc<Master>,
    link: &mut impl Hangup,
    caller: &Arc<Caller>,
) -> Vec<u8> {
    answer(master, link, caller).await.unwrap_or_else(|error| {
        let command = caller.opened.load.get_str("cmd").unwrap_or_default();
        tracing::error!("The request {command:.32?} from {} failed: {error}", caller.member.id);
        // As from Salt's master.
        caller.opened.reply(&"".into())
    })
}

fn authenticate(master: &Master, sealed: &Sealed, bytes: usize) -> Result<Caller> {
    let settings = &master.config.keys;
    let member = master.roster.get(&sealed.id).context(|| "it has no accepted key")?;
    let session = member.session(settings.publish_session).context(|| "it has to sign in")?;
    let opened = sealed.open(&session)?;
    if !member.sent(&opened) {
        bail!("it did not prove that it holds the accepted key");
    }
    if settings.request_server_ttl > 0 {
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        let sent = opened.timestamp().and_then(|sent| u64::try_from(sent).ok()).unwrap_or_default();
        if now.saturating_sub(sent) > settings.request_server_ttl.into() {
            bail!("it is older than request_server_ttl");
        }
    }
    Ok(Caller { member, opened, bytes })
}

async fn answer(
    master: &Arc<Master>,
    link: &mut impl Hangup,
    caller: &Arc<Caller>,
) -> Result<Vec<u8>> {
    let Some(request) = Request::parse(&caller.load_as_shown())? else {
        return Ok(caller.opened.reply(&Map::new().into()));
    };
    let _timer = master.metrics.time_request(request.command());
    let result = match request {
        Request::Pillar { .. } => {
            let compile = caller.member.in_turn(pillar::serve(master, caller, request));
            return unless_abandoned(link, compile).await;
        }
        Request::OpenJobs { after } => delivery::open_jobs(master, &caller.member, after).await?,
        Request::Receipts { jobs } => delivery::take_receipts(master, &caller.member, jobs).await?,
        Request::Rendezvous { jid, message } => {
            unless_abandoned(link, syndic::rendezvous(master, &caller.member, jid, message)).await?
        }
        Request::MineGet { tgt, tgt_type, fun } => {
            let read = mine::get(master, &caller.member, (tgt, tgt_type, fun));
            unless_abandoned(link, caller.member.in_turn(read)).await?
        }
        Request::PeerReturns { jid } => {
            let read = peer::returns_so_far(master, &caller.member, jid);
            unless_abandoned(link, caller.member.in_turn(read)).await?
        }
        Request::SyndicReturn { load } => {
            tiers::accept_returns(master, &caller.member, load).await?
        }
        Request::SyndicCensus { page } => syndic::census(master, &caller.member, page).await,
        Request::Secret { path } => {
            let asker = caller.clone();
            let read = move |it: &Master| Ok(secret::read(it, &asker, &path));
            unless_abandoned(link, caller.member.in_turn(master.work(Pool::Pillar, read))).await?
        }
        _ if is_query(&request) => {
            let asker = caller.clone();
            let seal = move |it: &Master| Ok(asker.opened.reply(&query(it, &asker, request)?));
            return unless_abandoned(link, caller.member.in_turn(master.work(Pool::Disk, seal)))
                .await;
        }
        // The store knows a second return for the same job, so these need take no place below.
        Request::Return(ref given) if returns::is_kept_once(master, &given.jid) => {
            act(master, caller, request).await?
        }
        _ => {
            let outcome = caller.member.outcome_of(caller.opened.nonce);
            outcome.get_or_try_init(|| act(master, caller, request)).await?.clone()
        }
    };
    if matches!(result, Value::Null | Value::Bool(_)) {
        return Ok(caller.opened.reply(&result));
    }
    let caller = caller.clone();
    master.work(Pool::Disk, move |_| Ok(caller.opened.reply(&result))).await
}

/// The connection that a request came over.
pub trait Hangup: Send {
    /// Resolves if the peer hangs up.
    fn closed(&mut self) -> impl Future<Output = ()> + Send;
}

impl Hangup for Responder {
    fn closed(&mut self) -> impl Future<Output = ()> + Send {
        Responder::closed(self)
    }
}

impl Hangup for Arc<Line> {
    fn closed(&mut self) -> impl Future<Output = ()> + Send {
        Line::closed(self)
    }
}

/// A minion that has waited too long asks again on a new connection. Serving the old one as well
/// would keep a busy master from ever catching up.
pub async fn unless_abandoned<T>(
    link: &mut impl Hangup,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        done = work => done,
        () = link.closed() => bail!("the minion stopped waiting"),
    }
}

/// Whether it changes nothing, so that it may be repeated or dropped.
fn is_query(request: &Request) -> bool {
    !matches!(
        request,
        Request::Return(_)
            | Request::Events(_)
            | Request::Mine { .. }
            | Request::MineDelete { .. }
            | Request::MineFlush {}
            | Request::FileReceive { .. }
            | Request::PeerPublish { .. }
            | Request::PeerPublishAndWait { .. }
            | Request::PeerRunner { .. }
            | Request::RevokeAuth { .. }
            | Request::SyndicErrand { .. }
    )
}

/// Salt's minion would take any reply but its master's usual one for data.
fn query(master: &Master, caller: &Caller, request: Request) -> Result<Value> {
    let command = request.command();
    try_query(master, caller, request).or_else(|error| {
        if !caller.opened.is_native() {
            return Err(error);
        }
        tracing::error!("The request {command} from {} failed: {error}", caller.member.id);
        Ok(map! { REFUSAL => error.to_string() }.into())
    })
}

fn try_query(master: &Master, caller: &Caller, request: Request) -> Result<Value> {
    Ok(match request {
        Request::MasterOpts { env_only } => settings::for_states(master, caller, env_only)?.into(),
        Request::MasterTops { .. } => Map::new().into(),
        // Salt 3008's minions send an empty one at every start.
        Request::RegisterResources { resources, .. } if !resources.is_truthy() => true.into(),
        Request::RegisterResources { .. } => bail!("Sylvite does not have Salt's resources"),
        other => {
            let named = caller.opened.load.get_str("snapshot").map(String::from);
            let view = master.files.backends.view(named.or_else(|| caller.member.pin.get()));
            master.files.serve(&view, &other)?
        }
    })
}

async fn act(master: &Arc<Master>, caller: &Arc<Caller>, request: Request) -> Result<Value> {
    let member = &caller.member;
    match request {
        Request::Return(given) => returns::accept(master, caller, given).await,
        Request::Events(EventBatch::Many { events, pretag: Some(_) }) => {
            syndic::events(master, member, events).await
        }
        Request::SyndicErrand { errand } => Ok(syndic::errand(master, member, &errand).await),
        Request::Events(batch) => {
            syndic::hear_greeting(master, member, &batch).await;
            let caller = caller.clone();
            master
                .work_sized(caller.bytes, move |it| events::fire(it, &caller, batch))
                .await?
                .map(Value::from)
        }
        Request::Mine { data, clear } => mine::save(master, member, data, clear).await,
        Request::MineDelete { fun } => mine::forget(master, member, Some(fun)).await,
        Request::MineFlush {} => mine::forget(master, member, None).await,
        Request::FileReceive { path, loc, data, .. } => {
            let id = member.id.clone();
            let write = move |it: &Master| Ok(upload::receive(&it.config, &id, &path, loc, &data));
            master.work(Pool::Disk, write).await.map(Value::from)
        }
        Request::PeerRunner { fun, arg, no_parse, .. } => {
            peer::run(master, member, fun, peer::typed(arg, &no_parse)).await
        }
        Request::RevokeAuth { preserve_minion_cache } => {
            let member = member.clone();
            let revoke = move |it: &Master| revoke(it, &member, preserve_minion_cache);
            master.work(Pool::Disk, revoke).await.map(Value::from)
        }
        other => peer::publish(master, member, other, &[]).await,
    }
}

fn revoke(master: &Master, member: &Member, preserve_cache: bool) -> Result<bool> {
    let settings = &master.config.keys;
    if !settings.allow_minion_key_revoke {
        tracing::warn!("{} asked to revoke its key, but allow_minion_key_revoke is off", member.id);
        return Ok(false);
    }
    let preserve = preserve_cache || settings.preserve_minion_cache;
    let config = master.config.with(&map! { "preserve_minion_cache" => preserve })?;
    let own = Selection(vec![(KeyState::Accepted, vec![member.id.clone()])]);
    KeyAdmin::new(&config).delete(&own).map(|()| true)
}
