//! Which syndic speaks for which minion. It does no I/O.
//!
//! An id that has a key here is that key's. Any other belongs to the syndic that named it first,
//! for as long as that one goes on naming it: a later claim never displaces it, or a syndic could
//! take over whichever minion it liked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proto::MinionId;
use store::Packed;

use crate::roster::{Member, Whereabouts};

/// How many syndics inside one branch are remembered.
const MOST_NESTED: usize = 10_000;

#[derive(Default)]
pub struct Below {
    branches: BTreeMap<MinionId, Branch>,
    /// Each id's claims, oldest first.
    claims: BTreeMap<MinionId, Vec<Claim>>,
}

/// A syndic, with all that is below it.
#[derive(Default)]
pub struct Branch {
    /// Its census names every minion below it.
    pub is_complete: bool,
    /// A minion on its host has the same key, and is attached to this master.
    pub is_minion: bool,
    /// Syndics further down, which a Salt master lists as if they were minions.
    nested: BTreeSet<String>,
}

/// A syndic's word that a minion is below it.
#[derive(Clone)]
pub struct Claim {
    pub syndic: MinionId,
    pub member: Arc<Member>,
    pub whereabouts: Whereabouts,
    /// Kept here too, for the day that a contested claim becomes the one that holds.
    pub mine: Option<Packed>,
}

impl Branch {
    pub fn new(is_complete: bool, is_minion: bool) -> Self {
        Self { is_complete, is_minion, nested: BTreeSet::new() }
    }
}

impl Below {
    pub fn branch(&self, syndic: &str) -> Option<&Branch> {
        self.branches.get(syndic)
    }

    pub fn branch_mut(&mut self, syndic: &MinionId) -> &mut Branch {
        self.branches.entry(syndic.clone()).or_default()
    }

    pub fn branches(&self) -> impl Iterator<Item = (&MinionId, &Branch)> {
        self.branches.iter()
    }

    pub fn remove_branch(&mut self, syndic: &str) {
        self.branches.remove(syndic);
    }

    pub fn has_nested(&self, syndic: &str, id: &str) -> bool {
        self.branch(syndic).is_some_and(|branch| branch.nested.contains(id))
    }

    pub fn add_nested(&mut self, syndic: &str, id: &str) {
        if let Some(branch) =
            self.branches.get_mut(syndic).filter(|it| it.nested.len() < MOST_NESTED)
        {
            branch.nested.insert(id.into());
        }
    }

    /// Such a key answers no job, so it is not waited for.
    pub fn is_only_syndic(&self, id: &str) -> bool {
        self.branch(id).is_some_and(|branch| !branch.is_minion)
    }

    pub fn ids(&self) -> impl Iterator<Item = &MinionId> {
        self.claims.keys()
    }

    pub fn claims(&self, id: &str) -> &[Claim] {
        self.claims.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn claims_of<'a>(&'a self, syndic: &'a str) -> impl Iterator<Item = &'a Claim> {
        self.claims.values().flatten().filter(move |claim| *claim.syndic == *syndic)
    }

    /// The claim that holds. A syndic's host often has a minion under its own master, with the same
    /// id, and that is the one case in which an id with a key here is below.
    pub fn holder(&self, id: &str, has_key: bool) -> Option<&Claim> {
        let mut claims = self.claims(id).iter();
        match has_key {
            true => claims.find(|claim| *claim.syndic == *id && self.is_only_syndic(id)),
            false => claims.next(),
        }
    }

    /// Adds a syndic's claim, or renews it without changing its turn.
    pub fn put(&mut self, claim: Claim) {
        let claims = self.claims.entry(claim.member.id.clone()).or_default();
        match claims.iter_mut().find(|it| it.syndic == claim.syndic) {
            Some(earlier) => *earlier = claim,
            None => claims.push(claim),
        }
    }

    pub fn release(&mut self, syndic: &str, id: &str) {
        let Some(claims) = self.claims.get_mut(id) else { return };
        claims.retain(|claim| *claim.syndic != *syndic);
        if claims.is_empty() {
            self.claims.remove(id);
        }
    }
}
