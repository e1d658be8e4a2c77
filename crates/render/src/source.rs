//! A file's text as the user wrote it.

use std::sync::Arc;

use api::{Diagnostic, Location};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Source {
    /// Its path under the file roots, where it has one.
    pub name: String,
    /// With `\n` line ends and no byte order mark.
    pub text: Arc<str>,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let text = match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n").into(),
            false => text.into(),
        };
        Self { name: if name.is_empty() { "<string>" } else { name }.into(), text }
    }

    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Box<Diagnostic>> {
        let problem = match std::str::from_utf8(bytes) {
            Ok(text) => return Ok(Self::new(name, text)),
            Err(problem) => problem,
        };
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            let diagnostic = Diagnostic::error(format!("'{name}' is UTF-16, not UTF-8"));
            return Err(diagnostic.with_hint("save it as UTF-8").into());
        }
        let (before, rest) = bytes.split_at(problem.valid_up_to());
        let line = before.iter().filter(|&&byte| byte == b'\n').count() as u32 + 1;
        let message = format!("'{name}' is not UTF-8: line {line} has the byte {:#04x}", rest[0]);
        let location = Self::new(name, &String::from_utf8_lossy(bytes)).location(line);
        Err(Diagnostic::error(message).at(location).with_hint("save it as UTF-8").into())
    }

    /// `line` counts from 1. One past the end stands for the last line.
    pub fn location(&self, line: u32) -> Location {
        let lines = self.text.lines().take(line.max(1) as usize).enumerate();
        let (index, text) = lines.last().unwrap_or_default();
        Location { file: self.name.clone(), line: index + 1, source: excerpt(text), rendered: None }
    }

    /// The folder that holds it, or nothing at the root.
    pub fn folder(&self) -> &str {
        folder_of(&self.name)
    }
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A line, cut to a length that suits a message.
pub fn excerpt(line: &str) -> String {
    const LONGEST: usize = 300;
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.into(),
    }
}
