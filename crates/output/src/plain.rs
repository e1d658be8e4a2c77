//! The outputters that are little more than a data format.

use value::{Value, json, pprint, text, yaml};

use crate::nested::sorted;
use crate::{Color, Palette};

/// The `output_indent` setting: `None` if it is no number, and `Some(None)` if it is negative.
fn spaces(indent: &Value) -> Option<Option<usize>> {
    indent.to::<i64>().ok().map(|number| number.try_into().ok())
}

pub fn json(data: &Value, indent: &Value) -> String {
    json::dump_with(data, &json_style(indent))
}

pub fn json_style(indent: &Value) -> json::Style<'static> {
    let (sort_keys, indent) = (*indent == "pretty", spaces(indent).unwrap_or(Some(4)));
    json::Style { indent, sort_keys, ensure_ascii: false, separators: None }
}

pub fn yaml(data: &Value, indent: &Value) -> String {
    let style = match spaces(indent).unwrap_or(Some(2)) {
        Some(indent) => yaml::Style { indent, ..yaml::Style::BLOCK },
        None => yaml::Style::FLOW,
    };
    yaml::dump(data, &yaml::Style { sort_ordered: true, ..style })
}

pub fn pprint(data: &Value, indent: &Value) -> String {
    pprint::format(data, spaces(indent).flatten().unwrap_or(1))
}

/// Each line of a result after its key, for `grep`.
pub fn txt(data: &Value) -> String {
    let entry = |(key, value): (&Value, &Value)| match value {
        Value::Str(text) => text::lines(text).map(|line| format!("{key}: {line}\n")).collect(),
        _ => format!("{key}: {value}\n"),
    };
    match data {
        Value::Map(map) => map.iter().map(entry).collect(),
        Value::Str(text) => text.to_string(),
        _ => pprint::format(data, 1),
    }
}

/// One line for each result, or for each item of a result that is a list.
pub fn values_only(data: &Value) -> String {
    let results = data.as_map().map_or_else(|| vec![data], |map| map.values().collect());
    let items = results
        .into_iter()
        .flat_map(|result| result.as_list().unwrap_or(std::slice::from_ref(result)));
    items.map(|item| format!("{item}\n")).collect()
}

/// Why minions did not return. Only maps and text are shown.
pub fn no_return(palette: &Palette, data: &Value, indent: usize) -> String {
    let line =
        |color, text: &str| palette.paint(color, " ".repeat(indent) + &palette.harmless(text));
    let entry = |(key, value): (&Value, &Value)| {
        format!(
            "{}:\n{}",
            line(Color::Cyan, &key.to_string()),
            no_return(palette, value, indent + 4)
        )
    };
    match data {
        Value::Str(text) => text.split('\n').map(|text| line(Color::Red, text) + "\n").collect(),
        Value::Map(map) => sorted(map).into_iter().map(entry).collect(),
        _ => String::new(),
    }
}
