//! A command's declaration, from which its parser, help, man page and completions are all made.

use std::process::ExitCode;

use clap::{Arg, ArgAction, CommandFactory};

use super::{Invocation, version};

pub struct Command {
    /// The subcommand of `sylvite`.
    pub name: &'static str,
    /// The name of a link through which the binary is this command.
    pub salt_name: Option<&'static str>,
    /// One line for `sylvite --help`. Commands that only the daemons run have none.
    pub about: Option<&'static str>,
    /// [`flags_of`] the type that `run` parses.
    pub flags: fn() -> clap::Command,
    /// An error is printed as it is, and the exit code is 1.
    pub run: fn(Invocation) -> api::Result<ExitCode>,
}

pub fn flags_of<Flags: CommandFactory>() -> clap::Command {
    Flags::command()
}

impl Command {
    /// Its own flags, and those that every command of Salt's has.
    pub fn parser(&self) -> clap::Command {
        let flag = |name: &'static str| Arg::new(name).long(name).help_heading("General");
        let parser = (self.flags)().name(self.name).infer_long_args(true).args_override_self(true);
        if self.salt_name.is_none() {
            return parser;
        }
        parser.version(version::short()).disable_version_flag(true).args([
            flag("version").action(ArgAction::Version).help("Print the version"),
            flag("versions-report")
                .short('V')
                .action(ArgAction::Version)
                .help("Print the versions of Sylvite and of this system"),
            flag("saltfile").value_name("FILE").help("Take default flags from this file"),
            flag("args-stdin").action(ArgAction::SetTrue).help("Read more arguments, one a line"),
        ])
    }
}
