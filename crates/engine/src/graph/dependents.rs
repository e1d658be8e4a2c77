//! The nodes that need one node.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::NodeId;
use crate::Requisite;

/// How many are searched one by one.
const FEW: usize = 32;

/// Most nodes have one at most, and that takes no allocation.
#[derive(Default)]
pub struct Dependents {
    edges: SmallVec<[(NodeId, SmallVec<[Requisite; 8]>); 1]>,
    /// The places of those after the first [`FEW`].
    places: HashMap<NodeId, usize>,
}

impl Dependents {
    /// Tells whether the edge is new.
    pub fn add(&mut self, dependent: NodeId, kind: Requisite) -> bool {
        let count = self.edges.len();
        let place = match self.edges.iter().take(FEW).position(|(node, _)| *node == dependent) {
            Some(place) => place,
            None if count < FEW => count,
            None => *self.places.entry(dependent).or_insert(count),
        };
        if place == count {
            self.edges.push((dependent, SmallVec::new()));
        }
        let kinds = &mut self.edges[place].1;
        let is_new = !kinds.contains(&kind);
        kinds.extend(is_new.then_some(kind));
        is_new
    }

    /// In the order that they were added, each with the kinds of edge that lead to it.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &[Requisite])> {
        self.edges.iter().map(|(node, kinds)| (*node, &kinds[..]))
    }
}
