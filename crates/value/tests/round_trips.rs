//! Generated values survive every format, and damaged input is an error rather than a panic.

use fastrand::Rng;
use sylvite_value::msgpack::{self, Strings};
use sylvite_value::yaml::{self, Style};
use sylvite_value::{Map, Value, argument, json};

const SEEDS: u64 = 400;

/// Pieces that mean something to one of the formats.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "word ", " ", "\n", "\t", "\r", "\0", "\x1b", "'", "\"", "\\", ": ", "#", "- ", "[", "}", ",",
    "&", "*", "!", "|", "%", "<<", "=", "~", "---", "0", "7", "0x", "_", ":", ".", "e+", "-", "yes",
    "null", "2020-01-02", "é", "\u{85}", "\u{2028}", "\u{feff}", "😀",
];

fn text(rng: &mut Rng) -> String {
    let count = if rng.u8(..10) == 0 { 60 } else { rng.usize(..4) };
    (0..count).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

/// JSON has no bytes, and only text for keys.
fn scalar(rng: &mut Rng, for_json: bool) -> Value {
    match rng.u8(..8) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.i64(..) >> rng.u8(..64)).into(),
        3 => Some(f64::from_bits(rng.u64(..))).filter(|number| !number.is_nan()).into(),
        4 if !for_json => {
            Value::bytes((0..rng.usize(..70)).map(|_| rng.u8(..)).collect::<Vec<_>>())
        }
        _ => text(rng).into(),
    }
}

fn value(rng: &mut Rng, depth: u8, for_json: bool) -> Value {
    let key = |rng: &mut Rng| if for_json { text(rng).into() } else { scalar(rng, false) };
    let size = 0..rng.u8(..5);
    match rng.u8(..3) {
        0 if depth > 0 => size.map(|_| value(rng, depth - 1, for_json)).collect(),
        1 if depth > 0 => {
            size.map(|_| (key(rng), value(rng, depth - 1, for_json))).collect::<Map>().into()
        }
        _ => scalar(rng, for_json),
    }
}

fn values(for_json: bool) -> impl Iterator<Item = (u64, Value)> {
    (0..SEEDS).map(move |seed| (seed, value(&mut Rng::with_seed(seed), 4, for_json)))
}

/// By `repr`, since `==` takes `1` for `True` and ignores order.
fn assert_same(seed: u64, found: Value, expected: &Value) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"), "seed {seed}");
}

#[test]
fn yaml_round_trips_in_every_style() {
    for (seed, value) in values(false) {
        for style in [Style::BLOCK, Style::FLOW, Style::FILE, Style::SERIALIZER] {
            let text = yaml::dump(&value, &Style { sort_keys: false, ..style });
            assert_same(
                seed,
                yaml::load(&text).unwrap_or_else(|error| panic!("{error}\n{text}")),
                &value,
            );
        }
    }
}

#[test]
fn json_round_trips() {
    for (seed, value) in values(true) {
        let spread = json::Style { indent: Some(2), ensure_ascii: false, ..json::Style::default() };
        for text in [json::dump(&value), json::dump_with(&value, &spread)] {
            assert_same(seed, json::load(&text).unwrap(), &value);
        }
    }
}

#[test]
fn msgpack_round_trips_and_waits_for_the_last_byte() {
    for (seed, value) in values(false) {
        let bytes = msgpack::encode(&value);
        assert_same(seed, msgpack::decode(&bytes, Strings::Strict).unwrap(), &value);
        let cut = Rng::with_seed(seed).usize(..bytes.len());
        assert_eq!(msgpack::decode_prefix(&bytes[..cut], Strings::Strict), Ok(None), "seed {seed}");
    }
}

#[test]
fn damaged_input_is_refused_without_a_panic() {
    let mut refused = [0; 3];
    for (seed, value) in values(false) {
        let mut rng = Rng::with_seed(seed);
        let mut damage = |mut bytes: Vec<u8>| {
            let at = rng.usize(..bytes.len());
            bytes.splice(at..=at, text(&mut rng).into_bytes());
            bytes
        };
        let mut damage_text =
            |text: String| String::from_utf8_lossy(&damage(text.into())).into_owned();
        let (as_yaml, as_json) =
            (damage_text(yaml::dump(&value, &Style::BLOCK)), damage_text(json::dump(&value)));
        yaml::locate(&as_yaml, &["a", "a"]);
        argument::parse(&as_json);
        refused[0] += u32::from(yaml::load(&as_yaml).is_err());
        refused[1] += u32::from(json::load(&as_json).is_err());
        refused[2] +=
            u32::from(msgpack::decode(&damage(msgpack::encode(&value)), Strings::Strict).is_err());
    }
    assert!(refused.iter().all(|count| *count > 0), "{refused:?}");
}
