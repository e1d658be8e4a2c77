//! The package managers of Python, Node.js and Ruby: functions and states.

mod gem;
mod npm;
mod pip;
mod virtualenv;

use api::Module;
use host::process::Command;

pub static MODULES: &[Module] = &[gem::MODULE, npm::MODULE, pip::MODULE, virtualenv::MODULE];

pub static STATES: &[Module] =
    &[gem::STATES, npm::states::STATES, pip::states::STATES, virtualenv::STATES];

/// Passes a URL as an option, or in `variable` if it may hold a password: anyone can see arguments.
fn with_url(command: Command, flag: &str, variable: &str, url: Option<&str>) -> Command {
    match url {
        Some(url) if url.contains('@') => command.env(variable, url),
        Some(url) => command.arg(format!("{flag}={url}")),
        None => command,
    }
}
