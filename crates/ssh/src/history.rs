//! Keeps a job in the master's history, and tells its event bus of each answer.

use std::sync::Arc;

use api::{Answer, Fleet, Result};
use config::Config;
use store::{Change, Store};
use value::{Map, Value, map};

pub struct History<'a> {
    /// `None` if no history is kept, or none can be.
    store: Option<Arc<dyn Store>>,
    bus: &'a dyn Fleet,
    jid: String,
    load: Map,
}

impl<'a> History<'a> {
    /// `load` is the job, with its `fun` and `arg`.
    pub fn begin(config: &Config, bus: &'a dyn Fleet, jid: &str, load: &Map) -> Self {
        let load = mask::current().map(load);
        let open = || -> Result<_> {
            let store = store::open(config)?;
            let job = store::Job { jid: jid.into(), load: load.clone(), ..store::Job::default() };
            store.apply(&[Change::SaveJob(job)])?;
            Ok(store)
        };
        let is_kept = config.opts().get("job_cache").is_none_or(Value::is_truthy);
        let opened = is_kept.then(open).transpose();
        let store = opened.inspect_err(|error| lost(jid, error)).ok().flatten();
        Self { store, bus, jid: jid.into(), load }
    }

    /// A host joins the job only with its answer. Nothing can bring that later, so whoever resumes
    /// an orchestration must not wait for one.
    pub fn note(&self, answer: &Answer) {
        let (jid, minion) = (&self.jid, &answer.minion);
        let mut data = map! {
            "return" => mask::current().value(&answer.value),
            "retcode" => &answer.retcode,
            "success" => answer.code() == 0,
        };
        data.extend(answer.outputter.as_ref().map(|name| ("out", name)));
        let kept = store::Return { minion: minion.clone(), data: data.clone() };
        let changes = [
            Change::AddMinions { jid: jid.clone(), minions: vec![minion.clone()] },
            Change::SaveReturn { jid: jid.clone(), answer: kept },
        ];
        if let Some(Err(error)) = self.store.as_ref().map(|store| store.apply(&changes)) {
            lost(jid, &error);
        }
        let (fun, fun_args) = (self.load.get("fun"), self.load.get("arg"));
        data.extend(map! { "id" => minion, "jid" => jid, "fun" => fun, "fun_args" => fun_args });
        // No daemon need be running.
        if let Err(error) = self.bus.fire(&format!("salt/job/{jid}/ret/{minion}"), data) {
            tracing::debug!("The answer of {minion} was not announced: {error}");
        }
    }
}

fn lost(jid: &str, error: &dyn std::fmt::Display) {
    tracing::warn!("Job {jid} is not in the history: {error}");
}
