//! Values as lines of JSON, which Python reads quickly with nothing installed.
//!
//! What JSON lacks travels as `{"\u0000": [tag, payload]}`. `runtime/sylvite/encoding.py` is the
//! other half.

use api::{Context, Result};
use value::{Map, Value, base64, json, list, map};

const MARK: &str = "\0";

pub fn encode(message: Map) -> String {
    json::dump(&tagged(&message.into())) + "\n"
}

pub fn decode(line: &[u8]) -> Result<Map> {
    let value = untagged(&json::load(str::from_utf8(line)?)?);
    Ok(value.context(|| "a value has an unknown form")?.to()?)
}

fn tagged(value: &Value) -> Value {
    let tag = |tag: &str, payload: Value| Value::from(map! { MARK => list![tag, payload] });
    let is_plain = |key: &Value| key.as_str().is_some_and(|key| key != MARK);
    match value {
        Value::Bytes(bytes) => tag("bytes", base64::encode(bytes).into()),
        Value::List(items) => items.iter().map(tagged).collect(),
        Value::Tuple(items) => tag("tuple", items.iter().map(tagged).collect()),
        Value::Map(map) if !map.is_ordered() && map.keys().all(is_plain) => {
            Value::Map(map.iter().map(|(key, value)| (key, tagged(value))).collect())
        }
        Value::Map(map) => {
            let flat = map.iter().flat_map(|(key, value)| [tagged(key), tagged(value)]);
            tag(if map.is_ordered() { "ordered" } else { "map" }, flat.collect())
        }
        scalar => scalar.clone(),
    }
}

fn untagged(value: &Value) -> Option<Value> {
    let items = |list: &Value| list.as_list()?.iter().map(untagged).collect::<Option<Vec<_>>>();
    let Some(marked) = value.get(MARK) else {
        return match value {
            Value::List(_) => items(value).map(Value::from),
            Value::Map(map) => {
                let entries = map.iter().map(|(key, value)| Some((key, untagged(value)?)));
                entries.collect::<Option<Map>>().map(Value::Map)
            }
            scalar => Some(scalar.clone()),
        };
    };
    let [tag, payload] = marked.as_list()? else { return None };
    Some(match tag.as_str()? {
        "bytes" => Value::bytes(base64::decode(payload.as_bytes()?)?),
        "tuple" => Value::tuple(items(payload)?),
        tag => {
            let flat = items(payload)?;
            let map: Map = flat.as_chunks().0.iter().map(|[key, value]| (key, value)).collect();
            map.with_ordered(tag == "ordered").into()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everything_that_json_lacks_comes_back() {
        let message = map! {
            "plain" => list![(), true, 1, 1.0, "é\n", 1i128 << 100],
            "bytes" => Value::bytes([0, 255]),
            "keys" => map! { 1 => Value::tuple([2]), Value::tuple([3]) => () },
            "mark" => map! { MARK => list!["bytes", "no"] },
            "ordered" => map! { "b" => 1, "a" => 2 }.with_ordered(true),
        };
        let back = decode(encode(message.clone()).as_bytes()).unwrap();
        assert_eq!(format!("{back:?}"), format!("{message:?}"));
        assert!(back.get("ordered").and_then(Value::as_map).is_some_and(Map::is_ordered));
    }
}
