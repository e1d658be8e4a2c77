//! `saltutil.sync_*`. Custom Python modules are not run, so these name the ones that a tree has.

use api::{Args, Ctx, Function, Module, Probe, Result, bail, function};
use value::{Map, OneOrMany, Value, list, map};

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
    /// The environments to look in, as a list or with commas. Without it, all of them.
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
            /// Fails, naming them, if the state tree has custom Python modules of this kind.
            #[function($name)]
            fn $function(cx: &Ctx, #[flatten] selection: Selection) -> Result<Value> {
                selection.sync(cx, &[$kind]).map(|()| list![])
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

/// Refreshes grains and pillar. Fails, naming them, if the state tree has custom Python modules.
#[function("saltutil.sync_all")]
fn sync_all(cx: &Ctx, #[flatten] selection: Selection) -> Result<Map> {
    let is_masterless = cx.config().minion.file_client == "local";
    let kinds =
        ALL_KINDS.into_iter().filter(|kind| is_masterless || !MASTERLESS_KINDS.contains(kind));
    selection.sync_each(cx, kinds.collect())
}

/// Fails, naming them, if the state tree has custom Python modules that a master would load.
#[function("saltutil.sync_all")]
fn sync_all_on_master(cx: &Ctx, #[flatten] selection: Selection) -> Result<Map> {
    let kinds = "clouds modules states grains renderers returners output proxymodules runners wheel \
                 engines thorium queues pillar utils sdb cache fileserver tops tokens serializers \
                 executors wrapper roster";
    selection.sync_each(cx, kinds.split(' ').collect())
}

/// Lists the custom modules that are loaded, which is none.
#[function("saltutil.list_extmods")]
fn list_extmods(_: &Probe) -> Result<Map> {
    Ok(Map::new())
}

impl Selection {
    fn sync_each(&self, cx: &Ctx, kinds: Vec<&str>) -> Result<Map> {
        let folders = kinds.iter().map(|&kind| if kind == "proxymodules" { "proxy" } else { kind });
        self.sync(cx, &folders.collect::<Vec<_>>())?;
        Ok(kinds.into_iter().map(|kind| (kind, list![])).collect())
    }

    fn sync(&self, cx: &Ctx, kinds: &[&str]) -> Result<()> {
        let named: Vec<String> =
            self.saltenv.iter().flat_map(|it| it.split(',')).map(Into::into).collect();
        let mut found = Vec::new();
        for saltenv in if named.is_empty() { cx.files().envs()? } else { named } {
            let files = cx.files().list_files(&saltenv, "_")?;
            let modules = files.into_iter().filter(|path| self.selects(path, kinds));
            found.extend(modules.map(|path| format!("{path} ({saltenv})")));
        }
        if self.refresh && cx.config().role == config::Role::Minion {
            local::request_refresh(
                cx,
                "pillar_refresh",
                map! { "clean_cache" => self.clean_pillar_cache },
            );
        }
        if !found.is_empty() {
            bail!(
                "Sylvite does not run custom Python modules, so these were not synced: {}",
                found.join(", ")
            );
        }
        Ok(())
    }

    fn selects(&self, path: &str, kinds: &[&str]) -> bool {
        let parts = path.strip_prefix('_').and_then(|it| it.strip_suffix(".py")?.split_once('/'));
        let Some((kind, module)) = parts else { return false };
        let lists = |list: &Value| {
            let names = if list.as_map().is_some() { list.get(kind)? } else { list };
            let names = names.to::<OneOrMany<String>>().ok().filter(|_| !names.is_null())?;
            Some(names.iter().flat_map(|names| names.split(',')).any(|name| name == module))
        };
        kinds.contains(&kind)
            && lists(&self.extmod_whitelist) != Some(false)
            && lists(&self.extmod_blacklist) != Some(true)
    }
}
