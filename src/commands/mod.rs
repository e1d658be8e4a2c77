//! One module a command.

mod call;
mod check;
mod cp;
mod declarations;
mod exec;
mod lab;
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
    lab::COMMAND,
    minion::COMMAND,
    minion::WORKER,
    run::COMMAND,
    runner_job::COMMAND,
];
