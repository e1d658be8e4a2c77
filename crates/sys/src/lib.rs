//! Raw operating system calls.

pub mod account;
pub mod atomic;
pub mod crypt;
pub mod memory;
pub mod pam;
pub mod process;
pub mod service;
pub mod terminal;
