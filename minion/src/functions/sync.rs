//! `saltutil.sync_*`: copying custom Python modules from the state tree to this host.

use std::collections::{BTreeMap, BTreeSet};

use api::{Args, Ctx, Function, Module, Probe, Result, function};
use config::Role;
use value::{Map, OneOrMany, Value, map};

use super::synced::{self, Offered};
use crate::local;

pub const MODULE: Module = Module::new("saltutil", FUNCTIONS);

/// On a master they are runners, with kinds of its own.
#[rustfmt::skip]
pub static RUNNERS: &[Module] = &[Module::new("saltutil", &[
    SYNC_ALL_ON_MASTER, SYNC_CACHE, SYNC_CLOUDS, SYNC_EAUTH_TOKENS, SYNC_ENGINES, SYNC_EXECUTORS,
    SYNC_FILESERVER, SYNC_GRAINS, SYNC_MODULES, SYNC_OUTPUT, SYNC_PILLAR, SYNC_PROXYMODULES,
    SYNC_QUEUES, SYNC_RENDERERS, SYNC_RETURNERS, SYNC_ROSTER, SYNC_RUNNERS, SYNC_SDB,
    SYNC_SERIALIZERS, SYNC_STATES, SYNC_THORIUM, SYNC_TOPS, SYNC_UTILS, SYNC_WHEEL, SYNC_WRAPPER,
])];

#[derive(Args)]
struct Selection {
    /// The environments to look in, as a list or with commas. Without it, those in which the top
    /// file assigns this minion states, or else `base`.
    #[default]
    saltenv: OneOrMany<String>,
    /// Refreshes grains and pillar afterwards.
    #[default(true)]
    refresh: bool,
    /// The only modules to consider.
    #[default]
    extmod_whitelist: Value,
    /// Modules to leave out.
    #[default]
    extmod_blacklist: Value,
    /// Bypasses the master's `pillar_cache` in that refresh.
    clean_pillar_cache: bool,
}

macro_rules! kinds {
    ($($function:ident $constant:ident $name:literal: $kind:literal,)+) => {
        $(
            /// Syncs the custom modules of this kind, and lists those that were new or had changed.
            #[function($name)]
            fn $function(cx: &Ctx, #[flatten] selection: Selection) -> Result<Value> {
                Ok(selection.sync(cx, &[$kind])?.remove($kind).unwrap_or_default())
            }
        )+
    };
}

macro_rules! minion_kinds {
    ($($function:ident $constant:ident $name:literal: $kind:literal,)+) => {
        kinds! { $($function $constant $name: $kind,)+ }

        const FUNCTIONS: &[Function] = &[$($constant,)+ SYNC_ALL, SYNC_OUTPUT.alias("saltutil.sync_outputters"), LIST_EXTMODS];
    };
}

kinds! {
    sync_cache SYNC_CACHE "saltutil.sync_cache": "cache",
    sync_eauth_tokens SYNC_EAUTH_TOKENS "saltutil.sync_eauth_tokens": "tokens",
    sync_fileserver SYNC_FILESERVER "saltutil.sync_fileserver": "fileserver",
    sync_queues SYNC_QUEUES "saltutil.sync_queues": "queues",
    sync_roster SYNC_ROSTER "saltutil.sync_roster": "roster",
    sync_runners SYNC_RUNNERS "saltutil.sync_runners": "runners",
    sync_wheel SYNC_WHEEL "saltutil.sync_wheel": "wheel",
}

minion_kinds! {
    sync_beacons SYNC_BEACONS "saltutil.sync_beacons": "beacons",
    sync_clouds SYNC_CLOUDS "saltutil.sync_clouds": "clouds",
    sync_engines SYNC_ENGINES "saltutil.sync_engines": "engines",
    sync_executors SYNC_EXECUTORS "saltutil.sync_executors": "executors",
    sync_grains SYNC_GRAINS "saltutil.sync_grains": "grains",
    sync_log_handlers SYNC_LOG_HANDLERS "saltutil.sync_log_handlers": "log_handlers",
    sync_matchers SYNC_MATCHERS "saltutil.sync_matchers": "matchers",
    sync_modules SYNC_MODULES "saltutil.sync_modules": "modules",
    sync_output SYNC_OUTPUT "saltutil.sync_output": "output",
    sync_pillar SYNC_PILLAR "saltutil.sync_pillar": "pillar",
    sync_proxymodules SYNC_PROXYMODULES "saltutil.sync_proxymodules": "proxy",
    sync_renderers SYNC_RENDERERS "saltutil.sync_renderers": "renderers",
    sync_resources SYNC_RESOURCES "saltutil.sync_resources": "resources",
    sync_returners SYNC_RETURNERS "saltutil.sync_returners": "returners",
    sync_sdb SYNC_SDB "saltutil.sync_sdb": "sdb",
    sync_serializers SYNC_SERIALIZERS "saltutil.sync_serializers": "serializers",
    sync_states SYNC_STATES "saltutil.sync_states": "states",
    sync_thorium SYNC_THORIUM "saltutil.sync_thorium": "thorium",
    sync_tops SYNC_TOPS "saltutil.sync_tops": "tops",
    sync_utils SYNC_UTILS "saltutil.sync_utils": "utils",
    sync_wrapper SYNC_WRAPPER "saltutil.sync_wrapper": "wrapper",
}

/// The keys of `sync_all`'s result, in Salt's order.
const ALL_KINDS: [&str; 21] = [
    "tops",
    "clouds",
    "beacons",
    "modules",
    "states",
    "sdb",
    "grains",
    "renderers",
    "returners",
    "output",
    "utils",
    "log_handlers",
    "executors",
    "proxymodules",
    "engines",
    "thorium",
    "serializers",
    "matchers",
    "resources",
    "pillar",
    "wrapper",
];
/// A master loads these for its minions.
const MASTERLESS_KINDS: [&str; 3] = ["tops", "pillar", "wrapper"];

/// Syncs custom modules of every kind, and lists by kind those that were new or had changed.
#[function("saltutil.sync_all")]
fn sync_all(cx: &Ctx, #[flatten] selection: Selection) -> Result<Map> {
    let is_masterless = cx.config().minion.file_client == "local";
    let kinds =
        ALL_KINDS.into_iter().filter(|kind| is_masterless || !MASTERLESS_KINDS.contains(kind));
    selection.sync(cx, &kinds.collect::<Vec<_>>())
}

/// Syncs the master's custom modules, and lists by kind those that were new or had changed.
#[function("saltutil.sync_all")]
fn sync_all_on_master(cx: &Ctx, #[flatten] selection: Selection) -> Result<Map> {
    let kinds = "clouds modules states grains renderers returners output proxymodules runners wheel \
                 engines thorium queues pillar utils sdb cache fileserver tops tokens serializers \
                 executors wrapper roster";
    selection.sync(cx, &kinds.split(' ').collect::<Vec<_>>())
}

/// Lists by kind the custom modules that have been synced.
#[function("saltutil.list_extmods")]
fn list_extmods(cx: &Probe) -> Result<Map> {
    let root = cx.config().synced_modules();
    let mut by_kind = BTreeMap::<String, BTreeSet<String>>::new();
    for path in synced::files_in(&root) {
        let kind = path.strip_prefix(&root)?.iter().next().unwrap_or_default();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        by_kind.entry(kind.to_string_lossy().into()).or_default().insert(name);
    }
    Ok(by_kind.into_iter().collect())
}

impl Selection {
    fn sync(&self, cx: &Ctx, kinds: &[&str]) -> Result<Map> {
        let offered = Offered::list(cx, &self.saltenvs(cx)?)?;
        let (mut by_kind, mut touched) = (Map::new(), Vec::new());
        for &kind in kinds {
            let folder = if kind == "proxymodules" { "proxy" } else { kind };
            let synced = offered.sync(cx, folder, |module| self.selects(cx, folder, module))?;
            touched.extend((synced.removed_any || !synced.copied.is_empty()).then_some(kind));
            by_kind.insert(kind, synced.copied);
        }
        if !touched.is_empty() {
            cx.registry().reload(cx);
        }
        if touched.contains(&"grains") {
            cx.services().grains.reload();
        }
        let concerns_daemon = touched.contains(&"grains") || touched.contains(&"beacons");
        if (self.refresh || concerns_daemon) && cx.config().role == Role::Minion {
            let data = map! { "clean_cache" => self.clean_pillar_cache };
            local::request_refresh(cx, "pillar_refresh", data);
        }
        Ok(by_kind)
    }

    fn saltenvs(&self, cx: &Ctx) -> Result<Vec<String>> {
        let mut chosen: Vec<String> =
            self.saltenv.iter().flat_map(|it| it.split(',')).map(Into::into).collect();
        if chosen.is_empty() && cx.config().role == Role::Minion && cx.files().envs()? != ["base"] {
            chosen = match cx.call("state.show_top", Args::new().with("force", true))? {
                Value::Map(top) => top.keys().map(Value::to_string).collect(),
                mistakes => api::bail!("Unable to render top file(s): {mistakes}"),
            };
        }
        Ok(if chosen.is_empty() { vec!["base".into()] } else { chosen })
    }

    /// An argument takes the place of the setting of its name.
    fn selects(&self, cx: &Probe, kind: &str, module: &str) -> bool {
        let lists = |given: &Value, setting: &Map| {
            let names = match given {
                Value::Null => setting.get(kind)?,
                Value::Map(by_kind) => by_kind.get(kind)?,
                names => names,
            };
            let names = names.to::<OneOrMany<String>>().ok()?;
            Some(names.iter().flat_map(|names| names.split(',')).any(|name| name == module))
        };
        let settings = &cx.config().python;
        lists(&self.extmod_whitelist, &settings.extmod_whitelist) != Some(false)
            && lists(&self.extmod_blacklist, &settings.extmod_blacklist) != Some(true)
    }
}
