//! A state looks at the host and decides once; whoever runs it chooses whether to act.

use value::{Map, Value, shared};

use crate::{Ctx, Error, Probe, Result};

/// How many keys a result has once the engine has added its own.
const USUAL_RESULT_KEYS: usize = 9;

/// A state's arguments, as a `#[derive(Args)]` struct.
pub trait State {
    /// An error fails the state, with the message as its comment.
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>>;

    /// What to do when a watched state has changed: Salt's `mod_watch`.
    /// With `None`, `watch` means no more than `require`.
    fn on_watch(&self, _cx: &Probe) -> Result<Option<Plan<'_>>> {
        Ok(None)
    }
}

/// Makes a change and reports what really happened, which can be more than the preview said.
pub type Action<'a> = Box<dyn FnOnce(&Ctx) -> Result<Outcome> + 'a>;

pub enum Plan<'a> {
    /// There is nothing to do, and this is the result.
    Done(Outcome),
    /// A dry run reports `preview`; a real run calls `apply`.
    Change { preview: Outcome, apply: Action<'a> },
    /// Runs in a dry run too, and honours `scope.test` itself: for work that is done elsewhere.
    Delegate(Action<'a>),
}

impl<'a> Plan<'a> {
    /// The host is already as the state wants it.
    pub fn satisfied(comment: impl Into<String>) -> Self {
        Self::Done(Outcome::success(comment))
    }

    pub fn change(preview: Outcome, apply: impl FnOnce(&Ctx) -> Result<Outcome> + 'a) -> Self {
        Self::Change { preview, apply: Box::new(apply) }
    }

    pub fn delegate(run: impl FnOnce(&Ctx) -> Result<Outcome> + 'a) -> Self {
        Self::Delegate(Box::new(run))
    }

    /// Acts on the plan, or in a dry run only reports it.
    pub fn carry_out(self, cx: &Ctx) -> Outcome {
        match self {
            Self::Done(outcome) => outcome,
            Self::Change { preview, .. } if cx.scope.test => preview,
            Self::Change { apply, .. } | Self::Delegate(apply) => {
                apply(cx).unwrap_or_else(Outcome::from)
            }
        }
    }
}

/// What a state reports.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// `None` when a dry run found something to change.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
    /// Further keys of the result, such as `warnings`, or a `name` that replaces the state's own.
    pub extra: Map,
}

impl Outcome {
    pub fn new(result: Option<bool>, comment: impl Into<String>) -> Self {
        Self { result, comment: comment.into(), ..Self::default() }
    }

    pub fn success(comment: impl Into<String>) -> Self {
        Self::new(Some(true), comment)
    }

    pub fn failure(comment: impl Into<String>) -> Self {
        Self::new(Some(false), comment)
    }

    /// What a dry run says of a change that it would make.
    pub fn pending(comment: impl Into<String>) -> Self {
        Self::new(None, comment)
    }

    #[must_use]
    pub fn with_changes(mut self, changes: Map) -> Self {
        self.changes = changes;
        self
    }

    #[must_use]
    pub fn with_extra(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.extra.insert(key, value);
        self
    }

    pub fn failed(&self) -> bool {
        self.result == Some(false)
    }

    pub fn changed(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Salt's result map, for a state with this `name`.
    pub fn into_map(self, name: Value) -> Map {
        let mut map = Map::with_capacity(USUAL_RESULT_KEYS + self.extra.len());
        map.insert(shared!("name"), name);
        map.insert(shared!("changes"), self.changes);
        map.insert(shared!("result"), self.result);
        map.insert(shared!("comment"), self.comment);
        map.extend(self.extra);
        map
    }

    /// Reads a result map, as calling a state by name returns it.
    pub fn from_map(mut map: Map) -> Self {
        let result = map.remove("result").filter(|it| !it.is_null()).map(|it| it.is_truthy());
        let comment = map.remove("comment").map(|it| it.to_string()).unwrap_or_default();
        let changes = map.remove("changes").and_then(|it| it.to().ok()).unwrap_or_default();
        map.remove("name");
        Self { result, comment, changes, extra: map }
    }
}

/// Whether what a state run returned holds results, and none of them is a failure.
pub fn states_succeeded(results: &Value) -> bool {
    let is_good = |entry: &Value| match entry.get("result") {
        Some(result) => result.as_bool() != Some(false),
        None => entry.as_map().is_none() || states_succeeded(entry),
    };
    results.as_map().is_some_and(|results| !results.is_empty() && results.values().all(is_good))
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::failure(error.to_string()).with_changes(error.changes().clone())
    }
}
