//! A Compose project: what its files ask for, and the containers that it has.

use std::path::{Path, PathBuf};

use api::{Args, Probe, Result, bail};
use host::arguments::Pairs;
use host::process::Command;
use value::{Map, OneOrMany, Value, json, map};

use crate::data::{Fields, printed};
use crate::docker::container::Container;
use crate::docker::engine::{Engine, escaped};

#[derive(Args)]
pub struct Location {
    /// The project's folder.
    pub name: PathBuf,
    /// Its Compose files, relative to that folder. By default Compose looks for them.
    #[default]
    files: OneOrMany<String>,
    /// The project's name, if not the one that Compose gives it.
    project: Option<String>,
    /// The profiles to enable.
    #[default]
    profiles: OneOrMany<String>,
    /// Variables for the files to refer to.
    #[default]
    env: Pairs,
}

pub struct Project {
    pub engine: Engine,
    /// Compose with the project's name and profiles, but not its files.
    program: Command,
    files: Vec<String>,
    /// The files, merged and with everything filled in.
    model: Value,
}

impl Location {
    /// Whether the folder is gone, and no container came from it.
    pub fn has_left_nothing(&self, cx: &Probe) -> Result<bool> {
        if !self.name.is_absolute() || self.name.exists() {
            return Ok(false);
        }
        let listed = Engine::of(cx)?.get("/containers/json?all=1")?;
        let came_from_it = |container: &Value| {
            let folder = container.text("Labels/com.docker.compose.project.working_dir");
            Path::new(folder).starts_with(&self.name)
        };
        Ok(!listed.as_list().unwrap_or_default().iter().any(came_from_it))
    }

    pub fn open(&self, cx: &Probe) -> Result<Project> {
        if !self.name.is_absolute() || !self.name.is_dir() {
            bail!("'{}' is not the absolute path of a folder", self.name.display());
        }
        let engine = Engine::of(cx)?;
        let program = (compose(cx, &engine)?.cwd(&self.name).envs(self.env.variables()))
            .args(["--ansi", "never"])
            .option("--project-name", self.project.as_ref())
            .args(self.profiles.iter().map(|profile| format!("--profile={profile}")));
        let files = self.files.iter().map(|file| format!("--file={file}")).collect();
        let mut project = Project { engine, program, files, model: Value::Null };
        project.model = printed(project.command().args(["config", "--format", "json"]).query(cx)?)?;
        Ok(project)
    }
}

/// Docker's plugin, or else the program by itself.
fn compose(cx: &Probe, engine: &Engine) -> Result<Command> {
    for program in [engine.program("docker").arg("compose"), engine.program("docker-compose")] {
        let version = program.clone().args(["version", "--short"]).query(cx);
        if version.is_ok_and(|it| it.success() && !it.text().starts_with("1.")) {
            return Ok(program);
        }
    }
    bail!("Neither 'docker compose' nor 'docker-compose' is installed in version 2 or later")
}

pub fn label<'a>(container: &'a Container, name: &str) -> &'a str {
    let label = container.details.at("Config/Labels").get(&format!("com.docker.compose.{name}"));
    label.and_then(Value::as_str).unwrap_or_default()
}

impl Project {
    pub fn command(&self) -> Command {
        self.program.clone().args(&self.files)
    }

    pub fn name(&self) -> &str {
        self.model.text("name")
    }

    /// Those of the profiles that are enabled.
    pub fn services(&self) -> Map {
        self.model.entries("services")
    }

    /// The services of every profile.
    pub fn declared(&self, cx: &Probe) -> Result<Vec<String>> {
        let listed = self.command().args(["--profile=*", "config", "--services"]).query(cx)?;
        Ok(listed.check()?.text().lines().map(Into::into).collect())
    }

    /// Without those of `compose run`.
    pub fn containers(&self) -> Result<Vec<Container>> {
        let mut containers = Vec::new();
        for listed in self.labelled("/containers/json?all=1&")?.as_list().unwrap_or_default() {
            containers.extend(Container::find(&self.engine, listed.text("Id"))?);
        }
        containers.retain(|container| label(container, "oneoff") != "True");
        containers.sort_by(|one, other| one.name().cmp(other.name()));
        Ok(containers)
    }

    pub fn networks(&self) -> Result<Vec<String>> {
        Ok(names(self.labelled("/networks?")?.as_list().unwrap_or_default()))
    }

    pub fn volumes(&self) -> Result<Vec<String>> {
        Ok(names(self.labelled("/volumes?")?.items("Volumes")))
    }

    fn labelled(&self, list: &str) -> Result<Value> {
        let filters =
            map! { "label" => vec![format!("com.docker.compose.project={}", self.name())] };
        self.engine.get(&format!("{list}filters={}", escaped(&json::dump(&filters.into()))))
    }

    /// Each service's hash, as Compose would put it in a label of a container made now.
    ///
    /// `config --hash` does not read an `env_file` as `up` does, so it is given the finished model.
    pub fn hashes(&self, cx: &Probe, containers: &[Container]) -> Result<Map> {
        let mut model = self.model.clone();
        let services = model.as_map_mut().and_then(|it| it.get_mut("services")?.as_map_mut());
        for (_, service) in services.into_iter().flat_map(Map::iter_mut) {
            service.as_map_mut().into_iter().for_each(|it| name_containers(it, containers));
        }
        let command = self.program.clone().args(["--file=-", "config", "--hash=*"]);
        let output = command.stdin(json::dump(&model)).query(cx)?.check()?.text();
        Ok(output.lines().filter_map(|line| line.split_once(' ')).collect())
    }
}

/// Where a service shares another's namespace, `up` hashes the id of that one's first container.
fn name_containers(service: &mut Map, containers: &[Container]) {
    for setting in ["network_mode", "ipc", "pid"] {
        let other = service.get_str(setting).and_then(|it| it.strip_prefix("service:"));
        if let Some(first) = containers.iter().find(|it| Some(label(it, "service")) == other) {
            service.insert(setting, format!("container:{}", first.id()));
        }
    }
}

fn names(objects: &[Value]) -> Vec<String> {
    let mut names: Vec<String> = objects.iter().map(|it| it.text("Name").into()).collect();
    names.sort();
    names
}
