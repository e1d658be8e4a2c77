//! `defaults.*`: a formula's default settings.

use api::{Args, Context, Module, Probe, Result, function};
use value::{Map, Value, json, lookup, yaml};

use super::{mergers, on_values};

pub const MODULE: Module = Module::new("defaults", &[DEEPCOPY, GET, MERGE, UPDATE]);

/// Returns the value at `formula:a:b` from `salt://formula/defaults.yaml` or `defaults.json`.
#[function("defaults.get")]
fn get(cx: &Probe, key: String, #[default("")] default: Value) -> Result<Value> {
    let (formula, path) = key.split_once(':').unwrap_or((&key, ""));
    let defaults = load(cx, formula)?;
    Ok(if path.is_empty() {
        defaults
    } else {
        lookup::traverse(&defaults, path, ":").unwrap_or(default)
    })
}

fn load(cx: &Probe, formula: &str) -> Result<Value> {
    for format in ["yaml", "json"] {
        let name = format!("{formula}/defaults.{format}");
        let Some(file) = cx.files().fetch(cx.saltenv(), &name)? else { continue };
        let text = std::fs::read_to_string(&file.path).context(|| &name)?;
        let loaded = match format {
            "yaml" => yaml::load(&text).context(|| &name)?,
            _ => json::load(&text).context(|| &name)?,
        };
        return Ok(if loaded.is_truthy() { loaded } else { Map::new().into() });
    }
    Ok(Value::Null)
}

/// Merges `src` into `dest` at every depth and returns the result. In a template, `dest` itself
/// changes unless `in_place` is false.
#[function("defaults.merge")]
fn merge(
    _: &Probe,
    dest: Value,
    src: Value,
    merge_lists: bool,
    #[default(true)] in_place: bool,
    #[default(true)] convert_none: bool,
) -> Result<Value> {
    let args = Args::new().arg(dest).arg(src).arg(merge_lists).arg(in_place).arg(convert_none);
    on_values("defaults.merge", mergers::merge_defaults, args)
}

/// Puts `defaults` under each value of `dest`.
#[function("defaults.update")]
fn update(
    _: &Probe,
    dest: Value,
    defaults: Value,
    #[default(true)] merge_lists: bool,
    #[default(true)] in_place: bool,
    #[default(true)] convert_none: bool,
) -> Result<Value> {
    let args = Args::new().arg(dest).arg(defaults).arg(merge_lists).arg(in_place).arg(convert_none);
    on_values("defaults.update", mergers::update_defaults, args)
}

/// Returns a copy that shares nothing with `source`.
#[function("defaults.deepcopy")]
fn deepcopy(_: &Probe, source: Value) -> Result<Value> {
    Ok(source)
}
