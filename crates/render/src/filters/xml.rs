//! The `xml` filter: a dict's scalars become attributes, and its dicts and lists become elements.

use value::Value;

use super::serialize::or_undefined;
use super::{Table, plain};
use crate::fault::{Fault, Res};
use crate::obj::Obj;

pub const FILTERS: Table = &[("xml", plain!(|value| or_undefined(&value, document)))];

fn document(value: &Obj) -> Res<Obj> {
    let value = value.to_value()?;
    let Some((tag, content)) = value.as_map().and_then(|map| map.iter().next_back()) else {
        return Err(Fault::syntax("Value is not a dict with one key. Cannot render as XML"));
    };
    let mut out = String::from("<?xml version=\"1.0\" ?>\n");
    write_element(&mut out, tag, content, 0);
    Ok(Obj::Markup(out.into()))
}

fn is_nested(value: &Value) -> bool {
    matches!(value, Value::Map(_) | Value::List(_))
}

fn escaped(value: &Value) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    escapes.iter().fold(value.to_string(), |text, (raw, escaped)| text.replace(*raw, escaped))
}

fn write_element(out: &mut String, tag: &Value, content: &Value, depth: usize) {
    let margin = " ".repeat(depth);
    let entries = match content {
        Value::Map(entries) => entries,
        Value::List(items) => {
            return items.iter().for_each(|it| write_element(out, tag, it, depth));
        }
        _ if *content == "" => return *out += &format!("{margin}<{tag}/>\n"),
        _ => return *out += &format!("{margin}<{tag}>{}</{tag}>\n", escaped(content)),
    };
    let (children, attributes): (Vec<_>, Vec<_>) = entries.iter().partition(|it| is_nested(it.1));
    *out += &format!("{margin}<{tag}");
    out.extend(attributes.iter().map(|(name, value)| format!(" {name}=\"{}\"", escaped(value))));
    if children.is_empty() {
        return *out += "/>\n";
    }
    *out += ">\n";
    children.iter().for_each(|(tag, content)| write_element(out, tag, content, depth + 1));
    *out += &format!("{margin}</{tag}>\n");
}
