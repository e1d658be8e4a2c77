//! What the master does unasked.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use api::Result;
use proto::MinionId;
use store::{Change, Retention};
use sys::memory::QUIET_SPELL;
use value::{Value, map};

use crate::access::Principal;
use crate::master::Master;
use crate::pool::Pool;
use crate::publish::{self, job_folders, publish};
use crate::roster::{self, Changes};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// A little more than signing minions in and pinging them touches, with the libraries.
const IDLE_CODE_BYTES: usize = 15 << 20;

pub async fn run(master: Arc<Master>) -> Result<()> {
    let mut present = BTreeSet::new();
    loop {
        if let Err(error) = trim_history(&master).await {
            tracing::error!("Cannot trim the job history: {error}");
        }
        tokio::time::sleep(master.config.master.loop_interval.max(SHORTEST_INTERVAL)).await;
        // The kernel does not report what another host changes on a shared file system.
        if let Err(error) = roster::catch_up(&master, Changes::everything()).await {
            tracing::error!("Cannot read the keys: {error}");
        }
        if master.config.master.presence_events {
            present =
                master.work(Pool::Control, move |it| Ok(announce_presence(it, &present))).await?;
        }
    }
}

pub async fn shed_when_quiet(master: Arc<Master>) -> Result<()> {
    loop {
        master.activity.notified().await;
        while tokio::time::timeout(QUIET_SPELL, master.activity.notified()).await.is_ok() {}
        sys::memory::shed_code_over(IDLE_CODE_BYTES);
    }
}

async fn trim_history(master: &Arc<Master>) -> Result<()> {
    let retention = retention(master);
    master.writer.apply([Change::Prune(retention)]).await?;
    if let Some(age) = retention.age {
        master.work(Pool::Disk, move |it| Ok(store::Journal::prune(&it.config, age)?)).await?;
    }
    match retention.age.filter(|_| master.config.master.job_folders) {
        Some(age) => master.work(Pool::Disk, move |it| job_folders::prune(&it.config, age)).await,
        None => Ok(()),
    }
}

fn retention(master: &Master) -> Retention {
    let settings = &master.config.master;
    Retention {
        age: Some(settings.keep_jobs_seconds).filter(|age| !age.is_zero()),
        bytes: Some(settings.keep_jobs_megabytes.saturating_mul(1 << 20)).filter(|it| *it > 0),
    }
}

fn announce_presence(master: &Master, before: &BTreeSet<MinionId>) -> BTreeSet<MinionId> {
    let now: BTreeSet<_> = master.connected().into_keys().collect();
    if !master.is_first() {
        return now;
    }
    if now != *before {
        let new: Value = now.difference(before).collect();
        let lost: Value = before.difference(&now).collect();
        master.fire("salt/presence/change", map! { "new" => new, "lost" => lost });
    }
    master.fire("salt/presence/present", map! { "present" => now.clone() });
    now
}

pub async fn ping_after_rotations(master: Arc<Master>) -> Result<()> {
    if !master.config.keys.ping_on_rotate {
        return Ok(());
    }
    loop {
        master.broadcast.rotated.notified().await;
        let ping = publish::plain("*".into(), "glob", "test.ping".into(), Vec::new());
        publish(&master, Principal::internal(&master, "rotation"), ping).await;
    }
}
