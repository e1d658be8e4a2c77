//! Python's `re`, on `fancy-regex`.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fancy_regex::{RegexBuilder, RegexInput};

use crate::translate::{Translation, translate};
use crate::{Flags, Match, Template};

/// Enough for a look-around at every position of a large file, and still only seconds of work.
const BACKTRACK_LIMIT: usize = 50_000_000;
const RECALLED_PATTERNS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid regular expression '{pattern}': {problem}")]
    Syntax { pattern: String, problem: String },
    #[error("invalid replacement: {0}")]
    Replacement(String),
    #[error("the regular expression '{0}' needs too much backtracking")]
    Limit(String),
}

type Result<T> = std::result::Result<T, Error>;
type Engine = fancy_regex::Regex;

/// A compiled pattern. Giving up on a search is an error, never "no match".
#[derive(Debug, Clone)]
pub struct Regex {
    source: String,
    translation: Translation,
    engine: Arc<Engine>,
    /// Variants that are compiled when first needed.
    to_end: OnceLock<Result<Engine>>,
    not_empty: OnceLock<Result<Engine>>,
}

fn compile(source: &str, pattern: &str, not_empty: bool) -> Result<Engine> {
    let built = RegexBuilder::new(pattern)
        .backtrack_limit(BACKTRACK_LIMIT)
        .find_not_empty(not_empty)
        .build();
    built.map_err(|error| Error::Syntax { pattern: source.into(), problem: error.to_string() })
}

/// A loop in a tree uses one pattern many times, and compiling costs far more than matching.
fn compile_or_recall(source: &str, pattern: &str) -> Result<Arc<Engine>> {
    static RECENT: Mutex<VecDeque<(String, Arc<Engine>)>> = Mutex::new(VecDeque::new());
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, engine)) = recent().iter().find(|(known, _)| known == pattern) {
        return Ok(engine.clone());
    }
    let engine = Arc::new(compile(source, pattern, false)?);
    let mut recent = recent();
    recent.push_front((pattern.into(), engine.clone()));
    recent.truncate(RECALLED_PATTERNS);
    Ok(engine)
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, Flags::NONE)
    }

    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Self> {
        let translation = translate(pattern, flags)
            .map_err(|problem| Error::Syntax { pattern: pattern.into(), problem })?;
        let engine = compile_or_recall(pattern, &translation.pattern)?;
        Ok(Self {
            source: pattern.into(),
            translation,
            engine,
            to_end: OnceLock::new(),
            not_empty: OnceLock::new(),
        })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn group_count(&self) -> usize {
        self.translation.groups
    }

    /// The named groups, with their numbers.
    pub fn group_names(&self) -> &[(String, usize)] {
        &self.translation.names
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.group_names().iter().find(|(known, _)| known == name).map(|(_, number)| *number)
    }

    /// Whether [`search`](Self::search) would find anything.
    pub fn is_found(&self, text: &str) -> Result<bool> {
        self.engine.is_match(text).map_err(|_| Error::Limit(self.source.clone()))
    }

    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(&self.engine, text, 0, false)
    }

    /// Python's `match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(&self.engine, text, 0, true)
    }

    pub fn fullmatch<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        let build =
            || compile(&self.source, &format!("(?:{})\\z", self.translation.pattern), false);
        self.run(self.to_end.get_or_init(build).as_ref().map_err(Error::clone)?, text, 0, true)
    }

    /// Python's `finditer`.
    pub fn find_all<'t>(&self, text: &'t str) -> Result<Vec<Match<'t>>> {
        self.find_up_to(text, 0)
    }

    /// For each match its groups, or the whole of it if the pattern has none.
    pub fn findall<'t>(&self, text: &'t str) -> Result<Vec<Vec<&'t str>>> {
        let numbers = self.group_count().min(1)..=self.group_count();
        let groups = |found: Match<'t>| {
            numbers.clone().map(|number| found.group(number).unwrap_or_default()).collect()
        };
        Ok(self.find_all(text)?.into_iter().map(groups).collect())
    }

    /// Replaces the first `count` matches, or all of them if it is 0.
    pub fn sub(&self, replacement: &str, text: &str, count: usize) -> Result<String> {
        Ok(self.subn(replacement, text, count)?.0)
    }

    /// [`sub`](Self::sub), and how many matches were replaced.
    pub fn subn(&self, replacement: &str, text: &str, count: usize) -> Result<(String, usize)> {
        let template = Template::new(self, replacement)?;
        self.sub_with(|found| template.expand(found), text, count)
    }

    /// [`subn`](Self::subn) with a function, whose text is taken as it is.
    pub fn sub_with(
        &self,
        mut replace: impl FnMut(&Match) -> String,
        text: &str,
        count: usize,
    ) -> Result<(String, usize)> {
        let matches = self.find_up_to(text, count)?;
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        for found in &matches {
            out.push_str(&text[copied..found.start()]);
            out.push_str(&replace(found));
            copied = found.end();
        }
        Ok((out + &text[copied..], matches.len()))
    }

    /// The text between matches, with each match's groups in between. `most` of 0 means no limit.
    pub fn split<'t>(&self, text: &'t str, most: usize) -> Result<Vec<Option<&'t str>>> {
        let (mut parts, mut copied) = (Vec::new(), 0);
        for found in self.find_up_to(text, most)? {
            parts.push(Some(&text[copied..found.start()]));
            parts.extend(found.groups());
            copied = found.end();
        }
        parts.push(Some(&text[copied..]));
        Ok(parts)
    }

    fn find_up_to<'t>(&self, text: &'t str, most: usize) -> Result<Vec<Match<'t>>> {
        let mut matches: Vec<Match> = Vec::new();
        while most == 0 || matches.len() < most {
            let next = match matches.last() {
                Some(last) if last.whole.is_empty() => self.after_empty(text, last.end())?,
                last => self.run(&self.engine, text, last.map_or(0, Match::end), false)?,
            };
            let Some(next) = next else { break };
            matches.push(next);
        }
        Ok(matches)
    }

    /// After an empty match, Python tries for a longer one at the same place before it moves on.
    fn after_empty<'t>(&self, text: &'t str, at: usize) -> Result<Option<Match<'t>>> {
        let Some(skipped) = text[at..].chars().next() else { return Ok(None) };
        // The engine refuses to build this for a pattern that can only be empty.
        let longer =
            self.not_empty.get_or_init(|| compile(&self.source, &self.translation.pattern, true));
        if let Ok(engine) = longer
            && let Some(found) = self.run(engine, text, at, true)?.filter(|found| found.end() > at)
        {
            return Ok(Some(found));
        }
        self.run(&self.engine, text, at + skipped.len_utf8(), false)
    }

    fn run<'t>(
        &self,
        engine: &Engine,
        text: &'t str,
        from: usize,
        anchored: bool,
    ) -> Result<Option<Match<'t>>> {
        let input = RegexInput::new(text).from_pos(from).anchored(anchored);
        let captures =
            engine.captures_input(input).map_err(|_| Error::Limit(self.source.clone()))?;
        Ok(captures.and_then(|captures| {
            let span = |number| captures.get(number).map(|group| group.range());
            Some(Match {
                text,
                whole: span(0)?,
                groups: (1..=self.group_count()).map(span).collect(),
            })
        }))
    }
}

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let special = |c| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::{Regex, escape};

    #[test]
    fn substitutes_as_python_does() {
        for (pattern, replacement, text, expected) in [
            ("a$", "X", "a\na\n", "a\nX\n"),
            ("(?m)^", ">", "a\nb\n", ">a\n>b\n>"),
            (r"a\Z", "X", "a\n", "a\n"),
            ("[[:alpha:]]", "X", "a] b]", "X b]"),
            ("[a&&b~~]", "X", "a&b~", "XXXX"),
            (r"[]\w-]+", "X", "a]-b c", "X X"),
            (r"\<a\>", "X", "<a> a", "X a"),
            (r"\101\0", "X", "A\0", "X"),
            (r"(?a)\w+\b", "X", "aé", "Xé"),
            ("x*", "-", "abxd", "-a-b--d-"),
            ("|a", "-", "a", "---"),
            ("a{,2}{x}{}", "X", "aa{x}{}", "X"),
            ("(?x) a \\  b # note\n [ #]", "X", "a b#", "X"),
            (r"(?P<q>a)(b)?(?P=q)\1", r"$1\g<q>\2\n\.", "aaa", "$1a\n\\."),
            ("(?i:a)(?s:.)b(?#note)", r"\g<0>\060", "A\nb A\nB", "A\nb0 A\nB"),
            ("(<)?a(?(1)>|!)", "X", "<a> a!", "X X"),
            ("(?<=a)b+?c*+", "X", "abcc", "aX"),
        ] {
            let replaced = Regex::new(pattern).and_then(|regex| regex.sub(replacement, text, 0));
            assert_eq!(replaced.as_deref(), Ok(expected), "{pattern}");
        }
    }

    #[test]
    fn anchors_and_groups() {
        let regex = Regex::new("(a|ab)(c)?").unwrap();
        assert!(regex.match_start("xa").unwrap().is_none());
        assert_eq!(regex.fullmatch("ab").unwrap().unwrap().groups(), [Some("ab"), None]);
        assert_eq!(regex.findall("ac a").unwrap(), [["a", "c"], ["a", ""]]);
        assert_eq!(regex.split("1a2a3", 1).unwrap(), [Some("1"), Some("a"), None, Some("2a3")]);
        assert_eq!(escape("a.b-c d_/"), r"a\.b\-c\ d_/");
    }

    #[test]
    fn what_python_refuses_is_refused() {
        for pattern in ["*a", "(a", "a)", "[a", r"\p{L}", r"\1", "[b-a]", "(?z)", "a\\"] {
            assert!(Regex::new(pattern).is_err(), "{pattern}");
        }
        for replacement in [r"\2", r"\g<x>", r"\q", "\\"] {
            assert!(Regex::new("(a)").unwrap().sub(replacement, "", 0).is_err(), "{replacement}");
        }
    }
}
