//! Native mode: who may use which wire, the connections of those who use ours, and their jobs.

mod door;
mod line;
mod lines;
pub mod marks;
mod serve;
mod targets;

pub use door::{Entrant, Way, choose_way, report_denial, resume};
pub use line::Line;
pub use lines::Lines;
pub use serve::serve;
pub use targets::{fill_gaps, sift};
