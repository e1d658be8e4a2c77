//! Top files: where they are, and whether one of their entries means this minion.

use api::{Probe, Result};
use target::{Minion, Options, Target};
use value::{Map, Value};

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
    Ok(target.matches(&ThisMinion { cx, pillar }))
}

struct ThisMinion<'a> {
    cx: &'a Probe,
    pillar: Map,
}

impl Minion for ThisMinion<'_> {
    fn id(&self) -> &str {
        &self.cx.config().common.id
    }

    fn grains(&self) -> Map {
        self.cx.grains()
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.cx.grain(name)
    }

    fn pillar(&self) -> Map {
        self.pillar.clone()
    }
}
