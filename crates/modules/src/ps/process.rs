//! One process, as `/proc` shows it.

use std::path::PathBuf;

use nix::unistd::{SysconfVar, sysconf};
use value::{Map, Value, repr};

use crate::kernel;

/// The kernel counts processor time for programs in hundredths of a second.
pub const TICKS: f64 = 100.0;
/// The longest name that the kernel keeps.
const NAME_LENGTH: usize = 15;

#[rustfmt::skip]
pub const ATTRIBUTES: [&str; 18] = [
    "cmdline", "cpu_num", "cpu_times", "create_time", "cwd", "environ", "exe", "gids", "memory_info",
    "name", "nice", "num_fds", "num_threads", "pid", "ppid", "status", "uids", "username",
];

pub struct Process {
    pub pid: u32,
    pub name: String,
    /// The fields of `stat`, from the third on.
    stat: Vec<String>,
}

pub fn page_size() -> u64 {
    sysconf(SysconfVar::PAGE_SIZE).ok().flatten().map_or(4096, |size| size as u64)
}

pub fn boot_time() -> u64 {
    kernel::numbers(&kernel::read("/proc/stat").unwrap_or_default(), "btime")
        .first()
        .copied()
        .unwrap_or(0)
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        let stat = kernel::read(format!("/proc/{pid}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let mut process = Self {
            pid,
            name: name.into(),
            stat: rest.split_whitespace().map(String::from).collect(),
        };
        if name.len() == NAME_LENGTH {
            let words = process.command_line();
            let whole = words
                .first()
                .and_then(|path| path.rsplit('/').next())
                .filter(|whole| whole.starts_with(name));
            process.name = whole.unwrap_or(name).into();
        }
        Some(process)
    }

    /// In order of id.
    pub fn all() -> Vec<Self> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::find(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    fn file(&self, name: &str) -> String {
        kernel::read(self.path(name)).unwrap_or_default()
    }

    /// By its number in proc(5).
    fn field(&self, number: usize) -> i64 {
        self.stat.get(number - 3).and_then(|field| field.parse().ok()).unwrap_or(0)
    }

    pub fn command_line(&self) -> Vec<String> {
        self.file("cmdline").split_terminator('\0').map(String::from).collect()
    }

    fn ids(&self, kind: &str) -> Vec<u64> {
        kernel::numbers(&self.file("status"), kind).into_iter().take(3).collect()
    }

    pub fn user(&self) -> String {
        let name =
            |uid: &u64| host::account::user_name(*uid as u32).unwrap_or_else(|| uid.to_string());
        self.ids("Uid").first().map(name).unwrap_or_default()
    }

    pub fn status(&self) -> &'static str {
        match self.stat.first().map(String::as_str) {
            Some("R") => "running",
            Some("S") => "sleeping",
            Some("D") => "disk-sleep",
            Some("T") => "stopped",
            Some("t") => "tracing-stop",
            Some("Z") => "zombie",
            Some("I") => "idle",
            Some("P") => "parked",
            _ => "dead",
        }
    }

    /// What each open file descriptor refers to.
    pub fn descriptors(&self) -> Vec<String> {
        let entries = self.path("fd").read_dir().into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some(entry.path().read_link().ok()?.to_string_lossy().into()))
            .collect()
    }

    pub fn ticks_used(&self) -> i64 {
        self.field(14) + self.field(15)
    }

    pub fn cpu_times(&self) -> Map {
        let fields = [
            ("user", 14),
            ("system", 15),
            ("children_user", 16),
            ("children_system", 17),
            ("iowait", 42),
        ];
        fields.into_iter().map(|(name, number)| (name, self.field(number) as f64 / TICKS)).collect()
    }

    pub fn memory(&self) -> Map {
        let pages: Vec<u64> =
            self.file("statm").split_whitespace().filter_map(|word| word.parse().ok()).collect();
        let fields = [
            ("rss", 1),
            ("vms", 0),
            ("shared", 2),
            ("text", 3),
            ("lib", 4),
            ("data", 5),
            ("dirty", 6),
        ];
        fields
            .into_iter()
            .map(|(name, index)| (name, pages.get(index).unwrap_or(&0) * page_size()))
            .collect()
    }

    /// One of [`ATTRIBUTES`].
    pub fn attribute(&self, name: &str) -> Option<Value> {
        Some(match name {
            "cmdline" => self.command_line().into(),
            "cpu_num" => self.field(39).into(),
            "cpu_times" => Value::tuple(self.cpu_times().values()),
            "create_time" => {
                repr::round(boot_time() as f64 + self.field(22) as f64 / TICKS, 2).into()
            }
            "cwd" | "exe" => self.path(name).read_link().ok().into(),
            "environ" => self
                .file(name)
                .split('\0')
                .filter_map(|pair| pair.split_once('='))
                .collect::<Map>()
                .into(),
            "gids" => Value::tuple(self.ids("Gid")),
            "memory_info" => Value::tuple(self.memory().values()),
            "name" => self.name.as_str().into(),
            "nice" => self.field(19).into(),
            "num_fds" => self.descriptors().len().into(),
            "num_threads" => self.field(20).into(),
            "pid" => self.pid.into(),
            "ppid" => self.field(4).into(),
            "status" => self.status().into(),
            "uids" => Value::tuple(self.ids("Uid")),
            "username" => self.user().into(),
            _ => return None,
        })
    }
}
