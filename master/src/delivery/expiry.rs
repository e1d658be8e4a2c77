//! Ends the deliveries whose time has run out, or whose minion's key has gone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use api::Result;
use store::{Deliveries, Delivery, Stage};

use super::{advance, fate, key_digest};
use crate::master::Master;
use crate::pool::Pool;

const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// Deadlines are on the wall clock, which can be set.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub async fn watch_deadlines(master: Arc<Master>) -> Result<()> {
    if let Err(error) = master.work(Pool::Disk, withdraw_for_changed_keys).await {
        tracing::error!("Cannot withdraw the jobs of minions whose keys have gone: {error}");
    }
    loop {
        let next = master.work(Pool::Disk, |it| expire(it).and_then(|()| until_next(it))).await;
        let pause = next.unwrap_or_else(|error| {
            tracing::error!("Cannot record that kept jobs have expired: {error}");
            Some(RETRY_PAUSE)
        });
        let news = master.courier.new_deadline.notified();
        match pause {
            Some(pause) => drop(tokio::time::timeout(pause.min(LONGEST_SLEEP), news).await),
            None => news.await,
        }
    }
}

fn until_next(master: &Master) -> Result<Option<Duration>> {
    let next = master.store.deliveries(Deliveries::NextToExpire)?.pop();
    Ok(next.map(|it| it.deadline.duration_since(SystemTime::now()).unwrap_or_default()))
}

/// It blocks.
pub(super) fn expire(master: &Master) -> Result<()> {
    let overdue = master.store.deliveries(Deliveries::KeptUntil(SystemTime::now()))?;
    close(master, overdue, |_| Some(Stage::Expired))
}

/// For a minion whose key has been deleted or replaced. It blocks.
pub fn withdraw(master: &Master, minion: &str) {
    let open = master.store.deliveries(Deliveries::OpenFor { minion, after: 0, most: u32::MAX });
    if let Err(error) = open.map_err(Into::into).and_then(|open| close(master, open, without_key)) {
        tracing::error!("Cannot withdraw the jobs of {minion}: {error}");
    }
}

/// Keys may have changed while the master was down.
fn withdraw_for_changed_keys(master: &Master) -> Result<()> {
    let mut open = master.store.deliveries(Deliveries::Open)?;
    open.retain(|it| master.roster.get(&it.minion).is_none_or(|now| key_digest(&now) != it.key));
    close(master, open, without_key)
}

fn without_key(stage: Stage) -> Option<Stage> {
    match stage {
        Stage::Kept => Some(Stage::Revoked),
        Stage::Sent => Some(Stage::Unheard),
        Stage::Received => Some(Stage::Lost),
        _ => None,
    }
}

fn close(master: &Master, open: Vec<Delivery>, end: fn(Stage) -> Option<Stage>) -> Result<()> {
    let ending: Vec<_> = open.into_iter().filter_map(|it| Some((end(it.stage)?, it))).collect();
    if ending.is_empty() {
        return Ok(());
    }
    let changes: Vec<_> = ending.iter().map(|(end, delivery)| advance(delivery, *end)).collect();
    let mut by_job = BTreeMap::<_, Vec<_>>::new();
    for ((stage, delivery), is_taken) in ending.into_iter().zip(master.store.apply(&changes)?) {
        if is_taken {
            by_job.entry(delivery.jid.clone()).or_default().push(Delivery { stage, ..delivery });
        }
    }
    by_job.iter().for_each(|(jid, closed)| fate::announce_unsent(master, jid, closed, &[]));
    Ok(())
}
