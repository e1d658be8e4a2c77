//! Choosing an outputter, and running it.

use std::io;

use config::Config;
use config::groups::Output;
use value::{Map, Value, json};

use crate::nested::Nested;
use crate::table::Table;
use crate::{Format, Palette, highstate, key, plain};

/// Formats a command's results as its settings and flags ask.
pub struct Formatter {
    pub(crate) settings: Output,
    pub(crate) palette: Palette,
    /// Where the `out.table.*` settings are.
    given: Map,
}

impl Formatter {
    pub fn new(config: &Config) -> Self {
        let settings = config.output.clone();
        let (palette, given) = (Palette::new(&settings), config.given().clone());
        Self { settings, palette, given }
    }

    pub fn palette(&self) -> &Palette {
        &self.palette
    }

    /// The outputter for a result that asks for `own`. The `output` setting wins, except that
    /// `highstate` applies only to results that ask for it.
    pub fn choose(&self, own: Option<&str>) -> Format {
        let name = self
            .settings
            .output
            .as_deref()
            .filter(|name| *name != "highstate")
            .or(own)
            .unwrap_or_default();
        Format::named(name).unwrap_or_else(|| {
            tracing::error!("Invalid outputter {name} specified, fall back to nested");
            Format::Nested
        })
    }

    /// Writes what [`format`](Self::format) gives for JSON, which can be long, a piece at a time.
    pub fn write_json(&self, data: &Value, out: &mut dyn io::Write) -> io::Result<()> {
        json::write_with(data, &plain::json_style(&self.settings.output_indent), out)
    }

    /// The text, with no final newline. Data that does not suit the outputter is shown as `nested`,
    /// whose keys are red when `failed`.
    pub fn format(&self, data: &Value, format: Format, failed: bool) -> String {
        let indent = &self.settings.output_indent;
        let text = match format {
            Format::Nested => None,
            Format::Highstate => highstate::format(self, data),
            Format::Json => Some(plain::json(data, indent)),
            Format::Yaml => Some(plain::yaml(data, indent)),
            Format::Pprint => Some(plain::pprint(data, indent)),
            Format::Key => key::format(&self.palette, data),
            Format::NewlineValuesOnly => Some(plain::values_only(data)),
            Format::NoReturn => Some(plain::no_return(&self.palette, data, 0)),
            Format::Quiet => Some(String::new()),
            Format::Raw => Some(data.to_string()),
            Format::Table => Table::new(&self.palette, &self.given).format(data),
            Format::Txt => Some(plain::txt(data)),
        };
        let mut text = text.unwrap_or_else(|| {
            Nested::format(&self.palette, data, self.settings.nested_indent.into(), failed)
        });
        text.truncate(text.trim_end().len());
        text
    }
}
