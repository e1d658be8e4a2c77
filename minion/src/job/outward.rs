//! What may be stored or sent of a job and its return.

use api::{Commits, Probe};
use mask::Secrets;
use proto::message::{Job, Return, SECRETS};

/// Those that its sender says are in its arguments.
pub fn take_secrets(job: &mut Job) -> Secrets {
    job.extra.remove(SECRETS).and_then(|listed| listed.to().ok()).unwrap_or_default()
}

/// The job without its secrets.
pub fn masked(job: &Job) -> Job {
    let (mut job, mut secrets) = (job.clone(), mask::known());
    secrets.extend(&take_secrets(&mut job));
    let mask = secrets.mask();
    job.arg.iter_mut().for_each(|argument| *argument = mask.value(argument));
    job
}

/// The return without its secrets, and with the commits that the job has read.
pub fn as_shown(cx: &Probe, ret: Return) -> Return {
    let (mask, commits) = (mask::current(), cx.job().shared::<Commits>().all());
    let (value, fun_args) = (mask.value(&ret.value), mask.value(&ret.fun_args));
    let mut extra = ret.extra;
    let ids = extra.get_mut(rendezvous::Finished::FIELD);
    ids.into_iter().for_each(|ids| *ids = mask.value(ids));
    extra.extend((!commits.is_empty()).then_some((Commits::FIELD, commits)));
    Return { value, fun_args, extra, ..ret }
}
