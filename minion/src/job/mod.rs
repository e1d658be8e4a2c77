//! One job, from the order that starts its process to the return that the master acknowledges.

mod execute;
pub mod finished;
pub mod logbook;
mod order;
pub mod outward;
pub mod records;
mod returning;
pub mod spool;
mod worker;

pub use execute::{answers_inline, execute, interrupted, not_run};
pub use order::{Order, Report, Task};
pub use worker::{cache_return, work};
