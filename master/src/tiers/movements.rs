//! Keeps the census in step with who comes and goes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use api::Result;
use proto::MinionId;

use crate::master::Master;
use crate::roster::{Member, Movement, Whereabouts};

const SHORTEST_ROUND: Duration = Duration::from_secs(1);

pub async fn follow_presence(master: Arc<Master>) -> Result<()> {
    let (mut movements, mut present) = (master.presence.changes(), BTreeSet::new());
    let mut rounds = tokio::time::interval(master.config.master.loop_interval.max(SHORTEST_ROUND));
    let is_reported = || master.tiers.journal.lock().is_kept();
    loop {
        tokio::select! {
            moved = movements.recv() => match moved {
                Ok(Movement { id, arrived }) => {
                    if arrived {
                        master.note_minion(&id).await;
                    }
                    master.census_changed([&id]);
                }
                Err(_) => master.census_changed(master.minions().iter().map(|it| &it.id)),
            },
            () = master.presence.syndic_moved.notified() => {
                let below: Vec<_> = master.tiers.below.read().ids().cloned().collect();
                master.census_changed(&below);
            }
            _ = rounds.tick() => if is_reported() {
                let now = present_on_salts_wire(&master);
                master.census_changed(present.symmetric_difference(&now));
                present = now;
            },
        }
    }
}

/// These come and go unannounced, so they have to be looked for.
fn present_on_salts_wire(master: &Master) -> BTreeSet<MinionId> {
    let is_there =
        |it: &Arc<Member>| master.whereabouts(it) == Whereabouts::Connected { native: false };
    master.minions().into_iter().filter(is_there).map(|it| it.id.clone()).collect()
}
