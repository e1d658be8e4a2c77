//! What functions, states and the services behind them agree on.
//!
//! Salt's parts call each other in a circle: template, function, engine, state, function. Here each
//! depends on this crate alone and reaches the others by name, through a [`Probe`] (which may only
//! look) or a [`Ctx`] (which may also write).

// The macros name this crate, and its own tests use them.
extern crate self as api;

mod args;
mod bind;
mod context;
mod diagnostic;
mod error;
mod function;
mod job;
mod onlooker;
mod orchestration;
mod outline;
mod provenance;
mod registry;
mod services;
mod signature;
mod state;
#[cfg(test)]
mod tests;
mod watchers;

pub use args::Args;
pub use bind::{Binder, FromArgs};
pub use context::{Ctx, Probe, RunningState, Scope};
pub use diagnostic::{Diagnostic, Location, Severity, nearest};
pub use error::{Context, Error, ErrorKind, Result};
pub use function::{Body, Callable, Function, Module};
pub use job::{Job, PILLAR_FAILURE};
pub use macros::{Args, function};
pub use onlooker::Onlooker;
pub use orchestration::{Director, Gate, tag_of};
pub use outline::{Link, Links, Outline, Outlined};
pub use provenance::Commits;
pub use registry::{Builtins, Kind, Lookup, Registry, Source};
pub use services::*;
pub use signature::{Param, ParamKind, Signature};
pub use state::{Action, Outcome, Plan, State, states_succeeded};
#[doc(hidden)]
pub use value::Value as __Value;
pub use watchers::{FinishedState, StateWatchers};
