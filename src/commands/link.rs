//! `sylvite link`: gives the binary Salt's command names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use api::{Context, Result, bail};
use clap::builder::PossibleValuesParser;

use crate::cli::{Command, Invocation, flags_of, say};

pub const COMMAND: Command = Command {
    name: "link",
    salt_name: None,
    about: Some("Make links with Salt's command names, or remove them"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite link /usr/local/bin
  sylvite link /usr/local/bin salt-call salt-minion
  sylvite link --remove /usr/local/bin";

/// Makes links to this binary that have Salt's command names. If anything else has one of the
/// names, it makes none.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// The folder for the links. To take Salt's place, it must come before Salt's on PATH
    dir: PathBuf,

    /// Only these names
    #[arg(value_parser = PossibleValuesParser::new(salt_names()))]
    names: Vec<String>,

    /// Remove the links to this binary, and leave all else
    #[arg(long)]
    remove: bool,
}

/// What is at the place of a link.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occupant {
    Nothing,
    ThisBinary,
    /// A link to a `sylvite` that is somewhere else, or is gone.
    AnotherSylvite,
    Foreign,
}

fn salt_names() -> impl Iterator<Item = &'static str> {
    super::ALL.iter().filter_map(|command| command.salt_name)
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let binary = std::env::current_exe().context(|| "Cannot tell where this binary is")?;
    let chosen = |name: &&str| flags.names.is_empty() || flags.names.iter().any(|it| it == name);
    let links: Vec<_> = salt_names().filter(chosen).map(|name| flags.dir.join(name)).collect();
    if flags.remove {
        links.iter().try_for_each(|link| remove(link, &binary))?;
    } else {
        refuse_to_overwrite(&links, &binary)?;
        fs::create_dir_all(&flags.dir)
            .context(|| format!("Cannot make {}", flags.dir.display()))?;
        links.iter().try_for_each(|link| make(link, &binary))?;
        warn_if_hidden(&links, &binary);
    }
    Ok(ExitCode::SUCCESS)
}

fn occupant(link: &Path, binary: &Path) -> Occupant {
    match link.read_link() {
        Ok(_) if leads_to(link, binary) => Occupant::ThisBinary,
        Ok(target) if target.ends_with("sylvite") => Occupant::AnotherSylvite,
        _ if link.symlink_metadata().is_ok() => Occupant::Foreign,
        _ => Occupant::Nothing,
    }
}

fn leads_to(path: &Path, binary: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == binary)
}

fn refuse_to_overwrite(links: &[PathBuf], binary: &Path) -> Result<()> {
    let taken = links.iter().filter(|link| occupant(link, binary) == Occupant::Foreign);
    let taken: String = taken.map(|link| format!("  {}\n", link.display())).collect();
    if !taken.is_empty() {
        bail!(
            "No link was made, because these are not Sylvite's:\n{taken}\
             Choose a folder that comes earlier on PATH, or move them away."
        );
    }
    Ok(())
}

fn make(link: &Path, binary: &Path) -> Result<()> {
    let cannot = || format!("Cannot make {}", link.display());
    let found = occupant(link, binary);
    if found == Occupant::AnotherSylvite {
        fs::remove_file(link).context(cannot)?;
    }
    if found != Occupant::ThisBinary {
        std::os::unix::fs::symlink(binary, link).context(cannot)?;
    }
    say(&format!("{} -> {}", link.display(), binary.display()));
    Ok(())
}

fn remove(link: &Path, binary: &Path) -> Result<()> {
    let found = occupant(link, binary);
    if found == Occupant::ThisBinary || (found == Occupant::AnotherSylvite && !link.exists()) {
        fs::remove_file(link).context(|| format!("Cannot remove {}", link.display()))?;
        say(&format!("Removed {}", link.display()));
    }
    Ok(())
}

/// One warning will do, since the links are all in one folder.
fn warn_if_hidden(links: &[PathBuf], binary: &Path) {
    let hidden = links.iter().find_map(|link| match host::process::which(link.file_name()?) {
        Some(found) if leads_to(&found, binary) => None,
        Some(found) => Some(format!("PATH leads to {} first", found.display())),
        None => Some(format!("{} is not on PATH", link.parent()?.display())),
    });
    if let Some(why) = hidden {
        eprintln!("The links are not in use yet: {why}.");
    }
}
