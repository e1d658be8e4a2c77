//! Python's `fnmatch` and `glob`: `*`, `?`, `[a-z]` and `[!a-z]`. There is no escape character.

use std::fs;
use std::path::{Path, PathBuf};

pub fn has_magic(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// A pattern that matches just `text`.
pub fn escape(text: &str) -> String {
    text.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}

/// Whether all of `text` matches. Case counts, and `/` is a character like any other.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text.chars());
    // Only the latest star ever needs to take more.
    let mut star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            star = Some((rest, text.clone()));
            continue;
        }
        let Some(c) = text.next() else { return pattern.is_empty() };
        match (after_char(pattern, c), &mut star) {
            (Some(rest), _) => pattern = rest,
            (None, Some((after_star, from))) => {
                from.next();
                (pattern, text) = (after_star, from.clone());
            }
            (None, None) => return false,
        }
    }
}

/// The rest of the pattern, if its first element matches `c`.
fn after_char(pattern: &str, c: char) -> Option<&str> {
    match class(pattern) {
        Some((negated, members, rest)) => (contains(members, c) != negated).then_some(rest),
        None => pattern.strip_prefix([c, '?']),
    }
}

/// A `[` that nothing closes is not a class.
fn class(pattern: &str) -> Option<(bool, &str, &str)> {
    let inner = pattern.strip_prefix('[')?;
    let members = inner.strip_prefix('!').unwrap_or(inner);
    let (end, _) = members.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    Some((inner.starts_with('!'), &members[..end], &members[end + 1..]))
}

fn contains(members: &str, c: char) -> bool {
    let mut members = members.chars();
    while let Some(from) = members.next() {
        let mut ahead = members.clone();
        let to = match (ahead.next(), ahead.next()) {
            (Some('-'), Some(to)) => {
                members = ahead;
                to
            }
            _ => from,
        };
        if (from..=to).contains(&c) {
            return true;
        }
    }
    false
}

/// The paths on disk that match, sorted. A wildcard does not match a leading dot.
pub fn expand(pattern: &str) -> Vec<PathBuf> {
    walk(pattern, false)
}

/// As [`expand`], and `**` stands for any number of directories. It does not follow links.
pub fn expand_recursive(pattern: &str) -> Vec<PathBuf> {
    walk(pattern, true)
}

fn walk(pattern: &str, recursive: bool) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::from(if pattern.starts_with('/') { "/" } else { "" })];
    for part in pattern.trim_start_matches('/').split('/') {
        let step = |path: PathBuf| match part {
            "**" if recursive => [vec![path.join("")], descendants(&path)].concat(),
            _ if has_magic(part) => children(&path, part),
            _ => vec![path.join(part)],
        };
        paths = paths.into_iter().flat_map(step).collect();
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    paths.sort();
    paths
}

fn children(directory: &Path, pattern: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(".").join(directory)).into_iter().flatten().flatten();
    let wanted =
        |name: &str| (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name);
    let names =
        entries.map(|entry| entry.file_name()).filter(|name| wanted(&name.to_string_lossy()));
    names.map(|name| directory.join(name)).collect()
}

fn descendants(directory: &Path) -> Vec<PathBuf> {
    let with_contents = |path: PathBuf| {
        let inside = if path.is_symlink() { Vec::new() } else { descendants(&path) };
        [path].into_iter().chain(inside)
    };
    children(directory, "*").into_iter().flat_map(with_contents).collect()
}

#[cfg(test)]
mod tests {
    use super::{escape, expand, expand_recursive, matches};

    #[test]
    fn matches_as_fnmatch_does() {
        for (pattern, text, expected) in [
            ("*", "", true),
            ("web*.x", "web/1.x.x", true),
            ("*a*b", "aab_", false),
            ("?", "é", true),
            ("[a-c]1", "b1", true),
            ("[!a-c]", "b", false),
            ("[^a]", "^", true),
            ("[]a-]", "-", true),
            ("[a", "[a", true),
            (r"\*", r"\x", true),
            ("A", "a", false),
            (&escape("[*]?"), "[*]?", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn expands_on_disk() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        std::fs::create_dir_all(at("a/b")).unwrap();
        for file in ["x.conf", "a/y.conf", "a/.z.conf", "a/b/w.conf"] {
            std::fs::write(at(file), "").unwrap();
        }
        assert_eq!(expand(at("*/*.conf").to_str().unwrap()), [at("a/y.conf")]);
        assert_eq!(expand(at("*/").to_str().unwrap()), [at("a")]);
        assert!(expand(at("missing").to_str().unwrap()).is_empty());
        let deep = expand_recursive(at("**/*.conf").to_str().unwrap());
        assert_eq!(deep, ["a/b/w.conf", "a/y.conf", "x.conf"].map(at));
    }
}
