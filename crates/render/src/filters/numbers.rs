//! Filters that read, round and add numbers.

use super::select::Selector;
use super::{Table, plain};
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Res, fail};
use crate::obj::Obj;
use crate::syntax::Operator;

pub const FILTERS: Table = &[
    ("int", int),
    ("float", float),
    ("round", round),
    ("abs", plain!(|value| if value.expect_float()? < 0.0 { value.negate() } else { Ok(value) })),
    ("sum", sum),
    ("avg", plain!(|value| average(&value))),
    ("to_num", plain!(|value| to_number(value))),
    ("str_to_num", plain!(|value| to_number(value))),
    ("is_hex", plain!(|value| Ok(value.as_str().and_then(|text| parse_int(text, 16)).is_some()))),
    ("filesizeformat", file_size),
    ("human_to_bytes", human_to_bytes),
];

/// Python allows an underscore between two digits.
fn without_underscores(text: &str) -> Option<String> {
    let parts = Vec::from_iter(text.split('_'));
    let is_digit = |c: char| c.is_ascii_alphanumeric();
    let joins = |[left, right]: &[&str; 2]| left.ends_with(is_digit) && right.starts_with(is_digit);
    parts.array_windows().all(joins).then(|| parts.concat())
}

/// Python's `int(text, base)`.
fn parse_int(text: &str, base: u32) -> Option<i128> {
    let text = without_underscores(text.trim())?.to_ascii_lowercase();
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        Some((digits.strip_prefix(prefix).filter(|_| base == radix || base == 0)?, radix))
    });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    let is_valid = (2..=36).contains(&radix) && !digits.starts_with(['+', '-']);
    is_valid.then(|| i128::from_str_radix(&[sign, digits].concat(), radix).ok())?
}

/// Python's `float(value)`.
fn to_float(value: &Obj) -> Res<Option<f64>> {
    let parsed = || without_underscores(value.as_str()?.trim())?.parse().ok();
    Ok(value.defined()?.as_float().or_else(parsed))
}

fn truncated(number: f64) -> Option<i128> {
    (number.abs() < i128::MAX as f64).then_some(number as i128)
}

fn int(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [default, base] = call.bind(["default", "base"])?;
    let base = u32::try_from(base.int_or(10)?).unwrap_or(1);
    let exact = value.as_int().or_else(|| parse_int(value.as_str()?, base));
    let number = exact.or(to_float(&value)?.and_then(truncated));
    Ok(number.map_or_else(|| default.or(Obj::Int(0)), Obj::Int))
}

fn float(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [default] = call.bind(["default"])?;
    Ok(to_float(&value)?.map_or_else(|| default.or(0.0), Obj::Float))
}

pub fn to_number(value: Obj) -> Res<Obj> {
    let Some(text) = value.as_str() else {
        return Ok(value.as_int().or(truncated(value.expect_float()?)).into());
    };
    let number = parse_int(text, 10).map(Obj::Int).or(to_float(&value)?.map(Obj::Float));
    Ok(number.unwrap_or(value))
}

fn round(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [precision, method] = call.bind(["precision", "method"])?;
    let (number, digits) = (value.expect_float()?, precision.int_or(0)?.clamp(-300, 300) as i32);
    let scale = 10f64.powi(digits);
    let coarse = || (number / 10f64.powi(-digits)).round_ties_even() * 10f64.powi(-digits);
    Ok(match (method.str_or("common")?, value.as_int(), usize::try_from(digits)) {
        ("ceil", ..) => Obj::Float((number * scale).ceil() / scale + 0.0),
        ("floor", ..) => Obj::Float((number * scale).floor() / scale + 0.0),
        ("common", Some(whole), Ok(_)) => Obj::Int(whole),
        ("common", Some(_), Err(_)) => Obj::Int(coarse() as i128),
        ("common", None, Ok(digits)) => Obj::Float(value::repr::round(number, digits)),
        ("common", None, Err(_)) => Obj::Float(coarse()),
        _ => fail!("method must be common, ceil or floor"),
    })
}

fn sum(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [attribute, start] = call.bind(["attribute", "start"])?;
    let selector = Selector::new(&attribute);
    let add =
        |total: Obj, item: Res<Obj>| total.operate(Operator::Add, &selector.pick(vm, &item?)?);
    value.iter()?.try_fold(start.or(Obj::Int(0)), add)
}

fn average(value: &Obj) -> Res<Obj> {
    if let Some(number) = to_float(value)? {
        return Ok(number.into());
    }
    let total =
        value.iter()?.try_fold(Obj::Int(0), |total, it| total.operate(Operator::Add, &it?))?;
    total.operate(Operator::Divide, &value.len()?.into())
}

fn file_size(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let is_binary = call.bind(["binary"])?[0].flag()?;
    let bytes = to_float(&value)?.map_or_else(|| value.expect_float(), Ok)?;
    let base: f64 = if is_binary { 1024.0 } else { 1000.0 };
    let power = (0..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    let letter = char::from(b" KMGTPEZY"[power as usize]);
    let size = bytes / base.powi(power);
    Ok(match power {
        0 if bytes == 1.0 => "1 Byte".into(),
        0 => format!("{} Bytes", bytes as i64).into(),
        _ if is_binary => format!("{size:.1} {letter}iB").into(),
        1 => format!("{size:.1} kB").into(),
        _ => format!("{size:.1} {letter}B").into(),
    })
}

/// What cannot be read is 0, as in Salt.
fn human_to_bytes(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [default_unit, metric] = call.bind(["default_unit", "handle_metric"])?;
    let text = value.text()?.trim().to_lowercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit =
        if unit.is_empty() { default_unit.str_or("B")?.to_lowercase() } else { unit.trim().into() };
    let (letter, suffix) = unit.split_at_checked(1).unwrap_or(("?", ""));
    let factor = match ("bkmgtpezy".find(letter).map(|power| power as u32), suffix) {
        (Some(power @ 1..), "b") if metric.flag()? => 1000i128.pow(power),
        (Some(power), "") | (Some(power @ 1..), "b" | "ib") => 1024i128.pow(power),
        _ => 0,
    };
    let exact = number.parse::<i128>().ok().and_then(|whole| whole.checked_mul(factor));
    Ok(Obj::Int(exact.unwrap_or_else(|| (number.parse().unwrap_or(0.0) * factor as f64) as i128)))
}
