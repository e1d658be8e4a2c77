//! The orders in which dpkg and rpm put versions.

use std::cmp::Ordering;

/// As Debian Policy section 5.6.12 has it.
pub fn debian(left: &str, right: &str) -> Ordering {
    let (left, right) = (Parts::of(left), Parts::of(right));
    numbers(left.epoch, right.epoch)
        .then_with(|| debian_part(left.upstream, right.upstream))
        .then_with(|| debian_part(left.release.unwrap_or(""), right.release.unwrap_or("")))
}

/// A version without a release matches every release of it.
pub fn rpm(left: &str, right: &str) -> Ordering {
    let (left, right) = (Parts::of(left), Parts::of(right));
    let releases = left.release.zip(right.release);
    numbers(left.epoch, right.epoch)
        .then_with(|| rpm_part(left.upstream, right.upstream))
        .then_with(|| releases.map_or(Ordering::Equal, |(left, right)| rpm_part(left, right)))
}

struct Parts<'a> {
    epoch: &'a str,
    upstream: &'a str,
    release: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(version: &'a str) -> Self {
        let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
        match rest.rsplit_once('-') {
            Some((upstream, release)) => Self { epoch, upstream, release: Some(release) },
            None => Self { epoch, upstream: rest, release: None },
        }
    }
}

/// Compares runs of digits of any length.
fn numbers(left: &str, right: &str) -> Ordering {
    let (left, right) = (left.trim_start_matches('0'), right.trim_start_matches('0'));
    (left.len(), left).cmp(&(right.len(), right))
}

fn take<'a>(text: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let (run, rest) = text.split_at(text.find(|it| !belongs(it)).unwrap_or(text.len()));
    *text = rest;
    run
}

fn debian_part(mut left: &str, mut right: &str) -> Ordering {
    // A tilde sorts before the end of the run, and letters before other characters.
    let weights = |text: &mut &str| {
        let weight = |byte: u8| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => i32::from(byte),
            _ => i32::from(byte) + 256,
        };
        take(text, |it| !it.is_ascii_digit()).bytes().map(weight).chain([0]).collect::<Vec<_>>()
    };
    while !(left.is_empty() && right.is_empty()) {
        let words = weights(&mut left).cmp(&weights(&mut right));
        let is_digit = |it: char| it.is_ascii_digit();
        let order = words.then(numbers(take(&mut left, is_digit), take(&mut right, is_digit)));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// In ascending order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    Digits(usize, &'a str),
}

fn next_segment<'a>(text: &mut &'a str) -> Segment<'a> {
    take(text, |it| !(it.is_ascii_alphanumeric() || matches!(it, '~' | '^')));
    match text.as_bytes().first() {
        None => Segment::End,
        Some(&mark @ (b'~' | b'^')) => {
            *text = &text[1..];
            if mark == b'~' { Segment::Tilde } else { Segment::Caret }
        }
        Some(b'0'..=b'9') => {
            let digits = take(text, |it| it.is_ascii_digit()).trim_start_matches('0');
            Segment::Digits(digits.len(), digits)
        }
        Some(_) => Segment::Letters(take(text, |it| it.is_ascii_alphabetic())),
    }
}

fn rpm_part(mut left: &str, mut right: &str) -> Ordering {
    loop {
        let (ours, theirs) = (next_segment(&mut left), next_segment(&mut right));
        if ours != theirs || ours == Segment::End {
            return ours.cmp(&theirs);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_ascending(compare: fn(&str, &str) -> Ordering, versions: &str) {
        let versions: Vec<_> = versions.split(' ').enumerate().collect();
        for (i, left) in &versions {
            for (j, right) in &versions {
                assert_eq!(compare(left, right), i.cmp(j), "{left} and {right}");
            }
        }
    }

    #[test]
    fn debian_order() {
        check_ascending(debian, "1.0~~ 1.0~rc1 1.0 1.0-1 1.0-1+b1 1.0a 1.0+ 1.0.1 1.9 1.10 1:0.1");
        assert_eq!(debian("0:1.00-0", "1.0"), Ordering::Equal);
    }

    #[test]
    fn rpm_order() {
        check_ascending(rpm, "1.0~rc1-1 1.0-1 1.0-2.el9 1.0^git-1 1.0a-1 1.0.1-1 1.10-1 1:0.1-1");
        assert_eq!(rpm("1_0", "1.0-7"), Ordering::Equal);
    }
}
