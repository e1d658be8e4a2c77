//! Serves `salt://` paths from local roots and from git.
//!
//! Paths and environment names come from minions, so containment lives here: see [`RelativePath`].

mod backends;
mod gitfs;
mod mounts;
mod path;
mod roots;
mod walk;

pub use backends::{Backends, View};
pub use gitfs::Gitfs;
pub use mounts::{Mount, Mounted};
pub use path::RelativePath;
pub use roots::{Found, LocalRoots};
