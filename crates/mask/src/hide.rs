//! Replaces secrets in copies of text and data.

use std::borrow::Cow;

use aho_corasick::AhoCorasick;
use value::{Map, Value};

/// As Salt masks pillar.
pub const STARS: &str = "**********";

/// Joins the parts of a state's key among the results.
const TAG_JOINT: &str = "_|-";

/// Keys that programs read results by. A secret such as `name` must not take them away.
#[rustfmt::skip]
const FIXED_KEYS: &[&str] = &[
    "__id__", "__kwarg__", "arg", "changes", "comment", "data", "diff", "fun_args", "name", "ret",
    "return", "stderr", "stdout", "warnings",
];

/// Those whose values we make up ourselves, and which are no copy of a secret that equals them.
#[rustfmt::skip]
const FIXED_ENTRIES: &[&str] = &[
    "__run_num__", "duration", "fun", "jid", "out", "outputter", "result", "retcode", "start_time",
    "success", "tgt_type",
];

pub struct Mask(Option<AhoCorasick>);

impl Mask {
    pub(crate) fn new(finder: Option<AhoCorasick>) -> Self {
        Self(finder)
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hidden = self.bytes(text.as_bytes());
        hidden.map_or(text.into(), |bytes| String::from_utf8_lossy(&bytes).into_owned().into())
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            _ if self.0.is_none() => value.clone(),
            Value::Null | Value::Bool(_) => value.clone(),
            Value::Int(_) | Value::Float(_) if self.is_whole(&value.to_string()) => STARS.into(),
            Value::Int(_) | Value::Float(_) => value.clone(),
            Value::Str(text) => self.text(text).as_ref().into(),
            Value::Bytes(bytes) => self.bytes(bytes).map_or_else(|| value.clone(), Value::bytes),
            Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Tuple(items) => Value::tuple(items.iter().map(|item| self.value(item))),
            Value::Map(map) => self.map(map).into(),
        }
    }

    pub fn map(&self, map: &Map) -> Map {
        if self.0.is_none() {
            return map.clone();
        }
        let mut hidden = Map::with_capacity(map.len()).with_ordered(map.is_ordered());
        for (key, value) in map {
            let is_among = |names: &[&str]| key.as_str().is_some_and(|key| names.contains(&key));
            let is_fixed = is_among(FIXED_ENTRIES);
            let mut key =
                if is_fixed || is_among(FIXED_KEYS) { key.clone() } else { self.key(key) };
            // Two keys that differ only in their secrets must stay two.
            while hidden.contains_key(&key) && key.to_string().contains(STARS) {
                key = key.to_string().replacen('*', "**", 1).into();
            }
            let is_ours = is_fixed && is_bookkeeping(value);
            hidden.insert(key, if is_ours { value.clone() } else { self.value(value) });
        }
        hidden
    }

    /// Whether there is anything in `value` to hide.
    pub fn finds(&self, value: &Value) -> bool {
        self.0.is_some() && self.value(value) != *value
    }

    /// A state's tag keeps its module and its function.
    fn key(&self, key: &Value) -> Value {
        let parts = key.as_str().and_then(|tag| tag.split_once(TAG_JOINT));
        match parts.and_then(|(module, rest)| Some((module, rest.rsplit_once(TAG_JOINT)?))) {
            Some((module, (names, function))) => {
                [module, &self.text(names), function].join(TAG_JOINT).into()
            }
            None => self.value(key),
        }
    }

    fn is_whole(&self, number: &str) -> bool {
        self.text(number) == STARS
    }

    /// `None` if there is nothing to hide. Secrets that overlap become one run of stars.
    fn bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let places = self.0.as_ref()?.find_overlapping_iter(bytes).map(|it| (it.start(), it.end()));
        let mut places = Vec::from_iter(places);
        places.first()?;
        places.sort_unstable();
        let (mut hidden, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for (start, end) in places {
            if start >= done {
                hidden.extend(&bytes[done..start]);
                hidden.extend(STARS.as_bytes());
            }
            done = done.max(end);
        }
        hidden.extend(&bytes[done..]);
        Some(hidden)
    }
}

/// Users' data has keys such as `result` too, so the value must also look like one of ours: a
/// number, a time, or the name of a function or an outputter.
fn is_bookkeeping(value: &Value) -> bool {
    const WORDS: [&str; 6] = ["highstate", "nested", "glob", "list", "compound", "grain"];
    let is_time = |text: &str| text.len() == 15 && text.split(':').count() == 3;
    let is_jid = |text: &str| text.len() == 20 && text.bytes().all(|it| it.is_ascii_digit());
    let is_function =
        |text: &str| ["state.", "runner.state."].iter().any(|it| text.starts_with(it));
    match value {
        Value::Int(_) | Value::Float(_) => true,
        Value::Str(text) => {
            WORDS.contains(&&**text) || is_time(text) || is_jid(text) || is_function(text)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;
    use crate::Secrets;

    fn mask(secrets: Value) -> Mask {
        let mut set = Secrets::default();
        set.add(&secrets);
        set.mask()
    }

    #[test]
    fn every_spelling_and_line_is_hidden() {
        let key = "-----BEGIN KEY-----\nAAAABBBB\nCCCCDDDD\n-----END KEY-----\n";
        let mask = mask(list!["it's\\ä", key, "abcdef", "cdefgh", "abc", true]);
        for (text, expected) in [
            ("x it's\\ä x", "x * x"),
            (r#"{'a': "it's\\ä"} "it's\\\u00e4" 'it'"'"'s\ä'"#, r#"{'a': "*"} "*" '*'"#),
            ("+-----BEGIN KEY-----\n+AAAABBBB\n+CCCCDDDD", "+-----BEGIN KEY-----\n+*\n+*"),
            ("abcdefgh abc True", "* abc True"),
        ] {
            assert_eq!(mask.text(text).replace(STARS, "*"), expected);
        }
    }

    #[test]
    fn results_keep_their_shape() {
        let mask = mask(list!["name", "file", "other", "hunter2", 5432]);
        let result =
            map! { "name" => "name", "__run_num__" => 5432, "port" => 5432, "size" => 54321 };
        let shown = mask.map(&map! {
            "file_|-name_|-x_|-managed" => result,
            "file_|-other_|-x_|-managed" => map! { "result" => "hunter2" },
        });
        let expected = map! {
            "file_|-**********_|-x_|-managed" =>
                map! { "name" => STARS, "__run_num__" => 5432, "port" => STARS, "size" => 54321 },
            "file_|-***********_|-x_|-managed" => map! { "result" => STARS },
        };
        assert_eq!(shown, expected);
    }
}
