//! Matching `path:pattern` against grains or pillar.

use std::sync::OnceLock;

use pattern::{Flags, Regex, glob};
use value::{Map, Value, lookup};

/// Each further part can cost a level of recursion.
const MAX_PARTS: usize = 64;

/// How the pattern is compared with a value's text. Case never counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Glob,
    Regex,
    Exact,
}

/// Whether `expression` can be split into a path in `data` and a pattern that matches what is there:
/// a value, an item of a list or a key of a map.
pub fn subdict_match(data: &Map, expression: &str, delimiter: &str, how: Comparison) -> bool {
    Query::new(expression, delimiter, how).is_ok_and(|query| query.matches(&data.into()))
}

#[derive(Debug, Clone)]
pub struct Query {
    expression: String,
    delimiter: String,
    how: Comparison,
    /// The pattern may be any tail of the expression. These are compiled on first use, by length.
    regexes: Vec<(usize, OnceLock<Option<Regex>>)>,
}

impl Query {
    pub fn new(expression: &str, delimiter: &str, how: Comparison) -> Result<Self, String> {
        if delimiter.is_empty() || !expression.contains(delimiter) {
            return Err(format!("it needs a key and a value with '{delimiter}' between them"));
        }
        let separators =
            expression.match_indices(delimiter).chain(expression.match_indices(lookup::DELIMITER));
        let starts = separators.map(|(at, separator)| at + separator.len()).chain([0]);
        if expression.matches(delimiter).count().max(expression.matches(':').count()) >= MAX_PARTS {
            return Err(format!("it has more than {MAX_PARTS} parts"));
        }
        let regexes = starts
            .filter(|_| how == Comparison::Regex)
            .map(|start| (expression.len() - start, OnceLock::new()))
            .collect();
        Ok(Self { expression: expression.into(), delimiter: delimiter.into(), how, regexes })
    }

    /// The top-level key that is looked at, or `None` for all of them.
    pub fn first_key(&self) -> Option<&str> {
        self.expression.split(&self.delimiter).next().filter(|key| *key != "*")
    }

    pub fn matches(&self, data: &Value) -> bool {
        self.at_any_split(data, &self.expression, &self.delimiter)
    }

    fn at_any_split(&self, data: &Value, expression: &str, delimiter: &str) -> bool {
        expression.match_indices(delimiter).any(|(at, _)| match &expression[..at] {
            "*" => self.found_in(data, expression),
            path => lookup::traverse(data, path, delimiter)
                .is_some_and(|found| self.found_in(&found, &expression[at + delimiter.len()..])),
        })
    }

    fn found_in(&self, found: &Value, pattern: &str) -> bool {
        match found {
            Value::Map(map) => !map.is_empty() && self.in_map(map, pattern),
            Value::List(items) | Value::Tuple(items) => items.iter().any(|item| {
                item.as_map().is_some_and(|map| self.in_map(map, pattern))
                    || self.compare(item, pattern)
            }),
            _ => self.compare(found, pattern),
        }
    }

    /// A pattern that starts with `*:` is also looked for under every key.
    fn in_map(&self, map: &Map, pattern: &str) -> bool {
        let (anywhere, pattern) =
            pattern.strip_prefix("*:").map_or((false, pattern), |rest| (true, rest));
        let below = |value: &Value| match value {
            Value::Map(map) => self.in_map(map, pattern),
            Value::List(items) => items.iter().any(|item| self.compare(item, pattern)),
            _ => self.compare(value, pattern),
        };
        pattern == "*"
            || map.contains_key(pattern)
            || map.keys().any(|key| self.compare(key, pattern))
            || self.at_any_split(&map.into(), pattern, lookup::DELIMITER)
            || (anywhere && map.values().any(below))
    }

    fn compare(&self, value: &Value, pattern: &str) -> bool {
        let text = value.to_string().to_lowercase();
        match self.how {
            Comparison::Glob => glob::matches(&pattern.to_lowercase(), &text),
            Comparison::Exact => pattern.to_lowercase() == text,
            Comparison::Regex => self.regex(pattern).is_some_and(|regex| starts(regex, &text)),
        }
    }

    fn regex(&self, pattern: &str) -> Option<&Regex> {
        let (_, cell) = self.regexes.iter().find(|(length, _)| *length == pattern.len())?;
        let compile = || {
            Regex::with_flags(pattern, Flags::IGNORECASE)
                .inspect_err(|error| tracing::error!("{error}"))
                .ok()
        };
        cell.get_or_init(compile).as_ref()
    }
}

/// Whether `regex` matches at the start of `text`. Giving up is reported, and is no match.
pub fn starts(regex: &Regex, text: &str) -> bool {
    regex
        .match_start(text)
        .inspect_err(|error| tracing::error!("{error}"))
        .is_ok_and(|found| found.is_some())
}
