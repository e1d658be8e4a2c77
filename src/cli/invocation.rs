//! Reads one command's flags as Salt's option parser does.

use std::ffi::OsString;
use std::io::BufRead;

use api::{Context, Result};
use clap::{Arg, ArgAction, Parser};

use super::{Command, saltfile};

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
        let parser = self.parser(Flags::command());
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
            .unwrap_or_else(|e| exit(&e)))
    }

    fn parser(&self, declared: clap::Command) -> clap::Command {
        let flag = |name: &'static str| Arg::new(name).long(name).help_heading("General");
        let parser = declared
            .no_binary_name(true)
            .bin_name(&self.program)
            .display_name(&self.program)
            .infer_long_args(true)
            .args_override_self(true);
        if self.command.salt_name.is_none() {
            return parser;
        }
        parser.version(version()).disable_version_flag(true).args([
            flag("version").action(ArgAction::Version).help("Print the version"),
            flag("saltfile").value_name("FILE").help("Take default flags from this file"),
            flag("args-stdin").action(ArgAction::SetTrue).help("Read more arguments, one a line"),
        ])
    }
}

/// Scripts take the second word of `salt --version` for the release whose behaviour they get.
pub(super) fn version() -> String {
    format!("{} (Sylvite {})", config::SALT_VERSION, env!("CARGO_PKG_VERSION"))
}

fn exit(error: &clap::Error) -> ! {
    // With a closed pipe there is nobody left to tell.
    let _ = error.print();
    std::process::exit(if error.use_stderr() { USAGE_ERROR.into() } else { 0 })
}
