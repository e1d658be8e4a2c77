//! Tells the file server which files a run will want, and when it may have changed them.

use api::{Outcome, Probe, SaltUrl};
use value::Value;

use crate::graph::Node;
use crate::{Chunk, Graph};

pub fn expect(cx: &Probe, graph: &Graph) {
    let chunks = graph.order.iter().map(|&node| &graph.chunks[graph.nodes[node].chunk]);
    cx.files().expect(&mut chunks.flat_map(|chunk| sources(chunk, cx.saltenv())));
}

/// What a state has waited for on another minion may be a change to the master's files.
pub fn note_start(cx: &Probe, node: &Node) {
    if !node.remotes.is_empty() {
        cx.files().doubt();
    }
}

/// A state that changes something may have changed the master's files, and one that fails may be
/// tried again until they have changed.
pub fn note_end(cx: &Probe, outcome: &Outcome) {
    if outcome.changed() || outcome.failed() {
        cx.files().doubt();
    }
}

fn sources<'a>(chunk: &'a Chunk, default: &'a str) -> impl Iterator<Item = (&'a str, String)> {
    let saltenv = chunk.low.get_str("saltenv").or(chunk.low.get_str("__env__")).unwrap_or(default);
    let written = chunk.low.get("source").into_iter().chain(chunk.list("source"));
    let urls = written.filter_map(Value::as_str).filter_map(SaltUrl::parse);
    urls.map(move |url| (url.saltenv.unwrap_or(saltenv), url.path.into()))
}
