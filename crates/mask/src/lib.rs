//! Knows which values are secrets, and hides them in what leaves a process.
//!
//! Data is never altered in place: a secret travels as an ordinary value, and whatever prints,
//! logs, sends or stores a result asks for [`current`] first. The log belongs to the process, so
//! this is the one registry that does too.

mod hide;
mod registry;
mod set;

pub use hide::{Mask, STARS};
pub use registry::{Noted, current, forget_with_jobs, known};
pub use set::Secrets;
