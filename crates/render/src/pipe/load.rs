//! The `yaml` and `json` renderers.

use std::sync::Arc;

use api::{Diagnostic, Document, Error, Locate, Location, Result};
use value::{Map, Value, json, yaml};

use crate::output::Output;

pub fn yaml(text: Output) -> Result<Document> {
    let value = yaml::load_ordered(&text.text).map_err(|error| yaml_mistake(&error, &text))?;
    let value = if value.is_truthy() { value } else { Map::new().into() };
    Ok(Document { value, source: Some(Arc::new(text)) })
}

fn yaml_mistake(error: &yaml::Error, text: &Output) -> Diagnostic {
    let location = text.location(error.mark.line);
    let line = location.as_ref().map_or(error.mark.line, |location| location.line);
    let rendered = text.text.lines().nth(error.mark.line.saturating_sub(1)).unwrap_or_default();
    let problem = match rendered.chars().nth(error.mark.column.saturating_sub(1)) {
        Some('\t') if error.kind == yaml::ErrorKind::Scanner => "Illegal tab character",
        _ => &error.problem,
    };
    let diagnostic = Diagnostic::error(format!("{problem}; line {line}")).at(location);
    let start =
        error.context.as_ref().and_then(|(what, mark)| Some((what, text.location(mark.line)?)));
    match start.filter(|(_, start)| start.line != line) {
        Some((what, start)) => {
            diagnostic.with_hint(format!("{what} that starts at {}:{}", start.file, start.line))
        }
        None => diagnostic,
    }
}

pub fn json(text: Output) -> Result<Document> {
    // The line break stays, so that line numbers do.
    let start = if text.text.starts_with("#!") {
        text.text.find('\n').unwrap_or(text.text.len())
    } else {
        0
    };
    let value = match &text.text[start..] {
        blank if blank.trim().is_empty() => Map::new().into(),
        written => json::load(written).map_err(|error| {
            Error::from(
                Diagnostic::error(format!("Invalid JSON: {}", error.problem))
                    .at(text.location(error.line)),
            )
        })?,
    };
    Ok(Document { value, source: Some(Arc::new(text)) })
}

/// JSON is near enough to YAML for finding a place in it.
impl Locate for Output {
    fn locate(&self, path: &[Value]) -> Option<Location> {
        self.location(yaml::locate(&self.text, path)?.line)
    }
}
