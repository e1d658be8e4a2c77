//! Where and how a command shows its results.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use api::{Context, Result};
use config::Config;
use output::{Format, Formatter};
use value::{Map, Value, map};

/// A result up to this long is written at once, so that commands which share a file do not mix theirs.
const ONE_WRITE_BYTES: usize = 64 << 10;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The outputter: nested, highstate, json, yaml, txt, raw, table, quiet …
    #[arg(long = "out", alias = "output", value_name = "NAME")]
    pub output: Option<String>,

    /// Indent by this much; a negative number puts JSON and YAML on one line
    #[arg(
        long = "out-indent",
        alias = "output-indent",
        value_name = "N",
        allow_negative_numbers = true
    )]
    pub output_indent: Option<i32>,

    /// Write to this file
    #[arg(long = "out-file", alias = "output-file", value_name = "FILE")]
    pub output_file: Option<PathBuf>,

    /// Add to that file, in place of emptying it first
    #[arg(long = "out-file-append", alias = "output-file-append")]
    pub output_file_append: bool,

    /// Use no colour
    #[arg(long, alias = "no-colour")]
    pub no_color: bool,

    /// Use colour, even in a pipe
    #[arg(long, alias = "force-colour")]
    pub force_color: bool,

    /// How much to show of each state: full, terse, mixed, changes or filter
    #[arg(long, alias = "state_output", value_name = "MODE")]
    pub state_output: Option<String>,

    /// With False, leave out the states that changed nothing
    #[arg(long, alias = "state_verbose", value_name = "BOOL")]
    pub state_verbose: Option<String>,
}

impl OutputFlags {
    /// The settings that these flags override.
    pub fn settings(&self) -> Map {
        let mut settings = map! {
            "output" => self.output.as_ref(),
            "output_indent" => self.output_indent,
            "output_file" => self.output_file.as_ref(),
            "output_file_append" => self.output_file_append.then_some(true),
            "no_color" => self.no_color.then_some(true),
            "force_color" => self.force_color.then_some(true),
            "state_output" => self.state_output.as_ref(),
            "state_verbose" => self.state_verbose.as_deref().map(value::argument::parse),
        };
        settings.retain(|_, value| !value.is_null());
        settings
    }
}

fn open_file(config: &Config) -> Result<Option<File>> {
    let Some(path) = &config.output.output_file else { return Ok(None) };
    let append = config.output.output_file_append;
    let file =
        OpenOptions::new().create(true).write(true).append(append).truncate(!append).open(path);
    file.map(Some).context(|| format!("Cannot write to {}", path.display()))
}

pub struct Printer {
    formatter: Formatter,
    file: Option<File>,
    reveals: bool,
}

impl Printer {
    /// Make it before the work, so that a wrong file is found before anything changes.
    pub fn new(config: &Config, flags: &OutputFlags) -> Result<Self> {
        let settings = flags.settings();
        if settings.iter().all(|(name, value)| config.given().get(name) == Some(value)) {
            return Self::configured(config);
        }
        Self::configured(&config.with(&settings)?)
    }

    fn configured(config: &Config) -> Result<Self> {
        Ok(Self { formatter: Formatter::new(config), file: open_file(config)?, reveals: false })
    }

    /// Lets it print secrets, if the user has typed `unmask=True`.
    #[must_use]
    pub fn revealing_if_asked(self, args: &api::Args) -> Self {
        Self { reveals: args.named.get("unmask") == Some(&true.into()), ..self }
    }

    /// Prints with the outputter that the user chose, or else with `preferred`.
    pub fn print(&self, data: &Value, preferred: Option<&str>, retcode: i32) -> Result<()> {
        // Before it is formatted, which may wrap or quote a secret.
        let data = if self.reveals { data.clone() } else { mask::current().value(data) };
        match self.formatter.choose(preferred) {
            Format::Json => self.write_line(|out| self.formatter.write_json(&data, out)),
            format => self.line(&self.formatter.format(&data, format, retcode != 0)),
        }
    }

    /// Prints text where results go. Empty text prints nothing.
    pub fn line(&self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.write_line(|out| out.write_all(text.as_bytes()))
    }

    fn write_line(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let _room = progress::make_room();
        let target: Box<dyn Write> = match &self.file {
            Some(file) => Box::new(file),
            None => Box::new(io::stdout().lock()),
        };
        let mut out = BufWriter::with_capacity(ONE_WRITE_BYTES, target);
        match content(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
            // The reader has seen enough, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context(|| "Cannot write the output"),
        }
    }
}

/// `println!` that does not panic on a closed pipe.
pub fn say(text: &str) {
    let _room = progress::make_room();
    let _ = writeln!(io::stdout(), "{}", mask::current().text(text));
}
