//! `'%s' % value`.

use super::spec::Spec;
use super::{Align, ascii, character, take_char, take_number};
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::obj::Obj;

type Values = std::vec::IntoIter<Obj>;

pub fn percent(layout: &str, operand: &Obj) -> Res<String> {
    let mut values = match operand {
        Obj::Tuple(tuple) if !tuple.is_range() => tuple.items.clone().into_iter(),
        _ => vec![operand.clone()].into_iter(),
    };
    let (mut out, mut rest) = (String::new(), layout);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        if take_char(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let keyed = take_keyed(&mut rest, operand)?;
        let spec = take_spec(&mut rest, &mut values)?;
        out.push_str(&convert(spec, &keyed.map_or_else(|| next(&mut values), Ok)?)?);
        limits::text(out.len())?;
    }
    // Python takes whatever can be subscripted for a mapping, and a mapping need not be used.
    if values.len() > 0 && !matches!(operand.usable()?, Obj::Dict(_) | Obj::List(_)) {
        fail!("not all arguments converted during string formatting");
    }
    Ok(out + rest)
}

fn next(values: &mut Values) -> Res<Obj> {
    values.next().ok_or_else(|| Fault::new("not enough arguments for format string"))
}

/// The value that `(name)` picks.
fn take_keyed(rest: &mut &str, operand: &Obj) -> Res<Option<Obj>> {
    let Some((key, after)) = rest.strip_prefix('(').and_then(|it| it.split_once(')')) else {
        return Ok(None);
    };
    *rest = after;
    let dict =
        operand.as_dict().ok_or_else(|| operand.misfit(|_| "format requires a mapping".into()))?;
    dict.get(key).map(Some).ok_or_else(|| Fault::new(format!("KeyError: '{key}'")))
}

fn take_spec(rest: &mut &str, values: &mut Values) -> Res<Spec> {
    let flags = String::from_iter(std::iter::from_fn(|| take_char(rest, "-+ #0")));
    let mut number = |rest: &mut &str| match take_char(rest, "*") {
        Some(_) => next(values)?.expect_int(),
        None => Ok(take_number(rest)?.unwrap_or(0) as i128),
    };
    let size = |number: i128| {
        let size = usize::try_from(number.unsigned_abs()).unwrap_or(usize::MAX);
        limits::text(size).map(|()| size)
    };
    let width = number(rest)?;
    let precision = take_char(rest, ".").map(|_| size(number(rest)?)).transpose()?;
    let is_left = flags.contains('-') || width < 0;
    take_char(rest, "hlL");
    let Some(kind) = take_char(rest, "sracdiuoxXeEfFgG") else {
        let Some(other) = rest.chars().next() else { fail!("incomplete format") };
        fail!("unsupported format character '{other}'");
    };
    Ok(Spec {
        align: is_left.then_some(Align::Left),
        sign: ['+', ' '].into_iter().find(|&sign| flags.contains(sign)),
        alternate: flags.contains('#'),
        zero: flags.contains('0') && !is_left,
        width: size(width)?,
        precision,
        kind: Some(kind),
        ..Spec::default()
    })
}

fn convert(spec: Spec, value: &Obj) -> Res<String> {
    let kind = spec.kind.unwrap_or('s');
    let text = match (kind, value) {
        ('s', _) | ('c', Obj::Str(_)) => value.text()?.into_owned(),
        ('c', _) => character(value)?.into(),
        ('r', _) => value.repr()?,
        ('a', _) => ascii(&value.repr()?),
        ('d' | 'i' | 'u', Obj::Float(number)) => return Ok(spec.integer(*number as i128)),
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => {
            let message =
                |given: &str| format!("%{kind} format: a real number is required, not {given}");
            return Ok(spec.integer(value.as_int().ok_or_else(|| value.misfit(message))?));
        }
        _ => return Ok(spec.float(value.expect_float()?)),
    };
    Ok(Spec { zero: false, align: spec.align.or(Some(Align::Right)), ..spec }.text(&text))
}
