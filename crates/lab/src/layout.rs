//! The lab's temporary folder: a root for each daemon, and the commands under Salt's names.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use api::{Context, Result};
use tempfile::TempDir;
use value::{Map, Value, list, map, yaml};

use crate::Plan;

pub const MASTER: &str = "master";

pub struct Layout {
    folder: TempDir,
    pub ret_port: u16,
}

impl Layout {
    /// `programs` are the names under which the running binary goes on the lab's `PATH`.
    pub fn create(plan: &Plan, programs: &[&str]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("sylvite-lab-").tempdir();
        let [publish_port, ret_port] = free_ports().context(|| "Cannot find a free port")?;
        let layout = Self { folder: folder.context(|| "Cannot make the lab's folder")?, ret_port };
        layout.link(programs).context(|| format!("Cannot fill {}", layout.bin().display()))?;
        let master = map! {
            "id" => "lab",
            "file_roots" => map! { "base" => list![plan.dir.join("states")] },
            "pillar_roots" => map! { "base" => list![plan.dir.join("pillar")] },
        };
        let wiring = map! { "interface" => "127.0.0.1", "publish_port" => publish_port, "ret_port" => ret_port };
        layout.configure(MASTER, "master", [&master, &plan.master, &wiring])?;
        for (id, settings) in &plan.minions {
            let grains = map! { "grains" => map! { "lab_root" => layout.root(id) } };
            let wiring = map! { "id" => id, "master" => "127.0.0.1", "master_port" => ret_port };
            layout.configure(id, "minion", [&grains, settings, &wiring])?;
        }
        Ok(layout)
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

    /// Later layers win, so the lab's wiring cannot be overridden.
    fn configure(&self, node: &str, role: &str, layers: [&Map; 3]) -> Result<()> {
        let mut settings = Map::new();
        for layer in layers {
            value::merge::update_map(&mut settings, layer, false);
        }
        // A socket's path has room for about a hundred bytes.
        settings.extend(map! { "root_dir" => self.root(node), "sock_dir" => "/run" });
        let (folder, text) =
            (self.config_dir(node), yaml::dump(&Value::from(settings), &yaml::Style::BLOCK));
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(role), text));
        written.context(|| format!("Cannot write to {}", folder.display()))
    }
}

fn free_ports() -> std::io::Result<[u16; 2]> {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second) = (bind()?, bind()?);
    Ok([first.local_addr()?.port(), second.local_addr()?.port()])
}
