//! Sylvite: Salt's master, minion and commands in one binary.
//!
//! This package reads command lines and plugs the other crates together; the work is theirs.

// First, so that its macros hold in all the others.
#[macro_use]
mod streams;

mod chores;
mod cli;
mod commands;
mod logging;
mod wiring;

use std::process::ExitCode;

/// Templates and state trees recurse, and their depth limits assume this much room.
const STACK_BYTES: usize = 64 << 20;

fn main() -> ExitCode {
    if let Some(code) = ssh::askpass::answer() {
        return code;
    }
    cli::join_token::take_from_environment();
    let run = || cli::dispatch(commands::ALL, std::env::args_os().collect());
    // Not on a thread of its own, whose heap glibc would grow with a system call for each page.
    std::panic::catch_unwind(|| stacker::grow(STACK_BYTES, run)).unwrap_or(ExitCode::FAILURE)
}
