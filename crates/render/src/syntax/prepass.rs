//! Rewrites what Jinja2 and Salt accept into what minijinja parses.
//!
//! It edits by token and never changes the number of lines. What the parser would discard is kept
//! as a [`Note`] on the tag.

use std::collections::HashMap;
use std::ops::Range;

use minijinja::machinery::{Span, Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::Format;
use super::tokens::{
    Spanned, ends_operand, nesting, outer_position, python_escapes, translate, tuple_range,
};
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
    pub longest_chain: usize,
}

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
fn odd_spaces(text: &str, offset: usize) -> Option<Range<usize>> {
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
            this.drop_line_comments(reached..span.start_offset as usize, syntax);
            reached = span.end_offset as usize;
            match token {
                Token::BlockEnd => this.statement(&std::mem::take(&mut tag)),
                Token::VariableEnd => {
                    this.expression(&std::mem::take(&mut tag), 0..usize::MAX);
                    // minijinja would take the stray operator in `+}}` for whitespace control.
                    if source[span.start_offset as usize..].starts_with('+') {
                        this.insert(span.start_offset, "* ");
                    }
                }
                Token::BlockStart | Token::VariableStart | Token::TemplateData(_) => {}
                _ => tag.push((token, span)),
            }
        }
        this.check_chains(&tag);
        this.drop_line_comments(reached..stuck_at.unwrap_or(source.len()), syntax);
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

    /// Jinja2 keeps a line comment's line break and minijinja does not. `gap` is between tokens.
    fn drop_line_comments(&mut self, gap: Range<usize>, syntax: &SyntaxConfig) {
        let Some(prefix) = syntax.line_comment_prefix() else { return };
        let mut start = gap.start;
        for line in self.source.get(gap).unwrap_or_default().split('\n') {
            if line.trim_start().starts_with(prefix)
                && !line.contains(syntax.comment_delimiters().1)
            {
                self.copy_to(start);
                self.out.text.truncate(self.out.text.trim_end_matches([' ', '\t']).len());
                self.copied = start + line.len();
            }
            start += line.len() + 1;
        }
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
    fn expression(&mut self, tokens: &[Spanned<'a>], tuple: Range<usize>) {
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
            self.note_chain(length + self.open.last().map_or(0, |open| open.elifs));
        }
    }

    fn note_chain(&mut self, length: usize) {
        self.out.longest_chain = self.out.longest_chain.max(length);
        if length > limits::CHAIN {
            self.out.too_long_at.get_or_insert(self.out.text.len() as u32);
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
        }
    }

    fn note_unclosed(&mut self) {
        let innermost = self.open.last().map(|open| (open.word.clone(), open.offset));
        self.out.unclosed = self.out.unclosed.take().or(innermost);
    }
}
