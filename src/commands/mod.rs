//! One module a command.

mod call;
mod check;
mod cp;
mod declarations;
mod doctor;
#[cfg(test)]
mod examples_test;
mod exec;
mod generate;
mod graph;
mod key;
mod lab;
mod link;
mod load;
mod master;
mod minion;
mod rest;
mod run;
mod runner_job;
mod ssh;
mod ssh_job;
mod syndic;
mod tree;

use crate::cli::Command;

#[rustfmt::skip]
pub const ALL: &[Command] = &[
    rest::COMMAND,
    call::COMMAND,
    check::COMMAND,
    cp::COMMAND,
    exec::COMMAND,
    declarations::COMMAND,
    doctor::COMMAND,
    generate::COMMAND,
    graph::COMMAND,
    key::COMMAND,
    lab::COMMAND,
    link::COMMAND,
    load::COMMAND,
    master::COMMAND,
    minion::COMMAND,
    minion::WORKER,
    run::COMMAND,
    runner_job::COMMAND,
    ssh::COMMAND,
    ssh_job::COMMAND,
    syndic::COMMAND,
];
