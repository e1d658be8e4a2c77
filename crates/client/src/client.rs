//! One user's line to the master on this host.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use api::{Args, Context, Error, Events, Fate, Fleet, Order, Progress, Result, bail};
use config::Config;
use parking_lot::Mutex;
use proto::event::{Event, Reader, Sockets, Writer};
use proto::message::{ClearRequest, Credentials};
use proto::zmtp::{self, Endpoint, Limits};
use value::{Map, Value, map};

use crate::bus::{self, Heard, Listener};
use crate::follow::{self, Follower};
use crate::login;

/// It connects when it is first used, and several threads may share it.
pub struct Client {
    pub(crate) config: Arc<Config>,
    /// Without any, those at hand are read for each request: a master makes new keys as it starts.
    credentials: Option<Credentials>,
    pub(crate) user: String,
    requests: Mutex<zmtp::Client>,
    /// Kept open, because only one connection keeps events in order.
    writer: Mutex<Option<Writer>>,
}

/// Why a request got no reply.
pub(crate) enum Trouble {
    Unsent(proto::Error),
    /// The master may have acted on it.
    Unanswered(proto::Error),
}

/// Makes a request with the credentials that hold once the master has been reached.
type Asking<'a> = dyn Fn(Credentials) -> ClearRequest + 'a;

/// The request port of the master on this host.
pub fn master_endpoint(config: &Config) -> Endpoint {
    let host = match config.master.interface.trim_matches(['[', ']']) {
        "0.0.0.0" => "127.0.0.1",
        "::" => "::1",
        address => address,
    };
    Endpoint::new(host, config.master.ret_port)
}

impl Client {
    /// `user` is who the jobs are recorded for. The master believes that only of its own key.
    pub fn new(config: Arc<Config>, user: impl Into<String>) -> Self {
        let requests = zmtp::Client::new(master_endpoint(&config), Limits::default());
        let (user, requests) = (user.into(), requests.into());
        Self { config, credentials: None, user, requests, writer: Mutex::default() }
    }

    #[must_use]
    pub fn with_credentials(self, credentials: Credentials) -> Self {
        Self { credentials: Some(credentials), ..self }
    }

    /// Logs in with the client's password, and gives the token's record.
    pub fn make_token(&self, options: Map) -> Result<Map> {
        let reply = self
            .ask(&|credentials| ClearRequest::MakeToken { load: options.clone(), credentials })?;
        let record = reply.as_map().filter(|record| record.contains_key("token"));
        record.cloned().context(|| "Authentication error occurred. The master gave no token.")
    }

    /// Has the master start a runner for this user, and gives its job's id.
    pub fn start_runner(&self, fun: &str, arg: Vec<Value>, kwarg: Map) -> Result<String> {
        let load = map! { "arg" => arg, "kwarg" => kwarg };
        let reply = self.ask(&|credentials| ClearRequest::Runner {
            fun: fun.into(),
            load: load.clone(),
            credentials,
        })?;
        if let Some(error) = reply.get("error") {
            bail!("{}", error.get("message").unwrap_or(error));
        }
        reply.get("jid").map(Value::to_string).context(|| "The master did not start the runner")
    }

    /// Has the master run a runner for this user, and gives the data of its `ret` event.
    pub fn run_runner(&self, fun: &str, arg: Vec<Value>, kwarg: Map) -> Result<Map> {
        let mut listener = self.listener()?;
        let jid = self.start_runner(fun, arg, kwarg)?;
        let tag = format!("salt/run/{jid}/ret");
        match listener.hear(&|heard| heard == tag, None) {
            Heard::Event(event) => Ok(event.data),
            Heard::Nothing | Heard::Lost => {
                bail!("The master is not responding. It stopped before runner job {jid} returned.")
            }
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

    /// Sends a request once.
    pub(crate) fn ask(&self, request: &Asking<'_>) -> Result<Value> {
        self.try_ask(request, self.config.client.publish_timeout).map_err(|it| self.explain(it))
    }

    pub(crate) fn try_ask(&self, request: &Asking<'_>, wait: Duration) -> Result<Value, Trouble> {
        let mut link = self.requests.lock();
        link.connect().map_err(Trouble::Unsent)?;
        request(self.credentials()).send(&mut link, wait).map_err(Trouble::Unanswered)
    }

    pub(crate) fn explain(&self, trouble: Trouble) -> Error {
        let Endpoint { host, port } = self.requests.lock().endpoint().clone();
        let (outcome, error) = match trouble {
            Trouble::Unsent(error) => ("Nothing was sent", error),
            Trouble::Unanswered(error) => ("It may yet act on the request sent", error),
        };
        Error::new(format!("The master is not responding. {outcome} to {host}:{port}: {error}"))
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
            |credentials| ClearRequest::Wheel { fun: fun.into(), load: load.clone(), credentials };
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
        let Some(order) = follow::narrowed(self, order, &mut drop)? else { return Ok(None) };
        Ok(self.publish(&order)?.map(|sent| sent.jid))
    }

    fn run(&self, order: &Order, report: &mut dyn FnMut(Progress)) -> Result<()> {
        let Some(order) = follow::narrowed(self, order, report)? else { return Ok(()) };
        Follower::new(self, order, report)?.run()
    }

    fn fates(&self, jid: &str) -> Result<BTreeMap<String, Fate>> {
        self.fates_of(jid, &[])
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
        let (event, sockets) = (Event::stamped(tag, mask::current().map(&data)), self.sockets());
        let mut kept = self.writer.lock();
        if kept.as_mut().is_some_and(|writer| writer.fire(&event).is_ok()) {
            return Ok(());
        }
        let fired = Writer::connect(&sockets).and_then(|writer| kept.insert(writer).fire(&event));
        fired.context(|| format!("Cannot fire an event through {}", sockets.pull.display()))
    }
}
