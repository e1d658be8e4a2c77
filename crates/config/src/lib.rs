//! Salt's configuration files as typed settings.
//!
//! A setting is declared once, in [`groups`], when the code that honours it is written. Its type,
//! default and documentation come from there.

mod config;
mod error;
pub mod groups;
mod lacking;
mod load;
mod setting;

pub use config::{Config, Role};
pub use error::{Error, Place};
pub use lacking::Lacking;
pub use load::{main_file, read_file};
pub use setting::{Group, Setting};

/// The release of Salt whose behaviour Sylvite follows.
pub const SALT_VERSION: &str = "3008.4";
