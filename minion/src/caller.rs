//! What `salt-call` needs of the minion: a master, a place among the running jobs, and a return.

use std::sync::Arc;

use api::{Ctx, Result, Services};
use config::Config;
use proto::message::{Job, Request, Return, why_not_stored};
use value::{Map, Value};

use crate::identity::Identity;
use crate::job::records::{self, Process, Record};
use crate::job::{Report, cache_return};
use crate::remote::{Attendance, Channel, Failure};
use crate::restrict::restricted;
use crate::sign_in::Denial;
use crate::{local, masters, returners};

/// Provisioning scripts look for this sentence of Salt's.
const PENDING_HINT: &str =
    "\nMinion failed to authenticate with the master, has the minion key been accepted?";

/// Why `salt-call` cannot go on, with the code that Salt's exits with.
pub struct NotSignedIn {
    pub message: String,
    pub exit_code: u8,
}

pub struct Caller {
    channel: Option<Arc<Channel>>,
}

/// A call that is listed by `saltutil.running`, until this is dropped.
pub struct Running<'a> {
    caller: &'a Caller,
    cx: Ctx,
    job: Job,
    _attendance: Option<Attendance>,
    returners: Vec<String>,
}

impl Caller {
    /// Takes forbidden functions out of `services`, and puts the master behind them unless the
    /// configuration does without one.
    pub fn new(config: &Arc<Config>, services: &mut Services) -> Result<Self> {
        *services = restricted(std::mem::take(services), config);
        let is_local = config.minion.file_client == "local" && !config.link.use_master_when_local;
        let candidates = if is_local { Vec::new() } else { masters::groups(config)?.concat() };
        if candidates.is_empty() {
            return Ok(Self { channel: None });
        }
        let channel = Channel::new(Identity::new(config, services.grains.clone())?, candidates);
        channel.plug_into(services);
        Ok(Self { channel: Some(channel) })
    }

    /// Signs in now, so that nothing runs whose result the master would not take.
    pub fn sign_in(&self) -> Result<(), NotSignedIn> {
        let Some(Err(failure)) = self.channel.as_ref().map(|channel| channel.connect()) else {
            return Ok(());
        };
        let (exit_code, hint) = match failure {
            Failure::Denied(_, Denial::Pending) => (2, PENDING_HINT),
            Failure::Denied(_, Denial::Rejected { .. }) => (crate::REJECTED, ""),
            _ => (1, ""),
        };
        Err(NotSignedIn { message: format!("{failure}{hint}"), exit_code })
    }

    pub fn start(&self, cx: &Ctx, words: &[String]) -> Result<Running<'_>> {
        let mut load = cx.job().published.clone();
        load.remove("pid");
        let job = Job { arg: words.iter().map(Value::from).collect(), ..Job::parse(load)? };
        let owner = Process::of(std::process::id());
        let record =
            Record { job, report: Report::Never, master: String::new(), owner, is_queued: false };
        // A user who may not write the cache may still call functions.
        if let Err(error) = record.write(cx.config()) {
            tracing::debug!("This call is not listed among the running jobs: {error}");
        }
        let _attendance = self.channel.clone().map(Attendance::keep);
        Ok(Running {
            caller: self,
            cx: cx.clone(),
            job: record.job,
            _attendance,
            returners: Vec::new(),
        })
    }
}

impl Running<'_> {
    /// Names returners that get the result too, in lists with commas.
    #[must_use]
    pub fn returning_to(mut self, returners: &[String]) -> Self {
        self.returners = returners::names(returners);
        self
    }

    /// Keeps the result under `cache_jobs`, and sends it to the master if `tell_master`.
    pub fn finish(self, result: &Value, retcode: i32, outputter: Option<&str>, tell_master: bool) {
        let mut extra: Map = outputter.map(|name| ("out", name)).into_iter().collect();
        extra.extend(self.job.extra.get("metadata").map(|metadata| ("metadata", metadata)));
        let ret = Return {
            jid: proto::Jid::unassigned(),
            fun: self.job.fun.clone(),
            fun_args: self.job.arg[..].into(),
            value: result.clone(),
            retcode: retcode.into(),
            success: Value::Null,
            extra,
        };
        let (config, ret) = (self.cx.config(), crate::job::outward::as_shown(&self.cx, ret));
        let _owed = returners::Owed::new(&self.cx, self.returners.clone(), &self.job, &ret);
        cache_return(config, &self.job.jid, &ret);
        let Some(channel) = self.caller.channel.as_ref().filter(|_| tell_master) else { return };
        let trouble =
            match channel.ask_once(&Request::Return(ret), config.link.request_channel_timeout) {
                Ok(reply) => why_not_stored(&reply).map(String::from),
                Err(failure) => Some(failure.to_string()),
            };
        if let Some(trouble) = trouble {
            tracing::error!("The master has not recorded this call. {trouble}");
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        local::await_refresh(&self.cx);
        records::remove(self.cx.config(), &self.job);
    }
}
