//! Breaks text into lines where Python's `textwrap` does.

use std::collections::VecDeque;

use crate::fault::{Res, fail};

pub struct Wrapper {
    pub width: usize,
    pub break_long_words: bool,
    pub break_on_hyphens: bool,
}

type Chunk<'a> = &'a [char];

fn is_blank(chunk: Chunk<'_>) -> bool {
    chunk.iter().all(char::is_ascii_whitespace)
}

impl Wrapper {
    pub fn wrap(&self, text: &str) -> Res<Vec<String>> {
        if self.width == 0 {
            fail!("invalid width 0 (must be > 0)");
        }
        let text = Vec::from_iter(text.chars());
        let (mut chunks, mut lines) = (self.chunks(&text), Vec::new());
        while let Some(first) = chunks.front() {
            if is_blank(first) && !lines.is_empty() {
                chunks.pop_front();
            }
            let mut line = self.take_line(&mut chunks);
            line.pop_if(|last| is_blank(last));
            if !line.is_empty() {
                lines.push(String::from_iter(line.concat()));
            }
        }
        Ok(lines)
    }

    fn take_line<'a>(&self, chunks: &mut VecDeque<Chunk<'a>>) -> Vec<Chunk<'a>> {
        let (mut line, mut room) = (Vec::new(), self.width);
        while let Some(chunk) = chunks.pop_front_if(|chunk| chunk.len() <= room) {
            room -= chunk.len();
            line.push(chunk);
        }
        match chunks.front_mut().filter(|chunk| chunk.len() > self.width) {
            Some(long) if self.break_long_words => {
                let hyphen = long[..room].iter().rposition(|&c| c == '-');
                let hyphen = hyphen
                    .filter(|&at| self.break_on_hyphens && long[..at].iter().any(|&c| c != '-'));
                let (head, tail) = long.split_at(hyphen.map_or(room, |at| at + 1));
                line.push(head);
                *long = tail;
            }
            Some(_) if line.is_empty() => line.extend(chunks.pop_front()),
            _ => {}
        }
        line
    }

    /// Words, the spaces between them, and the parts of hyphenated words.
    fn chunks<'a>(&self, text: &'a [char]) -> VecDeque<Chunk<'a>> {
        let (mut chunks, mut start) = (VecDeque::new(), 0);
        for end in 1..=text.len() {
            let is_edge = text.get(end).is_none_or(|next| {
                next.is_ascii_whitespace() != text[end - 1].is_ascii_whitespace()
            });
            if is_edge || (self.break_on_hyphens && breaks_at_hyphen(text, end)) {
                chunks.push_back(&text[start..end]);
                start = end;
            }
        }
        chunks
    }
}

/// After the hyphen in `well-known`, and on both sides of the dash in `this--that`.
fn breaks_at_hyphen(text: &[char], at: usize) -> bool {
    let letter = |c: &char| c.is_alphabetic() || *c == '_';
    let word = |c: &char| c.is_alphanumeric() || *c == '_';
    let closes = |c: &char| word(c) || "!\"'&.,?".contains(*c);
    let (before, after) = text.split_at(at);
    let ends_part =
        matches!(before, [.., a, b, '-'] | [.., a, '-', b, '-'] if letter(a) && letter(b));
    let starts_part = matches!(after, [a, b, ..] | [a, '-', b, ..] if letter(a) && letter(b));
    let is_dash = |start: usize| {
        let length = text[start..].iter().take_while(|&&c| c == '-').count();
        length >= 2 && text.get(start + length).is_some_and(word)
    };
    let last_other = || before.iter().rposition(|&c| c != '-');
    let at_dash = (before.last().is_some_and(closes) || after.first().is_some_and(word))
        && last_other().is_some_and(|last| closes(&text[last]) && is_dash(last + 1));
    (ends_part && starts_part) || at_dash
}
