//! `mount.*`: file systems, swap and `fstab`.

use std::path::{Path, PathBuf};

use api::{Args, Ctx, Module, Probe, Result, function};
use host::arguments::CommaList;
use host::file::{self, Permissions};
use host::mount::{Edit, Entry, Fstab, Mount, unescape};
use host::process::{Command, operand};
use value::{Map, Value, map};

pub const MODULE: Module = Module::new(
    "mount",
    &[
        ACTIVE,
        FSTAB,
        GET_DEVICE_FROM_PATH,
        GET_MOUNT_FROM_PATH,
        IS_MOUNTED,
        MOUNT,
        REMOUNT,
        RM_FSTAB,
        SET_FSTAB,
        SWAPOFF,
        SWAPON,
        SWAPS,
        UMOUNT,
    ],
);

/// Returns what is mounted, by mount point; with `extended`, in more detail.
#[function("mount.active")]
fn active(cx: &Probe, extended: bool) -> Result<Map> {
    let labels = if extended {
        cx.query("disk.blkid", Args::new()).unwrap_or_default()
    } else {
        Value::Null
    };
    let describe = |mount: Mount| {
        let Mount { device, fstype, options, super_options, .. } = &mount;
        let mut details = map! { "device" => device, "alt_device" => device, "fstype" => fstype };
        if !extended {
            // Both lists start with `rw` or `ro`.
            details.insert(
                "opts",
                Value::from_iter(options.iter().chain(super_options.iter().skip(1))),
            );
            return (mount.place, details);
        }
        let (major, minor) = mount.device_number.split_once(':').unwrap_or_default();
        let label = |key| labels.get(device).and_then(|tags| tags.get(key)?.as_str());
        details.extend(map! {
            "mountid" => &mount.id, "parentid" => &mount.parent_id, "major" => major, "minor" => minor,
            "root" => &mount.root, "opts" => options.as_slice(), "superopts" => super_options.as_slice(),
            "device_uuid" => label("UUID").map(str::to_lowercase), "device_label" => label("LABEL"),
        });
        (mount.place, details)
    };
    Ok(Mount::all()?.into_iter().map(describe).collect())
}

/// Returns whether something is mounted here.
#[function("mount.is_mounted")]
fn is_mounted(_: &Probe, name: String) -> Result<bool> {
    Ok(Mount::at(&name)?.is_some())
}

fn mount_holding(path: &Path) -> Result<Option<Mount>> {
    let path = file::real_path(path);
    let holders =
        Mount::all()?.into_iter().filter(|mount| path.starts_with(unescape(&mount.place)));
    Ok(holders.max_by_key(|mount| mount.place.len()))
}

/// Returns the mount point of the file system that holds a path.
#[function("mount.get_mount_from_path")]
fn get_mount_from_path(_: &Probe, path: PathBuf) -> Result<String> {
    Ok(mount_holding(&path)?.map_or("/".into(), |mount| unescape(&mount.place)))
}

/// Returns the device of the file system that holds a path.
#[function("mount.get_device_from_path")]
fn get_device_from_path(_: &Probe, path: PathBuf) -> Result<Option<String>> {
    Ok(mount_holding(&path)?.map(|mount| mount.device))
}

/// Returns the entries of `fstab` by mount point. A second one for a point gets a `_` after it.
#[function("mount.fstab")]
fn fstab(_: &Probe, #[default("/etc/fstab")] config: PathBuf) -> Result<Map> {
    let mut entries = Map::new();
    for mut entry in Fstab::read(&config)?.entries() {
        while entries.contains_key(&entry.name) {
            entry.name.push('_');
        }
        entries.insert(&entry.name, entry.describe());
    }
    Ok(entries)
}

/// Adds an entry to `fstab` or changes the one with the same `match_on` fields, and returns `new`,
/// `change` or `present`. With `test` it only tells; with `not_change` it only adds.
#[function("mount.set_fstab", open)]
fn set_fstab(
    cx: &Ctx,
    #[flatten] entry: Entry,
    #[default("/etc/fstab")] config: PathBuf,
    test: bool,
    #[default("auto")] match_on: CommaList,
    not_change: bool,
) -> Result<&'static str> {
    let mut table = Fstab::read(&config)?;
    let edit = table.set(&entry, &match_on, not_change)?;
    if !test {
        table.save(cx)?;
    }
    Ok(match edit {
        Edit::Present => "present",
        Edit::New => "new",
        Edit::Changed => "change",
    })
}

/// Removes an entry from `fstab`.
#[function("mount.rm_fstab")]
fn rm_fstab(
    cx: &Ctx,
    name: String,
    device: Option<String>,
    #[default("/etc/fstab")] config: PathBuf,
) -> Result<bool> {
    let mut table = Fstab::read(&config)?;
    if table.remove(&name, device.as_deref()) {
        table.save(cx)?;
    }
    Ok(true)
}

#[derive(Args)]
struct Request {
    /// The mount point.
    name: String,
    /// What to mount. The default is what `fstab` says.
    #[default(false)]
    device: Value,
    /// Makes the mount point if it is missing.
    mkmnt: bool,
    /// The type of file system.
    fstype: Option<String>,
    /// The mount options.
    #[default("defaults")]
    opts: CommaList,
    /// The user to mount it as.
    user: Option<String>,
}

/// `True`, or else what the tool said.
fn true_or_complaint(cx: &Ctx, command: Command) -> Result<Value> {
    let output = command.run(cx)?;
    Ok(if output.success() { true.into() } else { output.complaint().into() })
}

/// Mounts a file system, and returns `True` or the reason why not.
#[function("mount.mount", unsupported("util"))]
fn mount(cx: &Ctx, #[flatten] request: Request) -> Result<Value> {
    let Request { name, device, mkmnt, fstype, opts, user } = request;
    if mkmnt && !Path::new(&name).exists() {
        let owner = Permissions::owned_by(cx, &user.as_ref().into(), &Value::Null)?;
        file::make_folders(cx, Path::new(&name), &owner)?;
    }
    let mut command = Command::new("mount").runas(user.as_deref());
    if device.is_truthy() {
        command = command.option("-t", fstype.filter(|fstype| !fstype.is_empty()));
        command = command.args(["-o", &opts.join(","), "--source", &device.to_string()]);
    }
    true_or_complaint(cx, command.args(["--target", &name]))
}

/// Gives a mounted file system new options, or mounts it, and returns as `mount.mount` does.
#[function("mount.remount")]
fn remount(cx: &Ctx, #[flatten] mut request: Request) -> Result<Value> {
    if Mount::at(&request.name)?.is_some() {
        request.opts.0.push("remount".into());
        request.device = if request.device.is_truthy() { request.device } else { "none".into() };
    }
    mount(cx, request)
}

/// Unmounts a file system, and returns `True` or the reason why not. `lazy` detaches one in use.
#[function("mount.umount", unsupported("util"))]
fn umount(
    cx: &Ctx,
    name: String,
    device: Option<String>,
    user: Option<String>,
    lazy: bool,
) -> Result<Value> {
    if Mount::at(&name)?.is_none() {
        return Ok(format!("{name} does not have anything mounted").into());
    }
    // Names such as `tmpfs` stand for many mounts, and `umount` would pick the newest.
    let target = device.filter(|device| device.starts_with("/dev/")).unwrap_or(name);
    true_or_complaint(
        cx,
        Command::new("umount").runas(user.as_deref()).flag("-l", lazy).args(["--", &target]),
    )
}

/// Returns the swap areas in use.
#[function("mount.swaps")]
fn swaps(_: &Probe) -> Result<Map> {
    let area = |line: &str| {
        let mut fields = line.split_whitespace();
        let name = unescape(fields.next()?);
        Some((name, Map::from_iter(["type", "size", "used", "priority"].into_iter().zip(fields))))
    };
    Ok(std::fs::read_to_string("/proc/swaps")
        .unwrap_or_default()
        .lines()
        .skip(1)
        .filter_map(area)
        .collect())
}

fn swap_area(cx: &Probe, name: &str) -> Result<Option<Value>> {
    Ok(swaps(cx)?.remove(&*file::real_path(Path::new(name)).to_string_lossy()))
}

/// Puts a swap area in use, and returns its `stats` and whether it is `new`.
#[function("mount.swapon")]
fn swapon(cx: &Ctx, name: String, priority: Option<i32>) -> Result<Map> {
    let is_new = swap_area(cx, &name)?.is_none();
    if is_new {
        Command::new("swapon")
            .option("-p", priority)
            .arg(operand("swap area", &name)?)
            .run(cx)?
            .check()?;
    }
    Ok(map! { "stats" => swap_area(cx, &name)?, "new" => is_new })
}

/// Takes a swap area out of use. Returns `None` if it was not in use.
#[function("mount.swapoff")]
fn swapoff(cx: &Ctx, name: String) -> Result<Option<bool>> {
    if swap_area(cx, &name)?.is_none() {
        return Ok(None);
    }
    Command::new("swapoff").arg(operand("swap area", &name)?).run(cx)?.check().map(|_| Some(true))
}
