//! The edits that both `file` functions and `file` states make. Each works out a new text and
//! writes nothing: [`TextFile`](crate::file::TextFile) does that.

mod block;
mod comment;
mod line;
mod replace;

pub use block::Block;
pub use comment::Commenter;
pub use line::LineEdit;
pub use replace::{RegexFlags, Replacement};
