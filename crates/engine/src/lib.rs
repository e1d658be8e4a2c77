//! Compiles state trees and runs them in requisite order.
//!
//! The stages, each with its own type: [`top`] files give [`Matches`]; [`tree`] renders those into
//! [`High`] data; that opens into [`Chunk`]s, which form a [`Graph`]; a [`Schedule`] walks the graph
//! without doing any I/O; and `run` carries out its steps. Mistakes from all stages gather in
//! [`Problems`]. States are found in the context's registry, and only `inventory` knows any by name.

mod chunk;
mod disabled;
mod functions;
mod graph;
mod high;
mod inventory;
pub mod keywords;
mod lock;
mod origin;
mod problems;
mod reporter;
mod run;
mod schedule;
mod stored;
#[cfg(test)]
mod tests;
pub mod top;
pub mod tree;

use api::{Module, Probe};
pub use chunk::{Chunk, can_watch};
pub use graph::{Graph, Remote};
pub use high::High;
pub use keywords::Requisite;
pub use origin::Origin;
pub use problems::Problems;
pub use run::{check_listeners, has_slot, objections};
pub use schedule::{Policy, Reason, Schedule, Step, Summary};
pub use top::Matches;

/// The `state.*` execution functions.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    Module::new("state", functions::apply::FUNCTIONS),
    Module::new("state", functions::control::FUNCTIONS),
    Module::new("state", functions::direct::FUNCTIONS),
    Module::new("state", functions::orphans::FUNCTIONS),
    Module::new("state", functions::request::FUNCTIONS),
    Module::new("state", functions::show::FUNCTIONS),
    reporter::MODULE,
];

/// Opens high data into chunks, and links and orders them.
pub fn compile(cx: &Probe, high: &High, problems: &mut Problems) -> Graph {
    let chunks = chunk::expand(cx, high, problems);
    Graph::new(chunks, &cx.config().states.disabled_requisites, problems)
}
