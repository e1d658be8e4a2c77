//! Jinja's filters for HTML and URLs.

use pattern::{Flags, Regex};

use super::{Table, plain};
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{self, Res, fail};
use crate::methods::text::joined;
use crate::obj::{Obj, View, html_escape};

pub const FILTERS: Table = &[
    ("e", plain!(|value| escape(&value))),
    ("escape", plain!(|value| escape(&value))),
    ("forceescape", plain!(|value| Ok(Obj::Markup(html_escape(&value.text()?).into())))),
    ("safe", plain!(|value| Ok(Obj::Markup(value.text()?.into())))),
    ("striptags", plain!(|value| strip_tags(&value.text()?))),
    ("xmlattr", attributes),
    ("urlencode", plain!(|value| url_encode(&value))),
    ("urlize", |_, _, _| fail!("Sylvite does not have the filter 'urlize'")),
];

fn escape(value: &Obj) -> Res<Obj> {
    match value {
        Obj::Markup(_) => Ok(value.clone()),
        _ => Ok(Obj::Markup(html_escape(&value.text()?).into())),
    }
}

fn strip_tags(text: &str) -> Res<String> {
    let tags = Regex::with_flags("<!--.*?-->|<.*?>", Flags::DOTALL).map_err(fault::plain)?;
    let text = tags.sub("", text, 0).map_err(fault::plain)?;
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let entities = Regex::new(r"&(#?\w+);").map_err(fault::plain)?;
    let decoded = |found: &pattern::Match<'_>| {
        found.group(1).and_then(entity).map_or_else(|| found.as_str().into(), String::from)
    };
    Ok(entities.sub_with(decoded, &text, 0).map_err(fault::plain)?.0)
}

fn entity(name: &str) -> Option<char> {
    const NAMED: [(&str, char); 6] =
        [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", '\u{a0}')];
    let Some(number) = name.strip_prefix('#') else {
        return NAMED.iter().find(|(known, _)| *known == name).map(|(_, c)| *c);
    };
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |hex| (hex, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

fn attributes(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [leading_space] = call.bind(["autospace"])?;
    let mut out = String::new();
    for (name, value) in value.expect_dict()?.entries() {
        let name = name.to_string();
        if name.contains(|c: char| c.is_whitespace() || "/>=".contains(c)) {
            fail!("Invalid character in attribute name: '{name}'");
        }
        if !value.is_none() && !value.is_undefined() {
            out += &format!(" {}=\"{}\"", html_escape(&name), escape(&value)?.text()?);
        }
    }
    Ok(if leading_space.flag_or(true)? { &out } else { out.trim_start() }.into())
}

fn url_encode(value: &Obj) -> Res<String> {
    let pairs = match value.usable()? {
        Obj::Dict(dict) => dict.view(View::Items),
        _ if value.as_str().is_some() || !value.is_iterable() => {
            return percent_encode(value, false);
        }
        _ => value.to_vec()?,
    };
    let encoded = pairs.iter().map(|pair| match pair.to_vec()?.as_slice() {
        [key, value] => {
            Ok(format!("{}={}", percent_encode(key, true)?, percent_encode(value, true)?))
        }
        _ => fail!("urlencode takes text, a dict or a list of pairs"),
    });
    joined(encoded, "&")
}

fn percent_encode(value: &Obj, in_query: bool) -> Res<String> {
    let encoded = |byte: u8| match byte {
        b' ' if in_query => "+".into(),
        b'/' if !in_query => "/".into(),
        _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    joined(value.text()?.bytes().map(encoded).map(Ok), "")
}
