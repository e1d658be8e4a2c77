//! The format string that `state_tabular` may be.

use value::{Map, Value};

use crate::table::justify;

/// Fills in `{1}` from `texts`, and `{6[key]}` from `result`, each with an optional alignment and
/// width as in Python. A field that cannot be filled is left as it is, for the user to see.
pub fn fill(format: &str, texts: &[&str], result: &Map) -> String {
    let (mut out, mut rest) = (String::new(), format);
    while let Some((before, after)) = rest.split_once('{') {
        out += &before.replace("}}", "}");
        let filled = after
            .split_once('}')
            .and_then(|(name, tail)| Some((field(name, texts, result)?, tail)));
        let (text, tail) =
            filled.unwrap_or_else(|| ("{".into(), after.strip_prefix('{').unwrap_or(after)));
        out += &text;
        rest = tail;
    }
    out + &rest.replace("}}", "}")
}

fn field(field: &str, texts: &[&str], result: &Map) -> Option<String> {
    let (name, layout) = field.split_once(':').unwrap_or((field, ""));
    let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
    let value = match name.strip_prefix("6[") {
        Some(key) => result.get(key.strip_suffix(']')?)?.clone(),
        None => Value::from(*texts.get(name.parse::<usize>().ok()?)?),
    };
    let side = match layout.chars().next() {
        Some('>') => "right",
        Some('^') => "center",
        Some('0'..='9') if conversion.is_empty() && value.as_float().is_some() => "right",
        _ => "left",
    };
    let width = layout.trim_start_matches(['<', '>', '^']);
    let width = if width.is_empty() { 0 } else { width.parse::<u16>().ok()? };
    let text = if conversion == "r" { format!("{value:?}") } else { value.to_string() };
    Some(justify(&text, width.into(), side))
}
