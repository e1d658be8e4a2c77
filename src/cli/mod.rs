//! What every command shares: how it is chosen, its common flags and how it prints.

mod common;
mod daemon;
mod dispatch;
mod identity;
mod invocation;
mod login;
mod print;
mod saltfile;
mod target;

pub use common::{CommonFlags, check_settings};
pub use daemon::{DaemonFlags, become_user, hand_over_log, named_user};
pub use dispatch::{Command, dispatch};
pub use identity::{remember_id, with_id};
pub use invocation::Invocation;
pub use login::LoginFlags;
pub use print::{OutputFlags, Printer, say};
pub use target::TargetFlags;
