//! Rendered text that remembers which source line each piece came from.

use std::sync::Arc;

use api::Location;

use crate::fault::Res;
use crate::limits;
use crate::source::{Source, excerpt};

#[derive(Default)]
pub struct Output {
    pub text: String,
    /// A template that extends another prints nothing itself.
    pub muted: bool,
    /// In order of offset. `None` where nobody will ask.
    marks: Option<Vec<Mark>>,
    /// Each file that the marks lead to, from the offset at which it takes over.
    sources: Vec<(u32, Arc<Source>)>,
}

struct Mark {
    offset: u32,
    line: u32,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Copied from the source, so that its lines advance with the source's.
    Literal,
    /// Made by one tag.
    Computed,
}

impl Output {
    pub fn traced() -> Self {
        Self { marks: Some(Vec::new()), ..Self::default() }
    }

    pub fn untraced(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// A file that no template engine has touched.
    pub fn verbatim(source: Arc<Source>) -> Self {
        let text = source.text.to_string();
        let mark = Mark { offset: 0, line: 1, origin: Origin::Literal };
        Self { text, muted: false, marks: Some(vec![mark]), sources: vec![(0, source)] }
    }

    pub fn write(
        &mut self,
        text: &str,
        source: &Arc<Source>,
        line: u32,
        origin: Origin,
    ) -> Res<()> {
        if self.muted || text.is_empty() {
            return Ok(());
        }
        limits::text(self.text.len() + text.len())?;
        self.marks.take_if(|marks| limits::items(marks.len()).is_err());
        if let Some(marks) = &mut self.marks {
            // The limit on text keeps it in range.
            let offset = self.text.len() as u32;
            marks.push(Mark { offset, line, origin });
            if !self.sources.last().is_some_and(|(_, last)| Arc::ptr_eq(last, source)) {
                self.sources.push((offset, source.clone()));
            }
        }
        self.text.push_str(text);
        Ok(())
    }

    /// The line that the user wrote for a rendered line, which counts from 1.
    pub fn location(&self, rendered_line: usize) -> Option<Location> {
        let mut end = 0;
        let lines = self.text.split_inclusive('\n').take(rendered_line.max(1));
        let rendered = lines.inspect(|line| end += line.len()).last()?;
        // Indentation often comes from before a tag, and the content from after it.
        let offset = end - rendered.trim_start().len().max(1);
        let marks = self.marks.as_deref()?;
        let mark = marks[..marks.partition_point(|mark| mark.offset as usize <= offset)].last()?;
        let passed = &self.text.as_bytes()[mark.offset as usize..offset];
        let (_, source) = self.sources.iter().rfind(|(start, _)| *start <= mark.offset)?;
        let below = match mark.origin {
            Origin::Literal => passed.iter().filter(|&&byte| byte == b'\n').count() as u32,
            Origin::Computed => 0,
        };
        let mut location = source.location(mark.line + below);
        let rendered = excerpt(rendered.trim_end_matches(['\r', '\n']));
        location.rendered = (rendered != location.source).then_some(rendered);
        Some(location)
    }
}
