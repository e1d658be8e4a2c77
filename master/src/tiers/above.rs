//! Passes a minion's request to the master above, through the syndic on this host.

use std::sync::Arc;
use std::time::Duration;

use api::{Result, bail};
use proto::Jid;
use proto::message::{Errand, FROM_ABOVE, Request, SYNDIC_SOCKET, Unanswered, pack, unpack};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use value::Value;

use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;

const REMEMBERED_ORIGINS: usize = 64;

/// An entry of `syndic_forward`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Forward {
    Peer,
    Mine,
}

impl Forward {
    pub(super) fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "peer" => Self::Peer,
            "mine" => Self::Mine,
            _ => bail!("setting 'syndic_forward': it takes 'peer' and 'mine', and not '{name}'"),
        })
    }
}

impl Master {
    pub fn forwards(&self, what: Forward) -> bool {
        self.tiers.forwards.contains(&what)
    }

    /// A job's minions ask this again and again, so the latest answers are remembered.
    pub async fn came_from_above(self: &Arc<Self>, jid: &Jid) -> Result<bool> {
        if let Some((_, known)) = self.tiers.origins.lock().iter().find(|(seen, _)| seen == jid) {
            return Ok(*known);
        }
        let wanted = jid.clone();
        let job = self.work(Pool::Disk, move |it| Ok(it.store.job(&wanted)?)).await?;
        let Some(is_from_above) = job.map(|job| job.load.contains_key(FROM_ABOVE)) else {
            return Ok(false);
        };
        let mut origins = self.tiers.origins.lock();
        origins.truncate(REMEMBERED_ORIGINS - 1);
        origins.push_front((jid.clone(), is_from_above));
        Ok(is_from_above)
    }

    /// The upper master's answer. `limits` are rule lists that it must enforce beside its own, and
    /// `job` chooses among several upper masters the one that sent it.
    pub async fn ask_above(
        &self,
        minion: &Member,
        request: &Request,
        (limits, job): (Vec<Value>, Option<&Jid>),
        patience: Duration,
    ) -> Result<Value, Unanswered> {
        let (minion, request, job) = (minion.id.clone(), request.to_load(), job.cloned());
        let errand = pack(&Errand { minion, request, limits, job, patience }.to_map().into());
        let socket = self.config.common.sock_dir.join(SYNDIC_SOCKET);
        let stream = UnixStream::connect(&socket).await;
        let mut stream =
            stream.map_err(|_| Unanswered::Unsent("salt-syndic is not running".into()))?;
        let exchange = async {
            stream.write_all(&errand).await.ok()?;
            stream.shutdown().await.ok()?;
            let mut reply = Vec::new();
            stream.read_to_end(&mut reply).await.ok()?;
            unpack(&reply).ok()
        };
        let reply = tokio::time::timeout(patience, exchange).await.ok().flatten();
        Errand::outcome(&reply.ok_or_else(|| Unanswered::Lost("the syndic did not answer".into()))?)
    }
}
