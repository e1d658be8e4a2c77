//! Reading typed fields out of a message.

use std::ops::Deref;
use std::sync::Arc;

use value::{ConvertError, FromValue, Map, Value};

use super::unpack;
use crate::{Error, Result};

/// Bytes by contract, which come off the wire as text whenever they happen to be UTF-8.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Blob(pub Arc<[u8]>);

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl FromValue for Blob {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes)),
            Value::Str(text) => Ok(Self(text.into())),
            _ => Err(ConvertError::new("bytes", &value)),
        }
    }
}

impl From<Blob> for Value {
    fn from(blob: Blob) -> Self {
        Self::Bytes(blob.0)
    }
}

/// An absent field reads as nil, which suits an `Option`, a `bool`, a list or a map.
pub fn field<T: FromValue>(message: &Map, name: &str) -> Result<T> {
    let value = message.get(name).cloned().unwrap_or_default();
    T::from_value(value).map_err(|error| Error::malformed(format!("field '{name}': {error}")))
}

/// Reads a field and removes it.
pub fn take<T: FromValue>(message: &mut Map, name: &str) -> Result<T> {
    let read = field(message, name);
    message.remove(name);
    read
}

/// Leaves nil out, since Salt often asks only whether a field is there.
pub fn put(message: &mut Map, name: &str, value: impl Into<Value>) {
    let value = value.into();
    if !value.is_null() {
        message.insert(name, value);
    }
}

pub fn into_map(value: Value) -> Result<Map> {
    match value {
        Value::Map(map) => Ok(map),
        other => Err(Error::malformed(ConvertError::new("a dictionary", &other))),
    }
}

pub fn unpack_map(bytes: &[u8]) -> Result<Map> {
    into_map(unpack(bytes)?)
}
