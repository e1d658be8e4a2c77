//! The minion's link, lent to the syndic: to the master above, that signs in like a minion.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use api::{Error, Grains, Result};
use config::Config;
use proto::message::{Job, Request};
use proto::native::Role;
use proto::zmtp::Endpoint;
use tokio::sync::mpsc;
use value::Value;

use super::link::Link;
use super::subscription::Subscription;
use super::{INPUTS, Input};
use crate::identity::Identity;
use crate::masters;

/// The masters that a configuration names, with the key to sign in to them.
pub struct Uppers {
    identity: Identity,
    endpoints: Vec<Endpoint>,
}

/// A link that signs in, and does so again whenever it has to.
pub struct Upper(Rc<Link>);

/// What comes over it unasked.
pub struct Hearing(mpsc::Receiver<Input>);

pub enum Heard {
    Connected,
    Disconnected,
    Job(Job),
}

impl Uppers {
    pub fn new(config: &Arc<Config>, grains: Arc<dyn Grains>) -> Result<Self> {
        let mut identity = Identity::new(config, grains)?;
        identity.role = Role::Syndic;
        identity.key()?;
        Ok(Self { identity, endpoints: masters::groups(config)?.concat() })
    }

    /// Call it inside a `LocalSet`.
    pub fn connect(self) -> Vec<(Upper, Hearing)> {
        let identity = Rc::new(self.identity);
        let connect = |endpoint| {
            let (inputs, received) = mpsc::channel(INPUTS);
            let link = Link::start(identity.clone(), vec![endpoint], inputs);
            tokio::task::spawn_local(Subscription::new(link.clone(), 0).run());
            (Upper(link), Hearing(received))
        };
        self.endpoints.into_iter().map(connect).collect()
    }
}

impl Upper {
    /// Our own id.
    pub fn id(&self) -> &str {
        &self.0.identity.id
    }

    /// The master, as `host:port`.
    pub fn name(&self) -> String {
        self.0.candidates[0].to_string()
    }

    /// Many may be under way at once.
    pub async fn ask(&self, request: &Request, patience: Duration) -> Result<Value> {
        self.0.ask(request, patience).await.map_err(|denial| Error::new(denial.to_string()))
    }
}

impl Hearing {
    pub async fn next(&mut self) -> Option<Heard> {
        loop {
            return Some(match self.0.recv().await? {
                Input::Connected { .. } => Heard::Connected,
                Input::Disconnected { .. } => Heard::Disconnected,
                Input::Published { job, .. } => Heard::Job(job),
                _ => continue,
            });
        }
    }
}
