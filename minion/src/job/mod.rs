//! One job, from the order that starts its process to the return that the master acknowledges.

mod execute;
mod order;
pub mod records;
pub mod spool;
mod worker;

pub use execute::{answers_inline, execute, failure};
pub use order::{Order, Report, Task};
pub use worker::{cache_return, work};
