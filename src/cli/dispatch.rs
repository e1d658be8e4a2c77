//! Chooses the command from the program's name, or else from its first argument.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use super::invocation::{USAGE_ERROR, version};
use super::{Invocation, say};

pub struct Command {
    /// The subcommand of `sylvite`.
    pub name: &'static str,
    /// The name of a link through which the binary is this command.
    pub salt_name: Option<&'static str>,
    /// One line for `sylvite --help`. Commands that only the daemons run have none.
    pub about: Option<&'static str>,
    /// An error is printed as it is, and the exit code is 1.
    pub run: fn(Invocation) -> api::Result<ExitCode>,
}

pub fn dispatch(commands: &'static [Command], words: Vec<OsString>) -> ExitCode {
    let mut words = words.into_iter();
    let program = words.next().unwrap_or_default();
    let program = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
    if let Some(command) = commands.iter().find(|command| command.salt_name == Some(&program)) {
        return run(command, program.into(), words.collect());
    }
    if program.starts_with("salt-") {
        return refuse(&format!("Sylvite has no '{program}' command."));
    }
    let first = words.next().unwrap_or_default();
    let first = first.to_string_lossy();
    if let Some(command) = commands.iter().find(|command| command.name == first) {
        return run(command, format!("sylvite {first}"), words.collect());
    }
    match &*first {
        "-h" | "--help" | "help" => say(&help(commands)),
        "-V" | "--version" => say(&format!("sylvite {}", version())),
        "" => return refuse(&help(commands)),
        typed => return refuse(&unknown(commands, typed)),
    }
    ExitCode::SUCCESS
}

fn run(command: &'static Command, program: String, words: Vec<OsString>) -> ExitCode {
    (command.run)(Invocation { command, program, words }).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

fn refuse(message: &str) -> ExitCode {
    eprintln!("{message}");
    ExitCode::from(USAGE_ERROR)
}

fn unknown(commands: &[Command], typed: &str) -> String {
    let advice = match api::nearest(typed, commands.iter().map(|command| command.name)) {
        Some(near) => format!("Did you mean '{near}'?"),
        None => "'sylvite --help' lists them.".into(),
    };
    format!("Sylvite has no command '{typed}'. {advice}")
}

fn help(commands: &[Command]) -> String {
    let rows = commands.iter().filter_map(|command| {
        let salt_name = command.salt_name.unwrap_or_default();
        Some(format!("  {:<8}{salt_name:<13}{}\n", command.name, command.about?))
    });
    format!(
        "{}\n\nUsage: sylvite COMMAND [ARGUMENTS]\n\nCommands:\n{}\n\
         Through a link with the name in the second column, the binary is that command.\n\
         'sylvite COMMAND --help' describes each.",
        env!("CARGO_PKG_DESCRIPTION"),
        rows.collect::<String>(),
    )
}
