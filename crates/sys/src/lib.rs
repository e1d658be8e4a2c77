//! Raw operating system calls.
