//! The `docker_compose` states.

mod drift;
mod project;

use std::time::Duration;

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State};
use host::survey::found;
use project::{Location, Project, label};
use value::{Map, Value, map};

use super::container::Container;
use super::registry::{self, Digests};
use crate::data::{Fields, change};

pub const STATES: Module = Module::new("docker_compose", &[Down::STATE, Up::STATE]);

/// Changes, without the sections that are empty.
fn sections(mut changes: Map) -> Map {
    changes.retain(|_, section| section.is_truthy());
    changes
}

/// Keeps the services of a Compose project running as its files describe them.
#[derive(Args)]
#[args(state = "docker_compose.up")]
struct Up {
    #[flatten]
    location: Location,
    /// Whether the registries are asked about each image, and one whose tag has moved is pulled.
    pull: bool,
    /// Whether the containers of services that have left the files are removed.
    #[default(true)]
    remove_orphans: bool,
    /// Whether a change waits for the services to run and pass their health checks.
    wait: bool,
    /// Seconds that Compose may take.
    #[default(600)]
    timeout: Duration,
}

impl State for Up {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.decide(cx, false)
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.decide(cx, true).map(Some)
    }
}

impl Up {
    fn decide(&self, cx: &Probe, recreate: bool) -> Result<Plan<'_>> {
        let project = match self.location.open(cx) {
            // An earlier state may be about to write the files, or to install Compose.
            Err(error) if cx.scope.test => {
                let comment =
                    format!("The project would be brought up, if it can be read by then: {error}");
                return Ok(Plan::Done(Outcome::pending(comment)));
            }
            project => project?,
        };
        let before = found(cx, project.containers())?;
        let images = if self.pull { found(cx, moved_images(cx, &project))? } else { Map::new() };
        let mut services = drift::pending(cx, &project, &before)?;
        for (name, service) in &project.services() {
            if recreate || images.contains_key(service.at("image")) {
                services.get_or_insert(name, "recreated");
            }
        }
        if self.remove_orphans {
            services.extend(drift::orphans(cx, &project, &before)?);
        }
        if services.is_empty() {
            return Ok(Plan::satisfied(format!("Project '{}' is already up", project.name())));
        }
        let changes = sections(map! { "images" => images.clone(), "services" => services });
        let preview = Outcome::pending(format!("Project '{}' would be updated", project.name()));
        Ok(Plan::change(preview.with_changes(changes), move |cx| {
            let mut pulled = Map::new();
            let result = pull(cx, &project, images, &mut pulled);
            let result = result.and_then(|()| self.bring_up(cx, &project, recreate));
            let services = drift::happened(&before, &project.containers()?);
            let changes = sections(map! { "images" => pulled, "services" => services });
            result.map_err(|error| error.with_changes(changes.clone()))?;
            let did = if changes.is_empty() { "is already up" } else { "was updated" };
            Ok(Outcome::success(format!("Project '{}' {did}", project.name()))
                .with_changes(changes))
        }))
    }

    fn bring_up(&self, cx: &Ctx, project: &Project, recreate: bool) -> Result<()> {
        let command = (project.command().args(["up", "--detach", "--quiet-pull"]))
            .flag("--force-recreate", recreate)
            .flag("--remove-orphans", self.remove_orphans)
            .flag("--wait", self.wait);
        command.timeout(Some(self.timeout)).run(cx)?.check().map(drop)
    }
}

/// `{image: {old, new}}` for the tags that have moved. Images that are built here are left out.
fn moved_images(cx: &Probe, project: &Project) -> Result<Map> {
    let mut images = Map::new();
    for service in project.services().values() {
        if service.at("build").is_null() && service.text("pull_policy") != "never" {
            images.insert(service.text("image"), ());
        }
    }
    let mut moved = Map::new();
    for image in images.keys().map(Value::to_string) {
        let digests = Digests::of(cx, &project.engine, &image)?;
        if digests.differ() {
            moved.insert(image, change(digests.local, digests.registry));
        }
    }
    Ok(moved)
}

fn pull(cx: &Ctx, project: &Project, images: Map, pulled: &mut Map) -> Result<()> {
    for (image, digests) in images {
        let name = image.to_string();
        registry::pull(cx, &project.engine, &name).context(|| format!("Failed to pull {name}"))?;
        pulled.insert(image, digests);
    }
    Ok(())
}

/// Removes the containers and networks of a Compose project. Compose needs its files for that.
#[derive(Args)]
#[args(state = "docker_compose.down")]
struct Down {
    #[flatten]
    location: Location,
    /// Whether its volumes go too, with their data.
    volumes: bool,
    /// Seconds that Compose may take.
    #[default(600)]
    timeout: Duration,
}

impl State for Down {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.location.has_left_nothing(cx)? {
            return Ok(Plan::satisfied("The project's folder and containers are gone"));
        }
        let project = self.location.open(cx)?;
        let (name, before) = (project.name().to_owned(), self.remains(&project)?);
        if before.is_empty() {
            return Ok(Plan::satisfied(format!("Project '{name}' is already down")));
        }
        let preview = Outcome::pending(format!("Project '{name}' would be taken down"));
        Ok(Plan::change(preview.with_changes(before.clone()), move |cx| {
            let command = project.command().args(["--profile=*", "down", "--remove-orphans"]);
            let output =
                command.flag("--volumes", self.volumes).timeout(Some(self.timeout)).run(cx)?;
            let left = self.remains(&project)?;
            let outcome = match output.check() {
                Err(error) => Outcome::from(error),
                Ok(_) if left.is_empty() => {
                    Outcome::success(format!("Project '{name}' was taken down"))
                }
                Ok(_) => Outcome::failure(format!("Compose left {}", Value::from(left.clone()))),
            };
            Ok(outcome.with_changes(without(before, &left)))
        }))
    }
}

impl Down {
    /// What there is to remove, in the shape of the state's changes.
    fn remains(&self, project: &Project) -> Result<Map> {
        let removed =
            |names: Vec<String>| names.into_iter().map(|it| (it, "removed")).collect::<Map>();
        let service = |container: &Container| label(container, "service").to_owned();
        Ok(sections(map! {
            "services" => removed(project.containers()?.iter().map(service).collect()),
            "networks" => removed(project.networks()?),
            "volumes" => removed(if self.volumes { project.volumes()? } else { Vec::new() }),
        }))
    }
}

fn without(mut all: Map, left: &Map) -> Map {
    for (section, names) in all.iter_mut() {
        if let (Some(names), Some(left)) = (names.as_map_mut(), left.get(section)) {
            names.retain(|name, _| left.get(name).is_none());
        }
    }
    sections(all)
}
