//! Requests: a run that is tried dry now, and applied once somebody on the minion agrees.

use std::path::PathBuf;

use api::{Args, Context, Ctx, Function, Probe, Result, function};
use value::{Map, Value, map};

use crate::stored;

pub static FUNCTIONS: &[Function] = &[CHECK_REQUEST, CLEAR_REQUEST, REQUEST, RUN_REQUEST];

/// Makes a dry run of `state.apply` with these arguments, and keeps it under `name`.
#[function("state.request", outputter = "highstate")]
fn request(
    cx: &Ctx,
    #[default] mods: Value,
    #[default("default")] name: String,
    #[keywords] mut options: Map,
) -> Result<Value> {
    if mask::current().finds(&Value::from(&options)) {
        api::bail!("A request is kept on disk, so its arguments may hold no secret");
    }
    options.insert("test", true);
    let dry_run = cx.call("state.apply", Args::from(options.clone()).arg(&mods))?;
    let mut requests = all(cx)?;
    requests.insert(
        name,
        map! { "test_run" => mask::current().value(&dry_run), "mods" => mods, "kwargs" => options },
    );
    stored::write(&path(cx), requests)?;
    Ok(dry_run)
}

/// The request that is kept under `name`, or else all of them.
#[function("state.check_request", outputter = "highstate")]
fn check_request(cx: &Probe, name: Option<String>) -> Result<Value> {
    let requests = all(cx)?;
    let Some(name) = name else { return Ok(requests.into()) };
    requests.get(&name).cloned().context(|| format!("There is no request named '{name}'"))
}

/// Forgets the request that is kept under `name`, or else all of them.
#[function("state.clear_request")]
fn clear_request(cx: &Ctx, name: Option<String>) -> Result<bool> {
    let (mut requests, path) = (all(cx)?, path(cx));
    match name {
        Some(name) if !requests.is_empty() && requests.remove(&name).is_none() => return Ok(false),
        Some(_) if !requests.is_empty() => stored::write(&path, requests)?,
        _ => stored::remove(&path)?,
    }
    Ok(true)
}

/// Applies the request that is kept under `name`, and forgets it.
#[function("state.run_request", outputter = "highstate")]
fn run_request(
    cx: &Ctx,
    #[default("default")] name: String,
    #[keywords] more: Map,
) -> Result<Value> {
    let Some(request) = all(cx)?.remove(&name) else { return Ok(Map::new().into()) };
    let mut options = request.get("kwargs").and_then(Value::as_map).cloned().unwrap_or_default();
    options.remove("test");
    options.extend(more);
    let results = cx.call("state.apply", Args::from(options).arg(request.get("mods")))?;
    clear_request(cx, Some(name))?;
    Ok(results)
}

fn all(cx: &Probe) -> Result<Map> {
    Ok(stored::read(&path(cx))?.unwrap_or_default())
}

fn path(cx: &Probe) -> PathBuf {
    cx.config().common.cachedir.join("req_state.p")
}
