//! One module a command.

mod call;
mod check;
mod cp;
mod declarations;
mod exec;
mod key;
mod lab;
mod master;
mod minion;
mod run;
mod runner_job;

use crate::cli::Command;

#[rustfmt::skip]
pub const ALL: &[Command] = &[
    call::COMMAND,
    check::COMMAND,
    cp::COMMAND,
    exec::COMMAND,
    declarations::COMMAND,
    key::COMMAND,
    lab::COMMAND,
    master::COMMAND,
    minion::COMMAND,
    minion::WORKER,
    run::COMMAND,
    runner_job::COMMAND,
];
