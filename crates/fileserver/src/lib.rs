//! Serves `salt://` paths from local roots.
//!
//! Paths and environment names come from minions, so containment lives here: see [`RelativePath`].

mod path;
mod roots;
mod walk;

pub use path::RelativePath;
pub use roots::{Found, LocalRoots};
