//! What the two databases share.

use api::{Ctx, Outcome, Plan, Result};
pub use host::survey::{found, setting};
use value::{Map, Value, map};

/// One change, as a state reports it.
pub struct Change {
    pub would: String,
    pub did: String,
    pub changes: Map,
}

impl Change {
    /// The usual `changes`: `{name: 'Present'}` and the like.
    pub fn new(name: &str, now: impl Into<Value>, would: String, did: String) -> Self {
        Self { would, did, changes: map! { name => now.into() } }
    }

    /// Salt's wording for the removal of a PostgreSQL object.
    pub fn removal(kind: &str, name: &str) -> Self {
        let would = format!("{kind} {name} is set to be removed");
        Self::new(name, "Absent", would, format!("{kind} {name} has been removed"))
    }

    pub fn by<'a>(self, action: impl FnOnce(&Ctx) -> Result<()> + 'a) -> Plan<'a> {
        Plan::change(Outcome::pending(self.would), move |cx| {
            action(cx).map(|()| Outcome::success(self.did).with_changes(self.changes))
        })
    }
}

pub fn nothing_to_remove<'a>(kind: &str, name: &str) -> Plan<'a> {
    Plan::satisfied(format!("{kind} {name} is not present, so it cannot be removed"))
}

/// Does `action` and returns `True`, or returns `False` if it is not `needed`.
pub fn when(needed: bool, action: impl FnOnce() -> Result<()>) -> Result<bool> {
    if needed { action().map(|()| true) } else { Ok(false) }
}

/// A part of a statement, with a space before it, if there is a value for it.
pub fn clause(keyword: &str, value: &Option<String>, quote: fn(&str) -> String) -> String {
    value.as_deref().map(|value| format!(" {keyword} {}", quote(value))).unwrap_or_default()
}

/// Rows as a map from one column to the others.
pub fn keyed(rows: Vec<Map>, column: &str) -> Map {
    rows.into_iter().map(|mut row| (row.remove(column), row)).collect()
}

/// Whether a column differs from what is wanted, if anything is.
pub fn differs(row: &Value, column: &str, wanted: &Option<String>) -> bool {
    wanted.as_deref().is_some_and(|wanted| row.get(column).is_none_or(|found| *found != wanted))
}

/// A question's answer, or the empty one if the server cannot be asked. Templates ask before the
/// run that they belong to has started the server.
pub fn or_empty<T: Default>(answer: Result<T>) -> Result<T> {
    Ok(answer.inspect_err(|error| tracing::error!("{error}")).unwrap_or_default())
}
