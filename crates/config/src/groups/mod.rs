//! Every setting that Sylvite honours, by topic.

mod access;
mod client;
mod common;
mod files;
mod grains;
mod http;
mod keys;
mod link;
mod logging;
mod managed_files;
mod master;
mod minion;
mod minion_jobs;
mod output;
mod pillar;
mod render;
mod states;
mod system;

pub use access::*;
pub use client::*;
pub use common::*;
pub use files::*;
pub use grains::*;
pub use http::*;
pub use keys::*;
pub use link::*;
pub use logging::*;
pub use managed_files::*;
pub use master::*;
pub use minion::*;
pub use minion_jobs::*;
pub use output::*;
pub use pillar::*;
pub use render::*;
pub use states::*;
pub use system::*;
