//! Registries, as the engine reaches them: with its mirrors, proxies and certificates.

use std::time::Instant;

use api::{Context, Ctx, Probe, Result};
use value::{Map, map};

use super::credentials;
use super::engine::{Engine, escaped};
use super::reference::Reference;
use crate::data::{Fields, append};

/// What a tag stands for, here and in its registry.
pub struct Digests {
    /// `None` if the image is not here, or did not come from that repository.
    pub local: Option<String>,
    pub registry: String,
}

impl Digests {
    pub fn of(cx: &Probe, engine: &Engine, image: &str) -> Result<Self> {
        let reference = Reference::parse(image);
        let path = format!("/distribution/{}/json", escaped(image));
        let answer = logged_in(cx, engine, &reference)?.get(&path);
        let answer = answer.context(|| format!("Failed to ask the registry about {image}"))?;
        let registry = answer.text("Descriptor/digest").to_owned();

        let here = engine.image(image)?.unwrap_or_default();
        let names = here.items("RepoDigests").iter().filter_map(|name| name.as_str());
        let known = names.map(Reference::parse).filter(|it| it.place() == reference.place());
        // One image can have several digests, as when its index gains a platform.
        let local = known.map(|it| it.version).max_by_key(|digest| *digest == registry);
        Ok(Self { local: local.map(Into::into), registry })
    }

    pub fn differ(&self) -> bool {
        self.local.as_ref() != Some(&self.registry)
    }
}

fn logged_in(cx: &Probe, engine: &Engine, image: &Reference) -> Result<Engine> {
    Ok(engine.with_login(credentials::header(cx, image.place().0)?))
}

/// Pulls an image, and reports as Salt's `docker.pull` does.
pub fn pull(cx: &Ctx, engine: &Engine, image: &str) -> Result<Map> {
    let (reference, started) = (Reference::parse(image), Instant::now());
    let (repository, version) = (escaped(reference.repository), escaped(reference.version));
    let path = format!("/images/create?fromImage={repository}&tag={version}");
    let reports = logged_in(cx, engine, &reference)?.post_and_follow(cx, &path)?;

    let mut result = map! { "Time_Elapsed" => started.elapsed().as_secs_f64(), "retcode" => 0 };
    let mut layers = Map::new();
    for report in &reports {
        match report.text("status") {
            "Already exists" => append(&mut layers, "Already_Pulled", report.text("id")),
            "Pull complete" => append(&mut layers, "Pulled", report.text("id")),
            other => result.extend(other.strip_prefix("Status: ").map(|it| ("Status", it))),
        }
    }
    result.extend((!layers.is_empty()).then_some(("Layers", layers)));
    Ok(result)
}
