//! [`Value`] into Rust values, as leniently as Salt reads arguments and settings.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::{Map, Value};

/// A value of the wrong kind. It names the type and never the value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}, got {found}")]
pub struct ConvertError {
    expected: String,
    found: &'static str,
}

impl ConvertError {
    /// `expected` reads like "a whole number".
    pub fn new(expected: impl Into<String>, found: &Value) -> Self {
        let found = match found {
            Value::Null => "nothing",
            Value::Bool(_) => "a boolean",
            Value::Int(_) | Value::Float(_) => "a number",
            Value::Str(_) => "text",
            Value::Bytes(_) => "binary data",
            Value::List(_) | Value::Tuple(_) => "a list",
            Value::Map(_) => "a dictionary",
        };
        Self { expected: expected.into(), found }
    }
}

/// A type that an argument or a setting can have.
pub trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self, ConvertError>;
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        Ok(value)
    }
}

/// Python's truth, except that the text `false` is false: nobody who writes it means true.
impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let says_false = value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false"));
        Ok(value.is_truthy() && !says_false)
    }
}

/// Numbers and booleans become their text, since YAML makes them of unquoted names and versions.
impl FromValue for String {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match &value {
            Value::Str(text) => Ok(text.as_ref().into()),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value.to_string()),
            Value::Bytes(bytes) => {
                Self::from_utf8(bytes.to_vec()).map_err(|_| ConvertError::new("text", &value))
            }
            _ => Err(ConvertError::new("text", &value)),
        }
    }
}

impl FromValue for PathBuf {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        String::from_value(value).map(Self::from)
    }
}

fn whole_number(value: &Value) -> Option<i128> {
    match value {
        Value::Int(number) => Some(*number),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Float(number) if number.fract() == 0.0 => Some(*number as i128),
        Value::Str(text) => text.trim().parse().ok(),
        _ => None,
    }
}

macro_rules! integers {
    ($($integer:ty),+) => {
        $(impl FromValue for $integer {
            fn from_value(value: Value) -> Result<Self, ConvertError> {
                let number = whole_number(&value)
                    .ok_or_else(|| ConvertError::new("a whole number", &value))?;
                number.try_into().map_err(|_| ConvertError {
                    expected: format!("a whole number from {} to {}", Self::MIN, Self::MAX),
                    found: "one outside that range",
                })
            }
        })+
    };
}

integers!(u8, u16, u32, u64, usize, i32, i64);

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let number = value.as_float().or_else(|| value.as_str()?.trim().parse().ok());
        number.ok_or_else(|| ConvertError::new("a number", &value))
    }
}

/// A number of seconds.
impl FromValue for Duration {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        // A century at most, so that adding it to a clock cannot overflow.
        const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
        let duration = value.to().ok().and_then(|seconds| Self::try_from_secs_f64(seconds).ok());
        let expected = || ConvertError::new("a number of seconds, zero or more", &value);
        Ok(duration.ok_or_else(expected)?.min(LONGEST))
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

/// A key with nothing after it is an empty list.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value {
            Value::Null => Ok(Self::new()),
            Value::List(items) | Value::Tuple(items) => {
                Arc::unwrap_or_clone(items).into_iter().map(T::from_value).collect()
            }
            _ => Err(ConvertError::new("a list", &value)),
        }
    }
}

/// A key with nothing after it is an empty map.
impl FromValue for Map {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value {
            Value::Null => Ok(Self::new()),
            Value::Map(map) => Ok(map),
            _ => Err(ConvertError::new("a dictionary", &value)),
        }
    }
}

impl<T: FromValue> FromValue for BTreeMap<String, T> {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let convert = |(key, value)| Ok((String::from_value(key)?, T::from_value(value)?));
        Map::from_value(value)?.into_iter().map(convert).collect()
    }
}

/// A list that may be written as its only item, or left empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: FromValue> FromValue for OneOrMany<T> {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value {
            Value::Null | Value::List(_) | Value::Tuple(_) => Vec::from_value(value).map(Self),
            _ => Ok(Self(vec![T::from_value(value)?])),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::list;

    #[test]
    fn conversions_are_lenient() {
        assert_eq!(Value::from(1.2).to(), Ok(String::from("1.2")));
        assert_eq!(Value::from(" 80").to(), Ok(80_u16));
        assert_eq!(Value::from("False").to(), Ok(false));
        assert_eq!(Value::from(7).to(), Ok(OneOrMany(vec![7_u8])));
        assert_eq!(Value::from(0.5).to(), Ok(Duration::from_millis(500)));
    }

    #[test]
    fn errors_name_the_kind_and_not_the_value() {
        let error = |result: Result<u16, ConvertError>| result.unwrap_err().to_string();
        assert_eq!(error(Value::from("hunter2").to()), "expected a whole number, got text");
        assert_eq!(error(list![].to()), "expected a whole number, got a list");
        assert_eq!(
            error(Value::from(70_000).to()),
            "expected a whole number from 0 to 65535, got one outside that range"
        );
    }
}
