//! Python's string methods, where Rust's differ.

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// `text.splitlines(True)`.
pub fn lines_with_ends(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.char_indices().find(|(_, c)| is_line_break(*c)) {
            Some((at, _)) if text[at..].starts_with("\r\n") => at + 2,
            Some((at, c)) => at + c.len_utf8(),
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (end > 0).then_some(line)
    })
}

/// `text.splitlines()`, which also breaks at a lone carriage return, a form feed and the like.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    lines_with_ends(text).map(|line| line.trim_end_matches(is_line_break))
}

#[cfg(test)]
mod tests {
    #[test]
    fn splits_at_every_kind_of_break() {
        let lines: Vec<_> = super::lines("a\r\n\nb\rc\u{2028}d\n").collect();
        assert_eq!(lines, ["a", "", "b", "c", "d"]);
    }
}
