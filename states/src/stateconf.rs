//! The state that holds parameters for the `stateconf` renderer.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value};

pub const MODULE: Module =
    Module::new("stateconf", &[Set::STATE, Set::STATE.alias("stateconf.context")]);

/// Does nothing. Its arguments are variables for the rest of a `#!stateconf` file.
#[derive(Args)]
#[args(state = "stateconf.set")]
struct Set {
    /// Any text.
    #[name("name")]
    _name: Value,
    /// The parameters.
    #[keywords]
    _parameters: Map,
}

impl State for Set {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::Done(Outcome::success("")))
    }
}
