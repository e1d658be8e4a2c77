//! `lab.yaml`: which minions to start and what to run.

use std::path::{Path, PathBuf};

use api::{Context, Result, bail};
use value::{Map, Value};

use crate::layout::MASTER;

const KEYS: [&str; 4] = ["master", "syndics", "minions", "commands"];
/// The entry of a syndic or a minion that names the syndic above it.
const UNDER: &str = "under";

/// Folder names in a lab that are not a minion's.
const RESERVED_IDS: [&str; 2] = ["master", "bin"];

#[derive(Default)]
pub struct Plan {
    /// Absolute. It holds `lab.yaml`, `states/` and `pillar/`.
    pub dir: PathBuf,
    /// The master's settings.
    pub master: Map,
    /// Each comes after the one that it is under.
    pub syndics: Vec<Node>,
    pub minions: Vec<Node>,
    pub commands: Vec<String>,
}

pub struct Node {
    pub id: String,
    /// The syndic whose master it is attached to, or [`MASTER`].
    pub under: String,
    /// A minion's settings, or those of a syndic's master.
    pub settings: Map,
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
        let read_nodes = |key: &str, nodes: &mut Vec<Node>, syndics: Option<usize>| -> Result<()> {
            for (id, settings) in entry(key).to::<Map>().context(|| named(key))? {
                let kind = key.trim_end_matches('s');
                let place = || format!("{}: {kind} '{id}'", at(&[key.into(), id.clone()]));
                let syndics = syndics.unwrap_or(nodes.len());
                nodes.push(node(&id, &settings, nodes, syndics).context(place)?);
            }
            Ok(())
        };
        let mut syndics = Vec::new();
        read_nodes("syndics", &mut syndics, None)?;
        let count = syndics.len();
        read_nodes("minions", &mut syndics, Some(count))?;
        let minions = syndics.split_off(count);
        if minions.is_empty() {
            bail!("{}: a lab needs at least one minion under 'minions'", file.display());
        }
        Ok(Self {
            dir: std::path::absolute(dir)?,
            master: entry("master").to().context(|| named("master"))?,
            syndics,
            minions,
            commands: entry("commands").to().context(|| named("commands"))?,
        })
    }
}

/// `earlier` are the nodes read so far, of which the first `syndics` are syndics.
fn node(id: &Value, settings: &Value, earlier: &[Node], syndics: usize) -> Result<Node> {
    let id: String = id.to()?;
    let plain = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_');
    if !(id.starts_with(char::is_alphanumeric) && id.chars().all(plain)) {
        bail!("an id here is letters and digits, with '.', '-' or '_' between them");
    }
    if RESERVED_IDS.contains(&id.as_str()) {
        bail!("the lab uses that name for a folder of its own");
    }
    if earlier.iter().any(|node| node.id == id) {
        bail!("a syndic has that name");
    }
    let mut settings: Map = settings.to()?;
    let under = settings.remove(UNDER).map_or(Ok(MASTER.into()), |name| name.to::<String>())?;
    if under != MASTER && !earlier[..syndics].iter().any(|syndic| syndic.id == under) {
        bail!("it is under '{under}', which is not among the syndics before it");
    }
    Ok(Node { id, under, settings })
}
