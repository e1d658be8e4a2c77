//! Salt's terminal colours, and keeping a minion's text from driving the terminal.

use std::fmt::Display;
use std::io::IsTerminal;
use std::path::Path;

use config::groups::Output;
use value::{Value, yaml};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Color {
    Black,
    DarkGray,
    Red,
    LightRed,
    Green,
    LightGreen,
    Yellow,
    LightYellow,
    Blue,
    LightBlue,
    Magenta,
    LightMagenta,
    Cyan,
    LightCyan,
    LightGray,
    White,
    Default,
    /// Ends a colour.
    Reset,
}

/// Each colour's name in a theme and its code, in the order of [`Color`].
const CODES: [(&str, &str); 18] = [
    ("BLACK", "0;30"),
    ("DARK_GRAY", "0;1;30"),
    ("RED", "0;31"),
    ("LIGHT_RED", "0;1;31"),
    ("GREEN", "0;32"),
    ("LIGHT_GREEN", "0;1;32"),
    ("YELLOW", "0;33"),
    ("LIGHT_YELLOW", "0;1;33"),
    ("BLUE", "0;34"),
    ("LIGHT_BLUE", "0;1;34"),
    ("MAGENTA", "0;35"),
    ("LIGHT_MAGENTA", "0;1;35"),
    ("CYAN", "0;36"),
    ("LIGHT_CYAN", "0;1;36"),
    ("LIGHT_GRAY", "0;37"),
    ("WHITE", "0;1;37"),
    ("DEFAULT_COLOR", "0;39"),
    ("ENDC", "0;0"),
];

#[derive(Debug, Clone)]
pub struct Palette {
    sequences: [String; CODES.len()],
    strip: bool,
}

impl Palette {
    pub fn new(settings: &Output) -> Self {
        let wanted = match &settings.color {
            Value::Null => settings.output_file.is_none() && terminal_wants_color(),
            color => color.is_truthy(),
        };
        let mut palette = Self { sequences: Default::default(), strip: settings.strip_colors };
        if settings.force_color || (wanted && !settings.no_color) {
            let theme = settings.color_theme.as_deref().map(read_theme).unwrap_or_default();
            let only = CODES.into_iter().find(|(name, _)| settings.color == *name);
            palette.sequences = CODES.map(|color| {
                let (name, code) = only.filter(|_| color.0 != "ENDC").unwrap_or(color);
                format!("\x1b[{}m", theme.get(name).unwrap_or(&code.into()))
            });
        }
        palette
    }

    /// The sequence that starts a colour; empty when colour is off.
    pub fn code(&self, color: Color) -> &str {
        &self.sequences[color as usize]
    }

    pub fn paint(&self, color: Color, text: impl Display) -> String {
        format!("{}{text}{}", self.code(color), self.code(Color::Reset))
    }

    /// Text from elsewhere, with its escape characters shown as `?` unless `strip_colors` is off.
    pub fn harmless(&self, text: impl ToString) -> String {
        let text = text.to_string();
        if self.strip && text.contains('\x1b') { text.replace('\x1b', "?") } else { text }
    }
}

fn terminal_wants_color() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty())
}

fn read_theme(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
    text.and_then(|text| yaml::load(&text).map_err(|error| error.to_string())).unwrap_or_else(
        |error| {
            tracing::warn!("Failed to read the color theme {}: {error}", path.display());
            Value::Null
        },
    )
}
