//! The master's own `schedule`, whose functions are runners.

use std::collections::HashMap;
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
        for call in scheduler.take_due(&ZonedDateTime::now()) {
            let (name, most) = (call.name.clone(), call.max_running.unwrap_or(usize::MAX));
            let new = || Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
            if let Err(error) = start(&master, call, seats.entry(name.clone()).or_insert_with(new))
            {
                tracing::warn!("The scheduled job '{name}' was skipped: {error}");
            }
        }
    }
    Ok(())
}

fn start(master: &Arc<Master>, call: schedule::Call, seats: &Arc<Semaphore>) -> Result<()> {
    let Ok(seat) = seats.clone().try_acquire_owned() else { bail!("maxrunning is reached") };
    if let Some((returner, _)) = &call.returner {
        tracing::warn!(
            "The scheduled job '{}' names the returner {returner}, which is not used",
            call.name
        );
    }
    let args = Args { positional: call.args, named: call.kwargs };
    let user = Principal::internal(master, "schedule");
    let running =
        Call::admit(master, Kind::Runner, call.function, args, user.name())?.run(master.clone());
    tokio::spawn(async move {
        running.await;
        drop(seat);
    });
    Ok(())
}
