//! A syndic has no file of its own. As in Salt, it takes the master's and the minion's on its host.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use api::{Result, bail};
use config::Config;
use value::{Map, Value, map};

pub struct Settings {
    /// The master on this host.
    pub(crate) lower: Arc<Config>,
    /// The minion's id and key, with the upper masters in place of its own.
    pub(crate) link: Arc<Config>,
    /// Whether the lower master's own jobs and events go up too.
    pub(crate) passes_everything: bool,
}

impl Settings {
    /// The `syndic_*` settings that are in the minion's file, where they count as well.
    pub fn in_minion_file(minion: &Config) -> Map {
        let is_ours = |name: &Value| name.as_str().is_some_and(|it| it.starts_with("syndic_"));
        minion.given().iter().filter(|(name, _)| is_ours(name)).collect()
    }

    pub fn new(lower: Arc<Config>, minion: &Config) -> Result<Self> {
        let tiers = &lower.tiers;
        let passes_everything = match tiers.syndic_mode.as_str() {
            "sync" => true,
            "cluster" => false,
            other => bail!("setting 'syndic_mode': it is 'sync' or 'cluster', and not '{other}'"),
        };
        let is_this_host = |host: &String| {
            host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
        };
        let interface = &lower.master.interface;
        let listens_there = |host: &String| {
            host == interface || (is_this_host(host) && ["0.0.0.0", "::"].contains(&&**interface))
        };
        if tiers.syndic_master_port == lower.master.ret_port
            && tiers.syndic_master.iter().any(listens_there)
        {
            bail!("setting 'syndic_master': it names this host's own master, not the one above");
        }
        let link = minion.with(&map! {
            "master" => tiers.syndic_master.to_vec(),
            "master_port" => tiers.syndic_master_port,
            "master_type" => "str",
            "master_finger" => &tiers.syndic_finger,
            "rejected_retry" => true,
            // It is the minion's, and names the minion's master.
            "join_token" => (),
        })?;
        Ok(Self { link: link.into(), lower, passes_everything })
    }

    /// Where the syndic keeps its own files.
    pub fn folder(&self) -> PathBuf {
        self.lower.common.cachedir.join("syndic")
    }
}
