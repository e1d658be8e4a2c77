//! The kernel's counters.

use std::collections::BTreeSet;
use std::path::Path;

use api::{Probe, Result, function};
use nix::sys::statvfs::statvfs;
use pattern::glob;
use value::{Map, Value, map};

use crate::kernel::{self, number, read, rows};

/// The numbers in `words` under these names, which have spaces between them.
fn named(names: &str, words: &[&str]) -> Map {
    names.split(' ').zip(words.iter().map(|word| number(word))).collect()
}

fn sorted(mut map: Map) -> Map {
    map.sort_keys();
    map
}

/// Returns `/proc/cpuinfo` for the last processor.
#[function("status.cpuinfo")]
pub fn cpuinfo(_: &Probe) -> Result<Map> {
    let entry = |(key, value): (&str, &str)| match key.trim() {
        "flags" => ("flags".to_string(), value.split_whitespace().collect()),
        key => (key.to_string(), Value::from(value.trim())),
    };
    Ok(read("/proc/cpuinfo")?.lines().filter_map(|line| line.split_once(':')).map(entry).collect())
}

/// Returns `/proc/stat`.
#[function("status.cpustats")]
pub fn cpustats(_: &Probe) -> Result<Map> {
    let entry = |row: Vec<&str>| {
        let split = |name| map! { "total" => number(row[1]), name => row[2..].iter().map(|word| number(word)).collect::<Value>() };
        let value = match row[0] {
            "cpu" => {
                sorted(named("user nice system idle iowait irq softirq steal", &row[1..])).into()
            }
            "intr" => split("irqs").into(),
            "softirq" => split("softirqs").into(),
            _ => number(row[1]),
        };
        (row[0].to_string(), value)
    };
    Ok(rows(&read("/proc/stat")?).filter(|row| row.len() > 1).map(entry).collect())
}

/// Returns `/proc/meminfo`.
#[function("status.meminfo")]
pub fn meminfo(_: &Probe) -> Result<Map> {
    let entry = |row: Vec<&str>| {
        (
            row[0].replace(':', ""),
            ["value", "unit"].into_iter().zip(row[1..].iter().copied()).collect::<Map>(),
        )
    };
    Ok(rows(&read("/proc/meminfo")?).map(entry).collect())
}

/// Returns `/proc/diskstats`.
#[function("status.diskstats")]
pub fn diskstats(_: &Probe) -> Result<Map> {
    let names = "major minor device reads_issued reads_merged sectors_read ms_spent_reading \
        writes_completed writes_merged sectors_written ms_spent_writing io_in_progress ms_spent_in_io \
        weighted_ms_spent_in_io";
    Ok(rows(&read("/proc/diskstats")?)
        .filter_map(|row| Some((*row.get(2)?, named(names, &row))))
        .collect())
}

/// Returns the total and available bytes at these paths, or on mounts of these types, or on all.
#[function("status.diskusage")]
pub fn diskusage(_: &Probe, #[rest] args: Vec<String>) -> Result<Map> {
    let wanted =
        |kind: &str| args.is_empty() || args.iter().any(|pattern| glob::matches(pattern, kind));
    let mounts =
        kernel::mounts()?.into_iter().filter(|mount| wanted(&mount.kind)).map(|mount| mount.point);
    let paths: BTreeSet<_> =
        mounts.chain(args.iter().filter(|arg| arg.starts_with('/')).cloned()).collect();
    let space = |path: &String| {
        let found = statvfs(path.as_str()).ok();
        let available = found.map(|it| it.blocks_available() * it.block_size());
        (
            path.clone(),
            map! { "available" => available, "total" => found.map(|it| it.blocks() * it.block_size()) },
        )
    };
    Ok(paths.iter().filter(|path| Path::new(path).exists()).map(space).collect())
}

/// Returns `/proc/vmstat`.
#[function("status.vmstats")]
pub fn vmstats(_: &Probe) -> Result<Map> {
    Ok(rows(&read("/proc/vmstat")?).filter_map(|row| Some((row[0], number(row.get(1)?)))).collect())
}

/// Returns `/proc/net/netstat`.
#[function("status.netstats")]
pub fn netstats(_: &Probe) -> Result<Map> {
    let text = read("/proc/net/netstat")?;
    let rows: Vec<_> = rows(&text).collect();
    let section = |[names, counts]: &[Vec<&str>; 2]| {
        (names[0].replace(':', ""), named(&names[1..].join(" "), &counts[1..]))
    };
    Ok(rows.as_chunks().0.iter().map(section).collect())
}

/// Returns `/proc/net/dev`.
#[function("status.netdev")]
pub fn netdev(_: &Probe) -> Result<Map> {
    let names = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast \
        tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed";
    let entry = |(name, counters): (String, [u64; 16])| {
        let mut entry: Map = names.split(' ').zip(counters).collect();
        entry.insert("iface", &name);
        (name, sorted(entry))
    };
    Ok(kernel::interface_counters()?.into_iter().map(entry).collect())
}

/// Returns `/proc/version`.
#[function("status.version")]
pub fn version(_: &Probe) -> Result<String> {
    Ok(read("/proc/version")?.trim().into())
}
