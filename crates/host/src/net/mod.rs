//! This host's interfaces, routes and names, read from the kernel and the resolver.

mod interfaces;
pub mod names;
mod routes;

pub use interfaces::{Address, Interface, addresses, interfaces};
pub use routes::{Route, routes};
