//! Gets a job's result to the master, and keeps it on disk until the master has stored it.

use api::{Result, bail};
use config::Config;
use proto::Jid;
use proto::message::{Request, Return, why_not_stored};
use value::{Value, msgpack};

use super::spool::{self, Entry};
use crate::masters;
use crate::remote::{Channel, Failure};

/// Leaves room for the sealing under the transport's limit on a message.
const LARGEST_RETURN: usize = 120 << 20;
/// A large return may not fit where smaller ones do, but after so many the store is taken for full.
const MOST_REFUSALS: usize = 8;

#[derive(Debug, thiserror::Error)]
enum Undelivered {
    #[error(transparent)]
    Unsent(#[from] Failure),
    #[error("The master cannot store it: {0}")]
    Unstored(String),
}

/// The result, or else a failure that says how large it was.
pub fn within_limit(ret: Return) -> Return {
    match msgpack::encode(&ret.to_load().into()).len() {
        ..=LARGEST_RETURN => ret,
        size => Return {
            // They count towards the size, and the master has them.
            fun_args: value::list![],
            ..in_place_of(
                &ret,
                format!("The result has {size} bytes, and the limit is {LARGEST_RETURN}."),
            )
        },
    }
}

fn in_place_of(ret: &Return, message: String) -> Return {
    let mut extra = ret.extra.clone();
    extra.insert("out", "nested");
    Return { value: message.into(), retcode: 1.into(), success: false.into(), extra, ..ret.clone() }
}

/// Once this has succeeded, the return is in the master's store or on this host's disk.
pub fn hand_in(config: &Config, channel: &Channel, jid: &Jid, entry: &Entry) -> Result<()> {
    // A full disk is no reason not to send it.
    let spooled = entry.write(config, jid);
    match deliver(config, channel, &entry.ret) {
        Ok(()) => spool::remove(config, jid),
        Err(why) => {
            tracing::warn!("The return of job {jid} will be sent later. {why}");
            spooled.or_else(|_| entry.write(config, jid))?;
            spool::keep(config, jid)?;
        }
    }
    Ok(())
}

fn deliver(config: &Config, channel: &Channel, ret: &Return) -> Result<(), Undelivered> {
    let send =
        |ret: Return| channel.ask_once(&Request::Return(ret), config.link.return_retry_timer_max);
    // A master that has just restarted refuses in the same way, so it gets a second look.
    let reply = match send(ret.clone()).or_else(|it| if_refused(it, || send(ret.clone()))) {
        // Otherwise a result that the master cannot decode would block the spool for good.
        Err(Failure::Refused(..)) => {
            send(in_place_of(ret, format!("The master could not read this result: {}", ret.value)))
        }
        sent => sent,
    }?;
    if let Some(why) = why_not_stored(&reply) {
        return Err(Undelivered::Unstored(why.into()));
    }
    // Salt's master may have fired the event before it failed, so a repeat could do harm.
    if reply == "" || reply == Value::Bool(false) {
        tracing::error!("The master did not store the return of job {}; its log says why", ret.jid);
    }
    Ok(())
}

fn if_refused(
    failure: Failure,
    again: impl FnOnce() -> Result<Value, Failure>,
) -> Result<Value, Failure> {
    if matches!(failure, Failure::Refused(..)) { again() } else { Err(failure) }
}

/// Sends the returns that are waiting on disk. It fails if any should be tried again.
pub fn resend(config: &Config, channel: &Channel) -> Result<()> {
    let elsewhere = other_masters(config, &channel.connect()?.to_string())?;
    let mut refusals = Vec::new();
    for jid in spool::waiting(config) {
        match Entry::read(config, &jid) {
            Ok(entry) if elsewhere.contains(&entry.master) => {}
            Ok(entry) => match deliver(config, channel, &entry.ret) {
                Ok(()) => {
                    tracing::info!("Sent the waiting return of job {jid}");
                    spool::remove(config, &jid);
                }
                Err(Undelivered::Unstored(why)) => refusals.push(why),
                Err(unsent) => return Err(unsent.into()),
            },
            Err(error) => tracing::error!("The waiting return of job {jid} stays on disk: {error}"),
        }
        if refusals.len() == MOST_REFUSALS {
            break;
        }
    }
    if let Some(why) = refusals.first() {
        bail!("Returns stay on disk, as the master cannot store them: {why}");
    }
    Ok(())
}

/// Those that are neither this one nor its failover partners.
fn other_masters(config: &Config, ours: &str) -> Result<Vec<String>> {
    let groups = masters::groups(config)?;
    let names =
        groups.iter().map(|group| group.iter().map(ToString::to_string).collect::<Vec<_>>());
    Ok(names.filter(|group| !group.iter().any(|name| name == ours)).flatten().collect())
}
