//! The loose shapes in which Salt takes lists and maps, as argument types.

use std::ops::Deref;

use value::{ConvertError, FromValue, Map, OneOrMany, Value};

/// A list of words, or one text with commas between them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommaList(pub Vec<String>);

impl FromValue for CommaList {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let Some(text) = value.as_str() else {
            return OneOrMany::from_value(value).map(|words| Self(words.0));
        };
        let words = text.split(',').map(str::trim).filter(|word| !word.is_empty());
        Ok(Self(words.map(Into::into).collect()))
    }
}

impl Deref for CommaList {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// A map, or a list of small maps. A bare word in the list is a key without a value.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pairs(pub Map);

impl FromValue for Pairs {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let Some(items) = value.as_list() else { return Map::from_value(value).map(Self) };
        let mut pairs = Map::new();
        for item in items {
            match item.as_map() {
                Some(entries) => pairs.extend(entries),
                None => pairs.extend([(item.to::<String>()?, ())]),
            }
        }
        Ok(Self(pairs))
    }
}

impl Pairs {
    /// As variables for a child's environment. One without a value is empty.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let text = |value: &Value| if value.is_null() { String::new() } else { value.to_string() };
        self.0.iter().map(move |(name, value)| (name.to_string(), text(value)))
    }
}

/// Salt's reading of a switch that may come as text: only `true` and positive numbers are on.
pub fn is_true(value: &Value) -> bool {
    match (value.to::<i64>(), value.as_str()) {
        (Ok(number), _) => number > 0,
        (_, Some(text)) => text.eq_ignore_ascii_case("true"),
        _ => value.is_truthy(),
    }
}

/// Text that `False` or nothing switches off, such as a template engine or a backup's suffix.
#[derive(Clone, Default)]
pub struct Switchable(Option<String>);

impl Switchable {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl FromValue for Switchable {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        value.is_truthy().then(|| value.to()).transpose().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn either_shape_gives_the_same() {
        assert_eq!(Value::from("a, 1").to::<CommaList>(), list!["a", 1].to());
        let listed: Pairs = list![map! { "a" => 1 }, "b"].to().unwrap();
        assert_eq!(listed.0, map! { "a" => 1, "b" => () });
    }
}
