//! Docker's images, containers, networks and volumes, after Salt 3006, and Compose projects.

pub mod compose;
pub mod container;
mod credentials;
mod endpoint;
mod engine;
pub mod functions;
pub mod image;
pub mod network;
mod reference;
mod registry;
mod shapes;
pub mod volume;
