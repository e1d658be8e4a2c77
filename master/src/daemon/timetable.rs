//! The master's own `schedule`, whose functions are runners.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use api::{Args, Kind, Result, bail};
use jiff::{Timestamp, ZonedDateTime};
use schedule::Scheduler;
use tokio::sync::Semaphore;
use value::Value;

use crate::access::Principal;
use crate::master::Master;
use crate::runner::Call;

/// The wall clock may be set while we sleep, so we look at it at least this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// The turn of an entry that is never due again. It outlasts any splay.
const LAST_TURN: Duration = Duration::from_secs(86_400);

pub async fn run(master: Arc<Master>) -> Result<()> {
    let (mut scheduler, mut seats) = (Scheduler::default(), HashMap::new());
    let whens = master.config.opts().get("whens").and_then(Value::as_map).cloned();
    let entries = &master.config.master.schedule;
    for fault in scheduler.load(entries, &whens.unwrap_or_default(), &ZonedDateTime::now()) {
        tracing::error!("{fault}");
    }
    while let Some(due) = scheduler.next_due() {
        let wait = Duration::try_from(due.duration_since(Timestamp::now())).unwrap_or_default();
        tokio::time::sleep(wait.min(LONGEST_SLEEP)).await;
        let now = ZonedDateTime::now();
        for call in scheduler.take_due(&now) {
            let (name, most) = (call.name.clone(), call.max_running.unwrap_or(usize::MAX));
            let new = || Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
            let seats = seats.entry(name.clone()).or_insert_with(new).clone();
            let now = now.timestamp();
            let next = scheduler.next_planned(&name).unwrap_or(now + LAST_TURN);
            let running = take_turn(master.clone(), call, seats, now..next);
            tokio::spawn(async move {
                if let Err(error) = running.await {
                    tracing::warn!("The scheduled job '{name}' was skipped: {error}");
                }
            });
        }
    }
    Ok(())
}

/// Masters that share a store each find the entry due. The first runs it, and no other does before
/// the first would again.
async fn take_turn(
    master: Arc<Master>,
    call: schedule::Call,
    seats: Arc<Semaphore>,
    turn: Range<Timestamp>,
) -> Result<()> {
    // An entry that has been edited must not wait out the turn of its old self.
    let entry = Value::from(master.config.master.schedule.get(&call.name));
    let what = format!("schedule {} {entry}", call.name);
    if !master.wins_patiently(what, turn.start, turn.end).await? {
        return Ok(());
    }
    let Ok(_seat) = seats.try_acquire() else { bail!("maxrunning is reached") };
    if let Some((returner, _)) = &call.returner {
        tracing::warn!(
            "The scheduled job '{}' names the returner {returner}, which is not used",
            call.name
        );
    }
    let args = Args { positional: call.args, named: call.kwargs };
    let user = Principal::internal(&master, "schedule");
    let admitted = Call::admit(&master, Kind::Runner, call.function, args, user.name())?;
    admitted.run(master.clone()).await;
    Ok(())
}
