//! The names of images: `[registry/]repository[:tag][@digest]`.

pub const HUB: &str = "docker.io";

pub struct Reference<'a> {
    /// With its registry, if one was written.
    pub repository: &'a str,
    /// The digest, or else the tag.
    pub version: &'a str,
}

impl<'a> Reference<'a> {
    pub fn parse(image: &'a str) -> Self {
        let (named, digest) = image.split_once('@').map_or((image, None), |it| (it.0, Some(it.1)));
        let tagged = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (repository, tag) = tagged.unwrap_or((named, "latest"));
        Self { repository, version: digest.unwrap_or(tag) }
    }

    /// The registry and the path in it, however Docker Hub's were abbreviated.
    pub fn place(&self) -> (&'a str, &'a str) {
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        let split = self.repository.split_once('/').filter(|(first, _)| is_host(first));
        match split.unwrap_or((HUB, self.repository)) {
            (HUB | "index.docker.io", path) => (HUB, path.strip_prefix("library/").unwrap_or(path)),
            elsewhere => elsewhere,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag() {
        for (image, place, version) in [
            ("redis", (HUB, "redis"), "latest"),
            ("docker.io/library/redis:7", (HUB, "redis"), "7"),
            ("team/app:1", (HUB, "team/app"), "1"),
            ("localhost:5000/app", ("localhost:5000", "app"), "latest"),
            ("r.test/a/b:1@sha256:00", ("r.test", "a/b"), "sha256:00"),
        ] {
            let reference = Reference::parse(image);
            assert_eq!((reference.place(), reference.version), (place, version));
        }
    }
}
