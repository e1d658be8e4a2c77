//! What every command shares: how it is chosen, its common flags and how it prints.

mod common;
mod dispatch;
mod identity;
mod invocation;
mod print;
mod saltfile;

pub use common::{CommonFlags, check_settings};
pub use dispatch::{Command, dispatch};
pub use identity::remember_id;
pub use invocation::Invocation;
pub use print::{OutputFlags, Printer, say};
