//! Reads one command's flags as Salt's option parser does.

use std::ffi::OsString;
use std::io::BufRead;

use api::{Context, Result};
use clap::Parser;
use clap::error::ErrorKind;

use super::{Command, saltfile, say, version};

/// `EX_USAGE`, as Salt exits on a wrong command line.
pub const USAGE_ERROR: u8 = 64;

/// A command and the words after its name.
pub struct Invocation {
    pub(super) command: &'static Command,
    pub(super) program: String,
    pub(super) words: Vec<OsString>,
}

impl Invocation {
    /// Salt's name for the command, as templates find it in `opts['__cli']`.
    pub fn salt_name(&self) -> &'static str {
        self.command.salt_name.unwrap_or("sylvite")
    }

    /// Parses the flags. It ends the process after `--help`, `--version` or a wrong command line.
    pub fn parse<Flags: Parser>(&self) -> Result<Flags> {
        let parser = self.command.parser().no_binary_name(true);
        let parser = parser.bin_name(&self.program).display_name(&self.program);
        let mut words = saltfile::flags(self.salt_name(), &self.words, &parser)?;
        words.extend(self.words.iter().cloned());
        if self.words.iter().any(|word| word == "--args-stdin") {
            for line in std::io::stdin().lock().lines() {
                words.push(line.context(|| "Cannot read arguments from standard input")?.into());
            }
        }
        let parsed = parser.try_get_matches_from(words);
        Ok(parsed
            .and_then(|matches| Flags::from_arg_matches(&matches))
            .unwrap_or_else(|error| self.exit(&error)))
    }

    fn exit(&self, error: &clap::Error) -> ! {
        // The parser stops alike at both flags, and the report is too costly to make beforehand.
        let wants_number = self.words.iter().any(|word| word == "--version");
        if error.kind() == ErrorKind::DisplayVersion && !wants_number {
            say(&version::report());
        } else {
            // With a closed pipe there is nobody left to tell.
            let _ = error.print();
        }
        std::process::exit(if error.use_stderr() { USAGE_ERROR.into() } else { 0 })
    }
}
