//! What every command shares: how it is chosen, its common flags and how it prints.

mod command;
mod common;
mod daemon;
mod dispatch;
mod identity;
mod invocation;
pub mod join_token;
mod login;
pub mod pidfile;
mod print;
mod saltfile;
mod settings;
mod target;
mod version;
mod watch;

pub use command::{Command, flags_of};
pub use common::CommonFlags;
pub use daemon::{DaemonFlags, become_user, hand_over_log, named_user};
pub use dispatch::{EXAMPLES, dispatch};
pub use identity::{remember_id, with_id};
pub use invocation::Invocation;
pub use login::LoginFlags;
pub use print::{OutputFlags, Printer, say};
pub use settings::{check_settings, idle_settings};
pub use target::TargetFlags;
pub use watch::watch_run;
