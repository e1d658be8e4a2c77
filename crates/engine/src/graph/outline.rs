//! The graph as plain data, without the dry runs that stand behind `prereq`.

use api::{Link, Outline, Outlined};
use value::Map;

use super::{ChunkId, Graph};
use crate::Requisite;

/// A state that requires a whole SLS has a link to each state in it, and a report needs no more
/// than the last few.
const MOST_LINKS_A_STATE: usize = 32;

impl Graph {
    pub fn outline(&self) -> Outline {
        let mut places = vec![0; self.chunks.len()];
        self.in_order().enumerate().for_each(|(place, chunk)| places[chunk] = place);
        let state = |chunk: ChunkId| Outlined {
            low: self.chunks[chunk].low.clone(),
            needs: self.needs_of(chunk).map(|(it, kind)| (places[it], kind.to_owned())).collect(),
        };
        Outline(self.in_order().map(state).collect())
    }

    /// The requisites among the `results` of a run of this graph.
    pub(crate) fn links(&self, results: &Map) -> Vec<Link> {
        let number = |chunk: ChunkId| {
            results.get(&self.chunks[chunk].tag())?.get("__run_num__")?.to::<usize>().ok()
        };
        let links_to = |chunk| {
            let needs = self.needs_of(chunk).rev().take(MOST_LINKS_A_STATE);
            needs.filter_map(move |(it, kind)| Some((number(it)?, number(chunk)?, kind.into())))
        };
        self.in_order().flat_map(links_to).collect()
    }

    fn in_order(&self) -> impl Iterator<Item = ChunkId> {
        self.order.iter().copied().filter(|&node| !self.nodes[node].is_preview)
    }

    fn needs_of(&self, chunk: ChunkId) -> impl DoubleEndedIterator<Item = (ChunkId, &'static str)> {
        let preview = self.preview(chunk).map(|preview| (preview, Requisite::Prereq));
        let needs = self.nodes[chunk].needs.iter().filter(|it| !self.nodes[it.0].is_preview);
        needs.map(move |&(need, kind)| {
            let is_prereq = preview.is_some_and(|it| self.nodes[need].needs.contains(&it));
            (need, if is_prereq { Requisite::Prereq } else { kind }.keyword())
        })
    }
}
