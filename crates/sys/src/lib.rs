//! Raw operating system calls.

pub mod atomic;
