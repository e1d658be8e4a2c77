//! Saves round trips in a state run, by asking the master about several files at once and not
//! asking twice. It does no I/O.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use digest::HashType;
use indexmap::IndexSet;

/// How long the master's word is taken for a file, if nothing happens meanwhile.
const LIFETIME: Duration = Duration::from_secs(1);
/// The most files in one question.
const WIDEST: usize = 256;

/// A file as the master knows it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub saltenv: String,
    pub path: String,
}

/// `None` when the master has no such file.
pub type Digest = Option<(HashType, String)>;

#[derive(Default)]
pub struct ReadAhead {
    /// While it is empty, nothing is remembered: only a state run tells when to doubt.
    expected: IndexSet<Source>,
    known: HashMap<Source, (Digest, Instant)>,
    /// How many files to ask about next. A run that keeps changing things would waste wide
    /// questions, so it starts small after each doubt.
    width: usize,
}

impl ReadAhead {
    pub fn expect(&mut self, sources: impl Iterator<Item = Source>) {
        self.expected.extend(sources);
        self.width = WIDEST;
    }

    pub fn doubt(&mut self) {
        self.known.clear();
        self.width = 0;
    }

    pub fn recall(&self, source: &Source, now: Instant) -> Option<&Digest> {
        let (digest, asked) = self.known.get(source)?;
        (now.duration_since(*asked) < LIFETIME).then_some(digest)
    }

    pub fn remember(&mut self, source: Source, digest: Digest, asked: Instant) {
        if !self.expected.is_empty() {
            self.known.insert(source, (digest, asked));
        }
    }

    /// The files of its environment that are worth asking about along with this one.
    pub fn followers(&mut self, source: &Source, now: Instant) -> Vec<Source> {
        let Some(position) = self.expected.get_index_of(source) else { return Vec::new() };
        let width = self.width;
        self.width = (width * 2 + 1).min(WIDEST);
        let next = self.expected[position + 1..].iter().take(width);
        let unknown = |it: &&Source| it.saltenv == source.saltenv && self.recall(it, now).is_none();
        next.filter(unknown).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(number: usize) -> Source {
        Source { saltenv: "base".into(), path: number.to_string() }
    }

    #[test]
    fn an_answer_holds_only_in_a_run_and_until_a_doubt_or_its_time() {
        let (mut ahead, now) = (ReadAhead::default(), Instant::now());
        ahead.remember(file(0), None, now);
        assert_eq!(ahead.recall(&file(0), now), None);
        ahead.expect([file(1)].into_iter());
        ahead.remember(file(0), None, now);
        assert_eq!(ahead.recall(&file(0), now), Some(&None));
        assert_eq!(ahead.recall(&file(0), now + LIFETIME), None);
        ahead.doubt();
        assert_eq!(ahead.recall(&file(0), now), None);
    }

    #[test]
    fn questions_widen_again_after_a_doubt() {
        let (mut ahead, now) = (ReadAhead::default(), Instant::now());
        ahead.expect((0..1000).map(file));
        assert_eq!(ahead.followers(&file(0), now).len(), WIDEST);
        assert_eq!(ahead.followers(&file(998), now), [file(999)]);
        ahead.doubt();
        assert_eq!([0, 1, 3, 7].map(|it| ahead.followers(&file(it), now).len()), [0, 1, 3, 7]);
    }
}
