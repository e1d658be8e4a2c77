//! Explains why some states could not be ordered.

use value::map;

use super::{Graph, NodeId};
use crate::{Chunk, Problems, Requisite};

/// A node, and the kind of edge by which it waits for the next one on the path.
type Link = (NodeId, Requisite);

/// Reports cycles that share no state, each as its path.
pub fn report(graph: &Graph, problems: &mut Problems) {
    let mut stuck = vec![true; graph.nodes.len()];
    graph.order.iter().for_each(|&node| stuck[node] = false);
    let mut visited = vec![false; graph.nodes.len()];
    for start in (0..graph.nodes.len()).filter(|&node| stuck[node]) {
        // Every stuck node waits for another, so a walk ends on its own path or on an earlier one.
        let (mut path, mut node) = (Vec::<Link>::new(), start);
        while !std::mem::replace(&mut visited[node], true) {
            let Some(&(need, kind)) = graph.nodes[node].needs.iter().find(|it| stuck[it.0]) else {
                break;
            };
            path.push((node, kind));
            node = need;
        }
        if let Some(first) = path.iter().position(|link| link.0 == node) {
            describe(graph, &path[first..], problems);
        }
    }
}

fn describe(graph: &Graph, cycle: &[Link], problems: &mut Problems) {
    let chunk = |index: usize| &graph.chunks[graph.nodes[cycle[index % cycle.len()].0].chunk];
    let keyword = |index: usize| match cycle[index].1 {
        Requisite::Require if !chunk(index).low.contains_key("require") => "prereq",
        kind => kind.keyword(),
    };
    let edge = |n| format!("({}, '{}', {})", summary(chunk(n)), keyword(n), summary(chunk(n + 1)));
    let edges: Vec<_> = (0..cycle.len()).map(edge).collect();
    let message = format!("Recursive requisites were found: {}", edges.join(", "));
    let steps = (0..cycle.len()).map(|n| format!(" -({})-> {}", keyword(n), chunk(n + 1).id));
    let path = format!("the cycle is {}{}", chunk(0).id, steps.collect::<String>());
    problems.error(message, |error| error.at(chunk(0).origin.argument(keyword(0))).with_hint(path));
}

fn summary(chunk: &Chunk) -> String {
    let mut summary = map! { "SLS" => chunk.sls(), "ID" => chunk.id.clone() };
    if chunk.name().as_str() != Some(&chunk.id) {
        summary.insert("NAME", chunk.name());
    }
    format!("{summary:?}")
}
