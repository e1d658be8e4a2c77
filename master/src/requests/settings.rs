//! The few settings that the master shares with minions, for compiling states.

use api::{Files, Result};
use proto::message::SNAPSHOT;
use value::{Map, Value, list, map};

use super::Caller;
use crate::master::Master;

/// These and no others, since the configuration holds secrets. Minions expect each to be there.
/// Asking for them is how a state run begins.
pub fn for_states(master: &Master, caller: &Caller, env_only: bool) -> Result<Map> {
    let view = master.files.backends.view(None);
    let snapshot = view.snapshot_id()?;
    if !caller.opened.is_native() {
        caller.member.pin.set(snapshot.clone());
    }
    let roots: Map = view.envs()?.into_iter().map(|env| (env, list![])).collect();
    let mut defaults = map! { "top_file_merging_strategy" => "merge", "env_order" => list![], "default_top" => "base" };
    if !env_only {
        defaults.extend(map! {
            "renderer" => "jinja|yaml",
            "failhard" => false,
            "state_top" => "top.sls",
            "state_top_saltenv" => (),
            "nodegroups" => Map::new(),
            "state_auto_order" => true,
            "state_events" => false,
            "state_aggregate" => false,
            "jinja_env" => Map::new(),
            "jinja_sls_env" => Map::new(),
            "jinja_lstrip_blocks" => false,
            "jinja_trim_blocks" => false,
        });
    }
    let configured = |(name, default): (Value, Value)| {
        let given = master.config.given().get(&name).filter(|it| !it.is_null()).cloned();
        (name, given.unwrap_or(default))
    };
    let mut shared = map! { "file_roots" => roots };
    shared.extend(defaults.into_iter().map(configured));
    shared.extend(snapshot.map(|id| (SNAPSHOT, id)));
    Ok(shared)
}
