//! What `compose up` would do, and what it did. Compose's own dry run waits for ever on services
//! that depend on each other, so this applies its rules to the containers' labels.

use api::{Probe, Result};
use value::{Map, Value};

use super::project::{Project, label};
use crate::data::Fields;
use crate::docker::container::Container;

/// Each service that is not as the files say, with what will become of it.
pub fn pending(cx: &Probe, project: &Project, containers: &[Container]) -> Result<Map> {
    let (services, hashes) = (project.services(), project.hashes(cx, containers)?);
    let mut pending = Map::new();
    for (name, service) in &services {
        let own: Vec<_> = containers.iter().filter(|it| *name == label(it, "service")).collect();
        let image = project.engine.image(&image_of(project, name, service))?.unwrap_or_default();
        let is_stale = |container: &&Container| {
            hashes.get_str(name) != Some(label(container, "config-hash"))
                || container.details.at("Image") != image.at("Id")
        };
        let is_idle = |container: &&Container| {
            container.state() == "stopped"
                && !(is_awaited(name, &services) && has_succeeded(container))
        };
        let replicas = ["scale", "deploy/replicas"].iter().find_map(|it| service.at(it).to().ok());
        let verdict = match (own.len(), replicas.unwrap_or(1_usize)) {
            (0, 1..) => "created",
            _ if own.iter().any(is_stale) => "recreated",
            (has, wanted) if has != wanted => "scaled",
            _ if own.iter().any(is_idle) => "started",
            _ => continue,
        };
        pending.insert(name, verdict);
    }
    Ok(pending)
}

/// The services that have containers and are no longer in the files.
pub fn orphans(cx: &Probe, project: &Project, containers: &[Container]) -> Result<Map> {
    let services = project.services();
    let mut names: Vec<_> = containers.iter().map(|it| label(it, "service")).collect();
    names.retain(|name| !services.contains_key(*name));
    let declared = if names.is_empty() { Vec::new() } else { project.declared(cx)? };
    names.retain(|name| !declared.iter().any(|it| it == name));
    Ok(names.into_iter().map(|name| (name, "removed")).collect())
}

/// Each service whose containers are not what they were, with what became of it.
pub fn happened(before: &[Container], after: &[Container]) -> Map {
    let mut happened = Map::new();
    for service in after.iter().chain(before).map(|it| label(it, "service")) {
        let fields = |containers: &[Container], field: &str| -> Vec<String> {
            let own = containers.iter().filter(|it| label(it, "service") == service);
            own.map(|it| it.details.text(field).into()).collect()
        };
        let (old, new) = (fields(before, "Id"), fields(after, "Id"));
        let verdict = match (old.len(), new.len()) {
            (0, _) => "created",
            (_, 0) => "removed",
            _ if !new.iter().any(|id| old.contains(id)) => "recreated",
            _ if old != new => "scaled",
            _ if fields(before, "State/StartedAt") != fields(after, "State/StartedAt") => "started",
            _ => continue,
        };
        happened.insert(service, verdict);
    }
    happened
}

fn image_of(project: &Project, name: &Value, service: &Value) -> String {
    match service.text("image") {
        "" => format!("{}-{name}", project.name()),
        image => image.into(),
    }
}

/// Whether it is a job, such as a migration, that another service waits to see end.
fn is_awaited(name: &Value, services: &Map) -> bool {
    let mut links = services.values().filter_map(|service| service.at("depends_on").get(name));
    links.any(|link| link.text("condition") == "service_completed_successfully")
}

fn has_succeeded(container: &Container) -> bool {
    container.details.text("State/Status") == "exited"
        && !container.details.at("State/ExitCode").is_truthy()
}
