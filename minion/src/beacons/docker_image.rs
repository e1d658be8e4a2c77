//! The `docker_image` beacon: whether the tags of images have moved in their registries.

use std::time::Duration;

use api::{Args, Ctx, Result, bail};
use value::{Map, OneOrMany, Value, map};

use super::{Beacon, setting};

/// Seconds that a registry may take. The other beacons wait meanwhile.
const PATIENCE: u32 = 15;

struct Images(Vec<Image>);

#[derive(Default)]
struct Image {
    name: String,
    /// The registry's digest at the last look.
    last: Option<Value>,
    /// So that a lasting fault is logged once.
    last_error: Option<String>,
}

pub fn build(settings: &Map) -> Result<Box<dyn Beacon>> {
    let names: OneOrMany<String> = setting(settings, "images")?;
    if names.is_empty() {
        bail!("'images' names no image");
    }
    let images = names.0.into_iter().map(|name| Image { name, ..Image::default() });
    Ok(Box::new(Images(images.collect())))
}

impl Image {
    /// The first look compares with the image that is here, which catches a move that happened
    /// while the minion was down.
    fn news(&mut self, digests: &Value) -> Option<Map> {
        let new = digests.get("registry")?.clone();
        let old = self.last.replace(new.clone()).or_else(|| digests.get("local").cloned())?;
        let name = &self.name;
        (old != new).then(|| map! { "image" => name, "old" => old, "new" => new, "tag" => name })
    }

    fn look(&mut self, cx: &Ctx) -> Option<Map> {
        let args = Args::new().arg(&self.name).with("client_timeout", PATIENCE);
        let digests = cx.call("docker.tag_digests", args);
        let error = digests.as_ref().err().map(ToString::to_string);
        if let Some(error) = error.as_ref().filter(|_| error != self.last_error) {
            tracing::error!("The beacon cannot watch the image '{}': {error}", self.name);
        }
        self.last_error = error;
        self.news(&digests.ok()?)
    }
}

impl Beacon for Images {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        Ok(self.0.iter_mut().filter_map(|image| image.look(cx)).collect())
    }

    /// Registries limit how often they may be asked.
    fn usual_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(300))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn news(local: Option<&str>, registry: &str) -> String {
        let mut image = Image::default();
        let look = |digest: char| {
            let digests = map! { "local" => local, "registry" => digest.to_string() };
            if image.news(&digests.into()).is_some() { '!' } else { '.' }
        };
        registry.chars().map(look).collect()
    }

    #[test]
    fn each_move_is_reported_once() {
        assert_eq!(news(Some("a"), "aabba"), "..!.!");
        assert_eq!(news(Some("a"), "bb"), "!.");
        assert_eq!(news(None, "aa"), "!.");
    }
}
