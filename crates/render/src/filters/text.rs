//! Filters on text.

use super::{Table, plain};
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Res, fail};
use crate::format::{self, Align, Wrapper};
use crate::methods::text::{self, capitalize, is_space, joined};
use crate::obj::{Dict, Obj};
use crate::{limits, path};

pub const FILTERS: Table = &[
    ("trim", |_, value, call| Ok(value.like(text::strip(&value.text()?, call)?.expect_str()?))),
    ("indent", indent),
    ("replace", replace),
    ("lower", plain!(|value| Ok(value.like(value.text()?.to_lowercase())))),
    ("upper", plain!(|value| Ok(value.like(value.text()?.to_uppercase())))),
    ("string", plain!(|value| Ok(value.like(value.text()?)))),
    ("format", format),
    ("capitalize", plain!(|value| Ok(value.like(capitalize(&value.text()?))))),
    ("title", plain!(|value| Ok(title(&value.text()?)))),
    ("center", center),
    ("truncate", truncate),
    ("wordwrap", word_wrap),
    ("wordcount", plain!(|value| Ok(word_count(&value.text()?)))),
    ("quote", plain!(|value| quote(&value))),
    ("skip", plain!(|_value| Ok(""))),
    ("path_join", path_join),
    ("to_bytes", to_bytes),
    ("contains_whitespace", plain!(|value| Ok(value.expect_str()?.contains(is_space)))),
    ("to_snake_case", plain!(|value| Ok(snake_case(value.expect_str()?)))),
    ("to_camelcase", camel_case),
];

fn indent(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [width, first, blank] = call.bind(["width", "first", "blank"])?;
    let margin = match width.some().and_then(Obj::as_str) {
        Some(margin) => margin.into(),
        None => " ".repeat(width.size_or(4)?),
    };
    let (text, first, blank) = (format!("{}\n", value.expect_str()?), first.flag()?, blank.flag()?);
    let lines = value::text::lines(&text).enumerate().map(|(index, line)| {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        Ok([if is_indented { &margin } else { "" }, line].concat())
    });
    Ok(value.like(joined(lines, "\n")?))
}

fn replace(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [old, new, count] = call.bind(["old", "new", "count"])?;
    let (old, new) = (old.required()?.text()?, new.required()?.text()?);
    text::replaced(&value.text()?, &old, &new, count.most()?).map(Obj::from)
}

fn format(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let operand = match (call.positional.is_empty(), call.named.is_empty()) {
        (_, true) => Obj::tuple(call.positional),
        (true, false) => Dict::from_iter(call.named).into(),
        (false, false) => fail!("can't handle positional and keyword arguments at the same time"),
    };
    Ok(value.like(format::percent(&value.text()?, &operand)?))
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| is_space(c) || "-({[<".contains(c)).map(capitalize).collect()
}

fn center(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [width] = call.bind(["width"])?;
    Ok(value.like(format::pad(&value.text()?, width.size_or(80)?, ' ', Align::Centre)))
}

fn truncate(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [length, cut_words, end, leeway] = call.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.str_or("...")?);
    let Some(room) = length.checked_sub(end.chars().count()) else {
        fail!("expected length >= {}, got {length}", end.chars().count());
    };
    if value.len()? <= length + leeway.size_or(5)? {
        return Ok(value);
    }
    let kept = String::from_iter(value.expect_str()?.chars().take(room));
    let whole_words = kept.rsplit_once(' ').map_or(&*kept, |(words, _)| words);
    Ok(value.like([if cut_words.flag()? { &kept } else { whole_words }, end].concat()))
}

fn word_wrap(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [width, long_words, separator, hyphens] =
        call.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let wrapper = Wrapper {
        width: width.size_or(79)?,
        break_long_words: long_words.flag_or(true)?,
        break_on_hyphens: hyphens.flag_or(true)?,
    };
    let separator = separator.str_or("\n")?;
    let wrapped = |line| joined(wrapper.wrap(line)?.into_iter().map(Ok), separator);
    limits::items(value.len()?)?;
    joined(value::text::lines(value.expect_str()?).map(wrapped), separator).map(Obj::from)
}

fn word_count(text: &str) -> usize {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).count()
}

fn quote(value: &Obj) -> Res<String> {
    Ok(host::process::quote(if value.is_true()? { value.expect_str()? } else { "" }).into())
}

/// Unlike Python's `join`, a later part that starts with a slash does not start afresh.
fn path_join(_: &Vm, value: Obj, mut call: Call<'_>) -> Res<Obj> {
    call.take_named("use_posixpath");
    let mut whole = path::normalize(value.expect_str()?);
    for part in call.rest()? {
        whole = format!("{whole}/{}", path::normalize(part.expect_str()?));
    }
    Ok(path::normalize(&whole).into())
}

fn to_bytes(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    if matches!(value, Obj::Bytes(_)) { Ok(value) } else { text::encode(value.expect_str()?, call) }
}

fn snake_case(text: &str) -> String {
    let (chars, mut out) = (Vec::from_iter(text.chars()), String::new());
    let is_lower = |index: usize| chars.get(index).is_some_and(|c| c.is_lowercase());
    for (index, c) in chars.iter().enumerate() {
        if index > 0 && c.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            out.push('_');
        }
        out.extend(c.to_lowercase());
    }
    out
}

fn camel_case(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [upper] = call.bind(["uppercamel"])?;
    let (upper, words) = (upper.flag()?, value.expect_str()?.split('_').enumerate());
    let words =
        words.map(|(index, word)| if index > 0 || upper { capitalize(word) } else { word.into() });
    Ok(String::from_iter(words).into())
}
