//! The `docker` functions.

use std::time::Duration;

use api::{Context, Ctx, Module, Probe, Result, function};
use value::{Map, Value, map};

use super::container::Container;
use super::engine::Engine;
use super::registry::{self, Digests};
use crate::data::{Fields, change};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("docker", &[
    EXISTS, INSPECT_CONTAINER, INSPECT_IMAGE, LIST_CONTAINERS, PULL, RESTART, START, STATE, STOP,
    TAG_DIGESTS,
]).available_if(|cx| Engine::of(cx)?.check_socket());

fn container(cx: &Probe, name: &str) -> Result<Container> {
    Container::require(&Engine::of(cx)?, name)
}

/// Returns whether a container exists.
#[function("docker.exists")]
fn exists(cx: &Probe, name: String) -> Result<bool> {
    Ok(Engine::of(cx)?.container(&name)?.is_some())
}

/// Returns `running`, `paused` or `stopped`.
#[function("docker.state")]
fn state(cx: &Probe, name: String) -> Result<&'static str> {
    Ok(container(cx, &name)?.state())
}

/// Returns what the engine knows of a container.
#[function("docker.inspect_container")]
fn inspect_container(cx: &Probe, name: String) -> Result<Value> {
    Ok(container(cx, &name)?.details)
}

/// Returns what the engine knows of an image.
#[function("docker.inspect_image")]
fn inspect_image(cx: &Probe, name: String) -> Result<Value> {
    Engine::of(cx)?.image(&name)?.context(|| format!("Error 404: No such image: {name}"))
}

/// Returns the names of the containers that run, or with `all` of every one.
#[function("docker.list_containers", open)]
fn list_containers(cx: &Probe, all: bool) -> Result<Vec<String>> {
    let listed = Engine::of(cx)?.get(&format!("/containers/json?all={all}"))?;
    let names = listed.as_list().into_iter().flatten().flat_map(|it| it.items("Names"));
    let mut names: Vec<String> = names.map(|it| it.to_string().replacen('/', "", 1)).collect();
    names.sort();
    Ok(names)
}

/// Pulls an image.
#[function("docker.pull", unsupported("insecure_registry", "api_response"))]
fn pull(cx: &Ctx, image: String, #[default(60)] client_timeout: Duration) -> Result<Map> {
    registry::pull(cx, &Engine::of(cx)?.with_patience(client_timeout), &image)
}

/// Returns the digest that an image's tag has here (`local`) and in its `registry`, without pulling.
#[function("docker.tag_digests")]
fn tag_digests(cx: &Probe, image: String, #[default(60)] client_timeout: Duration) -> Result<Map> {
    let digests = Digests::of(cx, &Engine::of(cx)?.with_patience(client_timeout), &image)?;
    Ok(map! { "local" => digests.local, "registry" => digests.registry })
}

fn moved(container: &Container, wanted: &str) -> Result<Map> {
    let now = container.state_now()?;
    Ok(map! { "result" => now == Some(wanted), "state" => change(container.state(), now) })
}

fn refused(container: &Container, why: &str) -> Map {
    let (name, state) = (container.name(), container.state());
    let comment = format!("Container '{name}' {why}");
    map! { "result" => false, "state" => change(state, state), "comment" => comment }
}

/// Starts a container.
#[function("docker.start")]
fn start(cx: &Ctx, name: String) -> Result<Map> {
    let container = container(cx, &name)?;
    match container.state() {
        "running" => Ok(refused(&container, "already running")),
        "paused" => Ok(refused(&container, "is paused, cannot start")),
        _ => container.start(cx).and_then(|()| moved(&container, "running")),
    }
}

/// Stops a container, and kills it after `timeout` seconds.
#[function("docker.stop", open)]
fn stop(cx: &Ctx, name: String, timeout: Option<u32>, unpause: bool) -> Result<Map> {
    let container = container(cx, &name)?;
    match container.state() {
        "stopped" => Ok(refused(&container, "already stopped")),
        "paused" if !unpause => {
            Ok(refused(&container, "is paused, run with unpause=True to unpause before stopping"))
        }
        _ => container.stop(cx, timeout).and_then(|()| moved(&container, "stopped")),
    }
}

/// Restarts a container, which has `timeout` seconds to stop.
#[function("docker.restart")]
fn restart(cx: &Ctx, name: String, #[default(10)] timeout: u32) -> Result<Map> {
    let container = container(cx, &name)?;
    container.restart(cx, timeout)?;
    let mut result = moved(&container, "running")?;
    if result.get("result").is_some_and(Value::is_truthy) {
        result.insert("restarted", true);
    }
    Ok(result)
}
