//! The lab's temporary folder: a root for each daemon, and the commands under Salt's names.

use std::collections::HashMap;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use api::{Context, Result};
use tempfile::TempDir;
use value::{Map, Value, list, map, yaml};

use crate::plan::{Node, Plan};

pub const MASTER: &str = "master";

pub struct Layout {
    folder: TempDir,
    /// The `publish_port` and `ret_port` of each master.
    ports: HashMap<String, [u16; 2]>,
}

impl Layout {
    /// `programs` are the names under which the running binary goes on the lab's `PATH`.
    pub fn create(plan: &Plan, programs: &[&str]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("sylvite-lab-").tempdir();
        let masters = plan.syndics.iter().map(|syndic| syndic.id.as_str()).chain([MASTER]);
        let ports = free_ports(masters).context(|| "Cannot find a free port")?;
        let layout = Self { folder: folder.context(|| "Cannot make the lab's folder")?, ports };
        layout.link(programs).context(|| format!("Cannot fill {}", layout.bin().display()))?;
        layout.configure_master(plan, MASTER, &plan.master, Map::new())?;
        for Node { id, under, settings } in &plan.syndics {
            let port = layout.ret_port(under);
            let link = map! { "syndic_master" => "127.0.0.1", "syndic_master_port" => port };
            layout.configure_master(plan, id, settings, link)?;
            layout.configure_minion(id, id, &Map::new())?;
        }
        for Node { id, under, settings } in &plan.minions {
            layout.configure_minion(id, under, settings)?;
        }
        Ok(layout)
    }

    fn configure_master(
        &self,
        plan: &Plan,
        node: &str,
        settings: &Map,
        mut wiring: Map,
    ) -> Result<()> {
        let mut usual = map! {
            "id" => "lab",
            "file_roots" => map! { "base" => list![plan.dir.join("states")] },
            "pillar_roots" => map! { "base" => list![plan.dir.join("pillar")] },
        };
        usual.extend(
            plan.syndics.iter().any(|it| it.under == node).then_some(("order_masters", true)),
        );
        let [publish_port, ret_port] = self.ports[node];
        wiring.extend(map! { "interface" => "127.0.0.1", "publish_port" => publish_port, "ret_port" => ret_port });
        self.configure(node, "master", [&usual, settings, &wiring])
    }

    fn configure_minion(&self, id: &str, master: &str, settings: &Map) -> Result<()> {
        let grains = map! { "grains" => map! { "lab_root" => self.root(id) } };
        let wiring =
            map! { "id" => id, "master" => "127.0.0.1", "master_port" => self.ret_port(master) };
        self.configure(id, "minion", [&grains, settings, &wiring])
    }

    pub fn ret_port(&self, master: &str) -> u16 {
        self.ports[master][1]
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn bin(&self) -> PathBuf {
        self.path().join("bin")
    }

    pub fn root(&self, node: &str) -> PathBuf {
        self.path().join(node)
    }

    pub fn config_dir(&self, node: &str) -> PathBuf {
        self.root(node).join("etc/salt")
    }

    /// What the daemon printed.
    pub fn log(&self, node: &str) -> PathBuf {
        self.root(node).join("console.log")
    }

    fn link(&self, programs: &[&str]) -> std::io::Result<()> {
        let binary = std::env::current_exe()?;
        fs::create_dir(self.bin())?;
        programs
            .iter()
            .try_for_each(|name| std::os::unix::fs::symlink(&binary, self.bin().join(name)))
    }

    fn fill_in_folder(&self, value: &mut Value) {
        match value {
            Value::Str(text) => {
                *value = text.replace("$LAB", &self.path().to_string_lossy()).into()
            }
            Value::Map(map) => map.iter_mut().for_each(|(_, value)| self.fill_in_folder(value)),
            _ => value.as_list_mut().into_iter().flatten().for_each(|it| self.fill_in_folder(it)),
        }
    }

    /// Later layers win, so the lab's wiring cannot be overridden.
    fn configure(&self, node: &str, role: &str, layers: [&Map; 3]) -> Result<()> {
        let mut settings = Map::new();
        for layer in layers {
            value::merge::update_map(&mut settings, layer, false);
        }
        settings.iter_mut().for_each(|(_, value)| self.fill_in_folder(value));
        // A socket's path has room for about a hundred bytes.
        settings.extend(map! { "root_dir" => self.root(node), "sock_dir" => "/run" });
        let (folder, text) =
            (self.config_dir(node), yaml::dump(&Value::from(settings), &yaml::Style::BLOCK));
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(role), text));
        written.context(|| format!("Cannot write to {}", folder.display()))
    }
}

fn free_ports<'a>(
    masters: impl Iterator<Item = &'a str>,
) -> std::io::Result<HashMap<String, [u16; 2]>> {
    // All are held until the end, so that none is given out twice.
    let mut held = Vec::new();
    let mut port = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.local_addr().map(|address| address.port()).inspect(|_| held.push(listener))
    };
    masters.map(|master| Ok((master.into(), [port()?, port()?]))).collect()
}
