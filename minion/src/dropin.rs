//! The files in `minion.d` that keep the schedule and the beacons over a restart, as Salt's do.

use std::path::{Path, PathBuf};

use api::{Context, Result};
use config::Config;
use value::yaml::{self, Style};
use value::{Map, Value, map};

pub struct DropIn {
    file: &'static str,
    key: &'static str,
}

pub const SCHEDULE: DropIn = DropIn { file: "_schedule.conf", key: "schedule" };
pub const BEACONS: DropIn = DropIn { file: "beacons.conf", key: "beacons" };
/// Written by hand, and read again by `schedule.reload`.
pub const SCHEDULE_BY_HAND: DropIn = DropIn { file: "schedule.conf", key: "schedule" };

impl DropIn {
    pub fn path(&self, config: &Config) -> PathBuf {
        let folder =
            config.common.default_include.first().and_then(|glob| Path::new(glob).parent());
        config.dir().join(folder.unwrap_or(Path::new("minion.d"))).join(self.file)
    }

    pub fn read(&self, config: &Config) -> Result<Map> {
        let path = self.path(config);
        let stored = if path.exists() { config::read_file(&path)? } else { Map::new() };
        stored
            .get(self.key)
            .unwrap_or(&Value::Null)
            .to()
            .context(|| format!("{}: '{}'", path.display(), self.key))
    }

    pub fn text(&self, entries: impl Into<Value>) -> String {
        yaml::dump(&Value::from(map! { self.key => entries }), &Style::FILE)
    }

    pub fn write(&self, config: &Config, entries: &Map) -> Result<()> {
        let path = self.path(config);
        (path.parent().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| sys::atomic::write_synced(&path, self.text(entries).as_bytes(), 0o600))
            .context(|| format!("Cannot write {}", path.display()))
    }
}
