//! The steps of an orchestration: states that make minions, or the master, do something.

mod dispatch;
mod function;
mod rollout;
mod runner;
mod state;
mod wait_for_event;

use api::Module;

pub const MODULE: Module = Module::new(
    "salt",
    &[
        function::RunFunction::STATE,
        runner::ParallelRunners::STATE,
        runner::Runner::STATE,
        runner::Wheel::STATE,
        state::ApplyStates::STATE,
        wait_for_event::WaitForEvent::STATE,
    ],
);
