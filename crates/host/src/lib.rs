//! File, process and account operations that functions and states share.

pub mod account;
pub mod aliases;
pub mod archive;
pub mod arguments;
pub mod crontab;
pub mod diff;
pub mod edit;
pub mod encoding;
pub mod file;
pub mod formats;
pub mod git;
pub mod hosts;
pub mod http;
pub mod ini;
pub mod known_hosts;
pub mod mount;
pub mod net;
pub mod package;
pub mod patch;
pub mod process;
pub mod source;
pub mod ssh;
pub mod survey;
pub mod url;
