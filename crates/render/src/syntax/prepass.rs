//! Rewrites what Jinja2 and Salt accept into what minijinja parses.
//!
//! It edits by token and never changes the number of lines. What the parser would discard is kept
//! as a [`Note`] on the tag.

use std::collections::HashMap;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::Format;
use crate::limits;

/// Goes before a name that minijinja reserves and Jinja2 does not. Lowering takes it off.
pub const UNRESERVED: &str = "__unreserved_";

#[rustfmt::skip]
pub const TAGS: &[&str] = &[
    "if", "elif", "else", "endif", "for", "endfor", "set", "endset", "do", "macro", "endmacro",
    "call", "endcall", "filter", "endfilter", "with", "endwith", "block", "endblock", "extends",
    "include", "import", "from", "import_yaml", "import_json", "import_text", "load_yaml",
    "load_json", "load_text", "endload", "profile", "endprofile", "break", "continue", "raw",
];

/// What a tag was before it was rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Do,
    Print,
    Profile,
    ScopedBlock,
    Load(Format),
    Import { with_context: bool, format: Option<Format> },
}

#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    /// By the offset in `text` of the tag's first word.
    pub notes: HashMap<u32, Note>,
    /// The innermost tag that was open where the ends stopped matching.
    pub unclosed: Option<(String, u32)>,
    /// Where a chain grew too long for the parser's recursion.
    pub too_long_at: Option<u32>,
}

type Spanned<'a> = (Token<'a>, Span);

pub fn rewrite(mut text: String, syntax: &SyntaxConfig) -> Rewritten {
    // Each odd space costs another pass, so a file that is full of them is left to fail.
    for _ in 0..limits::CHAIN {
        let (rewritten, stuck_at) = Rewriter::run(&text, syntax);
        match stuck_at.and_then(|offset| odd_spaces(&text, offset)) {
            Some(spaces) => text.replace_range(spaces, " "),
            None => return rewritten,
        }
    }
    Rewritten { text, ..Rewritten::default() }
}

/// Non-ASCII spaces at which the lexer stopped.
fn odd_spaces(text: &str, offset: usize) -> Option<std::ops::Range<usize>> {
    let rest = text.get(offset..)?.trim_ascii_start();
    let after = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
    (after.len() < rest.len()).then(|| text.len() - rest.len()..text.len() - after.len())
}

struct OpenTag {
    word: String,
    offset: u32,
    elifs: usize,
}

struct Rewriter<'a> {
    source: &'a str,
    /// How much of the source has been dealt with.
    copied: usize,
    open: Vec<OpenTag>,
    out: Rewritten,
}

impl<'a> Rewriter<'a> {
    /// Also gives the offset at which the lexer failed, if it did.
    fn run(source: &'a str, syntax: &SyntaxConfig) -> (Rewritten, Option<usize>) {
        let mut this = Self { source, copied: 0, open: Vec::new(), out: Rewritten::default() };
        let (mut tag, mut reached, mut stuck_at) = (Vec::new(), 0, None);
        for token in tokenize(source, false, syntax.clone()) {
            let Ok((token, span)) = token else {
                stuck_at = Some(reached);
                break;
            };
            reached = span.end_offset as usize;
            match token {
                Token::BlockEnd => this.statement(&std::mem::take(&mut tag)),
                Token::VariableEnd => this.expression(&std::mem::take(&mut tag), 0..usize::MAX),
                Token::BlockStart | Token::VariableStart | Token::TemplateData(_) => {}
                _ => tag.push((token, span)),
            }
        }
        this.check_chains(&tag);
        this.copy_to(source.len());
        this.note_unclosed();
        (this.out, stuck_at)
    }

    fn copy_to(&mut self, offset: usize) {
        self.out.text.push_str(&self.source[self.copied..offset.max(self.copied)]);
        self.copied = offset.max(self.copied);
    }

    fn insert(&mut self, offset: u32, text: &str) {
        self.copy_to(offset as usize);
        self.out.text.push_str(text);
    }

    fn replace(&mut self, span: Span, text: &str) {
        self.insert(span.start_offset, text);
        self.copied = span.end_offset as usize;
    }

    fn statement(&mut self, tag: &[Spanned<'a>]) {
        let [(Token::Ident(word), span), rest @ ..] = tag else { return };
        self.copy_to(span.start_offset as usize);
        let offset = self.out.text.len() as u32;
        self.track_nesting(word, rest, offset);
        let (replacement, note) = translate(word, rest);
        self.replace(*span, replacement);
        self.out.notes.extend(note.map(|note| (offset, note)));
        let rest = match (note, rest) {
            (Some(Note::Load(_) | Note::Profile), [(_, keyword), rest @ ..]) => {
                self.replace(*keyword, "");
                rest
            }
            _ => rest,
        };
        // Jinja2 lets a tag that opens a body end in a colon, as Python does.
        let (rest, colon) = match rest {
            [rest @ .., (Token::Colon, colon)] => (rest, Some(*colon)),
            _ => (rest, None),
        };
        self.expression(rest, tuple_range(word, rest));
        colon.into_iter().for_each(|colon| self.replace(colon, ""));
    }

    /// Copies tokens, with parentheses around those in `tuple` if they are a bare tuple.
    fn expression(&mut self, tokens: &[Spanned<'a>], tuple: std::ops::Range<usize>) {
        self.check_chains(tokens);
        let tuple = tuple.start..tuple.end.min(tokens.len());
        let is_bare = outer_position(&tokens[tuple.clone()], |it| matches!(it, Token::Comma));
        for (index, (token, span)) in tokens.iter().enumerate() {
            if is_bare.is_some() && index == tuple.start {
                self.insert(span.start_offset, "(");
            }
            let is_assigned = matches!(tokens.get(index + 1), Some((Token::Assign, _)));
            match token {
                Token::Plus if index == 0 || !ends_operand(&tokens[index - 1].0) => {
                    self.replace(*span, "");
                }
                Token::String(_) => {
                    let written =
                        &self.source[span.start_offset as usize..span.end_offset as usize];
                    self.replace(*span, &python_escapes(written));
                }
                Token::Ident("self") => self.insert(span.start_offset, UNRESERVED),
                Token::Ident("true" | "false" | "none" | "loop") if is_assigned => {
                    self.insert(span.start_offset, UNRESERVED);
                }
                _ => {}
            }
            if is_bare.is_some() && index + 1 == tuple.end {
                self.insert(span.end_offset, ")");
            }
        }
    }

    /// Bounds the depth of the tree that these tokens will become.
    fn check_chains(&mut self, tokens: &[Spanned<'a>]) {
        let (mut length, mut outer) = (0, Vec::new());
        for (token, _) in tokens {
            length += 1;
            match (nesting(token), token) {
                (1, _) => outer.push(length),
                (-1, _) => length = outer.pop().unwrap_or(length),
                (_, Token::Comma) => length = outer.last().copied().unwrap_or(0),
                _ => {}
            }
            if length > limits::CHAIN {
                self.out.too_long_at.get_or_insert(self.out.text.len() as u32);
            }
        }
    }

    fn track_nesting(&mut self, word: &str, rest: &[Spanned<'a>], offset: u32) {
        let opens = match word {
            "set" => outer_position(rest, |token| matches!(token, Token::Assign)).is_none(),
            "if" | "for" | "macro" | "call" | "filter" | "with" | "block" | "autoescape" => true,
            _ => word == "profile" || word.starts_with("load_"),
        };
        if opens {
            let elifs = self.open.last().map_or(0, |outer| outer.elifs);
            self.open.push(OpenTag { word: word.into(), offset, elifs });
        } else if let Some(closed) = word.strip_prefix("end") {
            match self.open.last() {
                Some(open) if open.word.starts_with(closed) => drop(self.open.pop()),
                _ => self.note_unclosed(),
            }
        } else if let ("elif", Some(open)) = (word, self.open.last_mut()) {
            open.elifs += 1;
            if open.elifs > limits::CHAIN {
                self.out.too_long_at.get_or_insert(offset);
            }
        }
    }

    fn note_unclosed(&mut self) {
        let innermost = self.open.last().map(|open| (open.word.clone(), open.offset));
        self.out.unclosed = self.out.unclosed.take().or(innermost);
    }
}

/// The word that minijinja is given for a tag, and what is lost by that.
fn translate<'a>(word: &'a str, rest: &[Spanned<'_>]) -> (&'a str, Option<Note>) {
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
fn tuple_range(word: &str, tokens: &[Spanned<'_>]) -> std::ops::Range<usize> {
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

fn nesting(token: &Token<'_>) -> i32 {
    match token {
        Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => 1,
        Token::ParenClose | Token::BracketClose | Token::BraceClose => -1,
        _ => 0,
    }
}

/// The first such token that is outside all brackets.
fn outer_position(tokens: &[Spanned<'_>], wanted: impl Fn(&Token<'_>) -> bool) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|(token, _)| {
        depth += nesting(token);
        depth == 0 && wanted(token)
    })
}

fn ends_operand(token: &Token<'_>) -> bool {
    match token {
        Token::Ident(word) => !matches!(*word, "if" | "else" | "and" | "or" | "not" | "in"),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) => true,
        _ => matches!(token, Token::Float(_)) || nesting(token) < 0,
    }
}

/// A quoted string, with the escapes that Python reads differently spelt out.
fn python_escapes(written: &str) -> String {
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
