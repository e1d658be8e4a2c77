//! The `state.*` functions.

pub mod apply;
pub mod control;
pub mod direct;
mod exit;
mod options;
pub mod orphans;
pub mod request;
mod session;
pub mod show;
