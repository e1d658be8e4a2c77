//! Unified diffs, line for line those of Python's `difflib`, which is what Salt reports.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

/// Unchanged lines shown on each side of a change.
const CONTEXT: usize = 3;

/// The diff of two texts, without file names. Empty when they are equal.
pub fn unified(old: &str, new: &str) -> String {
    of_lines(&lines(old), &lines(new), ("", "")).concat()
}

/// A text's lines, each with its line end.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The lines of a diff. Those that come from the texts end as they do there.
pub fn of_lines(old: &[&str], new: &[&str], names: (&str, &str)) -> Vec<String> {
    let edits = edits(old, new);
    let mut diff = Vec::new();
    if !edits.is_empty() {
        diff.extend([format!("--- {}\n", names.0), format!("+++ {}\n", names.1)]);
    }
    for hunk in edits.chunk_by(|left, right| right.old.start - left.old.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) = (first.old.start.min(CONTEXT), CONTEXT.min(old.len() - last.old.end));
        let old_span = first.old.start - before..last.old.end + after;
        let new_span = first.new.start - before..last.new.end + after;
        diff.push(format!("@@ -{} +{} @@\n", span(&old_span), span(&new_span)));
        let mut add =
            |mark, lines: &[&str]| diff.extend(lines.iter().map(|l| format!("{mark}{l}")));
        let mut shown = old_span.start;
        for edit in hunk {
            add(' ', &old[shown..edit.old.start]);
            add('-', &old[edit.old.clone()]);
            add('+', &new[edit.new.clone()]);
            shown = edit.old.end;
        }
        add(' ', &old[shown..old_span.end]);
    }
    diff
}

fn span(lines: &Range<usize>) -> String {
    let mut text = (lines.start + usize::from(!lines.is_empty())).to_string();
    if lines.len() != 1 {
        let _ = write!(text, ",{}", lines.len());
    }
    text
}

/// Lines of the old text and those that take their place in the new.
#[derive(Clone)]
struct Stretch {
    old: Range<usize>,
    new: Range<usize>,
}

/// What lies between the common runs, in order: take the longest run, then look on each side of it.
fn edits(old: &[&str], new: &[&str]) -> Vec<Stretch> {
    let matcher = Matcher::new(old, new);
    let mut pending = vec![Stretch { old: 0..old.len(), new: 0..new.len() }];
    let mut edits = Vec::new();
    while let Some(within) = pending.pop() {
        let run = matcher.longest_run(&within);
        if !run.old.is_empty() {
            let Stretch { old, new } = within;
            pending.push(Stretch { old: run.old.end..old.end, new: run.new.end..new.end });
            pending.push(Stretch { old: old.start..run.old.start, new: new.start..run.new.start });
        } else if !within.old.is_empty() || !within.new.is_empty() {
            edits.push(within);
        }
    }
    edits
}

/// The two texts with each distinct line as a number.
struct Matcher {
    old: Vec<usize>,
    new: Vec<usize>,
    /// Where each line is in the new text.
    places: Vec<Vec<usize>>,
}

impl Matcher {
    fn new<'a>(old: &[&'a str], new: &[&'a str]) -> Self {
        let mut numbers = HashMap::new();
        let mut number = |line: &&'a str| {
            let next = numbers.len();
            *numbers.entry(*line).or_insert(next)
        };
        let old: Vec<_> = old.iter().map(&mut number).collect();
        let new: Vec<_> = new.iter().map(&mut number).collect();
        let mut places = vec![Vec::new(); numbers.len()];
        new.iter().enumerate().for_each(|(place, line)| places[*line].push(place));
        // In a long text, a line that fills over a hundredth of it cannot start a match.
        if new.len() >= 200 {
            let common = places.iter_mut().filter(|places| places.len() > new.len() / 100 + 1);
            common.for_each(Vec::clear);
        }
        Self { old, new, places }
    }

    /// Of equally long runs, the earliest.
    fn longest_run(&self, within: &Stretch) -> Stretch {
        let (mut old, mut new, mut length) = (within.old.start, within.new.start, 0);
        // The runs that end at the previous old line: where in the new text, and how long.
        let (mut previous, mut current) = (Vec::<(usize, usize)>::new(), Vec::new());
        for index in within.old.clone() {
            let places = &self.places[self.old[index]];
            let places = &places[places.partition_point(|place| *place < within.new.start)..];
            for &place in places.iter().take_while(|place| **place < within.new.end) {
                let found = previous.binary_search_by_key(&place, |(end, _)| end + 1);
                let run = 1 + found.map_or(0, |at| previous[at].1);
                current.push((place, run));
                if run > length {
                    (old, new, length) = (index + 1 - run, place + 1 - run, run);
                }
            }
            std::mem::swap(&mut previous, &mut current);
            current.clear();
        }
        self.widen(Stretch { old: old..old + length, new: new..new + length }, within)
    }

    /// Takes in the common lines on each side.
    fn widen(&self, run: Stretch, within: &Stretch) -> Stretch {
        let equal = |(old, new): &(usize, usize)| self.old[*old] == self.new[*new];
        let (old, new) = (within.old.start..run.old.start, within.new.start..run.new.start);
        let before = old.rev().zip(new.rev()).take_while(equal).count();
        let (old, new) = (run.old.end..within.old.end, run.new.end..within.new.end);
        let after = old.zip(new).take_while(equal).count();
        Stretch {
            old: run.old.start - before..run.old.end + after,
            new: run.new.start - before..run.new.end + after,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each character stands for a line. The expected hunks are `difflib`'s.
    #[track_caller]
    fn check(old: &str, new: &str, hunks: &str) {
        let spread = |text: &str| text.chars().flat_map(|it| [it, '\n']).collect::<String>();
        let diff = unified(&spread(old), &spread(new));
        assert_eq!(diff.lines().skip(2).collect::<Vec<_>>().join("|"), hunks);
    }

    #[test]
    fn hunks_are_those_of_difflib() {
        check("abc", "abc", "");
        check("", "a", "@@ -0,0 +1 @@|+a");
        check("a", "", "@@ -1 +0,0 @@|-a");
        check("abcd", "bcda", "@@ -1,4 +1,4 @@|-a| b| c| d|+a");
        check("a123456b", "A123456B", "@@ -1,8 +1,8 @@|-a|+A| 1| 2| 3| 4| 5| 6|-b|+B");
        check(
            "a1234567b",
            "A1234567B",
            "@@ -1,4 +1,4 @@|-a|+A| 1| 2| 3|@@ -6,4 +6,4 @@| 5| 6| 7|-b|+B",
        );
    }

    #[test]
    fn a_missing_line_end_is_a_difference() {
        assert_eq!(unified("same", "same\n"), "--- \n+++ \n@@ -1 +1 @@\n-same+same\n");
    }
}
