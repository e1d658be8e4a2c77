//! `returns/<jid>` in the cache: results that the master has not yet acknowledged.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use api::{Result, bail};
use config::Config;
use proto::Jid;
use proto::message::Return;
use value::map;
use value::msgpack::{self, Strings};

use super::order::field;
use super::records::{Record, jids_in};
use crate::cache;

const VERSION: u32 = 1;
/// The schedule adds to the spool for as long as the master is away. Past this the oldest go.
const MOST_KEPT: usize = 10_000;
pub const FOLDER: &str = "returns";

pub struct Entry {
    /// The master that it is for, as `host:port`. Empty for any.
    pub master: String,
    pub ret: Return,
}

fn path(config: &Config, jid: &Jid) -> PathBuf {
    config.common.cachedir.join(FOLDER).join(jid)
}

impl Entry {
    /// Survives the end of any process. To survive a power cut it needs [`keep`].
    pub fn write(&self, config: &Config, jid: &Jid) -> io::Result<()> {
        let entry =
            map! { "version" => VERSION, "master" => &self.master, "return" => self.ret.to_load() };
        cache::private_folder(config, FOLDER)?;
        sys::atomic::write(&path(config, jid), &msgpack::encode(&entry.into()), 0o600)
    }

    /// For a return that cannot be sent now.
    pub fn leave(&self, config: &Config, jid: &Jid) {
        if let Err(error) = self.write(config, jid).and_then(|()| keep(config, jid)) {
            tracing::error!(
                "The return of job {jid} is lost: {}: {error}",
                path(config, jid).display()
            );
        }
    }

    pub fn read(config: &Config, jid: &Jid) -> Result<Self> {
        Self::decode(&fs::read(path(config, jid))?)
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let entry = msgpack::decode(bytes, Strings::Strict)?;
        match field(&entry, "version")? {
            VERSION => Ok(Self {
                master: field(&entry, "master")?,
                ret: Return::parse(field(&entry, "return")?)?,
            }),
            other => bail!("it is in format {other}, from a later release"),
        }
    }
}

/// Most returns are acknowledged in less time than this takes, so it is done only for the others.
pub fn keep(config: &Config, jid: &Jid) -> io::Result<()> {
    File::open(path(config, jid))?.sync_all()?;
    File::open(config.common.cachedir.join(FOLDER))?.sync_all()
}

pub fn holds(config: &Config, jid: &Jid) -> bool {
    path(config, jid).exists()
}

pub fn remove(config: &Config, jid: &Jid) {
    // If it stays it is sent again, and the master keeps only the first.
    let _ = fs::remove_file(path(config, jid));
}

/// The returns that no living job is sending, oldest first.
pub fn waiting(config: &Config) -> Vec<Jid> {
    let mut jids = jids_in(config.common.cachedir.join(FOLDER));
    jids.retain(|jid| !Record::read(config, jid).is_some_and(|record| record.owner.is_alive()));
    for jid in jids.drain(..jids.len().saturating_sub(MOST_KEPT)) {
        tracing::error!(
            "Dropped the return of job {jid}: {MOST_KEPT} later ones are waiting for the master"
        );
        remove(config, &jid);
    }
    jids
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_of_version_1_is_read_and_a_later_one_named() {
        let stored =
            b"\x83\xa7version\x01\xa6master\xa3m:1\xa6return\x82\xa3jid\xa11\xa6return\xc3";
        let entry = Entry::decode(stored).unwrap();
        assert_eq!((&*entry.master, entry.ret.value), ("m:1", true.into()));
        let error = Entry::decode(b"\x81\xa7version\x02").err().unwrap();
        assert_eq!(error.to_string(), "it is in format 2, from a later release");
    }
}
