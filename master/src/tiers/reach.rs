//! The fleet as one: this master's own minions and those below its syndics.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use proto::MinionId;
use proto::message::Tiers;
use target::Target;
use value::{Map, Value, map};

use super::below::{Below, Claim};
use crate::master::Master;
use crate::roster::{Member, Whereabouts};

impl Master {
    fn holder<'a>(&self, below: &'a Below, id: &str) -> Option<&'a Claim> {
        below.holder(id, self.roster.get(id).is_some())
    }

    /// The minion that answers to this id, on any tier.
    pub fn minion(&self, id: &str) -> Option<Arc<Member>> {
        let below = self.tiers.below.read();
        let own = || self.roster.get(id).filter(|_| !below.is_only_syndic(id));
        self.holder(&below, id).map(|claim| claim.member.clone()).or_else(own)
    }

    /// Every minion on every tier, by id.
    pub fn minions(&self) -> Vec<Arc<Member>> {
        let (mut minions, below) = (self.roster.all(), self.tiers.below.read());
        if below.branches().next().is_some() {
            minions.retain(|member| !below.is_only_syndic(&member.id));
            let held = below.ids().filter_map(|id| self.holder(&below, id));
            minions.extend(held.map(|claim| claim.member.clone()));
            minions.sort_by(|one, other| one.id.cmp(&other.id));
        }
        minions
    }

    /// The syndic that a minion is below, if any.
    pub fn syndic_of(&self, id: &str) -> Option<MinionId> {
        self.holder(&self.tiers.below.read(), id).map(|claim| claim.syndic.clone())
    }

    /// `None` for a minion of this master's own. One that is below several syndics with one key is
    /// where it is best reached.
    pub fn whereabouts_below(&self, id: &str) -> Option<Whereabouts> {
        let below = self.tiers.below.read();
        let key = &self.holder(&below, id)?.member.key;
        let routes = below.claims(id).iter().filter(|claim| claim.member.key == *key);
        let seen = routes.map(|claim| match self.link_to(&claim.syndic) {
            Whereabouts::Connected { native: true } => claim.whereabouts,
            away @ Whereabouts::Away { .. } => away,
            // On Salt's wire we would not hear of the link's end, nor of a minion's return.
            _ if matches!(claim.whereabouts, Whereabouts::Away { .. }) => Whereabouts::Unknown,
            _ => claim.whereabouts,
        });
        seen.min_by_key(|whereabouts| match whereabouts {
            Whereabouts::Connected { .. } => 0,
            Whereabouts::Unknown => 1,
            Whereabouts::Away { .. } => 2,
        })
    }

    /// Whether a minion is below syndics of which none is connected, so that no job can get to it.
    pub fn is_cut_off(&self, id: &str) -> bool {
        let below = self.tiers.below.read();
        let is_down =
            |claim: &Claim| matches!(self.link_to(&claim.syndic), Whereabouts::Away { .. });
        self.holder(&below, id).is_some_and(|holder| {
            below.claims(id).iter().filter(|it| it.member.key == holder.member.key).all(is_down)
        })
    }

    fn link_to(&self, syndic: &str) -> Whereabouts {
        self.roster.get(syndic).map_or(Whereabouts::Unknown, |it| self.syndic_whereabouts(&it))
    }

    /// Whether a syndic may answer for this minion.
    pub(super) fn speaks_for(&self, syndic: &str, id: &str) -> bool {
        let below = self.tiers.below.read();
        let own = below.claims(id).iter().find(|claim| *claim.syndic == *syndic);
        let rightful = self.holder(&below, id).map(|claim| claim.member.clone());
        match (rightful.or_else(|| self.roster.get(id)), own) {
            _ if id == syndic => true,
            (Some(rightful), own) => own.is_some_and(|own| own.member.key == rightful.key),
            (None, _) => {
                below.branch(syndic).is_some_and(|branch| !branch.is_complete)
                    && self.tiers.has_mandate(syndic, id)
            }
        }
    }

    /// The minion in whose name a syndic makes a request.
    pub fn represented_by(&self, syndic: &str, id: &str) -> Option<Arc<Member>> {
        self.minion(id).filter(|_| self.speaks_for(syndic, id))
    }

    /// What the syndics mean for a job with this target, which is known to match `minions`. Pillar
    /// never leaves the master that compiled it, so any of them may have more for a pillar target.
    pub fn tiers_for(&self, target: &Target, minions: &[Arc<Member>]) -> Tiers {
        let is_settled = target.ids().is_some_and(|ids| ids.len() == minions.len());
        let (mut tiers, below) = (Tiers::default(), self.tiers.below.read());
        let open = below.branches().filter(|(_, it)| !it.is_complete || target.needs_pillar());
        for (syndic, _) in open.filter(|_| !is_settled) {
            match self.link_to(syndic) {
                Whereabouts::Away { .. } => tiers.away.push(syndic.to_string()),
                _ => tiers.awaited.push(syndic.to_string()),
            }
        }
        let claimed = minions.iter().filter(|it| !below.claims(&it.id).is_empty());
        let contested = claimed.filter_map(|it| self.conflict(&below, &it.id));
        tiers.warnings.extend(contested.map(|conflict| conflict.to_string()));
        tiers
    }

    /// Each connected minion, with its address as its own master sees it. It blocks.
    pub fn connected(&self) -> BTreeMap<MinionId, IpAddr> {
        let mut connected = BTreeMap::from_iter(self.connected_elsewhere());
        connected.append(&mut self.presence.connected(&self.roster));
        connected.retain(|id, _| !self.tiers.below.read().is_only_syndic(id));
        let is_there =
            |id: &str| matches!(self.whereabouts_below(id), Some(Whereabouts::Connected { .. }));
        let there = self.minions().into_iter().filter(|minion| is_there(&minion.id));
        connected.extend(there.filter_map(|it| Some((it.id.clone(), (*it.address.lock())?))));
        connected
    }

    pub(super) fn conflict(&self, below: &Below, id: &MinionId) -> Option<Conflict> {
        let holder = self.holder(below, id);
        let rightful = holder.map(|claim| claim.member.clone()).or_else(|| self.roster.get(id))?;
        let rivals = below.claims(id).iter().filter(|claim| claim.member.key != rightful.key);
        let rivals: Vec<_> = rivals.map(|claim| claim.syndic.clone()).collect();
        let holder = holder.map(|claim| claim.syndic.clone());
        (!rivals.is_empty()).then(|| Conflict { id: id.clone(), holder, rivals })
    }

    /// Each syndic with what we know of it, for `manage.syndics`.
    pub fn describe_syndics(&self) -> Map {
        let below = self.tiers.below.read();
        let describe = |syndic: &MinionId, is_complete: bool| {
            let ids = || below.claims_of(syndic).map(|claim| &claim.member.id);
            let conflicts = ids().filter_map(|id| self.conflict(&below, id));
            let connected = match self.link_to(syndic) {
                Whereabouts::Connected { .. } => true.into(),
                Whereabouts::Away { .. } => false.into(),
                Whereabouts::Unknown => Value::Null,
            };
            map! {
                "connected" => connected,
                "complete" => is_complete,
                "minions" => ids().collect::<Value>(),
                "conflicts" => conflicts.map(|it| (it.id.clone(), it.to_string())).collect::<Map>(),
            }
        };
        below.branches().map(|(id, branch)| (id, describe(id, branch.is_complete))).collect()
    }
}

/// Different hosts under one id.
#[derive(PartialEq)]
pub struct Conflict {
    pub id: MinionId,
    /// `None` if the id has a key at this master.
    pub holder: Option<MinionId>,
    pub rivals: Vec<MinionId>,
}

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (id, rivals) = (&self.id, self.rivals.join(", "));
        let first =
            self.holder.as_ref().map_or("at this master".into(), |it| format!("under {it}"));
        write!(
            f,
            "The id {id} is in use {first} and, with another key, under {rivals}. Jobs for it run \
             on each, but only the first is heard. Rename one, or delete its key."
        )
    }
}
