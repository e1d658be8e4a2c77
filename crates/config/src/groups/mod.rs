//! Every setting that Sylvite honours, by topic.

mod common;
mod files;
mod logging;
mod master;
mod minion;
mod output;
mod pillar;
mod render;
mod states;

pub use common::*;
pub use files::*;
pub use logging::*;
pub use master::*;
pub use minion::*;
pub use output::*;
pub use pillar::*;
pub use render::*;
pub use states::*;
