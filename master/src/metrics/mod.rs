//! What the master counts about itself, for Prometheus. Nothing is counted unless it is asked for.

mod endpoint;
mod page;
mod settings;
mod tally;

pub use endpoint::serve;
pub use settings::bind;
pub use tally::Metrics;
