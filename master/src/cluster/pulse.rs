//! Tells the others that this master lives and whom it serves, and reads the same of them.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use api::{Result, bail};
use config::Config;
use digest::HashType;
use proto::MinionId;
use store::Postgres;
use store::postgres::Pulse;
use value::Map;

use super::others::Seat;
use super::{BEAT, Cluster, Node, Trouble};
use crate::keys::Identity;
use crate::master::Master;
use crate::roster::{Member, Whereabouts};

/// While a fleet connects, the list of its minions is written no more often than this.
const PAUSE: Duration = Duration::from_millis(50);
const TIDY_INTERVAL: Duration = Duration::from_secs(30);

/// A minion that cannot move between the masters would show only when one of them fails.
pub fn enrol(config: &Config, identity: &Identity, database: &Postgres) -> Result<Pulse> {
    let name = format!("{}:{}", config.common.id, config.master.ret_port);
    let key = HashType::Sha256.hex(identity.key.public().pem().as_bytes());
    let mut others = database.colleagues()?.into_iter();
    let stranger = others.find(|it| !it.has_gone() && it.name != name && it.key != key);
    if let Some(stranger) = stranger.filter(|_| !config.keys.master_sign_pubkey) {
        bail!(
            "The master {} shares this store and has another key. Copy its master.pem and \
             master.pub to {}, or use master_sign_pubkey.",
            stranger.name,
            config.common.pki_dir.display()
        );
    }
    Ok(database.enrol(name, key, database.end_of_mail()?)?)
}

pub async fn run(node: Node) -> Result<()> {
    let mut movements = node.master.presence.changes();
    let (mut trouble, mut untidy) =
        (Trouble::with("reach the store"), Trouble::with("tidy the store"));
    let (mut tidied, mut twice_seated) = (Instant::now(), HashSet::new());
    loop {
        if trouble.note(node.work(beat).await).is_none() {
            node.cluster.others.write().lose_touch();
        }
        let is_settled = node.cluster.others.read().has_been_in_touch_for(TIDY_INTERVAL);
        if is_settled && tidied.elapsed() >= TIDY_INTERVAL {
            untidy.note(node.work(tidy).await);
            twice_seated = warn_of_second_seats(&node.master, &twice_seated);
            tidied = Instant::now();
        }
        tokio::time::sleep(PAUSE).await;
        tokio::select! {
            _ = movements.recv() => movements = movements.resubscribe(),
            () = node.cluster.bells.masters.notified() => {}
            () = tokio::time::sleep(BEAT) => {}
        }
    }
}

fn beat(master: &Master, cluster: &Cluster) -> Result<()> {
    let seated = |member: &Member| Some((member.id.clone(), seat_of(master, member)?.to_value()));
    let minions: Map = master.roster.all().iter().filter_map(|member| seated(member)).collect();
    let mut pulse = cluster.pulse.lock();
    if pulse.minions != minions {
        (pulse.minions, pulse.edition) = (minions, pulse.edition + 1);
    }
    pulse.read_up_to = cluster.read_up_to.load(Ordering::Relaxed);
    cluster.database.beat(&pulse)?;
    cluster.look_at_others()
}

fn seat_of(master: &Master, member: &Member) -> Option<Seat> {
    let Whereabouts::Connected { native } = master.whereabouts_here(member) else { return None };
    let address = member.lines.daemon().map(|line| line.address.ip()).or(*member.address.lock())?;
    Some(Seat { native, address })
}

fn tidy(master: &Master, cluster: &Cluster) -> Result<()> {
    cluster.others.write().forget_departures(|id| master.roster.get(id).is_some());
    master.is_first().then(|| cluster.database.tidy()).transpose()?;
    Ok(())
}

/// One that is on its way from a dead master has two seats for a moment, so it takes two looks.
fn warn_of_second_seats(master: &Master, before: &HashSet<MinionId>) -> HashSet<MinionId> {
    let mut members = master.roster.all();
    members.retain(|it| it.lines.daemon().is_some() && master.is_native_elsewhere(&it.id));
    let now: HashSet<_> = members.iter().map(|member| member.id.clone()).collect();
    if let Some(id) = now.intersection(before).next() {
        tracing::warn!(
            "{id} is connected to two masters of one store, so its beacons count twice; \
             give it 'master_type: failover'"
        );
    }
    now
}
