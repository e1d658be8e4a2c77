//! `listen` and `listen_in`: reactions that wait until every state has run.

use indexmap::{IndexMap, IndexSet};
use value::{Map, Value, map};

use crate::graph::{ChunkId, Found, Targets};
use crate::high::entry;
use crate::{Chunk, Graph, Problems, keywords};

/// The reactions that are due, and by tag the failed results of references that lead nowhere.
pub fn collect(graph: &Graph, results: &Map) -> (Graph, IndexMap<String, Map>) {
    let chunks = &graph.chunks;
    let (mut due, mut mistakes) = (IndexSet::<ChunkId>::new(), IndexMap::new());
    let listens = |id: &&ChunkId| {
        chunks
            .get(**id)
            .is_some_and(|it| it.low.contains_key("listen") || it.low.contains_key("listen_in"))
    };
    let changed = |id: &ChunkId| {
        results
            .get(&chunks[*id].tag())
            .and_then(|it| it.get("changes"))
            .is_some_and(Value::is_truthy)
    };
    let targets = std::cell::LazyCell::new(|| Targets::new(chunks));
    let mut find = |written: &Value| {
        let (module, name) = entry(written).unwrap_or(("id", written));
        targets.exact(module, &name.to_string()).unwrap_or_else(|| {
            if written.as_map().is_some() {
                mistakes.extend([mistake(module, name)]);
            }
            Found::new()
        })
    };
    for &id in graph.order.iter().filter(listens) {
        let chunk = &chunks[id];
        for written in chunk.list("listen") {
            if find(written).iter().any(changed) {
                due.insert(id);
            }
        }
        for written in chunk.list("listen_in").iter().filter(|_| changed(&id)) {
            due.extend(find(written));
        }
    }
    let reactions = due.iter().enumerate().map(|(order, &id)| reaction(&chunks[id], order));
    (Graph::new(reactions.collect(), &[], &mut Problems::default()), mistakes)
}

/// Reports the references that lead nowhere, which a run does only at its end.
pub fn check_listeners(graph: &Graph, problems: &mut Problems) {
    let targets = std::cell::LazyCell::new(|| Targets::new(&graph.chunks));
    for chunk in &graph.chunks {
        for written in chunk.list("listen").iter().chain(chunk.list("listen_in")) {
            let Some((module, name)) = entry(written) else { continue };
            let name = name.to_string();
            if targets.exact(module, &name).is_none() {
                problems.dangling(
                    &name,
                    format!("Referenced state {module}: {name} does not exist"),
                    |error| targets.advise(error.at(chunk.origin.item(written)), module, &name),
                );
            }
        }
    }
}

fn reaction(chunk: &Chunk, order: usize) -> Chunk {
    let mut low = chunk.low.clone();
    low.retain(|name, _| !name.as_str().is_some_and(keywords::is_requisite_list));
    low.insert("sfun", chunk.function.clone());
    low.insert("order", order);
    let reaction = Chunk::new(&chunk.module, "mod_watch", &format!("listener_{}", chunk.id), low);
    Chunk { origin: chunk.origin.clone(), ..reaction }
}

fn mistake(module: &str, name: &Value) -> (String, Map) {
    let result = map! {
        "comment" => format!("Referenced state {module}: {name} does not exist"),
        "name" => format!("listen_{module}:{name}"),
        "result" => false,
        "changes" => Map::new(),
    };
    (format!("Listen_Error_|-listen_{name}_|-listen_{module}_|-Listen_Error"), result)
}
