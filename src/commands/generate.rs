//! `sylvite generate`: man pages and shell completions, from the commands' declarations.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use api::{Context, Result};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::cli::{self, Command, Invocation, flags_of};

pub const COMMAND: Command = Command {
    name: "generate",
    salt_name: None,
    about: Some("Write the man pages, and completions for bash, zsh and fish"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite generate ~/.local/share
  sylvite generate --salt-names /usr/local/share";

/// Where each shell looks under a `share` folder.
const SHELLS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::Fish, "fish/vendor_completions.d"),
];

/// Writes man pages and completions into the folders under DIR where man and the shells look.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// A share folder, such as /usr/local/share
    dir: PathBuf,

    /// Write them for salt, salt-call and the other links, in place of sylvite
    #[arg(long)]
    salt_names: bool,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let programs = if flags.salt_names { links() } else { vec![sylvite()] };
    for mut program in programs {
        write_completions(&flags.dir, &mut program)?;
        let subcommands = program.get_subcommands();
        [&program].into_iter().chain(subcommands).try_for_each(|it| write_page(&flags.dir, it))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The command's parser with its one line as the summary, or `None` if it is not for users.
fn described(command: &Command) -> Option<clap::Command> {
    let parser = command.parser();
    let mut text = parser.get_long_about().or(parser.get_about())?.to_string();
    text.truncate(text.trim_end_matches('.').len());
    text.push('.');
    if let Some(link) = command.salt_name {
        text += &format!("\n\n'sylvite {}' and '{link}' are the same command.", command.name);
    }
    Some(parser.about(command.about?).long_about(text))
}

fn sylvite() -> clap::Command {
    clap::Command::new("sylvite")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(cli::EXAMPLES)
        .disable_help_subcommand(true)
        .subcommands(super::ALL.iter().filter_map(described))
}

fn links() -> Vec<clap::Command> {
    let link = |command: &Command| Some(described(command)?.name(command.salt_name?));
    super::ALL.iter().filter_map(link).collect()
}

fn write_completions(share: &Path, program: &mut clap::Command) -> Result<()> {
    let name = program.get_name().to_owned();
    SHELLS.iter().try_for_each(|(shell, folder)| {
        let mut script = Vec::new();
        clap_complete::generate(*shell, program, &name, &mut script);
        write(&share.join(folder), &shell.file_name(&name), &script)
    })
}

fn write_page(share: &Path, command: &clap::Command) -> Result<()> {
    let man = Man::new(command.clone().after_help(None::<&str>));
    let man = man.source(concat!("Sylvite ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;
    render_examples(command, &mut page)?;
    write(&share.join("man/man1"), &man.get_filename(), &page)
}

/// The generator would file them under "EXTRA", and let man run their lines together.
fn render_examples(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in text.lines().filter(|line| *line != "Examples:") {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []).to_writer(page)
}

fn write(folder: &Path, name: &str, content: &[u8]) -> Result<()> {
    let path = folder.join(name);
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, content));
    written.context(|| format!("Cannot write {}", path.display()))
}
