//! The part of a plan that falls to another master: its own minions.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use api::Result;
use proto::message::Job;
use store::{Change, Stage};
use value::{Map, Value, map};

use super::{Plan, key_digest};
use crate::master::Master;
use crate::roster::Member;

pub struct Share {
    /// Each maps ids to digests of keys.
    sent: Map,
    kept: Map,
    away: Map,
    good_until: SystemTime,
}

impl Plan {
    /// What [`Share::parse`] reads.
    pub fn share(&self) -> Map {
        let at = |stage| -> Map {
            let deliveries = self.deliveries.iter().filter(|delivery| delivery.stage == stage);
            deliveries.map(|delivery| (&delivery.minion, &delivery.key)).collect()
        };
        let good_until = self.good_until.duration_since(UNIX_EPOCH).unwrap_or_default();
        map! {
            "sent" => at(Stage::Sent),
            "kept" => at(Stage::Kept),
            "away" => at(Stage::Away),
            "good_until" => good_until.as_secs_f64(),
        }
    }
}

impl Share {
    pub fn parse(share: &Value) -> Result<Self> {
        let field = |name| Value::from(share.get(name));
        let (sent, kept, away) = (field("sent").to()?, field("kept").to()?, field("away").to()?);
        let good_until = UNIX_EPOCH.checked_add(field("good_until").to::<Duration>()?);
        Ok(Self { sent, kept, away, good_until: good_until.unwrap_or(UNIX_EPOCH) })
    }

    /// Those of `minions` that this master is to send the job to, or `None` if it is too late for
    /// any. It blocks.
    pub fn receivers(
        &self,
        master: &Master,
        job: &Job,
        mut minions: Vec<String>,
    ) -> Result<Option<Vec<String>>> {
        if !self.kept.is_empty() {
            master.courier.new_deadline.notify_one();
        }
        if SystemTime::now() > self.good_until {
            self.call_off(master, job);
            return Ok(None);
        }
        // On Salt's wire, or not yet known to be native.
        minions.retain(|id| {
            [&self.sent, &self.kept, &self.away].iter().all(|it| !it.contains_key(id))
        });
        minions.extend(connected_here(master, &self.sent).map(|member| member.id.to_string()));
        minions.extend(self.claim_arrivals(master, job)?);
        Ok(Some(minions))
    }

    /// A minion that has just come here may have asked for its jobs before this one was recorded.
    fn claim_arrivals(&self, master: &Master, job: &Job) -> Result<Vec<String>> {
        let arrived: Vec<_> =
            connected_here(master, &self.kept).map(|it| it.id.to_string()).collect();
        let (jid, from, to) = (job.jid.to_string(), Stage::Kept, Stage::Sent);
        let claim =
            |id: &String| Change::Advance { jid: jid.clone(), minion: id.clone(), from, to };
        let claimed = master.store.apply(&arrived.iter().map(claim).collect::<Vec<_>>())?;
        Ok(arrived
            .into_iter()
            .zip(claimed)
            .filter(|(_, is_ours)| *is_ours)
            .map(|it| it.0)
            .collect())
    }

    /// Only a minion can say that it never had a job, and it does so when it connects.
    fn call_off(&self, master: &Master, job: &Job) {
        tracing::warn!(
            "Job {} of another master is not sent: by this host's clock its sender has stopped waiting",
            job.jid
        );
        for line in connected_here(master, &self.sent).filter_map(|member| member.lines.daemon()) {
            line.close("The master was cut off from its store, and this minion has missed a job.");
        }
    }
}

fn connected_here(master: &Master, keys: &Map) -> impl Iterator<Item = std::sync::Arc<Member>> {
    keys.iter().filter_map(|(id, key)| {
        let member = master.roster.get(id.as_str()?)?;
        (member.lines.daemon().is_some() && key.as_str() == Some(&key_digest(&member)))
            .then_some(member)
    })
}
