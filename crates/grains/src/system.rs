//! The kernel, how it was started, and what manages services.

use config::Config;
use host::process::{split, which};
use pattern::glob;
use value::{Map, Value, map};

use crate::read;

pub fn kernel(_: &Config) -> Map {
    let Ok(names) = nix::sys::utsname::uname() else { return Map::new() };
    map! {
        "localhost" => names.nodename().to_string_lossy(),
        "kernel" => names.sysname().to_string_lossy(),
        "nodename" => names.nodename().to_string_lossy(),
        "kernelrelease" => names.release().to_string_lossy(),
        "kernelversion" => names.version().to_string_lossy(),
        "cpuarch" => names.machine().to_string_lossy(),
        "ps" => "ps -efHww",
    }
}

pub fn boot(_: &Config) -> Map {
    let machine_id =
        read::file("/etc/machine-id").or_else(|| read::file("/var/lib/dbus/machine-id"));
    let mut grains: Map = machine_id.map(|id| ("machine_id", id)).into_iter().collect();
    let parameter = |word: &String| match word.split_once('=') {
        Some((name, value)) => Value::tuple([name, value]),
        None => Value::tuple([Value::from(word), Value::Null]),
    };
    let words = read::file("/proc/cmdline").and_then(|line| split(&line).ok());
    grains.extend(
        words.map(|words| ("kernelparams", words.iter().map(parameter).collect::<Value>())),
    );
    let variables = glob::expand("/sys/firmware/efi/efivars/SecureBoot-*");
    let secure =
        variables.iter().any(|path| std::fs::read(path).is_ok_and(|data| data.ends_with(&[1])));
    grains.insert("transactional", which("transactional-update").is_some());
    grains.insert(
        "efi",
        read::exists("/sys/firmware/efi/efivars") || read::exists("/sys/firmware/efi/vars"),
    );
    grains.insert("efi-secure-boot", secure);
    grains
}

pub fn selinux(_: &Config) -> Map {
    if which("selinuxenabled").is_none() {
        return Map::new();
    }
    let enforce = read::file("/sys/fs/selinux/enforce");
    let mode = enforce
        .as_ref()
        .map_or("Disabled", |on| if on == "1" { "Enforcing" } else { "Permissive" });
    map! { "selinux" => map! { "enabled" => enforce.is_some(), "enforced" => mode } }
}

pub fn systemd(_: &Config) -> Map {
    if which("systemctl").and(which("localectl")).is_none() {
        return Map::new();
    }
    let text = read::program("systemctl", &["--version"]).unwrap_or_default();
    let version = text.strip_prefix("systemd ").and_then(|rest| rest.split_whitespace().next());
    let features = text.lines().nth(1).unwrap_or_default();
    map! { "systemd" => map! { "version" => version.unwrap_or("UNDEFINED"), "features" => features } }
}

pub fn init(_: &Config) -> Map {
    let system =
        if read::exists("/run/systemd/system") { Some("systemd") } else { first_process() };
    map! { "init" => system.unwrap_or("unknown") }
}

fn first_process() -> Option<&'static str> {
    let line = read::file("/proc/1/cmdline")?;
    let words: Vec<_> = line.split(['\0', ' ']).collect();
    if let Some(program) =
        which(words[0]).filter(|path| path.to_string_lossy().ends_with("bin/init"))
    {
        let text = read::file(program)?.to_ascii_lowercase();
        return ["upstart", "sysvinit", "systemd"].into_iter().find(|name| text.contains(name));
    }
    let runs = |name: &&str| {
        which(name).is_some_and(|path| words.iter().any(|word| path.as_os_str() == *word))
    };
    let runit = words == ["runit"] || words.contains(&"/sbin/my_init");
    ["supervisord", "dumb-init", "tini"].into_iter().find(runs).or(runit.then_some("runit"))
}
