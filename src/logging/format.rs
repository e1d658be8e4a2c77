//! Log lines in the `%(name)s` formats of Python's logging module.

use api::{Context, Result, bail};
use jiff::ZonedDateTime;
use tracing::{Level, Metadata};

pub struct Format {
    pieces: Vec<Piece>,
    date: String,
}

enum Piece {
    Text(String),
    Field { field: Field, width: usize, padding: Padding },
}

#[derive(Clone, Copy)]
enum Field {
    Time,
    Milliseconds,
    Level,
    BracketedLevel,
    Module,
    BracketedModule,
    Line,
    Process,
    BracketedProcess,
    Message,
    /// Python has it and there is nothing here to put in it.
    Blank,
}

enum Padding {
    Before,
    After,
    Zeros,
}

impl Format {
    pub fn new(template: &str, date: &str) -> Result<Self> {
        let mut parts = template.split("%(");
        let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default().into())];
        for part in parts {
            let (name, rest) = part.split_once(')').context(|| "a '%(' is not closed")?;
            let (spec, text) = rest.split_once(char::is_alphabetic).unwrap_or((rest, ""));
            let padding = match spec.chars().next() {
                Some('-') => Padding::After,
                Some('0') => Padding::Zeros,
                _ => Padding::Before,
            };
            let width = spec.trim_start_matches('-').parse::<u8>().unwrap_or(0).into();
            pieces.push(Piece::Field { field: Field::named(name)?, width, padding });
            pieces.push(Piece::Text(text.replace("%%", "%")));
        }
        Ok(Self { pieces, date: date.into() })
    }

    pub fn line(&self, metadata: &Metadata<'_>, message: &str) -> String {
        let now = std::cell::LazyCell::new(ZonedDateTime::now);
        let module = || metadata.target().replace("::", ".");
        let value = |field| match field {
            Field::Time => jiff::fmt::strtime::format(&self.date, &*now).unwrap_or_default(),
            Field::Milliseconds => now.millisecond().to_string(),
            Field::Level => level_name(*metadata.level()).into(),
            Field::BracketedLevel => format!("[{:<8}]", level_name(*metadata.level())),
            Field::Module => module(),
            Field::BracketedModule => format!("[{:<17}]", module()),
            Field::Line => metadata.line().unwrap_or_default().to_string(),
            Field::Process => std::process::id().to_string(),
            Field::BracketedProcess => format!("[{}]", std::process::id()),
            Field::Message => message.into(),
            Field::Blank => String::new(),
        };
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Field { field, width, padding } => match padding {
                Padding::Before => format!("{:>width$}", value(*field)),
                Padding::After => format!("{:<width$}", value(*field)),
                Padding::Zeros => format!("{:0>width$}", value(*field)),
            },
        };
        self.pieces.iter().map(piece).chain(["\n".into()]).collect()
    }
}

impl Field {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "asctime" => Self::Time,
            "msecs" => Self::Milliseconds,
            "levelname" => Self::Level,
            "bracketlevel" | "colorlevel" => Self::BracketedLevel,
            "name" | "module" | "filename" | "pathname" => Self::Module,
            "bracketname" | "colorname" => Self::BracketedModule,
            "lineno" => Self::Line,
            "process" => Self::Process,
            "bracketprocess" | "colorprocess" => Self::BracketedProcess,
            "message" | "colormsg" => Self::Message,
            "jid" | "minion_id" | "funcName" | "processName" | "threadName" | "thread" => {
                Self::Blank
            }
            _ => bail!("there is no log field '{name}'"),
        })
    }
}

fn level_name(level: Level) -> &'static str {
    if level == Level::WARN { "WARNING" } else { level.as_str() }
}
