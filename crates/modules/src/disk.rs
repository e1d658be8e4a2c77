//! `disk.*`: free space, and block devices.

use api::{Ctx, Error, Module, Probe, Result, bail, function};
use host::process::{Command, operand, split};
use value::{Map, Value};

use crate::kernel;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("disk", &[
    BLKID, DUMP, FORMAT, FSTYPE, GET_FSTYPE_FROM_PATH, INODEUSAGE, PERCENT, RESIZE2FS, TUNE, USAGE,
    WIPE,
]);

#[rustfmt::skip]
const PROPERTIES: [&str; 12] = [
    "getro", "getsz", "getss", "getpbsz", "getiomin", "getioopt", "getalignoff", "getmaxsect",
    "getsize", "getsize64", "getra", "getfra",
];

/// `df`'s four figures under these names, and `filesystem`, for each mount point.
fn df(
    cx: &Probe,
    caller: &str,
    base: &str,
    flags: Option<String>,
    names: [&str; 4],
) -> Result<Map> {
    if flags.iter().flat_map(|flags| flags.chars()).any(|flag| !"aBhHiklPtTxv".contains(flag)) {
        bail!("Invalid flag passed to {caller}");
    }
    let flags = flags.filter(|flags| !flags.is_empty()).map(|flags| format!("-{flags}"));
    let table = Command::new("df").arg(base).args(flags).query(cx)?.text();
    let entry = |row: Vec<&str>| {
        // Both the first column and the last may hold spaces.
        let share = row.windows(2).skip(4).position(|pair| {
            (pair[0] == "-" || pair[0].ends_with('%')) && pair[1].starts_with('/')
        })? + 4;
        let mut entry = value::map! { "filesystem" => row[..share - 3].join(" ") };
        entry.extend(names.into_iter().zip(row[share - 3..].iter().copied()));
        Some((row[share + 1..].join(" "), entry))
    };
    Ok(kernel::rows(&table).filter_map(entry).collect())
}

/// Returns the space of each mounted file system. `args` holds further flags for `df`.
#[function("disk.usage")]
fn usage(cx: &Probe, args: Option<String>) -> Result<Map> {
    df(cx, "disk.usage", "-P", args, ["1K-blocks", "used", "available", "capacity"])
}

/// Returns the inodes of each mounted file system. `args` holds further flags for `df`.
#[function("disk.inodeusage")]
fn inodeusage(cx: &Probe, args: Option<String>) -> Result<Map> {
    let mut table = df(cx, "disk.inodeusage", "-iP", args, ["inodes", "used", "free", "use"])?;
    // Here Salt has the file system last.
    for entry in table.iter_mut().filter_map(|(_, entry)| entry.as_map_mut()) {
        let name = entry.remove("filesystem");
        entry.insert("filesystem", name);
    }
    Ok(table)
}

/// Returns how full each file system is, or the one mounted at `args`.
#[function("disk.percent")]
fn percent(cx: &Probe, args: Option<String>) -> Result<Value> {
    let all: Map =
        usage(cx, None)?.iter().map(|(point, entry)| (point, entry.get("capacity"))).collect();
    let Some(point) = args else { return Ok(all.into()) };
    Ok(all.get(&point).cloned().unwrap_or_else(|| {
        tracing::error!("Partition '{point}' does not exist!");
        Map::new().into()
    }))
}

/// Returns the UUID, type and label of every block device, of one, or of those with a `token`.
#[function("disk.blkid")]
fn blkid(cx: &Probe, device: Option<String>, token: Option<String>) -> Result<Map> {
    let device = device.as_deref().map(|device| operand("device", device)).transpose()?;
    let listing = Command::new("blkid")
        .option("-t", token.filter(|_| device.is_none()))
        .args(device)
        .query(cx)?
        .text();
    let entry = |(device, tags)| {
        Ok((device, split(tags)?.iter().filter_map(|tag| tag.split_once('=')).collect::<Map>()))
    };
    listing.lines().filter_map(|line| line.split_once(": ")).map(entry).collect()
}

/// Returns what `blockdev` reports of a device, or just the properties in `args`; `False` on failure.
#[function("disk.dump")]
fn dump(cx: &Probe, device: String, #[default] args: Vec<String>) -> Result<Value> {
    let output = Command::new("blockdev")
        .args(PROPERTIES.map(|name| format!("--{name}")))
        .arg(operand("device", &device)?)
        .query(cx)?;
    let text = output.text();
    let found = PROPERTIES
        .into_iter()
        .zip(text.lines())
        .filter(|(name, _)| args.is_empty() || args.iter().any(|wanted| wanted == name));
    Ok(if output.success() { found.collect::<Map>().into() } else { false.into() })
}

/// Sets `read-ahead`, `filesystem-read-ahead`, `read-only=True` or `read-write=True` on a device.
#[function("disk.tune")]
fn tune(cx: &Ctx, device: String, #[keywords] settings: Map) -> Result<Value> {
    let (mut command, mut shown) = (Command::new("blockdev"), Vec::new());
    for (name, value) in settings.iter().filter(|(name, _)| !name.to_string().starts_with("__")) {
        let (switch, property, amount) = match (name.as_str(), value.to::<bool>()?) {
            (Some("read-ahead"), _) => ("--setra", "getra", Some(value.to::<u64>()?)),
            (Some("filesystem-read-ahead"), _) => ("--setfra", "getfra", Some(value.to::<u64>()?)),
            (Some("read-only"), true) => ("--setro", "getro", None),
            (Some("read-write"), true) => ("--setrw", "getro", None),
            _ => {
                return Err(Error::invocation(format!(
                    "Invalid keyword arguments: {name}={value}"
                )));
            }
        };
        command = command.arg(switch).args(amount.map(|amount| amount.to_string()));
        shown.push(property.into());
    }
    command.arg(operand("device", &device)?).run(cx)?.check()?;
    dump(cx, device, shown)
}

fn succeeds(cx: &Ctx, command: Command, device: &str) -> Result<bool> {
    let output = command.arg(operand("device", device)?).run(cx)?;
    Ok(output.check().inspect_err(|error| tracing::error!("{error}")).is_ok())
}

/// Erases the file system signatures on a device.
#[function("disk.wipe")]
fn wipe(cx: &Ctx, device: String) -> Result<bool> {
    succeeds(cx, Command::new("wipefs").arg("-a"), &device)
}

/// Grows an ext file system to fill its device.
#[function("disk.resize2fs")]
fn resize2fs(cx: &Ctx, device: String) -> Result<Option<bool>> {
    Ok(succeeds(cx, Command::new("resize2fs"), &device)?.then_some(true))
}

/// Makes a file system on a device.
#[function("disk.format")]
fn format(
    cx: &Ctx,
    device: String,
    #[default("ext4")] fs_type: String,
    inode_size: Option<u64>,
    lazy_itable_init: Option<u8>,
    fat: Option<u8>,
    force: bool,
) -> Result<bool> {
    let mkfs = Command::new("mkfs").args(["-t", &fs_type]);
    let mkfs = match fs_type.as_str() {
        "xfs" => mkfs.option("-i", inode_size.map(|size| format!("size={size}"))).flag("-f", force),
        ext if ext.starts_with("ext") => mkfs
            .option("-i", inode_size)
            .option("-E", lazy_itable_init.map(|lazy| format!("lazy_itable_init={lazy}")))
            .flag("-F", force),
        other => mkfs.option("-F", fat.filter(|_| other.ends_with("fat"))),
    };
    Ok(succeeds(cx, mkfs, &device)? && Command::new("sync").run(cx)?.success())
}

/// Returns the type of the file system on a device, or empty text.
#[function("disk.fstype")]
fn fstype(cx: &Probe, device: String) -> Result<String> {
    let listed =
        Command::new("lsblk").args(["-dno", "fstype", operand("device", &device)?]).query(cx);
    match listed.map(|output| output.text()) {
        Ok(kind) if !kind.is_empty() => Ok(kind),
        _ => Ok(kernel::mounts()?
            .into_iter()
            .rfind(|mount| mount.device == device)
            .map(|mount| mount.kind)
            .unwrap_or_default()),
    }
}

/// Returns the type of the file system that holds a path.
#[function("disk.get_fstype_from_path")]
fn get_fstype_from_path(_: &Probe, path: std::path::PathBuf) -> Result<Option<String>> {
    let path = path.canonicalize().unwrap_or(path);
    let holders = kernel::mounts()?.into_iter().filter(|mount| path.starts_with(&mount.point));
    Ok(holders.max_by_key(|mount| mount.point.len()).map(|mount| mount.kind))
}
