//! Jobs on their way to minions.

use sha1::{Digest, Sha1};
use value::{Map, Value, map};

use super::fields::{field, into_map, put, take, unpack_map};
use super::{Blob, pack};
use crate::crypto::{PrivateKey, PublicKey, SealKey, SigAlgo};
use crate::{Jid, MinionId, Result};

#[derive(Clone, PartialEq)]
pub struct Job {
    pub jid: Jid,
    /// A name, or a list of names for a compound job.
    pub fun: Value,
    /// For a compound job, a list for each function.
    pub arg: Vec<Value>,
    pub tgt: Value,
    pub tgt_type: String,
    /// Returner names, separated by commas.
    pub ret: String,
    pub user: Option<String>,
    /// The optional fields: `delimiter`, `metadata`, `start_event`, `to` …
    pub extra: Map,
}

impl Job {
    pub fn parse(mut load: Map) -> Result<Self> {
        Ok(Self {
            jid: take(&mut load, "jid")?,
            fun: take(&mut load, "fun")?,
            arg: take(&mut load, "arg")?,
            tgt: take(&mut load, "tgt")?,
            tgt_type: take::<Option<_>>(&mut load, "tgt_type")?.unwrap_or_else(|| "glob".into()),
            ret: take::<Option<_>>(&mut load, "ret")?.unwrap_or_default(),
            user: take(&mut load, "user")?,
            extra: load,
        })
    }

    pub fn to_load(&self) -> Map {
        let mut load = map! {
            "fun" => &self.fun,
            "arg" => &self.arg[..],
            "tgt" => &self.tgt,
            "jid" => &self.jid,
            "ret" => &self.ret,
            "tgt_type" => &self.tgt_type,
        };
        put(&mut load, "user", self.user.as_ref());
        for (name, value) in &self.extra {
            load.get_or_insert(name, value);
        }
        load
    }
}

/// A job under the publish key.
pub struct Publication {
    sealed: Blob,
    signature: Option<Blob>,
    algorithm: SigAlgo,
}

impl Publication {
    /// Under `zmq_filtering`, the topic of jobs for everyone.
    pub const BROADCAST: &str = "broadcast";

    /// Under `zmq_filtering`, the topic of jobs for one minion.
    pub fn topic_of(id: &MinionId) -> String {
        hex::encode(Sha1::digest(id.as_bytes()))
    }

    /// The frame to publish. Minions drop a job whose `serial` is not above the last under the
    /// same key, so number and queue jobs under one lock. Signing is a private-key operation.
    pub fn seal(
        job: &Job,
        serial: u64,
        key: &SealKey,
        signer: Option<(&PrivateKey, SigAlgo)>,
    ) -> Result<Vec<u8>> {
        let mut load = job.to_load();
        load.insert("serial", serial);
        let sealed = key.seal(&load.into(), None);
        let mut outer = map! { "enc" => "aes", "load" => Value::bytes(&*sealed) };
        if let Some((master, algorithm)) = signer {
            outer.insert("sig", Value::bytes(master.sign(algorithm, &sealed)?));
            outer.insert("sig_algo", algorithm);
        }
        Ok(pack(&outer.into()))
    }

    pub fn parse(frame: &[u8]) -> Result<Self> {
        let outer = unpack_map(frame)?;
        Ok(Self {
            sealed: field(&outer, "load")?,
            signature: field(&outer, "sig")?,
            algorithm: field(&outer, "sig_algo")?,
        })
    }

    /// `None` if it is not signed.
    pub fn is_signed_by(&self, master: &PublicKey) -> Option<bool> {
        Some(master.verify(self.algorithm, &self.sealed, self.signature.as_ref()?))
    }

    /// The job and its serial. [`Error::WrongKey`](crate::Error) is the only sign of a rotation.
    pub fn open(&self, key: &SealKey) -> Result<(Job, Option<u64>)> {
        let mut load = into_map(key.open(&self.sealed, None)?)?;
        let serial = take(&mut load, "serial")?;
        Ok((Job::parse(load)?, serial))
    }
}
