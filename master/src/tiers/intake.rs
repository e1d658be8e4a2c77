//! Keeps what we know of the minions below in step with each syndic's census, and with the keys.
//!
//! Their grains and mine go into the store like any minion's, so runners need no second source.
//! Everything here blocks.

use std::collections::BTreeSet;
use std::sync::Arc;

use api::{Result, bail};
use proto::MinionId;
use proto::crypto::PublicKey;
use store::{Bank, Change, Packed, SyndicRecord};
use value::{Map, Value, map};

use super::below::{Below, Branch, Claim};
use super::census::{Entry, Page};
use crate::master::Master;
use crate::roster::{Member, Whereabouts};

/// The most ids below all syndics together.
const MOST_BELOW: usize = 500_000;

impl Master {
    /// At start, once the keys are read. Until a syndic is back, its minions are as last reported.
    pub fn recall_syndics(&self) -> Result<()> {
        if !self.config.tiers.order_masters {
            return Ok(());
        }
        let mut below = self.tiers.below.write();
        for (syndic, record) in self.tiers.records.all()? {
            if self.roster.get(&syndic).is_none() || self.check_syndic(&syndic).is_err() {
                continue;
            }
            *below.branch_mut(&syndic) = Branch::new(record.is_complete, record.is_minion);
            let allowed = |(id, _): &(MinionId, String)| self.tiers.has_mandate(&syndic, id);
            for (id, key) in record.minions.into_iter().filter(allowed) {
                let member = Arc::new(Member::new(id, PublicKey::from_pem(&key)?));
                member.load_data(self)?;
                let (syndic, whereabouts) = (syndic.clone(), Whereabouts::Unknown);
                below.put(Claim { syndic, member, whereabouts, mine: None });
            }
        }
        Ok(())
    }

    pub fn apply_census(&self, syndic: &MinionId, page: &Map) -> Result<()> {
        let Page { everyone, is_complete, mut entries } = Page::parse(page)?;
        let _writing = self.tiers.writing.lock();
        if self.tiers.below.read().ids().count() + entries.len() > MOST_BELOW {
            bail!("there would be more than {MOST_BELOW} minions below this master");
        }
        if let Some(everyone) = everyone.map(BTreeSet::from_iter) {
            let gone = self.ids_below(syndic).into_iter().filter(|id| !everyone.contains(id));
            entries.extend(gone.map(|id| (id, None)));
        }
        let ids: Vec<_> = entries.iter().map(|(id, _)| id.clone()).collect();
        let claims = entries.into_iter().map(|(id, entry)| {
            let claim = entry.and_then(|entry| self.claim(syndic, &id, entry));
            (id, claim)
        });
        let claims: Vec<_> = claims.collect();
        // The minion on the syndic's own host may have moved from either master to the other.
        let is_here = self.roster.get(syndic).is_some_and(|it| it.lines.daemon().is_some());
        let is_there = claims.iter().filter_map(|(_, claim)| claim.as_ref()).any(|claim| {
            claim.member.id == *syndic && matches!(claim.whereabouts, Whereabouts::Connected { .. })
        });
        self.change_below(syndic, &ids, |below| {
            let branch = below.branch_mut(syndic);
            branch.is_complete = is_complete;
            branch.is_minion = is_here || (branch.is_minion && !is_there);
            for (id, claim) in claims {
                match claim {
                    Some(claim) => below.put(claim),
                    None => below.release(syndic, &id),
                }
            }
        })
    }

    fn claim(&self, syndic: &MinionId, id: &MinionId, mut entry: Entry) -> Option<Claim> {
        if !self.tiers.has_mandate(syndic, id) {
            tracing::error!(
                "{syndic} has a minion {id}, but syndic_minions does not give it that id"
            );
            return None;
        }
        let member = Member::new(id.clone(), entry.key);
        entry.grains.insert("id", id);
        member.set_data(Bank::Grains, Packed::new(&entry.grains));
        *member.address.lock() = entry.address;
        let (whereabouts, mine) = (entry.whereabouts, Some(Packed::new(&entry.mine)));
        Some(Claim { syndic: syndic.clone(), member: member.into(), whereabouts, mine })
    }

    pub(super) fn change_branch(
        &self,
        syndic: &MinionId,
        change: impl FnOnce(&mut Branch),
    ) -> Result<()> {
        let _writing = self.tiers.writing.lock();
        self.change_below(syndic, std::slice::from_ref(syndic), |it| change(it.branch_mut(syndic)))
    }

    /// The key under this id has been accepted, replaced or deleted. `was_held` is whether the id
    /// was a syndic's to speak for before that.
    pub fn follow_key(&self, id: &MinionId, was_known: bool, was_held: bool) -> Result<()> {
        let _writing = self.tiers.writing.lock();
        if was_known && self.tiers.below.read().branch(id).is_some() {
            let ids = self.ids_below(id);
            self.change_below(id, &ids, |below| {
                ids.iter().for_each(|minion| below.release(id, minion));
                below.remove_branch(id);
            })?;
        }
        if was_held || self.syndic_of(id).is_some() {
            self.store.apply(&self.stored_data(id))?;
            self.roster.get(id).map_or(Ok(()), |member| member.load_data(self))?;
        }
        self.report_conflict(id);
        self.census_changed([id]);
        Ok(())
    }

    pub(super) fn ids_below(&self, syndic: &str) -> Vec<MinionId> {
        self.tiers.below.read().claims_of(syndic).map(|claim| claim.member.id.clone()).collect()
    }

    /// Makes a change that concerns one syndic and these ids, and all that follows from it.
    fn change_below(
        &self,
        syndic: &MinionId,
        ids: &[MinionId],
        change: impl FnOnce(&mut Below),
    ) -> Result<()> {
        let conflict = |id| self.conflict(&self.tiers.below.read(), id);
        let before: Vec<_> = ids.iter().map(|id| (self.syndic_of(id), conflict(id))).collect();
        let (record, standing) = (self.record_of(syndic), self.standing_of(syndic));
        change(&mut self.tiers.below.write());

        let (mut changes, mut heirs) = (Vec::new(), BTreeSet::new());
        for (id, (holder, earlier)) in ids.iter().zip(before) {
            let now = self.syndic_of(id);
            if now != holder || now.as_ref() == Some(syndic) {
                changes.extend(self.stored_data(id));
                heirs.extend(now.filter(|now| now != syndic));
            }
            if conflict(id) != earlier {
                self.report_conflict(id);
            }
        }
        self.store.apply(&changes)?;
        let has_new_standing = self.standing_of(syndic) != standing;
        self.census_changed(ids.iter().chain(has_new_standing.then_some(syndic)));
        let changed = (self.record_of(syndic) != record).then_some(syndic);
        changed.into_iter().chain(&heirs).try_for_each(|id| self.save_record(id))
    }

    /// What our own census shows of a key: whether it counts as a minion, and whether it hides any.
    fn standing_of(&self, syndic: &MinionId) -> Option<(bool, bool)> {
        self.tiers.below.read().branch(syndic).map(|it| (it.is_minion, it.is_complete))
    }

    /// What makes the store agree with the claim that holds, or with there being none.
    fn stored_data(&self, id: &MinionId) -> Vec<Change> {
        let below = self.tiers.below.read();
        let Some(claim) = below.holder(id, self.roster.get(id).is_some()) else {
            return Change::forget_minion(id).into();
        };
        let (minion, data) = (id.to_string(), Packed::new(&claim.member.grains()));
        let mine = claim.mine.as_ref().map(|mine| Change::SaveMine {
            minion: minion.clone(),
            entries: mine.unpack(),
            replace: true,
        });
        mine.into_iter()
            .chain([Change::SaveMinionData { minion, bank: Bank::Grains, data }])
            .collect()
    }

    fn record_of(&self, syndic: &MinionId) -> Option<SyndicRecord> {
        let below = self.tiers.below.read();
        let branch = below.branch(syndic)?;
        let holds = |id: &str| below.claims(id).first().is_some_and(|it| it.syndic == *syndic);
        let held = below.claims_of(syndic).map(|it| &it.member).filter(|it| holds(&it.id));
        Some(SyndicRecord {
            is_complete: branch.is_complete,
            is_minion: branch.is_minion,
            minions: held.map(|member| (member.id.clone(), member.key.pem().into())).collect(),
        })
    }

    fn save_record(&self, syndic: &MinionId) -> Result<()> {
        Ok(match self.record_of(syndic) {
            Some(record) => self.tiers.records.save(syndic, &record),
            None => self.tiers.records.remove(syndic),
        }?)
    }

    fn report_conflict(&self, id: &MinionId) {
        let Some(conflict) = self.conflict(&self.tiers.below.read(), id) else { return };
        tracing::error!("{conflict}");
        let syndics: Value = conflict.holder.iter().chain(&conflict.rivals).collect();
        let data = map! { "minion" => id, "syndics" => syndics, "message" => conflict.to_string() };
        self.fire("syndic/conflict", data);
    }
}
