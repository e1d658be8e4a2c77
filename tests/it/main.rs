//! Tests that drive the real binary, in temporary folders and without root.
//!
//! This is the only integration test program, since each further one is another link.

mod check;
mod command_line;
mod dependencies;
mod first_use;
mod fuzz;
mod graph;
mod host;
mod lab;
mod linking;
mod load;
mod manual;
mod master;
mod upkeep;
