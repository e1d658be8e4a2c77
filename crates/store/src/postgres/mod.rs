//! The store in PostgreSQL, which several masters can share.
//!
//! Every write takes one lock, as with SQLite. So none can deadlock, and numbers that are drawn
//! from a sequence become visible in their order, which lets a reader follow them with a cursor.

mod address;
mod deliveries;
mod import;
mod key_files;
mod masters;
mod messages;
mod read;
mod schema;
mod session;
mod tls;
mod write;

use std::sync::OnceLock;
use std::time::SystemTime;

use parking_lot::{Mutex, MutexGuard};
use tokio_postgres::Row;

use self::address::Address;
pub use self::import::Imported;
pub use self::key_files::{KeyFile, KeyFiles};
pub use self::masters::{Colleague, LANES, Pulse, SILENCE};
pub use self::messages::{Mail, Message, News};
use self::session::{Bell, Fault, Outcome, PATIENCE, Params, Session, silence};
use crate::columns::micros;
use crate::{Error, Result};

/// The number is "sylvite" in ASCII. Advisory locks hold within one database.
const BEGIN: &str = "BEGIN; SELECT pg_advisory_xact_lock(32503129071776869)";

/// Connects when it is first used, and again after any fault.
type Slot = Mutex<Option<Session>>;

pub struct Postgres {
    address: Address,
    /// Tells this process's rows from those of others. An older process has a lower one.
    instance: i64,
    readers: [Slot; 4],
    writer: Slot,
    listener: Slot,
    bell: OnceLock<Bell>,
}

impl Postgres {
    pub fn open(url: &str) -> Result<Self> {
        let (address, (readers, writer, listener, bell)) =
            (Address::parse(url)?, Default::default());
        let instance =
            micros(SystemTime::now()) << 10 | i64::from(getrandom::u32().unwrap_or(0) >> 22);
        let store = Self { address, instance, readers, writer, listener, bell };
        if !store.read(schema::is_current)? {
            store.write(schema::migrate)?;
        }
        Ok(store)
    }

    /// Finds what is wrong with a URL, without connecting.
    pub fn check(url: &str) -> Result<()> {
        Address::parse(url).map(drop)
    }

    /// The server and the database, without the account.
    pub fn place(&self) -> &str {
        &self.address.place
    }

    pub fn instance(&self) -> i64 {
        self.instance
    }

    pub fn ping(&self) -> Result<()> {
        self.read(|db| db.script("SELECT 1"))
    }

    fn read<T>(&self, work: impl FnOnce(&mut Session) -> Outcome<T>) -> Result<T> {
        let free = self.readers.iter().find_map(Mutex::try_lock);
        let any = || &self.readers[getrandom::u32().unwrap_or(0) as usize % self.readers.len()];
        self.with(free.or_else(|| any().try_lock_for(PATIENCE)), None, work)
    }

    fn select<T>(&self, sql: &str, params: Params, read: fn(&Row) -> Outcome<T>) -> Result<Vec<T>> {
        self.read(|db| db.select(sql, params, read))
    }

    fn write<T>(&self, work: impl FnOnce(&mut Session) -> Outcome<T>) -> Result<T> {
        self.with(self.writer.try_lock_for(PATIENCE), None, |db| {
            db.script(BEGIN)?;
            let outcome = work(db)?;
            let in_doubt = |Fault(cause)| Fault(format!("{cause}; the write may have been kept"));
            db.script("COMMIT").map_err(in_doubt)?;
            Ok(outcome)
        })
    }

    fn with<T>(
        &self,
        slot: Option<MutexGuard<'_, Option<Session>>>,
        bell: Option<&Bell>,
        work: impl FnOnce(&mut Session) -> Outcome<T>,
    ) -> Result<T> {
        let attempt = || {
            let mut slot = slot.ok_or_else(silence)?;
            let open = slot.take().filter(|session| !session.is_closed());
            let mut session =
                open.map_or_else(|| Session::connect(&self.address, bell.cloned()), Ok)?;
            let outcome = work(&mut session)?;
            *slot = Some(session);
            Ok(outcome)
        };
        attempt().map_err(|Fault(cause)| Error::Database { place: self.place().into(), cause })
    }
}
