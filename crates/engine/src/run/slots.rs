//! Slots: arguments such as `__slot__:salt:user.info(root).home ~ /bin`, which are computed just
//! before the state runs.

use api::{Args, Context, Ctx, Kind, Lookup, Result};
use value::{Map, Value, lookup};

const PREFIX: &str = "__slot__:";

#[derive(Debug, PartialEq)]
struct Slot<'a> {
    function: &'a str,
    args: Args,
    /// The dotted path into the function's result.
    path: Option<&'a str>,
    /// The text after `~`.
    suffix: Option<&'a str>,
}

/// Fills the slots in the arguments, in their lists and maps, and in maps within their lists.
pub fn fill(cx: &Ctx, mut args: Args) -> Result<Args> {
    let values = args.positional.iter_mut().chain(args.named.iter_mut().map(|(_, value)| value));
    for value in values.filter(|value| has_slot(value)) {
        *value = match &*value {
            Value::List(items) => items.iter().map(|it| fill_map(cx, it)).collect::<Result<_>>()?,
            other => fill_map(cx, other)?,
        };
    }
    Ok(args)
}

pub fn has_slot(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with(PREFIX),
        Value::List(items) => items.iter().any(has_slot),
        Value::Map(map) => map.values().any(has_slot),
        _ => false,
    }
}

fn fill_map(cx: &Ctx, value: &Value) -> Result<Value> {
    let Value::Map(map) = value else { return evaluate(cx, value) };
    let filled = map.iter().map(|(key, value)| Ok((key, evaluate(cx, value)?)));
    Ok(filled.collect::<Result<Map>>()?.with_ordered(map.is_ordered()).into())
}

fn evaluate(cx: &Ctx, value: &Value) -> Result<Value> {
    let Some(text) = value.as_str().filter(|text| text.starts_with(PREFIX)) else {
        return Ok(value.clone());
    };
    let slot = text[PREFIX.len()..].strip_prefix("salt:").and_then(parse);
    let known = |slot: &Slot<'_>| {
        matches!(cx.registry().lookup(cx, Kind::Module, slot.function), Lookup::Found(_))
    };
    let Some(Slot { function, args, path, suffix }) = slot.filter(known) else {
        tracing::warn!(
            "Malformed slot: {text}. It stays as it is; a slot calls a function that exists, as in \
             __slot__:salt:test.echo(text)"
        );
        return Ok(value.clone());
    };
    let mut result =
        cx.call(function, args).context(|| format!("The slot that calls {function} failed"))?;
    if let Some(path) = path {
        result = lookup::traverse(&result, path, ".").unwrap_or_default();
    }
    match (suffix, result.as_str()) {
        (Some(suffix), Some(text)) => result = format!("{text}{suffix}").into(),
        (Some(_), None) => tracing::error!("Ignoring slot append, slot result is not a string"),
        (None, _) => {}
    }
    Ok(result)
}

fn parse(text: &str) -> Option<Slot<'_>> {
    let (function, rest) = text.split_once('(')?;
    let (args, rest) = parse_arguments(rest)?;
    let (path, suffix) = rest.split_once('~').map_or((rest, None), |(path, it)| (path, Some(it)));
    let path = path.split_once('.').map(|(_, path)| path.trim());
    Some(Slot { function: function.trim(), args, path, suffix: suffix.map(unquote) })
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(text)
}

/// Reads up to the closing parenthesis, and also returns what follows it. Every argument is text,
/// in which spaces count only between quotes.
fn parse_arguments(text: &str) -> Option<(Args, &str)> {
    let (mut args, mut word, mut key) = (Args::new(), None::<String>, None::<String>);
    let (mut quote, mut depth, mut characters) = (None, 0_usize, text.chars());
    while let Some(character) = characters.next() {
        let literal = match (character, quote) {
            ('\\', None) => characters.next()?,
            ('\\', Some(open)) if characters.as_str().starts_with([open, '\\']) => {
                characters.next()?
            }
            ('"' | '\'', _) if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                word.get_or_insert_default();
                continue;
            }
            (_, Some(_)) => character,
            ('=', _) if depth == 0 => {
                key = word.take();
                continue;
            }
            (',' | ')', _) if depth == 0 => {
                match (key.take(), word.take()) {
                    (Some(key), word) => drop(args.named.insert(key, word.unwrap_or_default())),
                    (None, word) => args.positional.extend(word.map(Value::from)),
                }
                if character == ')' {
                    return Some((args, characters.as_str()));
                }
                continue;
            }
            _ if character.is_whitespace() => continue,
            _ => {
                depth = (depth + usize::from("([{".contains(character)))
                    .checked_sub(usize::from(")]}".contains(character)))?;
                character
            }
        };
        word.get_or_insert_default().push(literal);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_arguments_path_and_suffix() {
        let read = |text| {
            parse(text).map(|Slot { function, args, path, suffix }| {
                format!("{function} {:?} {:?} {path:?} {suffix:?}", args.positional, args.named)
            })
        };
        for (text, expected) in [
            ("a.b()", Some("a.b [] {} None None")),
            ("a.b(/x y, 'p, q', k = \"v)\")", Some("a.b ['/xy', 'p, q'] {'k': 'v)'} None None")),
            (
                "a.b([1, 2], ~/f).c.d ~ ' z'",
                Some("a.b ['[1,2]', '~/f'] {} Some(\"c.d\") Some(\" z\")"),
            ),
            (r"a.b('it\'s\n')", Some(r#"a.b ["it's\\n"] {} None None"#)),
            ("a.b('open)", None),
            ("a.b(x])", None),
            ("a.b", None),
        ] {
            assert_eq!(read(text).as_deref(), expected, "{text}");
        }
    }
}
