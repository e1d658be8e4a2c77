//! Chooses the command from the program's name, or else from its first argument.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use super::invocation::USAGE_ERROR;
use super::{Command, Invocation, say, version};

pub const EXAMPLES: &str = "Examples:
  sylvite call --local test.ping
  sylvite exec 'web*' state.apply test=True
  sylvite link /usr/local/bin
  sylvite call --help";

pub fn dispatch(commands: &'static [Command], words: Vec<OsString>) -> ExitCode {
    let mut words = words.into_iter();
    let program = words.next().unwrap_or_default();
    let program = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
    if let Some(command) = commands.iter().find(|command| command.salt_name == Some(&program)) {
        return run(command, program.into(), words.collect());
    }
    if program.starts_with("salt-") {
        let near = api::nearest(&program, commands.iter().filter_map(|command| command.salt_name));
        let advice = near.map(|near| format!(" Did you mean '{near}'?")).unwrap_or_default();
        return refuse(&format!("Sylvite has no '{program}' command.{advice}"));
    }
    let first = words.next().unwrap_or_default();
    let first = first.to_string_lossy();
    let named = |name: &str| commands.iter().find(|command| command.name == name);
    if let Some(command) = named(&first) {
        return run(command, format!("sylvite {first}"), words.collect());
    }
    let topic = words.next().and_then(|word| named(word.to_str()?));
    if let Some(command) = topic.filter(|command| first == "help" && command.about.is_some()) {
        return run(command, format!("sylvite {}", command.name), vec!["--help".into()]);
    }
    match &*first {
        "-h" | "--help" | "help" => say(&help(commands)),
        "-V" | "--version" => say(&format!("sylvite {}", version::short())),
        "--versions-report" => say(&version::report()),
        "" => return refuse(&help(commands)),
        typed => return refuse(&unknown(commands, typed)),
    }
    ExitCode::SUCCESS
}

fn run(command: &'static Command, program: String, words: Vec<OsString>) -> ExitCode {
    (command.run)(Invocation { command, program, words }).unwrap_or_else(|error| {
        eprintln!("{}", mask::current().text(&error.to_string()));
        ExitCode::FAILURE
    })
}

fn refuse(message: &str) -> ExitCode {
    eprintln!("{message}");
    ExitCode::from(USAGE_ERROR)
}

fn unknown(commands: &[Command], typed: &str) -> String {
    let by_salt_name = commands.iter().find(|command| command.salt_name == Some(typed));
    let names = commands.iter().filter(|it| it.about.is_some()).map(|command| command.name);
    let advice = match by_salt_name.map(|it| it.name).or_else(|| api::nearest(typed, names)) {
        Some(near) => format!("Did you mean '{near}'?"),
        None => "'sylvite --help' lists them.".into(),
    };
    format!("Sylvite has no command '{typed}'. {advice}")
}

fn help(commands: &[Command]) -> String {
    let rows = commands.iter().filter_map(|command| {
        let salt_name = command.salt_name.unwrap_or_default();
        Some(format!("  {:<10}{salt_name:<13}{}\n", command.name, command.about?))
    });
    format!(
        "{}\n\nUsage: sylvite COMMAND [ARGUMENTS]\n\nCommands:\n{}\n\
         Through a link with the name in the second column, the binary is that command.\n\
         'sylvite COMMAND --help' describes each.\n\n{EXAMPLES}",
        env!("CARGO_PKG_DESCRIPTION"),
        rows.collect::<String>(),
    )
}
