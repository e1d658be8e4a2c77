//! Top files: where they are, and whether one of their entries means this minion.

use api::{Probe, Result};
use target::{Options, Target};
use value::{Map, Value};

use crate::ThisMinion;

/// The top file's path under the roots.
pub fn top_path(cx: &Probe) -> &str {
    let configured = &cx.config().states.state_top;
    configured.strip_prefix("salt://").unwrap_or(configured).trim_start_matches('/')
}

/// `items` is the list under the target, where a `match` may say what kind of target it is.
pub fn top_entry_matches(cx: &Probe, target: &Value, items: &[Value]) -> Result<bool> {
    let kind = items.iter().rev().find_map(|item| item.get("match"));
    let kind = kind.map_or("compound".into(), Value::to_string);
    let nodegroups = Some(&cx.config().common.nodegroups);
    let target = Target::parse(target, &kind, &Options { nodegroups, delimiter: None })?;
    let pillar = if target.needs_pillar() { cx.pillar()? } else { Map::new() };
    Ok(target.matches(&ThisMinion { cx, id: &cx.config().common.id, pillar }))
}
