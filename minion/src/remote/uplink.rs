//! Everything else that a job asks of the master.

use std::sync::Arc;
use std::time::{Duration, Instant};

use api::{Context, Error, MineChange, PeerJob, Result, Uplink};
use proto::message::{Blob, EventBatch, REFUSAL, Request, SNAPSHOT};
use proto::native::REVOKED;
use proto::zmtp::Backoff;
use value::{Map, Value, map};

use super::{Channel, Failure};

impl Channel {
    /// For a request that our own master may answer with the reason why it cannot.
    pub(super) fn query(&self, request: &Request) -> Result<Value> {
        let reply = self.ask(request)?;
        reply.get(REFUSAL).map_or(Ok(()), |why| Err(Error::new(why.to_string())))?;
        Ok(reply)
    }

    /// For a request that must not be served twice.
    fn tell(&self, request: &Request) -> Result<Value> {
        Ok(self.ask_once(request, self.config().link.request_channel_timeout)?)
    }

    /// The protocol has no way to wait for a peer's returns but to ask again.
    fn gather(&self, published: &Value, timeout: Duration) -> Result<Map> {
        let field = |name| published.get(name).cloned().unwrap_or_default();
        let request = Request::PeerReturns { jid: field("jid").to()? };
        let expected: Vec<String> = field("minions").to()?;
        let deadline = Instant::now() + timeout;
        let mut backoff = Backoff::new(Duration::from_millis(4), Duration::from_millis(300));
        loop {
            std::thread::sleep(backoff.pause());
            let returns: Map = self.ask(&request)?.to().unwrap_or_default();
            if expected.iter().all(|id| returns.contains_key(id)) || Instant::now() >= deadline {
                return Ok(returns);
            }
        }
    }
}

impl Uplink for Channel {
    fn state_settings(&self) -> Result<Map> {
        let reply = self.query(&Request::MasterOpts { env_only: false })?;
        let settings: Map = reply.to().context(|| "The master's settings")?;
        settings.get_str(SNAPSHOT).inspect(|id| _ = self.snapshot.get_or_init(|| id.to_string()));
        Ok(settings)
    }

    fn master_tops(&self) -> Result<Map> {
        // Salt sends its whole configuration, passwords and all. Tops modules read these.
        let (config, grains) = (self.config(), self.identity().grains());
        let opts = map! { "id" => &config.common.id, "saltenv" => config.common.saltenv.as_ref(), "grains" => grains };
        Ok(self.ask(&Request::MasterTops { opts })?.to().unwrap_or_default())
    }

    fn send_event(&self, tag: &str, data: Value, beside: Map) -> Result<()> {
        let mask = mask::current();
        let (tag, data, extra) = (mask.text(tag).into(), mask.value(&data), mask.map(&beside));
        let event = EventBatch::One { tag, data, pretag: None, extra };
        self.tell(&Request::Events(event)).map(drop)
    }

    fn change_mine(&self, change: MineChange) -> Result<()> {
        let mask = mask::current();
        self.ask(&match change {
            MineChange::Update(data) => Request::Mine { data: mask.map(&data), clear: false },
            MineChange::Replace(data) => Request::Mine { data: mask.map(&data), clear: true },
            MineChange::Delete(fun) => Request::MineDelete { fun },
            MineChange::Flush => Request::MineFlush {},
        })?;
        Ok(())
    }

    fn read_mine(&self, tgt: &Value, tgt_type: &str, fun: &Value) -> Result<Map> {
        let request = Request::MineGet {
            tgt: tgt.clone(),
            tgt_type: Some(tgt_type.into()),
            fun: fun.clone(),
        };
        self.ask(&request)?.to().context(|| "The master's answer to mine.get")
    }

    fn publish(&self, job: &PeerJob<'_>) -> Result<Option<Map>> {
        let published = self.tell(&Request::PeerPublish {
            fun: job.fun.into(),
            arg: job.arg.clone(),
            tgt: job.tgt.clone(),
            tgt_type: Some(job.tgt_type.into()),
            ret: Some(job.returner.into()),
            tmo: job.timeout.as_secs().into(),
            form: Some("clean".into()),
            no_parse: Vec::new(),
        })?;
        if let Some(warning) = published.get("warning") {
            tracing::warn!("'{}' was published in part. {warning}", job.fun);
        }
        let has_jid = published.get("jid").is_some_and(Value::is_truthy);
        has_jid.then(|| self.gather(&published, job.timeout)).transpose()
    }

    fn run_runner(&self, fun: &str, arg: Vec<Value>, timeout: Duration) -> Result<Value> {
        let tmo = timeout.as_secs().into();
        let request = Request::PeerRunner { fun: fun.into(), arg, tmo, no_parse: Vec::new() };
        Ok(self.ask_once(&request, timeout.max(self.config().link.request_channel_timeout))?)
    }

    fn push(&self, path: &[String], offset: u64, size: u64, data: &[u8]) -> Result<bool> {
        let (path, data) = (path.to_vec(), Blob(data.into()));
        // Salt's master appends whatever it gets, so a repeat would damage the file.
        Ok(self
            .tell(&Request::FileReceive { path, loc: offset, data, size: Some(size) })?
            .is_truthy())
    }

    fn read_secret(&self, path: &str) -> Result<Option<Map>> {
        let reply = self.query(&Request::Secret { path: path.into() })?;
        let lacking =
            || "This minion has no setting 'vault', and its master reads no secrets for it";
        Ok(reply.get("secret").context(lacking)?.to()?)
    }

    fn revoke_key(&self, keep_cached_data: bool) -> Result<bool> {
        let request = Request::RevokeAuth { preserve_minion_cache: keep_cached_data };
        match self.ask_once(&request, self.config().link.request_channel_timeout) {
            // A native connection ends with the key, perhaps before the reply has left.
            Err(Failure::Unreachable(_, proto::Error::Dismissed(why))) if why == REVOKED => {
                Ok(true)
            }
            reply => Ok(reply?.is_truthy()),
        }
    }

    fn rendezvous(&self, jid: &str, message: Map, wait: Duration) -> Result<Value> {
        Ok(self.ask_once(&Request::Rendezvous { jid: proto::Jid::new(jid)?, message }, wait)?)
    }

    fn another_line(&self) -> Arc<dyn Uplink> {
        self.twin()
    }
}
