//! `lab.yaml`: which minions to start and what to run.

use std::path::{Path, PathBuf};

use api::{Context, Result, bail};
use value::{Map, Value};

const KEYS: [&str; 3] = ["master", "minions", "commands"];

/// Folder names in a lab that are not a minion's.
const RESERVED_IDS: [&str; 2] = ["master", "bin"];

pub struct Plan {
    /// Absolute. It holds `lab.yaml`, `states/` and `pillar/`.
    pub dir: PathBuf,
    /// The master's settings.
    pub master: Map,
    /// Each minion's id and settings.
    pub minions: Vec<(String, Map)>,
    pub commands: Vec<String>,
}

impl Plan {
    pub fn read(dir: &Path) -> Result<Self> {
        let file = dir.join("lab.yaml");
        let document = config::read_file(&file)?;
        let at = |path: &[Value]| config::Place::in_file(&file, path);
        if let Some(stray) = document.keys().find(|key| !KEYS.iter().any(|known| *key == known)) {
            bail!(
                "{}: '{stray}' is not one of {}",
                at(std::slice::from_ref(stray)),
                KEYS.join(", ")
            );
        }
        let entry = |key: &str| document.get(key).cloned().unwrap_or_default();
        let named = |key: &str| format!("{}: '{key}'", at(&[key.into()]));
        let listed: Map = entry("minions").to().context(|| named("minions"))?;
        if listed.is_empty() {
            bail!("{}: a lab needs at least one minion under 'minions'", file.display());
        }
        let minions = listed.iter().map(|(id, settings)| {
            minion(id, settings)
                .context(|| format!("{}: minion '{id}'", at(&["minions".into(), id.clone()])))
        });
        Ok(Self {
            dir: std::path::absolute(dir)?,
            master: entry("master").to().context(|| named("master"))?,
            minions: minions.collect::<Result<_>>()?,
            commands: entry("commands").to().context(|| named("commands"))?,
        })
    }
}

fn minion(id: &Value, settings: &Value) -> Result<(String, Map)> {
    let id: String = id.to()?;
    let plain = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_');
    if !(id.starts_with(char::is_alphanumeric) && id.chars().all(plain)) {
        bail!("an id here is letters and digits, with '.', '-' or '_' between them");
    }
    if RESERVED_IDS.contains(&id.as_str()) {
        bail!("the lab uses that name for a folder of its own");
    }
    Ok((id, settings.to()?))
}
