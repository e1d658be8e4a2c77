//! The methods of `str`.

use super::{Method, Table};
use crate::call::Call;
use crate::fault::{self, Res, fail};
use crate::format::{self, Align};
use crate::limits;
use crate::obj::{Dict, Obj, html_escape};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

pub const METHODS: Table<str> = &[
    ("split", |text, call| split(text, call, Side::Left)),
    ("strip", strip),
    ("lstrip", |text, call| trim(text, call, &[Side::Left])),
    ("rstrip", |text, call| trim(text, call, &[Side::Right])),
    ("startswith", |text, call| has_affix(text, call, |text, affix| text.starts_with(affix))),
    ("endswith", |text, call| has_affix(text, call, |text, affix| text.ends_with(affix))),
    ("join", join),
    ("replace", replace),
    ("lower", |text, call| call.none().map(|()| text.to_lowercase().into())),
    ("upper", |text, call| call.none().map(|()| text.to_uppercase().into())),
    ("rsplit", |text, call| split(text, call, Side::Right)),
    ("splitlines", split_lines),
    ("partition", |text, call| partition(text, call, Side::Left)),
    ("rpartition", |text, call| partition(text, call, Side::Right)),
    ("find", |text, call| Ok(find(text, call, Side::Left)?.map_or(Obj::Int(-1), Obj::from))),
    ("rfind", |text, call| Ok(find(text, call, Side::Right)?.map_or(Obj::Int(-1), Obj::from))),
    ("index", |text, call| index(text, call, Side::Left)),
    ("rindex", |text, call| index(text, call, Side::Right)),
    ("count", count),
    ("ljust", |text, call| justify(text, call, Align::Left)),
    ("rjust", |text, call| justify(text, call, Align::Right)),
    ("center", |text, call| justify(text, call, Align::Centre)),
    ("zfill", zero_fill),
    ("capitalize", |text, call| call.none().map(|()| capitalize(text).into())),
    ("title", |text, call| call.none().map(|()| title(text).into())),
    ("swapcase", |text, call| call.none().map(|()| swap_case(text).into())),
    ("casefold", |text, call| call.none().map(|()| text.to_uppercase().to_lowercase().into())),
    ("removeprefix", |text, call| {
        Ok(text.strip_prefix(call.one("prefix")?.expect_str()?).unwrap_or(text).into())
    }),
    ("removesuffix", |text, call| {
        Ok(text.strip_suffix(call.one("suffix")?.expect_str()?).unwrap_or(text).into())
    }),
    ("expandtabs", |text, call| {
        Ok(expand_tabs(text, call.bind(["tabsize"])?[0].size_or(8)?)?.into())
    }),
    ("encode", encode),
    ("maketrans", make_translation),
    ("translate", translate),
    ("isdigit", |text, call| consists_of(text, call, is_digit)),
    ("isdecimal", |text, call| consists_of(text, call, is_digit)),
    ("isnumeric", |text, call| consists_of(text, call, char::is_numeric)),
    ("isalpha", |text, call| consists_of(text, call, char::is_alphabetic)),
    ("isalnum", |text, call| consists_of(text, call, char::is_alphanumeric)),
    ("isspace", |text, call| consists_of(text, call, is_space)),
    ("isascii", |text, call| call.none().map(|()| text.is_ascii().into())),
    ("isprintable", |text, call| {
        call.none().map(|()| text.chars().all(value::repr::is_printable).into())
    }),
    ("isidentifier", |text, call| call.none().map(|()| is_identifier(text).into())),
    ("islower", |text, call| call.none().map(|()| is_lower(text).into())),
    ("isupper", |text, call| call.none().map(|()| is_upper(text).into())),
    ("istitle", |text, call| {
        call.none().map(|()| (text.chars().any(is_cased) && title(text) == text).into())
    }),
];

pub fn bound(receiver: &Obj, name: &str) -> Option<Obj> {
    let this = receiver.clone();
    if matches!(name, "format" | "format_map") {
        let takes_map = name == "format_map";
        return Some(Method::of("format", move |vm, call| {
            let call = if takes_map { named_by(call.one("mapping")?.expect_dict()?) } else { call };
            Ok(this.like(format::braces(vm, this.expect_str()?, &call)?))
        }));
    }
    let (name, method) = *METHODS.iter().find(|(known, _)| *known == name)?;
    Some(Method::of(name, move |_, call| match &this {
        Obj::Markup(text) => on_markup(text, method, call),
        _ => method(this.expect_str()?, call),
    }))
}

fn named_by(dict: &Dict) -> Call<'static> {
    let named = dict.entries().into_iter().map(|(name, value)| (name.to_string().into(), value));
    Call { named: named.collect(), ..Call::default() }
}

/// Markup stays markup, and escapes the text that `replace` puts in.
fn on_markup(text: &str, method: fn(&str, Call<'_>) -> Res<Obj>, mut call: Call<'_>) -> Res<Obj> {
    if let ("replace", Some(Obj::Str(new))) = (call.name, call.positional.get_mut(1)) {
        *new = html_escape(new).into();
    }
    Ok(match method(text, call)? {
        Obj::Str(text) => Obj::Markup(text),
        other => other,
    })
}

pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

fn is_digit(c: char) -> bool {
    c.is_numeric() && !c.is_alphabetic() && !('¼'..='¾').contains(&c)
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric())
        && text.chars().all(|c| c == '_' || c.is_alphanumeric())
}

pub fn is_lower(text: &str) -> bool {
    text.chars().any(char::is_lowercase) && !text.chars().any(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.chars().any(char::is_uppercase) && !text.chars().any(char::is_lowercase)
}

fn consists_of(text: &str, call: Call<'_>, wanted: fn(char) -> bool) -> Res<Obj> {
    call.none().map(|()| (!text.is_empty() && text.chars().all(wanted)).into())
}

pub fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    first.to_uppercase() + &rest.to_lowercase()
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| !is_cased(c)).map(capitalize).collect()
}

fn swap_case(text: &str) -> String {
    let swapped = |c: char| {
        if c.is_uppercase() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
    };
    text.chars().map(swapped).collect()
}

pub fn strip(text: &str, call: Call<'_>) -> Res<Obj> {
    trim(text, call, &[Side::Left, Side::Right])
}

fn trim(text: &str, call: Call<'_>, sides: &[Side]) -> Res<Obj> {
    let [chars] = call.bind(["chars"])?;
    let chars = chars.some().map(Obj::expect_str).transpose()?;
    let unwanted = |c| chars.map_or(is_space(c), |chars| chars.contains(c));
    let trimmed = sides.iter().fold(text, |text, side| match side {
        Side::Left => text.trim_start_matches(unwanted),
        Side::Right => text.trim_end_matches(unwanted),
    });
    Ok(trimmed.into())
}

fn split(text: &str, call: Call<'_>, from: Side) -> Res<Obj> {
    let [separator, most] = call.bind(["sep", "maxsplit"])?;
    let pieces = most.most()?.saturating_add(1);
    let mut parts: Vec<_> = match (separator.some().map(Obj::expect_str).transpose()?, from) {
        (Some(""), _) => fail!("empty separator"),
        (Some(separator), Side::Left) => text.splitn(pieces, separator).collect(),
        (Some(separator), Side::Right) => text.rsplitn(pieces, separator).collect(),
        (None, _) => words(text, pieces, from),
    };
    limits::items(parts.len())?;
    if from == Side::Right {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

/// At most `pieces` of them, starting from one side. The last holds all that is left.
fn words(mut text: &str, pieces: usize, from: Side) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        let (rest, cut) = match from {
            Side::Left => {
                let rest = text.trim_start_matches(is_space);
                (rest, rest.split_once(is_space))
            }
            Side::Right => {
                let rest = text.trim_end_matches(is_space);
                (rest, rest.rsplit_once(is_space).map(|(before, word)| (word, before)))
            }
        };
        let Some((word, remaining)) = cut.filter(|_| words.len() + 1 < pieces) else {
            words.extend((!rest.is_empty()).then_some(rest));
            return words;
        };
        words.push(word);
        text = remaining;
    }
}

fn split_lines(text: &str, call: Call<'_>) -> Res<Obj> {
    let [keep_ends] = call.bind(["keepends"])?;
    limits::items(value::text::lines(text).count())?;
    match keep_ends.flag()? {
        true => Ok(value::text::lines_with_ends(text).collect()),
        false => Ok(value::text::lines(text).collect()),
    }
}

fn partition(text: &str, call: Call<'_>, from: Side) -> Res<Obj> {
    let separator = call.one("sep")?;
    let parts = match (separator.expect_str()?, from) {
        ("", _) => fail!("empty separator"),
        (mark, Side::Left) => text.split_once(mark).map_or([text, "", ""], |it| [it.0, mark, it.1]),
        (mark, Side::Right) => {
            text.rsplit_once(mark).map_or(["", "", text], |it| [it.0, mark, it.1])
        }
    };
    Ok(Obj::tuple(parts.map(Obj::from).into()))
}

/// Binds `(what, start, end)`, and gives `what`, the text between the bounds, and the start.
fn window(text: &str, call: Call<'_>) -> Res<(Obj, Obj, usize)> {
    let [what, start, end] = call.bind(["sub", "start", "end"])?;
    let (what, whole) = (what.required()?.clone(), Obj::from(text));
    if start.given.is_none() {
        return Ok((what, whole, 0));
    }
    let before = whole.slice(&[Obj::None, start.int_or(0)?.into(), Obj::None])?.len()?;
    Ok((what, whole.slice(&[start.or(()), end.or(()), Obj::None])?, before))
}

fn has_affix(text: &str, call: Call<'_>, has: fn(&str, &str) -> bool) -> Res<Obj> {
    let (affix, text, _) = window(text, call)?;
    let affixes =
        if let Obj::Tuple(tuple) = &affix { &tuple.items } else { std::slice::from_ref(&affix) };
    let found = affixes.iter().map(|affix| Ok(has(text.expect_str()?, affix.expect_str()?)));
    Ok(found.collect::<Res<Vec<_>>>()?.contains(&true).into())
}

fn find(text: &str, call: Call<'_>, from: Side) -> Res<Option<usize>> {
    let (wanted, text, before) = window(text, call)?;
    let (wanted, text) = (wanted.expect_str()?, text.expect_str()?);
    let offset = if from == Side::Left { text.find(wanted) } else { text.rfind(wanted) };
    Ok(offset.map(|offset| before + text[..offset].chars().count()))
}

fn index(text: &str, call: Call<'_>, from: Side) -> Res<Obj> {
    find(text, call, from)?.map(Obj::from).ok_or_else(|| fault::plain("substring not found"))
}

fn count(text: &str, call: Call<'_>) -> Res<Obj> {
    let (wanted, text, _) = window(text, call)?;
    Ok(text.expect_str()?.matches(wanted.expect_str()?).count().into())
}

fn join(separator: &str, call: Call<'_>) -> Res<Obj> {
    let items = call.one("iterable")?.to_vec()?;
    let parts = items.iter().enumerate().map(|(index, item)| {
        let message =
            |kind: &str| format!("sequence item {index}: expected str instance, {kind} found");
        item.as_str().ok_or_else(|| item.misfit(message))
    });
    joined(parts, separator).map(Obj::from)
}

pub fn joined(parts: impl Iterator<Item = Res<impl AsRef<str>>>, separator: &str) -> Res<String> {
    let mut out = String::new();
    for (index, part) in parts.enumerate() {
        out.extend([if index == 0 { "" } else { separator }, part?.as_ref()]);
        limits::text(out.len())?;
    }
    Ok(out)
}

fn replace(text: &str, call: Call<'_>) -> Res<Obj> {
    let [old, new, count] = call.bind(["old", "new", "count"])?;
    replaced(text, old.str()?, new.str()?, count.most()?).map(Obj::from)
}

pub fn replaced(text: &str, old: &str, new: &str, most: usize) -> Res<String> {
    limits::text(text.matches(old).take(most).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, most))
}

fn justify(text: &str, call: Call<'_>, align: Align) -> Res<Obj> {
    let [width, fill] = call.bind(["width", "fillchar"])?;
    let Ok(fill) = fill.str_or(" ")?.parse() else {
        fail!("The fill character must be exactly one character long");
    };
    Ok(format::pad(text, width.size()?, fill, align).into())
}

fn zero_fill(text: &str, call: Call<'_>) -> Res<Obj> {
    let [width] = call.bind(["width"])?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let digits = format::pad(digits, width.size()?.saturating_sub(sign.len()), '0', Align::Right);
    Ok([sign, &digits].concat().into())
}

pub fn expand_tabs(text: &str, size: usize) -> Res<String> {
    let (mut out, mut column) = (String::new(), 0);
    for c in text.chars() {
        let width =
            if c == '\t' { size - usize::checked_rem(column, size).unwrap_or(0) } else { 1 };
        out.extend(std::iter::repeat_n(if c == '\t' { ' ' } else { c }, width));
        column = if matches!(c, '\n' | '\r') { 0 } else { column + width };
        limits::text(out.len())?;
    }
    Ok(out)
}

pub fn encode(text: &str, call: Call<'_>) -> Res<Obj> {
    let [name, errors] = call.bind(["encoding", "errors"])?;
    let bytes = super::other::encoding(&name)?.encode(text, errors.str_or("strict")?);
    Ok(Obj::Bytes(bytes.map_err(fault::plain)?.into()))
}

fn make_translation(_: &str, call: Call<'_>) -> Res<Obj> {
    let [from, to, removed] = call.bind(["x", "y", "z"])?;
    let code = |c: char| i128::from(u32::from(c));
    if let Some(table) = from.required()?.as_dict() {
        let key = |key: value::Value| {
            key.as_str().and_then(|it| it.parse().ok()).map_or(key.clone(), |c| code(c).into())
        };
        return Ok(Dict::from_iter(table.entries().into_iter().map(|it| (key(it.0), it.1))).into());
    }
    if from.str()?.chars().count() != to.str()?.chars().count() {
        fail!("the first two maketrans arguments must have equal length");
    }
    let pairs =
        from.str()?.chars().zip(to.str()?.chars()).map(|it| (code(it.0), code(it.1).into()));
    let removed = removed.str_or("")?.chars().map(|c| (code(c), Obj::None));
    Ok(Dict::from_iter(pairs.chain(removed)).into())
}

fn translate(text: &str, call: Call<'_>) -> Res<Obj> {
    let table = call.one("table")?;
    let translated = text.chars().map(|c| match table.item(&Obj::Int(u32::from(c).into()))? {
        None => Ok(c.to_string()),
        Some(Obj::None) => Ok(String::new()),
        Some(code @ Obj::Int(_)) => format::character(&code).map(String::from),
        Some(text) => text.expect_str().map(String::from),
    });
    joined(translated, "").map(Obj::from)
}
