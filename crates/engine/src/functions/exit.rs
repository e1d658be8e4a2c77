//! The exit codes of state runs.

use value::{Map, Value};

use crate::Graph;
use crate::high::entry;

pub const COMPILE_ERROR: i32 = 1;
pub const STATE_FAILURE: i32 = 2;

/// As in Salt, a run with no states in it has failed.
pub fn code(results: &Map, graph: &Graph) -> i32 {
    let failed = |result: &Value| result.get("result") == Some(&Value::Bool(false));
    let forgiven = forgiven(results, graph);
    let mut failures = results.iter().filter(|(_, result)| failed(result));
    let unhandled =
        failures.any(|(_, result)| result.get("__id__").is_none_or(|id| !forgiven.contains(&id)));
    if unhandled || results.is_empty() { STATE_FAILURE } else { 0 }
}

/// The IDs whose failure a state with `onfail_stop: False` has dealt with.
fn forgiven<'a>(results: &Map, graph: &'a Graph) -> Vec<&'a Value> {
    let handlers = graph.chunks.iter().filter(|chunk| chunk.flag("onfail_stop") == Some(false));
    let worked = handlers.filter(|chunk| {
        results.get(&chunk.tag()).and_then(|result| result.get("result"))
            == Some(&Value::Bool(true))
    });
    let targets = worked.flat_map(|chunk| chunk.list("onfail"));
    targets.map(|target| entry(target).map_or(target, |(_, id)| id)).collect()
}
