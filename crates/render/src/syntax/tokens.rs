//! What the pre-pass asks about a tag's tokens.

use std::ops::Range;

use minijinja::machinery::{Span, Token};

use super::Format;
use super::prepass::Note;

pub type Spanned<'a> = (Token<'a>, Span);

/// The word that minijinja is given for a tag, and what is lost by that.
pub fn translate<'a>(word: &'a str, rest: &[Spanned<'_>]) -> (&'a str, Option<Note>) {
    let format = |prefix| match word.strip_prefix(prefix)? {
        "yaml" => Some(Format::Yaml),
        "json" => Some(Format::Json),
        "text" => Some(Format::Text),
        _ => None,
    };
    let import = |format| {
        let with_context = match rest {
            [.., (Token::Ident("with"), _), (Token::Ident("context"), _)] => true,
            [.., (Token::Ident("without"), _), (Token::Ident("context"), _)] => false,
            _ => word == "include",
        };
        Some(Note::Import { with_context, format })
    };
    let starts_with_as = matches!(rest.first(), Some((Token::Ident("as"), _)));
    let is_scoped = || rest.iter().skip(1).any(|it| matches!(it.0, Token::Ident("scoped")));
    match (word, format("load_"), format("import_")) {
        ("do", ..) => ("set _ = ", Some(Note::Do)),
        ("print", ..) => ("set _ = ", Some(Note::Print)),
        ("profile", ..) if starts_with_as => ("if", Some(Note::Profile)),
        ("endprofile", ..) => ("endif", None),
        ("endload", ..) => ("endset", None),
        ("block", ..) if is_scoped() => (word, Some(Note::ScopedBlock)),
        ("import" | "from" | "include", ..) => (word, import(None)),
        (_, Some(format), _) if starts_with_as => ("set", Some(Note::Load(format))),
        (_, _, Some(format)) => ("import", import(Some(format))),
        _ => (word, None),
    }
}

/// The tokens of a tag that Jinja2 reads as a tuple even without parentheses.
pub fn tuple_range(word: &str, tokens: &[Spanned<'_>]) -> Range<usize> {
    let keyword = outer_position(tokens, |token| matches!(token, Token::Ident("in")));
    match (word, keyword) {
        ("if" | "elif", _) => 0..tokens.len(),
        ("for", Some(keyword)) => {
            let rest = &tokens[keyword + 1..];
            let end = outer_position(rest, |it| matches!(it, Token::Ident("if" | "recursive")));
            keyword + 1..keyword + 1 + end.unwrap_or(rest.len())
        }
        _ => 0..0,
    }
}

pub fn nesting(token: &Token<'_>) -> i32 {
    match token {
        Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => 1,
        Token::ParenClose | Token::BracketClose | Token::BraceClose => -1,
        _ => 0,
    }
}

/// The first such token that is outside all brackets.
pub fn outer_position(
    tokens: &[Spanned<'_>],
    wanted: impl Fn(&Token<'_>) -> bool,
) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|(token, _)| {
        depth += nesting(token);
        depth == 0 && wanted(token)
    })
}

pub fn ends_operand(token: &Token<'_>) -> bool {
    match token {
        Token::Ident(word) => !matches!(*word, "if" | "else" | "and" | "or" | "not" | "in"),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) => true,
        _ => matches!(token, Token::Float(_)) || nesting(token) < 0,
    }
}

/// A quoted string, with the escapes that Python reads differently spelt out.
pub fn python_escapes(written: &str) -> String {
    let (mut out, mut rest, mut joined_lines) = (String::new(), written, 0);
    while let Some((before, escape)) = rest.split_once('\\') {
        out.push_str(before);
        let mut chars = escape.chars();
        let (letter, after) = (chars.next().unwrap_or('\\'), chars.as_str());
        let wide = after.get(..8).and_then(|it| char::from_u32(u32::from_str_radix(it, 16).ok()?));
        rest = after;
        match (letter, wide) {
            ('/', _) => out.push_str("\\\\/"),
            ('a', _) => out.push_str("\\x07"),
            ('v', _) => out.push_str("\\x0b"),
            ('\n', _) => joined_lines += 1,
            ('U', Some(wide)) => {
                let units = wide.encode_utf16(&mut [0; 2]).to_vec();
                out.extend(units.iter().map(|unit| format!("\\u{unit:04x}")));
                rest = &after[8..];
            }
            _ => out.extend(['\\', letter]),
        }
    }
    out + rest + &"\n".repeat(joined_lines)
}
