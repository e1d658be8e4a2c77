//! What state trees and pillar trees have in common: how SLS names lead to files, and how an entry
//! of a top file is matched. It knows nothing of what the files hold.

mod files;
mod name;
mod this_minion;
mod top;

pub use files::{SlsFile, SlsIndex};
pub use name::absolute;
pub use this_minion::ThisMinion;
pub use top::{top_entry_matches, top_path};

/// How long a chain of includes may be.
pub const MAX_INCLUDE_DEPTH: usize = 200;
