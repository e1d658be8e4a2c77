//! Replaces the lines between two markers.

use api::{Args, Context, Error, Result, bail};
use pattern::Regex;

use crate::file::{line_end_of, without_line_end};

#[derive(Args)]
pub struct Block {
    /// Text in the line before the block.
    #[default("#-- start managed zone --")]
    marker_start: String,
    /// Text in the line after the block.
    #[default("#-- end managed zone --")]
    marker_end: String,
    /// What goes between them.
    #[default("")]
    pub content: String,
    /// Without the markers, adds the block at the end.
    append_if_not_found: bool,
    /// Without the markers, adds the block at the start.
    prepend_if_not_found: bool,
    /// Without the markers, adds the block before the first line that this expression matches.
    insert_before_match: Option<String>,
    /// Without the markers, adds the block after the first line that this expression matches.
    insert_after_match: Option<String>,
}

impl Block {
    /// `newline` says whether one goes between `content` and the end marker.
    pub fn apply(&self, text: &str, content: &str, newline: bool) -> Result<String> {
        let (before, after) =
            (self.insert_before_match.is_some(), self.insert_after_match.is_some());
        if [self.append_if_not_found, self.prepend_if_not_found, before, after]
            .iter()
            .filter(|it| **it)
            .count()
            > 1
        {
            return Err(Error::invocation(
                "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and \
                 insert_after_match is permitted",
            ));
        }
        let (lines, end) = (crate::diff::lines(text), line_end_of(text));
        let body =
            content.replace("\r\n", "\n").replace('\n', end) + if newline { end } else { "" };
        if let Some(filled) = self.fill(&lines, &body, end)? {
            return Ok(filled);
        }
        let at = self
            .place(&lines)?
            .context(|| "Cannot edit marked block. Markers were not found in file.")?;
        let head = lines[..at].concat();
        let gap = if head.is_empty() || head.ends_with('\n') { "" } else { end };
        let marker_end = without_line_end(&self.marker_end);
        Ok([&head, gap, &self.marker_start, end, &body, marker_end, end, &lines[at..].concat()]
            .concat())
    }

    /// `None` when the text has no block.
    fn fill(&self, lines: &[&str], body: &str, end: &str) -> Result<Option<String>> {
        let (mut text, mut inside, mut found) = (String::new(), false, false);
        for line in lines {
            match line.find(&self.marker_end).filter(|_| inside) {
                Some(at) => {
                    text.extend([body, without_line_end(&line[at..]), end]);
                    (inside, found) = (false, true);
                }
                None if inside => {}
                None => {
                    inside = line.contains(&self.marker_start);
                    text.push_str(line);
                }
            }
        }
        if inside {
            bail!("Unterminated marked block. End of file reached before marker_end.");
        }
        Ok(found.then_some(text))
    }

    /// Before which line a new block goes.
    fn place(&self, lines: &[&str]) -> Result<Option<usize>> {
        let Some(pattern) = self.insert_before_match.as_ref().or(self.insert_after_match.as_ref())
        else {
            return Ok(self
                .prepend_if_not_found
                .then_some(0)
                .or(self.append_if_not_found.then_some(lines.len())));
        };
        let regex = Regex::new(pattern)?;
        for (index, line) in lines.iter().enumerate() {
            if regex.is_found(line)? {
                return Ok(Some(index + usize::from(self.insert_after_match.is_some())));
            }
        }
        Ok(None)
    }
}
