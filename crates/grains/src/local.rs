//! This host's grains: those collected, under those of its own modules, under those of its files.

use std::sync::{Arc, OnceLock};

use api::Grains;
use config::Config;
use parking_lot::Mutex;
use pattern::{Regex, glob};
use value::{Map, Value, map, merge};

use crate::groups::GROUPS;

pub struct LocalGrains {
    config: Arc<Config>,
    known: Mutex<Arc<Known>>,
    custom: Option<Arc<dyn Custom>>,
}

/// A site's own grain modules.
pub trait Custom: Send + Sync {
    /// `core` gives the grains that they are laid over.
    fn collect(&self, core: Arc<dyn Grains>) -> Map;
}

/// What has been found since the last reload.
struct Known {
    configured: Map,
    file: OnceLock<Map>,
    custom: OnceLock<Map>,
    groups: Arc<[OnceLock<Map>; GROUPS.len()]>,
    all: OnceLock<Map>,
}

impl Known {
    fn new(configured: Map) -> Arc<Self> {
        Self::sharing(
            configured,
            OnceLock::new(),
            Arc::new(std::array::from_fn(|_| OnceLock::new())),
        )
    }

    fn sharing(
        configured: Map,
        file: OnceLock<Map>,
        groups: Arc<[OnceLock<Map>; GROUPS.len()]>,
    ) -> Arc<Self> {
        Arc::new(Self { configured, file, custom: OnceLock::new(), groups, all: OnceLock::new() })
    }
}

impl LocalGrains {
    /// Reads nothing yet.
    pub fn new(config: Arc<Config>) -> Self {
        Self { known: Known::new(config.grains.grains.clone()).into(), config, custom: None }
    }

    #[must_use]
    pub fn with(self, custom: Arc<dyn Custom>) -> Self {
        Self { custom: Some(custom), ..self }
    }

    fn custom<'a>(&self, known: &'a Known) -> &'a Map {
        known.custom.get_or_init(|| {
            let core = Known::sharing(Map::new(), Map::new().into(), known.groups.clone());
            let core = Self { config: self.config.clone(), known: core.into(), custom: None };
            let collected = self.custom.as_ref().map(|custom| custom.collect(Arc::new(core)));
            self.allowed(collected.unwrap_or_default())
        })
    }

    fn group<'a>(&self, known: &'a Known, index: usize) -> &'a Map {
        known.groups[index].get_or_init(|| self.allowed((GROUPS[index].collect)(&self.config)))
    }

    fn file<'a>(&self, known: &'a Known) -> &'a Map {
        known.file.get_or_init(|| {
            let path = self.config.dir().join("grains");
            let read = path.is_file().then(|| config::read_file(&path));
            let skip = |error| tracing::warn!("Bad syntax in grains file! Skipping. {error}");
            self.allowed(read.and_then(|read| read.map_err(skip).ok()).unwrap_or_default())
        })
    }

    fn is_blocked(&self, name: &str) -> bool {
        let by_regex = |pattern| {
            Regex::new(pattern)
                .and_then(|regex| regex.fullmatch(name))
                .is_ok_and(|found| found.is_some())
        };
        self.config
            .grains
            .grains_blacklist
            .iter()
            .any(|pattern| glob::matches(pattern, name) || by_regex(pattern))
    }

    fn allowed(&self, mut grains: Map) -> Map {
        grains.retain(|name, _| !name.as_str().is_some_and(|name| self.is_blocked(name)));
        grains
    }

    fn overlay(&self, grains: &mut Map, layer: &Map) {
        if self.config.grains.grains_deep_merge {
            merge::update_map(grains, layer, false);
        } else {
            grains.extend(layer);
        }
    }
}

impl Grains for LocalGrains {
    fn all(&self) -> Map {
        let known = self.known.lock().clone();
        let collect = || {
            let mut grains: Map =
                (0..GROUPS.len()).flat_map(|index| self.group(&known, index)).collect();
            self.overlay(&mut grains, self.custom(&known));
            self.overlay(&mut grains, self.file(&known));
            self.overlay(&mut grains, &known.configured);
            grains
        };
        known.all.get_or_init(collect).clone()
    }

    fn get(&self, name: &str) -> Option<Value> {
        let known = self.known.lock().clone();
        let (configured, from_file) = (known.configured.get(name), self.file(&known).get(name));
        if let Some(own) =
            configured.or(from_file).filter(|_| !self.config.grains.grains_deep_merge)
        {
            return Some(own.clone());
        }
        let group = GROUPS.iter().position(|group| group.gives(name));
        let collected = group.and_then(|index| self.group(&known, index).get(name));
        let mut found = Map::new();
        for value in
            [collected, self.custom(&known).get(name), from_file, configured].into_iter().flatten()
        {
            self.overlay(&mut found, &map! { name => value });
        }
        found.remove(name)
    }

    /// As in Salt, the `grains` setting is read again too, so that editing it needs no restart.
    fn reload(&self) {
        let config = &self.config;
        let reread =
            config.file.exists().then(|| Config::load(config.role, &config.file, &Map::new()));
        let keep = |error| tracing::warn!("The grains setting stays as it was: {error}");
        let reread = reread.and_then(|reread| reread.map_err(keep).ok());
        *self.known.lock() = Known::new(reread.as_ref().unwrap_or(config).grains.grains.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use api::Grains;
    use config::{Config, Role};
    use value::{Map, Value, yaml};

    use super::{GROUPS, LocalGrains};

    fn grains(dir: &std::path::Path, settings: &str) -> LocalGrains {
        let settings: Map = yaml::load(settings).unwrap().to().unwrap();
        LocalGrains::new(Arc::new(Config::new(Role::Minion, dir.join("minion"), settings).unwrap()))
    }

    #[test]
    fn settings_win_over_the_file_and_the_file_over_what_is_collected() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("grains"), "{kernel: file, role: file, d: {a: 1}}").unwrap();
        let plain = grains(
            dir.path(),
            "{grains: {role: set, d: {b: 2}}, grains_blacklist: [num_*, 'mem_.+']}",
        );
        let found = ["kernel", "role", "d", "num_cpus", "mem_total"].map(|name| plain.get(name));
        assert_eq!(
            Value::from(found.to_vec()).to_string(),
            "['file', 'set', {'b': 2}, None, None]"
        );
        let deep = grains(dir.path(), "{grains: {d: {b: 2}}, grains_deep_merge: true}");
        assert_eq!(deep.get("d").unwrap().to_string(), "{'a': 1, 'b': 2}");
        std::fs::write(dir.path().join("grains"), "kernel: edited").unwrap();
        plain.reload();
        assert_eq!(plain.get("kernel"), Some("edited".into()));
    }

    #[test]
    fn one_grain_collects_one_group() {
        let dir = tempfile::tempdir().unwrap();
        let grains = grains(dir.path(), "id: web1");
        assert_eq!((grains.get("id"), grains.get("no such grain")), (Some("web1".into()), None));
        assert_eq!(
            grains.known.lock().groups.iter().filter(|group| group.get().is_some()).count(),
            1
        );
    }

    #[test]
    fn every_grain_can_be_asked_for_by_name() {
        let dir = tempfile::tempdir().unwrap();
        let grains = grains(dir.path(), "enable_fqdns_grains: false");
        for (name, value) in grains.all() {
            let name = name.to_string();
            assert_eq!(GROUPS.iter().filter(|group| group.gives(&name)).count(), 1, "{name}");
            assert_eq!(grains.get(&name), Some(value));
        }
    }
}
