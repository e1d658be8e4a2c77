//! Decides, as a job is published, which minions are sent it and for which it is kept.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use api::{Context, Result, bail};
use proto::message::{DELIVER_WITHIN, Job, Publish};
use store::{Delivery, Stage};

use super::{advance, fate, key_digest};
use crate::master::Master;
use crate::roster::{Member, Whereabouts};

const LONGEST_KEPT: Duration = Duration::from_secs(30 * 86_400);
/// How long after the master's start a minion that has not been seen may just be reconnecting.
const RECONNECTING: Duration = Duration::from_secs(15);

pub struct Plan {
    pub deliveries: Vec<Delivery>,
    /// What `deliver_within` asks for.
    pub kept_for: Duration,
    /// After this, no minion is to start the job.
    pub(super) good_until: SystemTime,
    /// Minions whose syndics are away. For the others below, their own masters decide and tell us.
    far_away: Vec<Arc<Member>>,
}

/// Until when a job may still be handed to a minion.
struct Deadlines {
    /// For one that is connected now.
    sent: SystemTime,
    /// For one that is away.
    kept: Option<SystemTime>,
    /// For one that has not been seen since the master started.
    reconnecting: Option<SystemTime>,
}

impl Plan {
    /// A job that is not on record cannot be kept.
    pub fn new(
        master: &Master,
        request: &Publish,
        members: &[Arc<Member>],
        is_recorded: bool,
    ) -> Result<Self> {
        let kept_for = kept_for(request)?;
        if !is_recorded && !kept_for.is_zero() {
            bail!("The job was not sent: {DELIVER_WITHIN} needs job_cache, and no nocache.");
        }
        let deadlines = Deadlines::new(master, request, kept_for, is_recorded);
        let (deliveries, far_away) = Default::default();
        let mut plan = Self { deliveries, kept_for, good_until: deadlines.sent, far_away };
        for member in members {
            let is_own = master.roster.get(&member.id).is_some_and(|it| Arc::ptr_eq(&it, member));
            match master.whereabouts(member) {
                Whereabouts::Connected { native: true } if is_own => {
                    plan.add(member, (Stage::Sent, deadlines.sent), None)
                }
                Whereabouts::Away { since } if is_own => {
                    let is_unseen = since.is_none_or(|since| since <= master.courier.started);
                    plan.add(member, deadlines.for_absent(is_unseen), since)
                }
                _ if master.is_cut_off(&member.id) => plan.far_away.push(member.clone()),
                _ => {}
            }
        }
        Ok(plan)
    }

    fn add(
        &mut self,
        member: &Member,
        (stage, deadline): (Stage, SystemTime),
        away_since: Option<SystemTime>,
    ) {
        let (jid, minion, key) = (String::new(), member.id.to_string(), key_digest(member));
        let delivery = Delivery { jid, minion, publication: 0, key, stage, deadline, away_since };
        self.deliveries.push(delivery);
    }

    /// Sends a job whose plan is on record to those of `minions` that are to have it now, and says
    /// which are not worth waiting for. It blocks.
    pub fn carry_out(mut self, master: &Master, job: &Job, minions: &[String]) -> Result<()> {
        self.deliveries.retain(|delivery| delivery.stage != Stage::Sent);
        self.deliveries.iter_mut().for_each(|delivery| delivery.jid = job.jid.to_string());
        self.deliveries.retain(|delivery| !is_claimed_on_arrival(master, delivery));
        let left_out: HashSet<_> = self.deliveries.iter().map(|it| &it.minion).collect();
        let receivers: Vec<_> =
            minions.iter().filter(|id| !left_out.contains(id)).cloned().collect();
        master.send_job(job, &receivers)?;
        if self.deliveries.iter().any(|delivery| delivery.stage == Stage::Kept) {
            master.courier.new_deadline.notify_one();
        }
        // A job that is kept only for a moment is still waited for.
        self.deliveries.retain(|it| it.stage != Stage::Kept || !self.kept_for.is_zero());
        fate::announce_unsent(master, &job.jid, &self.deliveries, &self.far_away);
        Ok(())
    }
}

/// A minion that has come since the plan was made may have asked for its jobs too early.
fn is_claimed_on_arrival(master: &Master, delivery: &Delivery) -> bool {
    let has_arrived = |member: Arc<Member>| {
        matches!(master.whereabouts_here(&member), Whereabouts::Connected { native: true })
            && key_digest(&member) == delivery.key
    };
    let claim =
        || master.store.apply(&[advance(delivery, Stage::Sent)]).is_ok_and(|it| it == [true]);
    delivery.stage == Stage::Kept
        && master.roster.get(&delivery.minion).is_some_and(has_arrived)
        && claim()
}

fn kept_for(request: &Publish) -> Result<Duration> {
    let asked = request.kwargs.get(DELIVER_WITHIN).cloned().unwrap_or_default();
    let asked = asked.to::<Option<Duration>>().context(|| DELIVER_WITHIN)?.unwrap_or_default();
    if asked > LONGEST_KEPT {
        bail!("The job was not sent: {DELIVER_WITHIN} may be at most 30 days.");
    }
    Ok(asked)
}

impl Deadlines {
    /// Unless it is asked to be kept, a job is good for as long as `salt` would wait for it.
    fn new(master: &Master, request: &Publish, kept_for: Duration, is_recorded: bool) -> Self {
        let (now, settings) = (SystemTime::now(), &master.config.client);
        let timeout = request.to.to().unwrap_or(settings.timeout).min(LONGEST_KEPT);
        let awaited = now + timeout + settings.gather_job_timeout;
        let kept = match kept_for.is_zero() {
            false => Some(now + kept_for),
            // A highstate may be restarting its minion just as `salt` asks after it.
            true => (request.fun == "saltutil.find_job").then_some(awaited),
        };
        let reconnecting = awaited.min(master.courier.started + RECONNECTING);
        Self {
            sent: kept.unwrap_or(awaited),
            kept: kept.filter(|_| is_recorded),
            reconnecting: (is_recorded && reconnecting > now).then_some(reconnecting),
        }
    }

    fn for_absent(&self, is_unseen: bool) -> (Stage, SystemTime) {
        let kept = self.kept.or(self.reconnecting.filter(|_| is_unseen));
        kept.map_or((Stage::Away, self.sent), |deadline| (Stage::Kept, deadline))
    }
}
