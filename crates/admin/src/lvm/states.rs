//! The `lvm` states.

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use value::{Map, Value, map};

use super::report::{GROUPS, LOGICAL, physical_volume};
use super::{PV_OPTIONS, Resize, Volume, change, options, volume_name};

#[rustfmt::skip]
pub const STATES: Module = super::module(&[
    LvAbsent::STATE, LvPresent::STATE, PvAbsent::STATE, PvPresent::STATE, VgAbsent::STATE,
    VgPresent::STATE,
]);

/// Salt's wording for a change. `verb` is `create`, `remove` or `resize`.
fn plan<'a, T: Into<Value>>(
    verb: &'static str,
    what: String,
    act: impl FnOnce(&Ctx) -> Result<T> + 'a,
) -> Plan<'a> {
    Plan::change(Outcome::pending(format!("{what} is set to be {verb}d")), move |cx| {
        let report = act(cx).context(|| format!("Failed to {verb} {what}"))?;
        let did = format!("{}{}d {what}", verb[..1].to_uppercase(), &verb[1..]);
        Ok(Outcome::success(did).with_changes(map! { format!("{verb}d") => report }))
    })
}

/// Makes a device a physical volume.
#[derive(Args)]
#[args(state = "lvm.pv_present", inert("override"))]
struct PvPresent {
    /// The device.
    name: String,
    /// Wipes whatever else is on it.
    #[default(true)]
    force: bool,
    /// Options of `pvcreate`.
    #[keywords]
    more: Map,
}

impl State for PvPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let what = format!("Physical Volume {}", self.name);
        if physical_volume(cx, &self.name)?.is_some() {
            return Ok(Plan::satisfied(format!("{what} already present")));
        }
        let (device, options) = (std::slice::from_ref(&self.name), options(&self.more, PV_OPTIONS));
        Ok(plan("create", what, move |cx| {
            change(cx, "pvcreate", self.force, &options, device).map(|()| true)
        }))
    }
}

/// Wipes LVM's label from a device.
#[derive(Args)]
#[args(state = "lvm.pv_absent")]
struct PvAbsent {
    /// The device.
    name: String,
}

impl State for PvAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (what, device) =
            (format!("Physical Volume {}", self.name), std::slice::from_ref(&self.name));
        if physical_volume(cx, &self.name)?.is_none() {
            return Ok(Plan::satisfied(format!("{what} does not exist")));
        }
        Ok(plan("remove", what, move |cx| change(cx, "pvremove", true, &[], device).map(|()| true)))
    }
}

/// Creates a volume group, or adds devices to it.
#[derive(Args)]
#[args(state = "lvm.vg_present")]
struct VgPresent {
    /// The volume group.
    name: String,
    /// Its physical volumes.
    #[default]
    devices: CommaList,
    /// Answers yes to LVM's questions.
    force: bool,
    /// Options of `vgcreate`.
    #[keywords]
    more: Map,
}

impl State for VgPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, what) = (&self.name, format!("Volume Group {}", self.name));
        if GROUPS.one(cx, name)?.is_none() {
            return Ok(plan("create", what, |cx| {
                super::create_group(cx, name, &self.devices, self.force, &self.more)
            }));
        }
        let (mut comment, mut joining) = (format!("{what} already present"), Vec::new());
        for device in self.devices.iter() {
            let volume = physical_volume(cx, device)?;
            match volume.as_ref().and_then(|it| it.get("Volume Group Name")?.as_str()) {
                Some(group) if group == name => {
                    comment += &format!("\n{device} is part of Volume Group")
                }
                Some("" | "#orphans_lvm2") => joining.push(device.clone()),
                Some(group) => bail!("{comment}\n{device} is part of {group}"),
                // An earlier state may be about to create it.
                None if cx.scope.test => joining.push(device.clone()),
                None => bail!("{comment}\npv {device} is not present"),
            }
        }
        if joining.is_empty() {
            return Ok(Plan::satisfied(comment));
        }
        let changes: Map =
            joining.iter().map(|device| (device, format!("added to {name}"))).collect();
        let preview = Outcome::pending(format!("{what} is set to be extended"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            change(cx, "vgextend", false, &[], &[vec![name.clone()], joining].concat())?;
            Ok(Outcome::success(comment).with_changes(changes))
        }))
    }
}

/// Removes a volume group with its logical volumes.
#[derive(Args)]
#[args(state = "lvm.vg_absent")]
struct VgAbsent {
    /// The volume group.
    name: String,
}

impl State for VgAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let what = format!("Volume Group {}", self.name);
        if GROUPS.one(cx, &self.name)?.is_none() {
            return Ok(Plan::satisfied(format!("{what} already absent")));
        }
        Ok(plan("remove", what, |cx| super::remove_group(cx, &self.name, true)))
    }
}

/// Creates a logical volume, or resizes it.
#[derive(Args)]
#[args(state = "lvm.lv_present")]
struct LvPresent {
    /// The volume; with `snapshot`, the one to take it of.
    name: String,
    #[flatten]
    volume: Volume,
    /// Resizes its file system with it.
    resizefs: bool,
    /// Options of `lvcreate`.
    #[keywords]
    more: Map,
}

/// A size such as `1.5G` in sectors of 512 bytes.
fn sectors(size: &str) -> Result<u64> {
    let lower = size.to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let unit = match lower[number.len()..].trim_end_matches("ib") {
        "s" => Some(0),
        "k" | "kb" => Some(1),
        "" | "m" | "mb" => Some(11),
        "g" | "gb" => Some(21),
        "t" | "tb" => Some(31),
        "p" | "pb" => Some(41),
        _ => None,
    };
    match (number.parse::<f64>(), unit) {
        (Ok(count), Some(shift)) if count > 0.0 && !number.starts_with('+') => {
            Ok((count * (1_u64 << shift) as f64).ceil() as u64)
        }
        _ => bail!("Size {size} is invalid."),
    }
}

impl LvPresent {
    /// The extents that it has and those that it should have, if a number is asked for.
    fn extents(&self, found: &Value) -> Result<Option<(u64, u64)>> {
        let number = |column: &str| -> Result<u64> {
            Ok(found.get(column).cloned().unwrap_or_default().to()?)
        };
        let (size, count) =
            (number("Logical Volume Size")?, number("Current Logical Extents Associated")?);
        Ok(match (&self.volume.size, &self.volume.extents) {
            // LVM rounds a size up to whole extents.
            (Some(wanted), _) => {
                Some((count, sectors(wanted)?.div_ceil((size / count.max(1)).max(1))))
            }
            (_, Some(wanted)) => {
                Some((count, wanted.parse::<u64>().context(|| "Argument 'extents'")?))
            }
            _ => None,
        })
    }
}

impl State for LvPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Volume { size, extents, snapshot, force, .. } = &self.volume;
        if size.is_some() && extents.is_some() {
            bail!("Only one of extents or size can be specified.");
        }
        let name = volume_name(snapshot.as_ref().unwrap_or(&self.name))?;
        let (what, lvpath) = (format!("Logical Volume {name}"), self.volume.path(name));
        let Some(found) = LOGICAL.one(cx, &lvpath)? else {
            let origin = snapshot.as_ref().map(|_| self.name.as_str());
            self.volume.creation(name, origin)?;
            return Ok(plan("create", what, move |cx| {
                self.volume.create(cx, name, origin, &self.more)
            }));
        };
        if let Some(share) = extents.as_ref().filter(|it| it.contains('%')) {
            return Ok(Plan::satisfied(format!(
                "{what} already present, {share} won't be resized."
            )));
        }
        // A snapshot shows the size of its origin.
        match self.extents(&found)?.filter(|(has, wanted)| has != wanted && snapshot.is_none()) {
            None => Ok(Plan::satisfied(format!("{what} already present"))),
            Some((has, wanted)) if wanted < has && !force => {
                bail!("To reduce a Logical Volume option 'force' must be True.")
            }
            Some(_) => {
                let (size, extents) = (size.clone(), extents.clone());
                let resize =
                    Resize { size, lvpath, extents, force: *force, resizefs: self.resizefs };
                Ok(plan("resize", what, move |cx| resize.run(cx, "lvresize", "resized")))
            }
        }
    }
}

/// Removes a logical volume.
#[derive(Args)]
#[args(state = "lvm.lv_absent")]
struct LvAbsent {
    /// The volume.
    name: String,
    /// Its volume group.
    vgname: String,
}

impl State for LvAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, group) = (volume_name(&self.name)?, &self.vgname);
        let what = format!("Logical Volume {name}");
        if LOGICAL.one(cx, &format!("/dev/{group}/{name}"))?.is_none() {
            return Ok(Plan::satisfied(format!("{what} already absent")));
        }
        Ok(plan("remove", what, move |cx| super::remove_volume(cx, name, group, true)))
    }
}

#[cfg(test)]
mod tests {
    use super::sectors;

    #[test]
    fn sizes_are_binary_and_absolute() {
        for (size, wanted) in
            [("1", 2048), ("8s", 8), ("1.5G", 3 << 20), ("2gb", 4 << 20), ("1TiB", 1 << 31)]
        {
            assert_eq!(sectors(size).unwrap(), wanted, "{size}");
        }
        for size in ["", "G", "+1G", "-1G", "1x", "0"] {
            assert!(sectors(size).is_err(), "{size}");
        }
    }
}
