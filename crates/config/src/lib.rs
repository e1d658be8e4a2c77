//! Salt's configuration files as typed settings.
//!
//! A setting is declared once, in [`groups`], when the code that honours it is written. Its type,
//! default and documentation come from there.

mod config;
mod error;
pub mod groups;
mod setting;

pub use config::{Config, Role};
pub use error::{Error, Place};
pub use setting::{Group, Setting};
