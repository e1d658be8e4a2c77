//! Puts a comment mark before lines, or takes it away.

use api::{Result, bail};
use pattern::Regex;

use crate::file::without_line_end;

pub struct Commenter<'a> {
    regex: Regex,
    mark: &'a str,
}

impl<'a> Commenter<'a> {
    /// `regex` matches the start of a line as it is without the mark.
    pub fn new(regex: &str, mark: &'a str) -> Result<Self> {
        if mark.is_empty() {
            bail!("The comment character is empty");
        }
        Ok(Self { regex: Regex::new(regex)?, mark })
    }

    /// Each line as it is with the matching ones commented, or else uncommented.
    pub fn apply(&self, text: &str, comment: bool) -> Result<Vec<String>> {
        let edit = |line: &str| -> Result<_> {
            Ok(match comment {
                true if self.is_live(line)? => [self.mark, line].concat(),
                false if line.starts_with(self.mark) && self.is_commented(line)? => {
                    self.unmarked(line).into()
                }
                _ => line.into(),
            })
        };
        text.split_inclusive('\n').map(edit).collect()
    }

    /// Whether some matching line, however it is indented, is commented, or else is live.
    pub fn finds(&self, text: &str, commented: bool) -> Result<bool> {
        for line in text.lines().map(str::trim_start) {
            if if commented { self.is_commented(line)? } else { self.is_live(line)? } {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_live(&self, line: &str) -> Result<bool> {
        Ok(!line.trim_start().starts_with(self.mark) && self.matches(line)?)
    }

    fn is_commented(&self, line: &str) -> Result<bool> {
        let Some(rest) = line.strip_prefix(self.mark) else { return Ok(false) };
        Ok(self.matches(rest)? || self.matches(rest.trim_start())?)
    }

    fn unmarked<'l>(&self, line: &'l str) -> &'l str {
        line.trim_start_matches(|it| self.mark.contains(it))
    }

    fn matches(&self, line: &str) -> Result<bool> {
        Ok(self.regex.match_start(without_line_end(line))?.is_some()
            || self.regex.match_start(line)?.is_some())
    }
}
