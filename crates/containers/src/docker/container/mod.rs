//! The `docker_container` states.

mod arguments;
mod control;
mod running;
mod spec;

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
pub use control::Container;
use host::survey::found;
use value::{Map, map};

use super::engine::Engine;
use crate::data::change;

pub const STATES: Module =
    Module::new("docker_container", &[Absent::STATE, running::Running::STATE, Stopped::STATE]);

/// Stops containers.
#[derive(Args)]
#[args(state = "docker_container.stopped", open)]
struct Stopped {
    /// The container.
    name: String,
    /// Several containers, in place of `name`.
    containers: Option<Vec<String>>,
    /// Seconds to wait before killing one. The default is its own `stop_timeout`, or 10.
    shutdown_timeout: Option<u32>,
    /// Whether a paused container is stopped too. Otherwise it fails the state.
    unpause: bool,
    /// Whether a container that does not exist fails the state.
    #[default(true)]
    error_on_absent: bool,
}

impl State for Stopped {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let engine = Engine::of(cx)?;
        let names = self.containers.as_deref().unwrap_or(std::slice::from_ref(&self.name));
        let (mut absent, mut active) = (Vec::new(), Vec::new());
        for name in names {
            match found(cx, Container::find(&engine, name))? {
                None => absent.push(name.as_str()),
                Some(container) if container.state() != "stopped" => active.push(container),
                Some(_) => {}
            }
        }
        self.check(&absent, &active)?;
        if active.is_empty() {
            let subject = match names {
                [name] => format!("Container '{name}' is"),
                _ => "All specified containers are".into(),
            };
            let or_absent = if absent.is_empty() { "" } else { "absent or " };
            return Ok(Plan::satisfied(format!("{subject} {or_absent}not running")));
        }
        let listed = active.iter().map(Container::name).collect::<Vec<_>>().join(", ");
        let preview = format!("The following container(s) will be stopped: {listed}");
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let did = format!("The following container(s) were stopped: {listed}");
            Ok(Outcome::success(did).with_changes(self.stop(cx, &active)?))
        }))
    }
}

impl Stopped {
    fn check(&self, absent: &[&str], active: &[Container]) -> Result<()> {
        let paused = active.iter().filter(|it| it.state() == "paused").map(Container::name);
        let paused: Vec<_> = paused.collect();
        let faults = [("absent", absent, self.error_on_absent), ("paused", &paused, !self.unpause)];
        let faults = faults.iter().filter(|(_, names, matters)| *matters && !names.is_empty());
        let faults = faults.map(|(fault, names, _)| {
            format!("The following container(s) are {fault}: {}", names.join(", "))
        });
        match faults.collect::<Vec<_>>().join(". ").as_str() {
            "" => Ok(()),
            faults => bail!("{faults}"),
        }
    }

    fn stop(&self, cx: &Ctx, containers: &[Container]) -> Result<Map> {
        let mut changes = Map::new();
        for container in containers {
            let stopped = container.stop(cx, self.shutdown_timeout);
            stopped.map_err(|error| error.with_changes(changes.clone()))?;
            let state = change(container.state(), "stopped");
            changes.insert(container.name(), map! { "result" => true, "state" => state });
        }
        Ok(changes)
    }
}

/// Removes a container, and leaves its volumes.
#[derive(Args)]
#[args(state = "docker_container.absent")]
struct Absent {
    /// The container.
    name: String,
    /// Whether a container that runs is killed. Otherwise it fails the state.
    force: bool,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let Some(container) = found(cx, Container::find(&Engine::of(cx)?, name))? else {
            return Ok(Plan::satisfied(format!("Container '{name}' does not exist")));
        };
        let how = match container.state() {
            "stopped" => Some("Successfully"),
            _ => self.force.then_some("Forcibly"),
        };
        let how =
            how.context(|| "Container is running, set force to True to forcibly remove it")?;
        let preview = Outcome::pending(format!("Container '{name}' will be removed"));
        Ok(Plan::change(preview, move |cx| {
            container.remove(cx)?;
            let did = Outcome::success(format!("{how} removed container '{name}'"));
            Ok(did.with_changes(map! { "removed" => vec![container.id()] }))
        }))
    }
}
