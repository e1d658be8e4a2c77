//! Removes the minions that `ephemeral_minions` names once they have been away for long enough.
//!
//! Absence is counted in the ticks of this task and not by any clock. So the time for which the
//! master was down, frozen or suspended is held against nobody.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use proto::MinionId;
use store::KeyState;
use value::{Value, map};

use super::{KeyAdmin, Selection};
use crate::access::Principal;
use crate::master::Master;
use crate::pool::Pool;
use crate::publish::{self, publish};
use crate::roster::{self, Changes, Member};

const TICK: Duration = Duration::from_secs(1);
/// A minion that has lost its master tries again within `recon_max`, which is ten seconds.
const TIME_TO_RECONNECT: Duration = Duration::from_secs(15);
/// Salt's minion may first have to sign in again, after a random pause.
const TIME_TO_ANSWER: Duration = Duration::from_secs(30);
const TIME_TO_RETRY: Duration = Duration::from_secs(60);

/// The setting: globs for ids, each with how long such a minion may be away.
pub struct Lifetimes(Vec<(String, Duration)>);

impl Lifetimes {
    pub fn parse(config: &Config) -> Result<Self> {
        let entry = |(glob, seconds): (&Value, &Value)| {
            let place = || format!("setting 'ephemeral_minions': '{glob}'");
            let lifetime = Some(seconds.to().context(place)?).filter(|it| *it >= TICK);
            Ok((glob.to_string(), lifetime.context(|| "give at least 1 second").context(place)?))
        };
        config.keys.ephemeral_minions.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    fn of(&self, id: &str) -> Option<Duration> {
        self.0.iter().find(|(glob, _)| pattern::glob::matches(glob, id)).map(|(_, it)| *it)
    }
}

struct Absence {
    member: Arc<Member>,
    lifetime: Duration,
    left: Duration,
    /// Its count of visits when it was last looked at.
    visits: u64,
    was_pinged: bool,
}

#[derive(Debug, PartialEq, Eq)]
enum Due {
    Nothing,
    Ping,
    Removal,
}

impl Absence {
    fn new(member: Arc<Member>, lifetime: Duration, at_least: Duration) -> Self {
        // The tick that notices it is only partly its own.
        let (left, visits) = (lifetime.max(at_least) + TICK, member.visits.begun());
        Self { member, lifetime, left, visits, was_pinged: false }
    }

    fn has_called(&self) -> bool {
        self.member.visits.is_any_open() || self.member.visits.begun() != self.visits
    }

    /// `may_listen` says that it could be one of the anonymous subscribers of Salt's wire, where
    /// only the answer to a job shows who is there.
    fn tick(&mut self, may_listen: bool) -> Due {
        if self.has_called() {
            *self = Self::new(self.member.clone(), self.lifetime, Duration::ZERO);
            return Due::Nothing;
        }
        self.left = self.left.saturating_sub(TICK);
        if !self.left.is_zero() {
            return Due::Nothing;
        }
        if may_listen && !self.was_pinged {
            (self.left, self.was_pinged) = (TIME_TO_ANSWER, true);
            return Due::Ping;
        }
        self.left = TIME_TO_RETRY;
        Due::Removal
    }
}

pub async fn sweep(master: Arc<Master>, lifetimes: Lifetimes) -> Result<()> {
    let (mut absences, mut at_least) = (HashMap::new(), TIME_TO_RECONNECT);
    while !lifetimes.0.is_empty() {
        absences = follow_roster(&master, &lifetimes, absences, std::mem::take(&mut at_least));
        tokio::time::sleep(TICK).await;
        if !master.is_first() {
            (absences, at_least) = (HashMap::new(), TIME_TO_RECONNECT);
            continue;
        }
        let has_subscribers =
            master.broadcast.publisher.subscribers() > 0 || master.cluster.is_some();
        let mut silent = Vec::new();
        for (id, absence) in &mut absences {
            if master.is_native_elsewhere(id) {
                drop(absence.member.visits.begin());
            }
            match absence.tick(has_subscribers && !absence.member.is_native()) {
                Due::Nothing => {}
                Due::Ping => silent.push(id.clone()),
                Due::Removal => {
                    let report = |error| tracing::error!("Cannot remove the minion {id}: {error}");
                    remove(&master, absence).await.unwrap_or_else(report);
                }
            }
        }
        if !silent.is_empty() {
            let ping = publish::plain(silent.into(), "list", "test.ping".into(), Vec::new());
            publish(&master, Principal::internal(&master, "ephemeral_minions"), ping).await;
        }
    }
    Ok(())
}

/// A new key under an old id is another minion, whose time starts afresh.
fn follow_roster(
    master: &Master,
    lifetimes: &Lifetimes,
    mut earlier: HashMap<MinionId, Absence>,
    at_least: Duration,
) -> HashMap<MinionId, Absence> {
    let follow = |member: Arc<Member>| {
        let known = earlier.remove(&member.id).filter(|it| Arc::ptr_eq(&it.member, &member));
        let new = || Some(Absence::new(member.clone(), lifetimes.of(&member.id)?, at_least));
        Some((member.id.clone(), known.or_else(new)?))
    };
    master.roster.all().into_iter().filter_map(follow).collect()
}

async fn remove(master: &Arc<Master>, absence: &Absence) -> Result<()> {
    let (member, visits) = (absence.member.clone(), absence.visits);
    let delete = move |master: &Master| {
        // It may have come back, or been replaced, while this waited for its turn.
        let is_same = master.roster.get(&member.id).is_some_and(|it| Arc::ptr_eq(&it, &member));
        if !is_same || member.visits.begun() != visits {
            return Ok(());
        }
        tracing::info!("Removing {}, which has been away past ephemeral_minions", member.id);
        // A new publish key makes all of Salt's minions sign in, and only a session gives it out.
        let rotate = master.config.keys.rotate_aes_key && member.session(Duration::ZERO).is_some();
        let wishes = map! { "preserve_minion_cache" => false, "rotate_aes_key" => rotate };
        let config = master.config.with(&wishes)?;
        let keys = [KeyState::Accepted, KeyState::Denied].map(|it| (it, vec![member.id.clone()]));
        KeyAdmin::new(&config).delete(&Selection(keys.into()))
    };
    roster::catch_up(master, Changes::default()).await?;
    master.work(Pool::Control, delete).await
}

#[cfg(test)]
mod tests {
    use config::Role;
    use proto::crypto::PrivateKey;

    use super::*;

    fn lifetimes(yaml: &str) -> Result<Lifetimes> {
        let setting = map! { "ephemeral_minions" => value::yaml::load(yaml).unwrap() };
        Lifetimes::parse(&Config::defaults(Role::Master).with(&setting).unwrap())
    }

    #[test]
    fn the_first_glob_counts_and_a_bad_time_is_named() {
        let read = lifetimes("{'ci-long-*': 60, 'ci-*': 5}").unwrap();
        let seconds = ["ci-long-1", "ci-1", "web1"].map(|id| read.of(id).map(|it| it.as_secs()));
        assert_eq!(seconds, [Some(60), Some(5), None]);
        for time in ["0", "soon", "-1", "~"] {
            let error = lifetimes(&format!("{{'ci-*': {time}}}")).err().unwrap().to_string();
            assert!(error.starts_with("setting 'ephemeral_minions': 'ci-*': "), "{error}");
        }
    }

    #[test]
    fn absence_counts_from_the_last_visit_and_a_listener_is_asked_first() {
        let key = PrivateKey::generate(2048).unwrap().public().clone();
        let member = Arc::new(Member::new(MinionId::new("ci-1").unwrap(), key));
        let mut absence = Absence::new(member.clone(), 3 * TICK, TIME_TO_RECONNECT);
        let mut first_due = |may_listen| {
            let dues = (1..100).map(|tick| (tick, absence.tick(may_listen)));
            dues.into_iter().find(|(_, due)| *due != Due::Nothing)
        };
        assert_eq!(first_due(false), Some((16, Due::Removal)));
        let visit = member.visits.begin();
        assert_eq!(first_due(false), None);
        drop(visit);
        assert_eq!(first_due(true), Some((4, Due::Ping)));
        drop(member.visits.begin());
        assert_eq!(first_due(true), Some((5, Due::Ping)));
        assert_eq!(first_due(true), Some((30, Due::Removal)));
    }
}
