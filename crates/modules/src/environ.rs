//! `environ.*`: the environment that this job's commands get.

use api::{Ctx, Module, Probe, Result, bail, function};
use host::process::Environment;
use value::{Map, OneOrMany, Value};

pub const MODULE: Module = Module::new("environ", &[GET, HAS_VALUE, ITEM, ITEMS, SETENV, SETVAL]);

/// Returns a variable, or `default` if it is not set.
#[function("environ.get")]
fn get(cx: &Probe, key: String, #[default("")] default: Value) -> Result<Value> {
    Ok(Environment::of(cx).get(&key).map_or(default, Value::from))
}

/// Returns whether a variable is set, and to `value` if that is given.
#[function("environ.has_value")]
fn has_value(cx: &Probe, key: String, value: Option<String>) -> Result<bool> {
    Ok(Environment::of(cx).get(&key).is_some_and(|found| value.is_none_or(|it| it == found)))
}

/// Returns a map of some variables.
#[function("environ.item")]
fn item(cx: &Probe, keys: OneOrMany<String>, #[default("")] default: Value) -> Result<Map> {
    keys.iter().map(|key| Ok((key, get(cx, key.clone(), default.clone())?))).collect()
}

/// Returns every variable.
#[function("environ.items")]
fn items(cx: &Probe) -> Result<Map> {
    let all = Environment::of(cx).all();
    Ok(all.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy())).collect())
}

/// Sets a variable for the rest of the job. `False` empties it, or with `false_unsets` removes it.
#[function("environ.setval", inert("permanent"))]
fn setval(cx: &Ctx, key: String, val: Value, false_unsets: bool) -> Result<Value> {
    let text = match &val {
        Value::Bool(false) => Some("").filter(|_| !false_unsets),
        Value::Str(text) => Some(&**text),
        _ => return Ok(false.into()),
    };
    if key.is_empty() || key.contains(['=', '\0']) || text.is_some_and(|it| it.contains('\0')) {
        bail!("The environment cannot hold the variable {key:?}");
    }
    Environment::set(cx, &key, text);
    Ok(text.into())
}

/// Sets several variables as `environ.setval` does. `clear_all` sets all others to `False`, and
/// `update_minion` has the daemon do the same for later jobs.
#[function("environ.setenv", inert("permanent"))]
fn setenv(
    cx: &Ctx,
    environ: Map,
    false_unsets: bool,
    clear_all: bool,
    update_minion: bool,
) -> Result<Value> {
    if environ.values().any(|value| !matches!(value, Value::Str(_) | Value::Bool(false))) {
        return Ok(false.into());
    }
    if update_minion {
        let change = value::map! { "environ" => &environ, "false_unsets" => false_unsets, "clear_all" => clear_all };
        cx.call("event.fire", api::Args::new().arg(change).arg("environ_setenv"))?;
    }
    let mut all = if clear_all { items(cx)? } else { Map::new() };
    all.iter_mut().for_each(|(_, value)| *value = false.into());
    all.extend(environ);
    let set = |(key, value): (Value, Value)| {
        Ok((key.clone(), setval(cx, key.to()?, value, false_unsets)?))
    };
    all.into_iter().map(set).collect::<Result<Map>>().map(Value::from)
}
