//! One match and its groups.

use std::ops::Range;

/// Positions are in bytes.
#[derive(Debug, Clone)]
pub struct Match<'t> {
    pub(crate) text: &'t str,
    pub(crate) whole: Range<usize>,
    pub(crate) groups: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    pub fn range(&self) -> Range<usize> {
        self.whole.clone()
    }

    pub fn start(&self) -> usize {
        self.whole.start
    }

    pub fn end(&self) -> usize {
        self.whole.end
    }

    /// Group 0 is the whole match. `None` for a group that took no part.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        match number.checked_sub(1) {
            Some(index) => self.text.get(self.groups.get(index)?.clone()?),
            None => Some(self.as_str()),
        }
    }

    /// The groups from 1 on.
    pub fn groups(&self) -> Vec<Option<&'t str>> {
        (1..=self.groups.len()).map(|number| self.group(number)).collect()
    }
}
