//! `state_compress_ids`: the states that `names` made of one ID, shown as one.

use std::collections::HashMap;

use value::{Map, Value, map, repr};

use super::State;

/// Joins the states that share a module, an ID, a file and a result. They come in the order they ran.
pub fn by_id(states: Vec<State>) -> Vec<State> {
    let (mut groups, mut places) = (Vec::<Vec<State>>::new(), HashMap::new());
    for state in states {
        let key = (
            state.module.clone(),
            state.id.clone(),
            state.fields.get("__sls__").cloned(),
            state.result,
        );
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(state);
    }
    groups.into_iter().filter_map(join).collect()
}

fn join(mut group: Vec<State>) -> Option<State> {
    if group.len() == 1 {
        return group.pop();
    }
    let (count, duration) = (group.len(), group.iter().map(State::milliseconds).sum());
    let changed = group.iter().filter(|state| state.changes.is_truthy());
    let changes: Map = changed.map(|state| (&state.name, &state.changes)).collect();
    let mut first = group.into_iter().next()?;
    let sls = first.fields.get("__sls__").cloned().unwrap_or_default();
    first.name = format!("state_compressed_{sls}_{}_{}", first.id, Value::from(first.result));
    first.id = format!("{} ({count})", first.id);
    first.fields.insert("duration", repr::round(duration, 3));
    (first.count, first.changed_count) = (count, changes.len());
    if changes.len() > usize::from(first.changes.is_truthy()) {
        first.changes = map! { "compressed changes" => changes }.into();
    }
    Some(first)
}
