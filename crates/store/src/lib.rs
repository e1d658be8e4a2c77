//! The master's data.
//!
//! Keys stay in Salt's own folders ([`KeyDir`]), so that moving to Sylvite and back needs no
//! migration. Everything else is behind [`Store`]. The daemon writes through one [`Writer`];
//! runners open the same store from their own processes. There is no policy here.

mod columns;
mod deliveries;
mod error;
mod journal;
mod keys;
mod owned;
pub mod postgres;
mod records;
mod sqlite;
mod store;
mod syndics;
#[cfg(test)]
mod tests;
mod writer;

pub use deliveries::{Deliveries, Delivery, Publication, Stage};
pub use error::{Error, Result};
pub use journal::{Journal, Opened};
pub use keys::{KeyDir, KeyState};
pub use owned::write_as_folder_owner;
pub use postgres::Postgres;
pub use records::{Bank, Change, Job, MineEntry, Packed, Retention, Return, Token};
pub use sqlite::Sqlite;
pub use store::{Store, open, open_if_there, sqlite_file};
pub use syndics::{SyndicDir, SyndicRecord};
pub use writer::Writer;
