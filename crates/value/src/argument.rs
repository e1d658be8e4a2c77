//! Typing the words of a command line, as Salt does.

use crate::{Map, Value, yaml};

/// The key that marks a map of keyword arguments inside a list of arguments.
pub const KEYWORD_MARK: &str = "__kwarg__";

/// Reads a word as YAML where that gives a scalar, or a collection in brackets. Any other word,
/// and one that YAML would lose something of, stays the text that it is.
pub fn parse(word: &str) -> Value {
    let trimmed = word.trim();
    let spaced_digits =
        word.contains('_') && trimmed.bytes().all(|b| b == b'_' || b.is_ascii_digit());
    if matches!(trimmed, "" | "---" | "..." | "|" | "!")
        || spaced_digits
        || word.contains(['\t', '\r', '\n'])
    {
        return word.into();
    }
    if word == "None" {
        return Value::Null;
    }
    let Ok(value) = yaml::load(word) else { return word.into() };
    let keep = match &value {
        Value::Str(_) | Value::Null => !word.contains('#'),
        Value::Map(_) => word.starts_with('{'),
        Value::List(_) => word.starts_with('['),
        Value::Bytes(_) => false,
        _ => true,
    };
    if keep { value } else { word.into() }
}

/// Splits `name=value`. `a==b` and `1=2` are not keyword arguments.
pub fn split_keyword(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let value = value.strip_suffix('\n').unwrap_or(value);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'));
    (is_name && !value.starts_with('=') && !value.contains('\n')).then_some((name, value))
}

/// The positional and keyword arguments in `words`. Keywords named in `no_parse` stay text.
pub fn parse_words(words: &[impl AsRef<str>], no_parse: &[impl AsRef<str>]) -> (Vec<Value>, Map) {
    parse_values(words.iter().map(|word| word.as_ref().into()), no_parse)
}

/// As [`parse_words`], where only text is parsed, and a map with [`KEYWORD_MARK`] holds keywords.
pub fn parse_values(
    values: impl IntoIterator<Item = Value>,
    no_parse: &[impl AsRef<str>],
) -> (Vec<Value>, Map) {
    let (mut positional, mut keywords) = (Vec::new(), Map::new());
    for value in values {
        match value {
            Value::Str(word) => match split_keyword(&word) {
                Some((name, text)) => {
                    let as_text = no_parse.iter().any(|kept| kept.as_ref() == name);
                    keywords.insert(name, if as_text { text.into() } else { parse(text) });
                }
                None => positional.push(parse(&word)),
            },
            Value::Map(mut map) => match map.remove(KEYWORD_MARK) {
                Some(Value::Bool(true)) => keywords.extend(map),
                _ => positional.push(map.into()),
            },
            other => positional.push(other),
        }
    }
    (positional, keywords)
}

#[cfg(test)]
mod tests {
    use super::{parse, parse_words};

    #[test]
    fn words_get_salts_types() {
        for (word, expected) in [
            ("010", "10"),
            ("1_000", "'1_000'"),
            ("yes", "True"),
            ("None", "None"),
            ("~", "None"),
            ("a: b", "'a: b'"),
            ("- a", "'- a'"),
            ("{a: [1]}", "{'a': [1]}"),
            ("'5'", "'5'"),
            ("echo # hi", "'echo # hi'"),
            ("echo a: b # hi", "'echo a: b # hi'"),
            ("['#']", "['#']"),
            ("*", "'*'"),
            ("|", "'|'"),
            (" a ", "'a'"),
            ("a\n", r"'a\n'"),
        ] {
            assert_eq!(format!("{:?}", parse(word)), expected, "{word}");
        }
    }

    #[test]
    fn keywords_are_split_off() {
        let parsed = parse_words(&["a=1", "b=2", "x==y", "1=2", "c d=e", "e="], &["b"]);
        assert_eq!(
            format!("{parsed:?}"),
            "(['x==y', '1=2', 'c d=e'], {'a': 1, 'b': '2', 'e': ''})"
        );
    }
}
