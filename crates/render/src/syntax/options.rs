//! The settings of a Jinja environment, from configuration and from a `#jinja2:` header.

use std::borrow::Cow;

use config::Config;
use value::{Map, Value};

const HEADER: &str = "#jinja2:";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Options {
    pub block_start: Cow<'static, str>,
    pub block_end: Cow<'static, str>,
    pub variable_start: Cow<'static, str>,
    pub variable_end: Cow<'static, str>,
    pub comment_start: Cow<'static, str>,
    pub comment_end: Cow<'static, str>,
    pub line_statement_prefix: Cow<'static, str>,
    pub line_comment_prefix: Cow<'static, str>,
    pub newline_sequence: Cow<'static, str>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
}

impl Options {
    pub fn configured(config: &Config, is_sls: bool) -> Self {
        let settings = &config.render;
        let mut options = Self {
            block_start: "{%".into(),
            block_end: "%}".into(),
            variable_start: "{{".into(),
            variable_end: "}}".into(),
            comment_start: "{#".into(),
            comment_end: "#}".into(),
            line_statement_prefix: "".into(),
            line_comment_prefix: "".into(),
            newline_sequence: "\n".into(),
            trim_blocks: false,
            lstrip_blocks: false,
            keep_trailing_newline: false,
        };
        options.apply(if is_sls { &settings.jinja_sls_env } else { &settings.jinja_env });
        options.trim_blocks |= settings.jinja_trim_blocks;
        options.lstrip_blocks |= settings.jinja_lstrip_blocks;
        options
    }

    /// Applies the header on the first line, or on the second after a pipe, and gives its index.
    pub fn apply_header(&mut self, text: &str) -> Option<usize> {
        let index = usize::from(crate::pipe::shebang(text).is_some());
        let line = text.lines().nth(index)?;
        let written = line.strip_prefix(HEADER).filter(|rest| !rest.trim().is_empty())?;
        let Ok(Value::Map(settings)) = value::json::load(written) else {
            tracing::warn!("Ignoring a '{HEADER}' header that is not a JSON object: {line}");
            return None;
        };
        self.apply(&settings);
        Some(index)
    }

    /// Whether anything in `text` could start a tag or a comment.
    pub fn finds_a_tag_in(&self, text: &str) -> bool {
        let starts = [&self.block_start, &self.variable_start, &self.comment_start];
        let prefixes = [&self.line_statement_prefix, &self.line_comment_prefix];
        let mut all = starts.into_iter().chain(prefixes.into_iter().filter(|it| !it.is_empty()));
        all.any(|start| text.contains(&**start))
    }

    pub fn with_line_ends(&self, text: &str) -> String {
        match &*self.newline_sequence {
            "\n" => text.into(),
            other => text.replace('\n', other),
        }
    }

    fn apply(&mut self, settings: &Map) {
        for (name, value) in settings {
            let text = || value.as_str().unwrap_or_default().to_owned().into();
            match name.to_string().to_lowercase().as_str() {
                "block_start_string" => self.block_start = text(),
                "block_end_string" => self.block_end = text(),
                "variable_start_string" => self.variable_start = text(),
                "variable_end_string" => self.variable_end = text(),
                "comment_start_string" => self.comment_start = text(),
                "comment_end_string" => self.comment_end = text(),
                "line_statement_prefix" => self.line_statement_prefix = text(),
                "line_comment_prefix" => self.line_comment_prefix = text(),
                "newline_sequence" => self.newline_sequence = text(),
                "trim_blocks" => self.trim_blocks = value.is_truthy(),
                "lstrip_blocks" => self.lstrip_blocks = value.is_truthy(),
                "keep_trailing_newline" => self.keep_trailing_newline = value.is_truthy(),
                other => tracing::warn!("Jinja2 environment {other} is not recognized"),
            }
        }
    }
}
