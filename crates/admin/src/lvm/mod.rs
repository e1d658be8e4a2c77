//! `lvm.*`: physical volumes, volume groups and logical volumes.

mod report;
pub mod states;

use api::{Args, Ctx, Function, Module, Probe, Result, bail, function};
use host::arguments::CommaList;
use host::process::{Command, operand};
use report::{GROUPS, LOGICAL, PHYSICAL, physical_volume, real_path};
use value::{Map, OneOrMany, Value, map};

#[rustfmt::skip]
pub const MODULE: Module = module(&[
    FULLVERSION, LVCREATE, LVDISPLAY, LVEXTEND, LVREMOVE, LVRESIZE, PVCREATE, PVDISPLAY, PVREMOVE,
    PVRESIZE, VERSION, VGCREATE, VGDISPLAY, VGEXTEND, VGREMOVE,
]);

const fn module(functions: &'static [Function]) -> Module {
    Module::new("lvm", functions).available_if(|cx| host::survey::needs(cx, "lvm"))
}

#[rustfmt::skip]
const PV_OPTIONS: &[&str] = &[
    "dataalignment", "dataalignmentoffset", "labelsector", "metadatacopies", "metadataignore",
    "metadatasize", "norestorefile", "pvmetadatacopies", "restorefile", "setphysicalvolumesize",
];
#[rustfmt::skip]
const VG_OPTIONS: &[&str] = &[
    "addtag", "alloc", "autobackup", "clustered", "maxlogicalvolumes", "maxphysicalvolumes",
    "metadatacopies", "metadatatype", "physicalextentsize", "vgmetadatacopies", "zero",
];
#[rustfmt::skip]
const LV_OPTIONS: &[&str] = &[
    "activate", "chunksize", "contiguous", "discards", "ignoremonitoring", "minor", "mirrors",
    "monitor", "nosync", "noudevsync", "permission", "persistent", "poolmetadatasize", "readahead",
    "regionsize", "stripes", "stripesize", "thin", "type", "virtualsize", "zero",
];
const SWITCHES: &[&str] = &["ignoremonitoring", "norestorefile", "nosync", "noudevsync", "thin"];

/// Keyword arguments as the options of the same names.
fn options(given: &Map, known: &[&str]) -> Vec<String> {
    let option = |(key, value): (&Value, &Value)| match (key.as_str()?, value) {
        (key, _) if key.starts_with("__") => None,
        (key, _) if !known.contains(&key) => {
            tracing::warn!("LVM's functions make no use of '{key}'");
            None
        }
        (_, Value::Null) => None,
        (key, _) if SWITCHES.contains(&key) => value.is_truthy().then(|| format!("--{key}")),
        (key, Value::Bool(on)) => Some(format!("--{key}={}", if *on { "y" } else { "n" })),
        (key, _) => Some(format!("--{key}={value}")),
    };
    given.iter().filter_map(option).collect()
}

/// Runs a subcommand. Without `force`, the answer to each of its questions is no.
fn change(
    cx: &Ctx,
    verb: &str,
    force: bool,
    options: &[String],
    operands: &[String],
) -> Result<()> {
    operands.iter().try_for_each(|it| operand("device or volume", it).map(drop))?;
    let command = Command::new("lvm").args([verb, if force { "--yes" } else { "-qq" }]);
    command.args(options).args(operands).run(cx)?.check().map(drop)
}

/// Applies `verb` to the devices that are, or are not yet, physical volumes.
fn on_devices(cx: &Ctx, verb: &str, devices: &Devices, options: &[String]) -> Result<bool> {
    let mut chosen = Vec::new();
    for device in devices.devices.iter() {
        let is_volume = physical_volume(cx, device)?.is_some();
        if is_volume != (verb == "pvcreate") {
            chosen.push(device.clone());
        } else if !devices.r#override {
            bail!("{device} is {} a physical volume", if is_volume { "already" } else { "not" });
        }
    }
    if !chosen.is_empty() {
        change(cx, verb, devices.force, options, &chosen)?;
    }
    Ok(true)
}

#[derive(Args)]
struct Devices {
    /// The devices.
    devices: CommaList,
    /// Passes over a device that needs nothing done, and does not fail.
    #[default(true)]
    r#override: bool,
    /// Answers yes to LVM's questions.
    #[default(true)]
    force: bool,
}

fn create_group(cx: &Ctx, name: &str, devices: &[String], force: bool, more: &Map) -> Result<Map> {
    change(cx, "vgcreate", force, &options(more, VG_OPTIONS), &[&[name.into()], devices].concat())?;
    let mut report = GROUPS.read(cx, name)?;
    report.insert("Output from vgcreate", format!("Volume group \"{name}\" successfully created"));
    Ok(report)
}

fn remove_group(cx: &Ctx, name: &str, force: bool) -> Result<String> {
    change(cx, "vgremove", force, &[], &[name.into()])?;
    Ok(format!("Volume group \"{name}\" successfully removed"))
}

fn remove_volume(cx: &Ctx, name: &str, group: &str, force: bool) -> Result<String> {
    change(cx, "lvremove", force, &[], &[format!("{group}/{}", volume_name(name)?)])?;
    Ok(format!("Logical volume \"{name}\" successfully removed"))
}

/// Without a name, LVM would take every volume of the group.
fn volume_name(name: &str) -> Result<&str> {
    operand("logical volume", name.trim_matches('/'))
}

#[derive(Args)]
struct Volume {
    /// Its volume group, or for a thin volume `group/pool`.
    vgname: String,
    /// Its size, such as `10G`. A bare number is in mebibytes.
    size: Option<String>,
    /// Its size in extents, or a share such as `100%FREE`.
    extents: Option<String>,
    /// For the function, the volume to take a snapshot of; for the state, the snapshot's name.
    snapshot: Option<String>,
    /// The physical volumes to put it on.
    #[default]
    pv: OneOrMany<String>,
    /// Makes it a thin volume.
    thinvolume: bool,
    /// Makes it a pool for thin volumes.
    thinpool: bool,
    /// Answers yes to LVM's questions, and lets the state shrink a volume.
    force: bool,
}

fn size_option(size: Option<&str>, extents: Option<&str>) -> Result<String> {
    match (size, extents) {
        (Some(size), None) => Ok(format!("--size={size}")),
        (None, Some(extents)) => Ok(format!("--extents={extents}")),
        (None, None) => bail!("Either size or extents must be specified"),
        _ => bail!("Only one of extents or size can be specified."),
    }
}

impl Volume {
    fn path(&self, name: &str) -> String {
        format!("/dev/{}/{name}", self.vgname.split('/').next().unwrap_or_default())
    }

    /// The options and the operands of `lvcreate`.
    fn creation(&self, name: &str, origin: Option<&str>) -> Result<(Vec<String>, Vec<String>)> {
        let size = size_option(self.size.as_deref(), self.extents.as_deref())?;
        let mut words = match (self.thinvolume, self.thinpool, &self.size) {
            (true, true, _) => bail!("Please set only one of thinvolume or thinpool to True"),
            (true, _, None) => bail!("Thin volume size cannot be specified as extents"),
            (true, _, Some(size)) => {
                vec!["--thin".into(), format!("--name={name}"), format!("--virtualsize={size}")]
            }
            (_, true, _) => vec![format!("--thinpool={name}"), size],
            _ => vec![format!("--name={name}"), size],
        };
        words.extend(origin.map(|_| "--snapshot".into()));
        let place =
            origin.map_or(self.vgname.clone(), |origin| format!("{}/{origin}", self.vgname));
        Ok((
            words,
            [place]
                .into_iter()
                .chain(self.pv.iter().filter(|it| !it.is_empty()).cloned())
                .collect(),
        ))
    }

    fn create(&self, cx: &Ctx, name: &str, origin: Option<&str>, more: &Map) -> Result<Map> {
        let (words, operands) = self.creation(name, origin)?;
        change(
            cx,
            "lvcreate",
            self.force,
            &[words, options(more, LV_OPTIONS)].concat(),
            &operands,
        )?;
        let mut report = LOGICAL.read(cx, &self.path(name))?;
        report.insert("Output from lvcreate", format!("Logical volume \"{name}\" created."));
        Ok(report)
    }
}

#[derive(Args)]
struct Resize {
    /// The new size, or with `+` or `-` the difference.
    size: Option<String>,
    /// The volume's path.
    lvpath: String,
    /// The same in extents.
    extents: Option<String>,
    /// Goes ahead even if data may be lost.
    force: bool,
    /// Resizes its file system too.
    resizefs: bool,
}

impl Resize {
    fn run(&self, cx: &Ctx, verb: &str, did: &str) -> Result<Map> {
        let mut words = vec![size_option(self.size.as_deref(), self.extents.as_deref())?];
        words.extend(self.force.then(|| "--force".into()));
        words.extend(self.resizefs.then(|| "--resizefs".into()));
        change(cx, verb, self.force, &words, std::slice::from_ref(&self.lvpath))?;
        Ok(
            map! { format!("Output from {verb}") => format!("Logical volume \"{}\" successfully {did}.", self.lvpath) },
        )
    }
}

fn versions(cx: &Probe) -> Result<Map> {
    let text = Command::new("lvm").arg("version").query(cx)?.text();
    Ok(text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(part, it)| (part.trim(), it.trim()))
        .collect())
}

/// Returns LVM's version.
#[function("lvm.version")]
fn version(cx: &Probe) -> Result<Option<Value>> {
    Ok(versions(cx)?.remove("LVM version"))
}

/// Returns the versions of LVM, its library and its driver.
#[function("lvm.fullversion")]
fn fullversion(cx: &Probe) -> Result<Map> {
    versions(cx)
}

/// Describes a physical volume, or all of them; with `real`, by their paths without links.
#[function("lvm.pvdisplay", inert("quiet"))]
fn pvdisplay(cx: &Probe, #[default("")] pvname: String, real: bool) -> Result<Map> {
    let resolve = |(device, mut fields): (Value, Value)| {
        let device = real_path(&device.to_string());
        fields.as_map_mut().map(|fields| fields.insert("Real Physical Volume Device", &device));
        (device, fields)
    };
    let volumes = PHYSICAL.read(cx, &pvname)?;
    Ok(if real { volumes.into_iter().map(resolve).collect() } else { volumes })
}

/// Describes a volume group, or all of them.
#[function("lvm.vgdisplay", inert("quiet"))]
fn vgdisplay(cx: &Probe, #[default("")] vgname: String) -> Result<Map> {
    GROUPS.read(cx, &vgname)
}

/// Describes a logical volume, or all of them.
#[function("lvm.lvdisplay", inert("quiet"))]
fn lvdisplay(cx: &Probe, #[default("")] lvname: String) -> Result<Map> {
    LOGICAL.read(cx, &lvname)
}

/// Makes devices physical volumes. Further arguments are options of `pvcreate`.
#[function("lvm.pvcreate")]
fn pvcreate(cx: &Ctx, #[flatten] devices: Devices, #[keywords] more: Map) -> Result<bool> {
    on_devices(cx, "pvcreate", &devices, &options(&more, PV_OPTIONS))
}

/// Wipes LVM's label from devices.
#[function("lvm.pvremove")]
fn pvremove(cx: &Ctx, #[flatten] devices: Devices) -> Result<bool> {
    on_devices(cx, "pvremove", &devices, &[])
}

/// Fits physical volumes to the size of their devices.
#[function("lvm.pvresize")]
fn pvresize(cx: &Ctx, #[flatten] devices: Devices) -> Result<bool> {
    on_devices(cx, "pvresize", &devices, &[])
}

/// Creates a volume group. Further arguments are options of `vgcreate`.
#[function("lvm.vgcreate")]
fn vgcreate(
    cx: &Ctx,
    vgname: String,
    devices: CommaList,
    force: bool,
    #[keywords] more: Map,
) -> Result<Map> {
    create_group(cx, &vgname, &devices, force, &more)
}

/// Adds devices to a volume group.
#[function("lvm.vgextend")]
fn vgextend(cx: &Ctx, vgname: String, devices: CommaList, force: bool) -> Result<Map> {
    change(cx, "vgextend", force, &[], &[vec![vgname.clone()], devices.0].concat())?;
    Ok(
        map! { "Output from vgextend" => format!("Volume group \"{vgname}\" successfully extended") },
    )
}

/// Removes a volume group with its logical volumes.
#[function("lvm.vgremove")]
fn vgremove(cx: &Ctx, vgname: String, #[default(true)] force: bool) -> Result<String> {
    remove_group(cx, &vgname, force)
}

/// Creates a logical volume. Further arguments are options of `lvcreate`.
#[function("lvm.lvcreate")]
fn lvcreate(
    cx: &Ctx,
    lvname: String,
    #[flatten] volume: Volume,
    #[keywords] more: Map,
) -> Result<Map> {
    volume.create(cx, &lvname, volume.snapshot.as_deref(), &more)
}

/// Removes a logical volume.
#[function("lvm.lvremove")]
fn lvremove(
    cx: &Ctx,
    lvname: String,
    vgname: String,
    #[default(true)] force: bool,
) -> Result<String> {
    remove_volume(cx, &lvname, &vgname, force)
}

/// Grows or shrinks a logical volume.
#[function("lvm.lvresize")]
fn lvresize(cx: &Ctx, #[flatten] resize: Resize) -> Result<Map> {
    resize.run(cx, "lvresize", "resized")
}

/// Grows a logical volume.
#[function("lvm.lvextend")]
fn lvextend(cx: &Ctx, #[flatten] resize: Resize) -> Result<Map> {
    resize.run(cx, "lvextend", "extended")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_become_options() {
        let given = map! { "stripes" => 2, "zero" => false, "nosync" => true, "thin" => false, "other" => 1 };
        assert_eq!(options(&given, LV_OPTIONS), ["--stripes=2", "--zero=n", "--nosync"]);
    }
}
