//! Job ids that a sender with rules chooses. Under another's id they would get to read that job's
//! events, and under an earlier id of their own they could run something that is not on record.

use api::Context;
use proto::message::Job;

use crate::access::{Denial, Principal};
use crate::master::Master;

/// Enters the job in the ledger, or refuses it. It blocks.
pub fn claim(master: &Master, sender: &Principal, job: &Job, unkept: bool) -> Result<(), Denial> {
    let (jid, ledger) = (&job.jid, &master.ledger);
    let refuse = |why| Err(Denial::unauthorized(format!("The job id {jid} {why}.")));
    // A name such as `nocache`, or a time to come, may yet be used by a job of someone else.
    let Some(time) = jid.time().filter(|time| *time <= jiff::Timestamp::now()) else {
        return refuse("is not a past time");
    };
    let is_own = ledger.is_from(jid, sender);
    if !(is_own || master.config.master.job_cache || ledger.reaches_back_to(time)) {
        return refuse("is older than what this master remembers without job_cache");
    }
    let is_repeat = |earlier: store::Job| {
        is_own
            && earlier.load.get("fun") == Some(&job.fun)
            && earlier.load.get("arg") == Some(&job.arg[..].into())
    };
    let recorded = master.store.job(jid).context(|| "Cannot look up the job id")?;
    match recorded.is_none_or(is_repeat) && ledger.claim(jid, sender, unkept) {
        true => Ok(()),
        false => refuse("is taken"),
    }
}
