//! Everything that a signed-in minion or syndic can ask of its master.

use value::{Map, Value, map};

use super::Blob;
use super::fields::{field, put, take};
use crate::{Jid, Result};

/// Among the master's settings for states: the commits that a run which starts now should keep to.
pub const SNAPSHOT: &str = "file_snapshot";
/// In a reply to one of our own minions: why the master cannot give what was asked for.
pub const REFUSAL: &str = "sylvite_refusal";
/// The option of a job that lists the secrets in its arguments.
pub const SECRETS: &str = "secrets";

/// Removes the fields that every request has.
fn without_sealing(mut load: Map) -> Map {
    load.retain(|name, _| !matches!(name.as_str(), Some("cmd" | "id" | "ts" | "sig")));
    load
}

macro_rules! requests {
    ($($(#[doc = $doc:literal])* $variant:ident = $cmd:literal { $($field:ident: $ty:ty),* $(,)? })+) => {
        /// A closed set: no command is ever looked up by name. Fields have their names on the wire.
        /// None of them says who is asking, which only [`Opened::id`](super::Opened) can.
        #[derive(Clone, PartialEq)]
        pub enum Request {
            Return(Return),
            Events(EventBatch),
            $($(#[doc = $doc])* $variant { $($field: $ty),* },)+
        }

        impl Request {
            pub fn command(&self) -> &'static str {
                match self {
                    Self::Return(_) => "_return",
                    Self::Events(_) => "_minion_event",
                    $(Self::$variant { .. } => $cmd,)+
                }
            }

            /// `None` for a command that does not exist.
            pub fn parse(load: &Map) -> Result<Option<Self>> {
                Ok(Some(match load.get_str("cmd") {
                    Some("_return") => Self::Return(Return::parse(load.clone())?),
                    Some("_minion_event") => Self::Events(EventBatch::parse(load)?),
                    $(Some($cmd) => Self::$variant { $($field: field(load, stringify!($field))?),* },)+
                    _ => return Ok(None),
                }))
            }

            pub fn to_load(&self) -> Map {
                let mut load = map! { "cmd" => self.command() };
                match self {
                    Self::Return(it) => load.extend(it.to_load()),
                    Self::Events(it) => load.extend(it.to_load()),
                    $(Self::$variant { $($field),* } => {
                        $(write_field(&mut load, stringify!($field), $field.clone());)*
                    })+
                }
                load
            }
        }
    };
}

/// Salt's pillar handler wants these present even when they are nil.
fn write_field(load: &mut Map, name: &str, value: impl Into<Value>) {
    match name {
        "saltenv" | "pillarenv" => drop(load.insert(name, value)),
        _ => put(load, name, value),
    }
}

requests! {
    /// Answer it with [`Opened::pillar_reply`](super::Opened).
    Pillar = "_pillar" {
        grains: Map,
        saltenv: Option<String>,
        pillarenv: Option<String>,
        pillar_override: Map,
        extra_minion_data: Map,
        ext: Value,
        clean_cache: bool,
        ver: Option<String>,
    }
    MasterOpts = "_master_opts" { env_only: bool }
    /// `opts` is the minion's own account of its configuration.
    MasterTops = "_master_tops" { opts: Map }

    /// `snapshot`, here and below, is Sylvite's own: what `MasterOpts` gave under [`SNAPSHOT`].
    FileEnvs = "_file_envs" { snapshot: Option<String> }
    FileList = "_file_list" { saltenv: String, prefix: Option<String>, snapshot: Option<String> }
    DirList = "_dir_list" { saltenv: String, prefix: Option<String>, snapshot: Option<String> }
    EmptyDirList = "_file_list_emptydirs" { saltenv: String, prefix: Option<String>, snapshot: Option<String> }
    SymlinkList = "_symlink_list" { saltenv: String, prefix: Option<String>, snapshot: Option<String> }
    FileHash = "_file_hash" { path: String, saltenv: String, snapshot: Option<String> }
    /// Sylvite's own: what `FileHash` gives for each of `paths`, as a list.
    FileHashes = "_file_hashes" { paths: Vec<String>, saltenv: String, snapshot: Option<String> }
    FileFind = "_file_find" { path: String, saltenv: String, snapshot: Option<String> }
    FileHashAndStat = "_file_hash_and_stat" { path: String, saltenv: String, snapshot: Option<String> }
    /// One chunk, from the offset `loc`.
    ServeFile = "_serve_file" { path: String, saltenv: String, loc: u64, gzip: Option<u32>, snapshot: Option<String> }
    /// Sylvite's own: the commits that an environment comes from.
    FileCommits = "_file_commits" { saltenv: String, snapshot: Option<String> }
    /// One chunk of `cp.push`. `path` is a list of components.
    FileReceive = "_file_recv" { path: Vec<String>, loc: u64, data: Blob, size: Option<u64> }

    Mine = "_mine" { data: Map, clear: bool }
    MineDelete = "_mine_delete" { fun: String }
    MineFlush = "_mine_flush" {}
    /// `fun` is a name, a list of names, or names separated by commas.
    MineGet = "_mine_get" { tgt: Value, tgt_type: Option<String>, fun: Value }

    /// Publishes for a peer, and answers at once with the job's id.
    PeerPublish = "minion_pub" {
        fun: Value,
        arg: Vec<Value>,
        tgt: Value,
        tgt_type: Option<String>,
        ret: Option<String>,
        tmo: Value,
        form: Option<String>,
        no_parse: Vec<String>,
    }
    /// Publishes for a peer, and answers with the returns.
    PeerPublishAndWait = "minion_publish" {
        fun: Value,
        arg: Vec<Value>,
        tgt: Value,
        tgt_type: Option<String>,
        ret: Option<String>,
        tmo: Value,
        form: Option<String>,
        no_parse: Vec<String>,
    }
    PeerReturns = "pub_ret" { jid: Jid }
    PeerRunner = "minion_runner" { fun: String, arg: Vec<Value>, tmo: Value, no_parse: Vec<String> }

    /// Sylvite's own: what a minion says or asks about the `remote` requisites of a job. It may be
    /// repeated or dropped, and the answer may take seconds.
    Rendezvous = "_rendezvous" { jid: Jid, message: Map }

    /// Asks Sylvite's master which jobs it has no return for, from the cursor `after` on.
    OpenJobs = "_open_jobs" { after: Option<i64> }
    /// Tells it what has become of jobs: the name of a [`Receipt`](super::Receipt) for each id.
    Receipts = "_job_receipts" { jobs: Map }

    /// Sylvite's own: has the master read from Vault. It answers with `secret` or [`REFUSAL`].
    Secret = "_secret" { path: String }

    RevokeAuth = "revoke_auth" { preserve_minion_cache: bool }
    RegisterResources = "_register_resources" { resources: Value, resource_grains: Value }
    SyndicReturn = "_syndic_return" { load: Value }
    /// One page of the lower master's account of its minions.
    SyndicCensus = "_syndic_census" { page: Map }
    /// An [`Errand`](super::Errand).
    SyndicErrand = "_syndic_errand" { errand: Map }
}

/// A job's result. For a compound job, `value`, `retcode` and `success` hold one for each function.
#[derive(Clone, PartialEq)]
pub struct Return {
    /// May be [`Jid::unassigned`], or `nocache`.
    pub jid: Jid,
    pub fun: Value,
    pub fun_args: Value,
    pub value: Value,
    pub retcode: Value,
    pub success: Value,
    /// The optional fields: `user`, `out`, `metadata`, `master_id`, `resource_id` …
    pub extra: Map,
}

impl Return {
    pub fn parse(load: Map) -> Result<Self> {
        let mut load = without_sealing(load);
        Ok(Self {
            jid: take(&mut load, "jid")?,
            fun: take(&mut load, "fun")?,
            fun_args: take(&mut load, "fun_args")?,
            value: take(&mut load, "return")?,
            retcode: take(&mut load, "retcode")?,
            success: take(&mut load, "success")?,
            extra: load,
        })
    }

    pub fn to_load(&self) -> Map {
        let mut load = Map::new();
        put(&mut load, "success", &self.success);
        load.insert("return", &self.value);
        put(&mut load, "retcode", &self.retcode);
        load.insert("jid", &self.jid);
        put(&mut load, "fun", &self.fun);
        put(&mut load, "fun_args", &self.fun_args);
        load.extend(&self.extra);
        load
    }
}

#[derive(Clone, PartialEq)]
pub enum EventBatch {
    /// The whole request, with `data` and any `extra` fields inside it, becomes the event's data.
    One { tag: String, data: Value, pretag: Option<String>, extra: Map },
    /// Each becomes an event as it is.
    Many { events: Vec<(String, Value)>, pretag: Option<String> },
}

impl EventBatch {
    pub fn one(tag: impl Into<String>, data: impl Into<Value>) -> Self {
        Self::One { tag: tag.into(), data: data.into(), pretag: None, extra: Map::new() }
    }

    fn parse(load: &Map) -> Result<Self> {
        let pretag = field(load, "pretag")?;
        if !load.contains_key("events") {
            let mut extra = without_sealing(load.clone());
            extra.remove("pretag");
            let (tag, data) = (take(&mut extra, "tag")?, take(&mut extra, "data")?);
            return Ok(Self::One { tag, data, pretag, extra });
        }
        // Salt's master fires an entry that has no `data` whole.
        let read = |event: Map| {
            Ok((field(&event, "tag")?, event.get("data").cloned().unwrap_or_else(|| event.into())))
        };
        let events = field::<Vec<Map>>(load, "events")?.into_iter().map(read);
        Ok(Self::Many { events: events.collect::<Result<_>>()?, pretag })
    }

    fn to_load(&self) -> Map {
        match self {
            Self::One { tag, data, pretag, extra } => {
                let load = map! { "pretag" => pretag.as_ref(), "data" => data, "tag" => tag };
                load.into_iter().chain(without_sealing(extra.clone())).collect()
            }
            Self::Many { events, pretag } => {
                let events = events.iter().map(|(tag, data)| map! { "tag" => tag, "data" => data });
                map! { "pretag" => pretag.as_ref(), "events" => events.collect::<Value>() }
            }
        }
    }
}
