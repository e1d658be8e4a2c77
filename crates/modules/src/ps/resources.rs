//! Processors, memory, disks and network traffic.

use std::path::Path;
use std::time::Duration;

use api::{Context, Probe, Result, function};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use nix::sys::statvfs::statvfs;
use value::{Map, Value, map, repr};

use super::process::{self, TICKS};
use crate::kernel::{self, numbers, read, rows};

const CPU_MODES: [&str; 10] =
    ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"];
const SECTOR: u64 = 512;

fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { repr::round(part as f64 / whole as f64 * 100.0, 1) }
}

/// The ticks in each mode: one row for each processor, or one for them all.
fn ticks(per_cpu: bool) -> Result<Vec<Vec<u64>>> {
    let wanted = |row: &Vec<&str>| row[0].starts_with("cpu") && (row[0] != "cpu") == per_cpu;
    Ok(rows(&read("/proc/stat")?)
        .filter(wanted)
        .map(|row| row.iter().filter_map(|word| word.parse().ok()).collect())
        .collect())
}

fn one_or_all<T: Into<Value>>(mut results: impl Iterator<Item = T>, all: bool) -> Value {
    if all { results.collect() } else { results.next().into() }
}

/// Returns the seconds that processors have spent in each mode.
#[function("ps.cpu_times")]
pub fn cpu_times(_: &Probe, per_cpu: bool) -> Result<Value> {
    let seconds = |row: Vec<u64>| {
        CPU_MODES.into_iter().zip(row.iter().map(|ticks| *ticks as f64 / TICKS)).collect::<Map>()
    };
    Ok(one_or_all(ticks(per_cpu)?.into_iter().map(seconds), per_cpu))
}

/// Returns how busy processors are over `interval` seconds.
#[function("ps.cpu_percent")]
pub fn cpu_percent(_: &Probe, #[default(0.1)] interval: Duration, per_cpu: bool) -> Result<Value> {
    let before = ticks(per_cpu)?;
    std::thread::sleep(interval);
    let busy = |(old, new): (Vec<u64>, Vec<u64>)| {
        // Guests' time is also counted as the user's.
        let spent: Vec<u64> =
            old.iter().zip(new).take(8).map(|(old, new)| new.saturating_sub(*old)).collect();
        let (total, idle): (u64, u64) = (spent.iter().sum(), spent.iter().skip(3).take(2).sum());
        percent(total - idle, total)
    };
    Ok(one_or_all(before.into_iter().zip(ticks(per_cpu)?).map(busy), per_cpu))
}

/// Returns how many processors are online.
#[function("ps.num_cpus")]
pub fn num_cpus(_: &Probe) -> Result<usize> {
    Ok(ticks(true)?.len())
}

/// Returns when this host started: in seconds since 1970, or in a `strftime` format.
#[function("ps.boot_time")]
pub fn boot_time(_: &Probe, time_format: Option<String>) -> Result<Value> {
    let Some(format) = time_format else { return Ok(process::boot_time().into()) };
    let time = ZonedDateTime::new(
        Timestamp::from_second(process::boot_time() as i64)?,
        TimeZone::system(),
    );
    Ok(crate::clock::format(&time, &format)?.into())
}

/// A reader of one of the kernel's lists of counters, each multiplied by `unit`.
fn counters(path: &str, unit: u64) -> Result<impl Fn(&str) -> u64 + use<>> {
    let text = read(path)?;
    Ok(move |name: &str| numbers(&text, name).first().unwrap_or(&0) * unit)
}

/// Returns how memory is used, in bytes.
#[function("ps.virtual_memory")]
pub fn virtual_memory(_: &Probe) -> Result<Map> {
    let bytes = counters("/proc/meminfo", 1024)?;
    let (total, available) = (bytes("MemTotal"), bytes("MemAvailable"));
    let used = total.saturating_sub(available);
    Ok(map! {
        "total" => total, "available" => available, "percent" => percent(used, total), "used" => used,
        "free" => bytes("MemFree"), "active" => bytes("Active"), "inactive" => bytes("Inactive"),
        "buffers" => bytes("Buffers"), "cached" => bytes("Cached") + bytes("SReclaimable"),
        "shared" => bytes("Shmem"), "slab" => bytes("Slab"),
    })
}

/// Returns the size of memory, in bytes.
#[function("ps.total_physical_memory")]
pub fn total_physical_memory(_: &Probe) -> Result<u64> {
    Ok(counters("/proc/meminfo", 1024)?("MemTotal"))
}

/// Returns how swap is used, in bytes.
#[function("ps.swap_memory")]
pub fn swap_memory(_: &Probe) -> Result<Map> {
    let (bytes, moved) =
        (counters("/proc/meminfo", 1024)?, counters("/proc/vmstat", process::page_size())?);
    let (total, free) = (bytes("SwapTotal"), bytes("SwapFree"));
    let used = total.saturating_sub(free);
    Ok(map! {
        "total" => total, "used" => used, "free" => free, "percent" => percent(used, total),
        "sin" => moved("pswpin"), "sout" => moved("pswpout"),
    })
}

/// Returns the mounts that are on devices, or with `all` every one.
#[function("ps.disk_partitions")]
pub fn disk_partitions(_: &Probe, all: bool) -> Result<Vec<Map>> {
    let known = read("/proc/filesystems")?;
    let on_device = |kind: &str| kind == "zfs" || rows(&known).any(|row| row == [kind]);
    let mounts = kernel::mounts()?.into_iter().filter(|mount| all || on_device(&mount.kind));
    Ok(mounts.map(|it| map! { "device" => it.device, "mountpoint" => it.point, "fstype" => it.kind, "opts" => it.options }).collect())
}

/// Returns the space on the file system that holds a path, in bytes.
#[function("ps.disk_usage")]
pub fn disk_usage(_: &Probe, path: String) -> Result<Map> {
    let found =
        statvfs(path.as_str()).context(|| format!("Cannot read the file system of {path}"))?;
    let [total, unused, free] = [found.blocks(), found.blocks_free(), found.blocks_available()]
        .map(|blocks| blocks * found.fragment_size());
    let used = total.saturating_sub(unused);
    Ok(
        map! { "total" => total, "used" => used, "free" => free, "percent" => percent(used, used + free) },
    )
}

/// Returns `ps.disk_partitions`, with `ps.disk_usage` for each.
#[function("ps.disk_partition_usage")]
pub fn disk_partition_usage(cx: &Probe, all: bool) -> Result<Vec<Map>> {
    let mut partitions = disk_partitions(cx, all)?;
    for partition in &mut partitions {
        partition
            .extend(disk_usage(cx, partition.get_str("mountpoint").unwrap_or_default().into())?);
    }
    Ok(partitions)
}

/// Each of `columns` (a name, an index and a unit), summed over `rows`; `False` if there are none.
fn totals(rows: &[Vec<u64>], columns: &[(&str, usize, u64)]) -> Value {
    let total = |(name, index, unit): &(&str, usize, u64)| {
        (name.to_string(), rows.iter().filter_map(|row| row.get(*index)).sum::<u64>() * unit)
    };
    if rows.is_empty() { false.into() } else { columns.iter().map(total).collect::<Map>().into() }
}

/// Returns the traffic on every interface together, or on one.
#[function("ps.network_io_counters")]
pub fn network_io_counters(_: &Probe, interface: Option<String>) -> Result<Value> {
    let chosen = kernel::interface_counters()?
        .into_iter()
        .filter(|(name, _)| interface.as_ref().is_none_or(|it| it == name));
    #[rustfmt::skip]
    let columns = [
        ("bytes_sent", 8, 1), ("bytes_recv", 0, 1), ("packets_sent", 9, 1), ("packets_recv", 1, 1),
        ("errin", 2, 1), ("errout", 10, 1), ("dropin", 3, 1), ("dropout", 11, 1),
    ];
    Ok(totals(&chosen.map(|(_, counters)| counters.into()).collect::<Vec<_>>(), &columns))
}

/// Returns the reads and writes on every disk together, or on one device.
#[function("ps.disk_io_counters")]
pub fn disk_io_counters(_: &Probe, device: Option<String>) -> Result<Value> {
    let wanted = |name: &str| {
        device.as_ref().map_or_else(
            || Path::new("/sys/block").join(name.replace('/', "!")).exists(),
            |it| it == name,
        )
    };
    let table = read("/proc/diskstats")?;
    let chosen = rows(&table).filter(|row| row.get(2).is_some_and(|name| wanted(name)));
    #[rustfmt::skip]
    let columns = [
        ("read_count", 0, 1), ("write_count", 4, 1), ("read_bytes", 2, SECTOR), ("write_bytes", 6, SECTOR),
        ("read_time", 3, 1), ("write_time", 7, 1), ("read_merged_count", 1, 1),
        ("write_merged_count", 5, 1), ("busy_time", 9, 1),
    ];
    Ok(totals(
        &chosen
            .map(|row| row[3..].iter().filter_map(|word| word.parse().ok()).collect())
            .collect::<Vec<_>>(),
        &columns,
    ))
}
