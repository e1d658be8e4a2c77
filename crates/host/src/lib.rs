//! File, process and account operations that functions and states share.

pub mod account;
pub mod process;
