//! Takes typed fields out of a call.

use std::time::Duration;

use value::{FromValue, Map, Value};

use crate::failure::{Failure, Result};

/// Longer times mean "for ever", and could overflow the clock.
const LONGEST: Duration = Duration::from_secs(365 * 86_400);

/// The fields that have not been read yet.
pub struct Fields(pub Map);

impl Fields {
    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        let value = Value::from(self.0.remove(name));
        value.to().map_err(|error| Failure::bad_request(format!("'{name}': {error}")))
    }

    pub fn require<T: FromValue>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| Failure::bad_request(format!("The call needs '{name}'.")))
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    pub fn seconds(&mut self, name: &str) -> Result<Option<Duration>> {
        Ok(self.take::<Duration>(name)?.map(|time| time.min(LONGEST)))
    }

    /// `arg`, where a single value is a list of one.
    pub fn positional(&mut self) -> Vec<Value> {
        match Value::from(self.0.remove("arg")) {
            Value::Null => Vec::new(),
            arg => arg.as_list().unwrap_or(std::slice::from_ref(&arg)).to_vec(),
        }
    }
}
