//! The `docker_image` states.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::source::{Download, Source};
use host::survey::found;
use value::{Map, Value, list, map};

use super::engine::{Engine, escaped};
use super::reference::Reference;
use super::registry;
use crate::data::{Fields, append};

pub const STATES: Module = Module::new("docker_image", &[Absent::STATE, Present::STATE]);

/// Pulls, builds or loads an image that is not here.
#[derive(Args)]
#[args(state = "docker_image.present", open)]
#[args(unsupported("sls", "base", "pillar", "insecure_registry", "kwargs"))]
struct Present {
    /// The image.
    name: String,
    /// Its tag, which `build` and `load` need.
    tag: Option<String>,
    /// A folder on this host to build it from.
    build: Option<PathBuf>,
    /// An archive from `docker save` to load it from: a path, or a `salt://` or web URL.
    load: Option<String>,
    /// Whether that is done even if the image is here.
    force: bool,
    /// Seconds for which a pull may stall.
    #[default(60)]
    client_timeout: Duration,
    /// The Dockerfile, relative to `build`.
    dockerfile: Option<PathBuf>,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.decide(cx, self.force)
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.decide(cx, true).map(Some)
    }
}

impl Present {
    fn decide(&self, cx: &Probe, force: bool) -> Result<Plan<'_>> {
        let action = self.action()?;
        let image =
            self.tag.as_ref().map_or(self.name.clone(), |tag| format!("{}:{tag}", self.name));
        let engine = Engine::of(cx)?.with_patience(self.client_timeout);
        let before = found(cx, engine.image(&image))?;
        if before.is_some() && !force {
            return Ok(Plan::satisfied(format!("Image {image} already present")));
        }
        Ok(Plan::change(Outcome::pending(format!("Image {image} will be {action}")), move |cx| {
            let changes = self.obtain(cx, &engine, &image)?;
            let after = engine.image(&image)?.unwrap_or_default();
            if before.is_some_and(|before| before.at("Id") == after.at("Id")) {
                let name = if action == "pulled" { &image } else { &self.name };
                let comment = format!("Image '{name}' was {action}, but there were no changes");
                return Ok(Outcome::success(comment));
            }
            Ok(Outcome::success(format!("Image '{image}' was {action}")).with_changes(changes))
        }))
    }

    fn action(&self) -> Result<&'static str> {
        match (&self.build, &self.load) {
            (None, None) => Ok("pulled"),
            (Some(_), Some(_)) => bail!("Only one of 'build', 'load', or 'sls' is permitted."),
            _ if self.tag.is_none() => {
                bail!(
                    "The 'tag' argument is required if any one of 'build', 'load', or 'sls' is used."
                )
            }
            (Some(_), None) => Ok("built"),
            (None, Some(_)) => Ok("loaded"),
        }
    }

    fn obtain(&self, cx: &Ctx, engine: &Engine, image: &str) -> Result<Map> {
        let started = Instant::now();
        let mut changes = match (&self.build, &self.load) {
            (Some(folder), _) => (self.build(cx, engine, folder, image))
                .context(|| format!("Encountered error building {} as {image}", folder.display())),
            (_, Some(source)) => load(cx, engine, source, image)
                .context(|| format!("Encountered error loading {source} as {image}")),
            _ => registry::pull(cx, engine, image)
                .context(|| format!("Encountered error pulling {image}")),
        }?;
        changes.insert("Time_Elapsed", started.elapsed().as_secs_f64());
        Ok(changes)
    }

    /// Through the `docker` program, which knows `.dockerignore` and BuildKit.
    fn build(&self, cx: &Ctx, engine: &Engine, folder: &Path, image: &str) -> Result<Map> {
        let file = self.dockerfile.as_ref().map(|file| folder.join(file));
        let command = engine.program("docker").args(["build", "--force-rm", "--tag", image]);
        let command = command.option("--file", file.as_ref().map(|file| file.display()));
        command.arg("--").arg(folder).run(cx)?.check()?;
        let built = engine.image(image)?.context(|| "The builder did not give it to the engine")?;
        Ok(map! { "Id" => short_id(&built), "Image" => built.at("RepoTags") })
    }
}

fn short_id(image: &Value) -> &str {
    image.text("Id").trim_start_matches("sha256:").get(..12).unwrap_or_default()
}

fn load(cx: &Ctx, engine: &Engine, source: &str, image: &str) -> Result<Map> {
    let archive = Source::parse(source, cx.saltenv())?.require(cx, Download::default())?;
    let output = engine.program("docker").args(["load", "--input"]).arg(archive).run(cx)?;
    let output = output.check()?.text();
    let lines = output.lines().filter(|line| line.starts_with("Loaded image"));
    let names: Vec<_> = lines.filter_map(|line| line.rsplit(' ').next()).collect();
    let loaded = match names[..] {
        [only] => only,
        _ if names.contains(&image) => image,
        _ => bail!("It holds {} images, and none has that name", names.len()),
    };
    let Reference { repository, version } = Reference::parse(image);
    let query = format!("repo={}&tag={}", escaped(repository), escaped(version));
    engine.post(cx, &format!("/images/{}/tag?{query}", escaped(loaded)), ())?;
    let details = engine.image(image)?.unwrap_or_default();
    Ok(map! { "Path" => source, "Layers" => list![short_id(&details)], "Image" => image })
}

/// Removes images by name. An image that has other names keeps those.
#[derive(Args)]
#[args(state = "docker_image.absent")]
struct Absent {
    /// The image.
    name: String,
    /// Several images, in place of `name`.
    images: Option<Vec<String>>,
    /// Whether one that a stopped container uses is removed too.
    force: bool,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let engine = Engine::of(cx)?;
        let names = self.images.as_deref().unwrap_or(std::slice::from_ref(&self.name));
        let mut present = Vec::new();
        for name in names {
            present.extend(found(cx, engine.image(name))?.map(|image| listed_name(name, &image)));
        }
        let listed = present.join(", ");
        let (would, did) = match (names, present.len()) {
            ([name], 0) => return Ok(Plan::satisfied(format!("Image {name} is not present"))),
            (_, 0) => return Ok(Plan::satisfied("All specified images are not present")),
            (_, 1) => {
                (format!("Image {listed} will be removed"), format!("Image {listed} was removed"))
            }
            _ => (
                format!("The following images will be removed: {listed}"),
                format!("The following images were removed: {listed}"),
            ),
        };
        Ok(Plan::change(Outcome::pending(would), move |cx| {
            Ok(Outcome::success(did).with_changes(self.remove(cx, &engine, &present)?))
        }))
    }
}

/// `name` with the tag that it implies.
fn listed_name(name: &str, image: &Value) -> String {
    let tagged = format!("{name}:latest");
    if image.items("RepoTags").contains(&Value::from(&tagged)) { tagged } else { name.into() }
}

impl Absent {
    fn remove(&self, cx: &Ctx, engine: &Engine, names: &[String]) -> Result<Map> {
        let mut changes = Map::new();
        for name in names {
            let path = format!("/images/{}?force={}", escaped(name), self.force);
            let removed = engine.delete(cx, &path).context(|| format!("Failed to remove {name}"));
            let removed = removed.map_err(|error| error.with_changes(changes.clone()))?;
            changes.get_or_insert("Layers", list![]);
            for id in removed.as_list().into_iter().flatten().filter_map(|it| it.get("Deleted")) {
                append(&mut changes, "Layers", id);
            }
            append(&mut changes, "Tags", name);
        }
        changes.insert("retcode", 0);
        Ok(changes)
    }
}
