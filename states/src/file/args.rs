//! Groups of arguments that several file states take.

use api::{Args, Probe, Result};
pub use host::arguments::Switchable;
use host::file::{Mode, Permissions};
use value::{ConvertError, FromValue, Map, Value};

#[derive(Args)]
#[args(inert("win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"))]
pub struct Ownership {
    /// The owner, by name or number.
    #[default]
    pub user: Value,
    /// The group, by name or number.
    #[default]
    pub group: Value,
    /// Another name for `user`.
    #[default]
    owner: Value,
}

impl Ownership {
    pub fn user(&self) -> &Value {
        if self.user.is_null() { &self.owner } else { &self.user }
    }

    pub fn permissions(&self, cx: &Probe) -> Result<Permissions> {
        Permissions::owned_by(cx, self.user(), &self.group)
    }

    /// Without a user, ours; without a group, the user's own.
    pub fn permissions_or_ours(&self, cx: &Probe) -> Result<Permissions> {
        Permissions::owned_by_or_ours(cx, self.user(), &self.group)
    }
}

/// A mode, or `keep` for the source's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WantedMode {
    Keep,
    Given(Mode),
}

impl WantedMode {
    pub fn given(self) -> Option<Mode> {
        match self {
            Self::Keep => None,
            Self::Given(mode) => Some(mode),
        }
    }
}

impl FromValue for WantedMode {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value.as_str() {
            Some(text) if text.eq_ignore_ascii_case("keep") => Ok(Self::Keep),
            _ => Mode::from_value(value).map(Self::Given),
        }
    }
}

#[derive(Args)]
pub struct Variables {
    /// Variables for the template.
    #[default]
    context: Map,
    /// Variables for the template, unless `context` has the same ones.
    #[default]
    defaults: Map,
}

impl Variables {
    /// These on top of those that the state supplies.
    pub fn over(&self, mut supplied: Map) -> Map {
        supplied.extend(self.defaults.iter().chain(&self.context));
        supplied
    }
}

/// Stray arguments reach a template as variables. Without one they do nothing, so say so.
pub fn warn_of_unused(state: &str, extra: &Map) {
    let names = extra.keys().map(Value::to_string);
    let names: Vec<_> = names.filter(|name| !name.starts_with("__") && name != "saltenv").collect();
    if !names.is_empty() {
        tracing::warn!("'{state}' makes no use of '{}'", names.join("', '"));
    }
}
