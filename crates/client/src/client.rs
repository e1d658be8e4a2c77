//! One user's line to the master on this host.

use std::sync::Arc;

use api::{Args, Context, Error, Events, Fleet, Order, Progress, Result, bail};
use config::Config;
use parking_lot::Mutex;
use proto::Jid;
use proto::event::{Event, Reader, Sockets, Writer};
use proto::message::{ClearRequest, Credentials, Publish, PublishReply};
use proto::zmtp::{self, Endpoint, Limits};
use value::{Map, Value, map};

use crate::bus::{self, Listener};
use crate::follow::{self, Follower};
use crate::login;

/// It connects when it is first used, and several threads may share it.
pub struct Client {
    pub(crate) config: Arc<Config>,
    /// Without any, those at hand are read for each request: a master makes new keys as it starts.
    credentials: Option<Credentials>,
    user: String,
    requests: Mutex<zmtp::Client>,
    /// Kept open, because only one connection keeps events in order.
    writer: Mutex<Option<Writer>>,
}

/// A job that the master has published.
pub(crate) struct Sent {
    pub jid: String,
    pub minions: Vec<String>,
    /// Names in a list target that no accepted minion has.
    pub missing: Vec<String>,
}

impl Client {
    /// `user` is who the jobs are recorded for. The master believes that only of its own key.
    pub fn new(config: Arc<Config>, user: impl Into<String>) -> Self {
        let host = match config.master.interface.trim_matches(['[', ']']) {
            "0.0.0.0" => "127.0.0.1",
            "::" => "::1",
            address => address,
        };
        let requests =
            zmtp::Client::new(Endpoint::new(host, config.master.ret_port), Limits::default());
        let (user, requests) = (user.into(), requests.into());
        Self { config, credentials: None, user, requests, writer: Mutex::default() }
    }

    #[must_use]
    pub fn with_credentials(self, credentials: Credentials) -> Self {
        Self { credentials: Some(credentials), ..self }
    }

    /// Logs in with the client's password, and gives the token's record.
    pub fn make_token(&self, options: Map) -> Result<Map> {
        let reply =
            self.ask(&ClearRequest::MakeToken { load: options, credentials: self.credentials() })?;
        let record = reply.as_map().filter(|record| record.contains_key("token"));
        record.cloned().context(|| "Authentication error occurred. The master gave no token.")
    }

    /// Has the master start a runner for this user, and gives its job's id.
    pub fn start_runner(&self, fun: &str, arg: Vec<Value>, kwarg: Map) -> Result<String> {
        let load = map! { "arg" => arg, "kwarg" => kwarg };
        let reply = self.ask(&ClearRequest::Runner {
            fun: fun.into(),
            load,
            credentials: self.credentials(),
        })?;
        if let Some(error) = reply.get("error") {
            bail!("{}", error.get("message").unwrap_or(error));
        }
        reply.get("jid").map(Value::to_string).context(|| "The master did not start the runner")
    }

    /// Has the master run a runner for this user, and gives the data of its `ret` event.
    pub fn run_runner(&self, fun: &str, arg: Vec<Value>, kwarg: Map) -> Result<Map> {
        let mut listener = self.listener()?;
        let tag = format!("salt/run/{}/ret", self.start_runner(fun, arg, kwarg)?);
        let event = listener.next_matching(&|heard| heard == tag, None);
        event.map(|event| event.data).context(|| "The runner did not return")
    }

    /// `None` if no minion matches.
    pub(crate) fn publish(&self, order: &Order) -> Result<Option<Sent>> {
        let (tgt, tgt_type) = self.target(order)?;
        let publish = Publish {
            tgt,
            tgt_type,
            fun: order.fun.clone(),
            arg: order.arg.clone(),
            ret: order.returners.clone(),
            jid: (!order.jid.is_empty()).then(|| Jid::new(&order.jid)).transpose()?,
            user: Some(self.user.clone()),
            kwargs: order.options.clone(),
            to: order.timeout.unwrap_or(self.config.client.timeout).as_secs().into(),
        };
        let reply =
            self.ask(&ClearRequest::Publish { publish, credentials: self.credentials() })?;
        match PublishReply::parse(reply)? {
            PublishReply::Published { jid, minions, missing } if !minions.is_empty() => {
                Ok(Some(Sent { jid: jid.to_string(), minions, missing }))
            }
            PublishReply::Published { .. } | PublishReply::NoMatch { .. } => Ok(None),
            PublishReply::Refused { message, .. } => Err(Error::new(message)),
        }
    }

    /// To the master a malformed target merely matches nothing, so it is checked here.
    fn target(&self, order: &Order) -> Result<(Value, String)> {
        let nodegroups = Some(&self.config.common.nodegroups);
        let options = target::Options { delimiter: order.options.get_str("delimiter"), nodegroups };
        let sendable = target::Target::parse(&order.tgt, &order.tgt_type, &options)
            .and_then(|_| target::without_nodegroups(&order.tgt, &order.tgt_type, &options));
        match sendable {
            Ok((tgt, tgt_type)) => Ok((tgt, tgt_type.into())),
            Err(target::Error::UnknownNodegroup(name)) => {
                bail!("Node group {name} unavailable in {}", self.config.file.display())
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn listener(&self) -> Result<Listener> {
        Listener::connect(self.sockets()).map_err(|error| match self.credentials() {
            Credentials::None if self.sockets().publish.exists() => error.prefixed(format!(
                "Authentication error occurred. '{}' has no key for the master",
                self.user
            )),
            _ => error,
        })
    }

    /// A request is sent once: a job that seemed lost may have run.
    fn ask(&self, request: &ClearRequest) -> Result<Value> {
        let mut link = self.requests.lock();
        let place = format!("{}:{}", link.endpoint().host, link.endpoint().port);
        link.connect()
            .context(|| format!("The master is not responding. Nothing was sent to {place}"))?;
        request.send(&mut link, self.config.client.publish_timeout).context(|| {
            format!("The master is not responding. It may yet act on the request sent to {place}")
        })
    }

    fn credentials(&self) -> Credentials {
        self.credentials.clone().unwrap_or_else(|| login::at_hand(&self.config))
    }

    fn sockets(&self) -> Sockets {
        Sockets::of_master(&self.config.common.sock_dir)
    }
}

impl Fleet for Client {
    fn wheel(&self, fun: &str, args: Args) -> Result<Value> {
        let load = map! { "arg" => args.positional, "kwarg" => args.named, "user" => &self.user };
        let request =
            ClearRequest::Wheel { fun: fun.into(), load, credentials: self.credentials() };
        let reply = self.ask(&request)?;
        if let Some(error) = reply.get("error") {
            bail!("{}", error.get("message").unwrap_or(error));
        }
        let field =
            |name| reply.get("data").and_then(|data| data.get(name)).cloned().unwrap_or_default();
        match field("success").is_truthy() {
            true => Ok(field("return")),
            false => bail!("{}", field("return")),
        }
    }

    fn send(&self, order: &Order) -> Result<Option<String>> {
        let Some(order) = follow::narrowed(self, order)? else { return Ok(None) };
        Ok(self.publish(&order)?.map(|sent| sent.jid))
    }

    fn run(&self, order: &Order, report: &mut dyn FnMut(Progress)) -> Result<()> {
        let Some(order) = follow::narrowed(self, order)? else { return Ok(()) };
        Follower::new(self, order, report)?.run()
    }

    fn listen(&self) -> Result<Box<dyn Events>> {
        let sockets = self.sockets();
        Ok(Box::new(match Listener::connect(sockets.clone()) {
            Err(_) if Reader::connect(&sockets).is_err_and(|error| bus::is_absence(&error)) => {
                tracing::warn!("Waiting for the master to open {}", sockets.publish.display());
                Listener::when_ready(sockets)
            }
            connected => connected?,
        }))
    }

    fn fire(&self, tag: &str, data: Map) -> Result<()> {
        let (event, sockets) = (Event::stamped(tag, data), self.sockets());
        let mut kept = self.writer.lock();
        if kept.as_mut().is_some_and(|writer| writer.fire(&event).is_ok()) {
            return Ok(());
        }
        let fired = Writer::connect(&sockets).and_then(|writer| kept.insert(writer).fire(&event));
        fired.context(|| format!("Cannot fire an event through {}", sockets.pull.display()))
    }
}
