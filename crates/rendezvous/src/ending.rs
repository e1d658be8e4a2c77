//! What a minion's return says of its IDs, for those that ask when its run is over.

use std::collections::HashMap;
use std::sync::OnceLock;

use value::{Map, Value, map};

use crate::Outcome;

/// The outcome of each ID that has finished. `None` if no state ran.
#[derive(Debug, Clone)]
pub struct Ending(pub(crate) Option<HashMap<String, Outcome>>);

/// The IDs that have finished, sent beside results that would mislead: `terse` leaves states out,
/// and a run that is cut short may have done only some of an ID's states.
#[derive(Default)]
pub struct Finished(OnceLock<Value>);

impl Finished {
    /// Its name in a return, and in the job history.
    pub const FIELD: &str = "finished_ids";
    const VERSION: u8 = 1;

    pub fn set(&self, finished: Vec<(String, Outcome)>) {
        let ids: Map = finished.into_iter().map(|(id, outcome)| (id, outcome.to_map())).collect();
        self.0.get_or_init(|| map! { "version" => Self::VERSION, "ids" => ids }.into());
    }

    pub fn field(&self) -> Option<(&'static str, &Value)> {
        self.0.get().map(|packed| (Self::FIELD, packed))
    }

    fn unpack(packed: &Value) -> Option<HashMap<String, Outcome>> {
        let is_known = packed.get("version") == Some(&Self::VERSION.into());
        let ids = packed.get("ids").filter(|_| is_known)?.as_map()?.iter();
        ids.map(|(id, outcome)| Some((id.to_string(), outcome.to().ok()?))).collect()
    }
}

impl Ending {
    /// `fields` are a return's, from its event or from the job history.
    pub fn of(fields: &Map) -> Self {
        Self(match fields.get(Finished::FIELD) {
            Some(packed) => Finished::unpack(packed),
            None => fields.get("return").and_then(Value::as_map).map(by_id),
        })
    }
}

fn by_id(results: &Map) -> HashMap<String, Outcome> {
    let mut ids = HashMap::<String, Outcome>::new();
    for (tag, state) in results {
        let from_tag = || tag.as_str()?.split("_|-").nth(1);
        let Some(id) = state.get("__id__").and_then(Value::as_str).or_else(from_tag) else {
            continue;
        };
        let result = state.get("result").map_or(Some(false), |it| it.to().unwrap_or_default());
        let outcome =
            Outcome { result, changed: state.get("changes").is_some_and(Value::is_truthy) };
        ids.entry(id.into()).and_modify(|all| *all = all.and(outcome)).or_insert(outcome);
    }
    ids
}
