//! Filling lines as Python's `textwrap` does.

/// Breaks at spaces and after the hyphens in words, and inside a word only if it is wider than a line.
pub fn fill(text: &str, width: usize) -> Vec<String> {
    let chars: Vec<char> =
        text.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }).collect();
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < chars.len() {
        let limit = chars.len().min(start + width);
        let fits = (start + 1..=limit).rev().find(|at| can_break(&chars, *at)).unwrap_or(start);
        let next_is_too_wide = !(fits + 1..=fits + width).any(|at| can_break(&chars, at));
        let end = if next_is_too_wide { limit } else { fits };
        lines.push(chars[start..end].iter().collect::<String>().trim_end().into());
        start = end + chars[end..].iter().take_while(|c| **c == ' ').count();
    }
    lines
}

fn can_break(chars: &[char], at: usize) -> bool {
    let letter = |c: &char| c.is_alphabetic() || *c == '_';
    match chars.split_at(at.min(chars.len())) {
        (_, []) | ([.., ' '], _) | (_, [' ', ..]) => true,
        ([.., a, '-', b, '-'] | [.., a, b, '-'], [c, '-', d, ..] | [c, d, ..]) => {
            [a, b, c, d].into_iter().all(letter)
        }
        _ => false,
    }
}
