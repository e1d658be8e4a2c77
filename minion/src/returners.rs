//! Gives a job's return to the returners that the job or the `return` setting names.

use api::{Args, Ctx, Kind, Probe};
use proto::message::{Job, Return};
use value::{Map, Value};

/// The job's fields that choose a returner's settings.
const OPTIONS: [&str; 2] = ["ret_config", "ret_kwargs"];

/// The returners of a job that the daemon was given, each once.
pub fn of_job(cx: &Probe, job: &Job) -> Vec<String> {
    names(cx.config().python.r#return.iter().chain([&job.ret]))
}

/// Opens lists with commas.
pub fn names<'a>(lists: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for name in lists.into_iter().flat_map(|list| list.split(',')).map(str::trim) {
        if !name.is_empty() && !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }
    names
}

/// A return that goes to its returners when this is dropped: after the master has been told or has
/// proved unreachable, so that a slow returner keeps nobody waiting.
pub struct Owed {
    cx: Ctx,
    returners: Vec<String>,
    load: Map,
}

impl Owed {
    pub fn new(cx: &Ctx, returners: Vec<String>, job: &Job, ret: &Return) -> Self {
        let mut load = ret.to_load();
        load.extend([("id", Value::from(&cx.config().common.id)), ("jid", (&job.jid).into())]);
        load.extend(OPTIONS.iter().filter_map(|name| Some((*name, job.extra.get(*name)?))));
        if ret.success.is_null() {
            load.insert("success", !ret.retcode.is_truthy());
        }
        Self { cx: cx.clone(), returners, load }
    }
}

impl Drop for Owed {
    fn drop(&mut self) {
        for name in &self.returners {
            let (function, args) = (format!("{name}.returner"), Args::new().arg(&self.load));
            if let Err(error) = self.cx.call_kind(Kind::Returner, &function, args) {
                let jid = self.load.get_str("jid").unwrap_or_default();
                tracing::error!("The returner '{name}' failed for job {jid}: {error}");
            }
        }
    }
}
