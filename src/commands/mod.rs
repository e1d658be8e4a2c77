//! One module a command.

mod call;
mod lab;

use crate::cli::Command;

#[rustfmt::skip]
pub const ALL: &[Command] = &[
    call::COMMAND,
    lab::COMMAND,
];
