//! Disks, arrays and logical volumes.

use config::Config;
use pattern::glob;
use value::{Map, Value, list, map};

use crate::read;

pub fn devices(_: &Config) -> Map {
    let mut real = glob::expand("/sys/block/*");
    real.retain(|path| {
        path.read_link().is_ok_and(|target| !target.starts_with("../devices/virtual"))
    });
    let with_rotation = |flag: &str| -> Value {
        let matching = real
            .iter()
            .filter(|path| read::file(path.join("queue/rotational")).as_deref() == Some(flag));
        matching.filter_map(|path| path.file_name()?.to_str()).collect()
    };
    let mut grains = map! {
        "disks" => with_rotation("1"),
        "ssds" => with_rotation("0"),
        "fibre_channel_host" => read::exists("/sys/class/fc_host"),
    };
    if let Some(status) = read::file("/proc/mdstat") {
        let names = status.lines().filter_map(|line| Some(line.split_once(" : ")?.0));
        grains.insert(
            "mdadm",
            names
                .filter(|name| *name != "Personalities")
                .collect::<std::collections::BTreeSet<_>>(),
        );
    }
    grains
}

pub fn volumes(_: &Config) -> Map {
    let report = |what, columns| read::program("lvm", &[what, "--noheadings", "-o", columns]);
    let Some(groups) = report("vgs", "vg_name") else { return Map::new() };
    let mut groups: Map = groups.split_whitespace().map(|group| (group, list![])).collect();
    for line in report("lvs", "vg_name,lv_name").unwrap_or_default().lines() {
        if let Some((group, volume)) = line.trim().split_once(' ')
            && let Some(volumes) = groups.get_mut(group).and_then(Value::as_list_mut)
        {
            volumes.push(volume.trim().into());
        }
    }
    map! { "lvm" => groups }
}
