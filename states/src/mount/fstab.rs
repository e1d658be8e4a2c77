//! `mount.fstab_present` and `mount.fstab_absent`.

use std::path::PathBuf;

use api::{Args, Context, Outcome, Plan, Probe, Result, State};
use host::arguments::CommaList;
use host::mount::{Edit, Entry, Fstab};
use value::{Map, map};

use super::attempt;

#[derive(Args)]
struct Line {
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    /// Names the device by its `uuid`, `label`, `partuuid`, `partlabel` or `device`.
    mount_by: Option<String>,
    /// The `fstab` file.
    #[default("/etc/fstab")]
    config: PathBuf,
}

impl Line {
    fn place(&self) -> &str {
        Some(self.fs_file.trim_end_matches('/')).filter(|place| !place.is_empty()).unwrap_or("/")
    }

    /// The device as `fstab` is to name it.
    fn device(&self, cx: &Probe) -> Result<String> {
        let (name, is_path) = (&self.name, self.name.starts_with('/'));
        let tag = self.mount_by.as_deref().unwrap_or_default().to_uppercase();
        if tag.is_empty() || (tag == "DEVICE" && is_path) || name.starts_with(&format!("{tag}=")) {
            return Ok(name.clone());
        }
        let args = Args::new().with(if is_path { "device" } else { "token" }, name);
        let found: Map = cx.query("disk.blkid", args)?.to()?;
        let converted =
            found.get_index(0).filter(|_| found.len() == 1).and_then(|(device, tags)| {
                Some(if tag == "DEVICE" {
                    device.to_string()
                } else {
                    format!("{tag}={}", tags.get(&tag)?)
                })
            });
        converted.context(|| format!("Device {name} cannot be converted to {}", tag.to_lowercase()))
    }

    fn sentence(&self, what: &str) -> String {
        format!("{} entry {what} {}.", self.place(), self.config.display())
    }
}

/// Makes sure that `fstab` has an entry.
#[derive(Args)]
#[args(state = "mount.fstab_present", inert("fs_mount"))]
pub struct FstabPresent {
    #[flatten]
    line: Line,
    /// The type of file system.
    fs_vfstype: String,
    /// The mount options.
    #[default("defaults")]
    fs_mntops: CommaList,
    /// The `dump` field.
    #[default(0)]
    fs_freq: String,
    /// The order in which `fsck` checks it.
    #[default(0)]
    fs_passno: String,
    /// Mounts it when the entry is added.
    #[default(true)]
    mount: bool,
    /// The fields by which its entry is found, as for `mount.mounted`.
    #[default("auto")]
    match_on: CommaList,
    /// An entry that is there already is left as it is.
    not_change: bool,
}

impl State for FstabPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (line, mut table) = (&self.line, Fstab::read(&self.line.config)?);
        let (will, was, change) =
            match table.set(&self.entry(cx)?, &self.match_on, self.not_change)? {
                Edit::Present if cx.scope.test => {
                    return Ok(Plan::satisfied(line.sentence("is already in")));
                }
                Edit::Present => return Ok(Plan::satisfied(line.sentence("was already in"))),
                Edit::New => ("will be written in", "added in", "new"),
                Edit::Changed => ("will be updated in", "updated in", "change"),
            };
        let mounting =
            (self.mount && change == "new").then(|| format!("{} on {}", line.name, line.place()));
        let preview = line.sentence(will)
            + &String::from_iter(mounting.iter().map(|it| format!("\nWill mount {it}")));
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            table.save(cx)?;
            let mut outcome =
                Outcome::success(line.sentence(was)).with_changes(map! { "persist" => change });
            if let Some(mounting) = mounting {
                let Entry { name, device, fstype, opts, .. } = self.entry(cx)?;
                let args =
                    Args::new().arg(name).arg(device).with("fstype", fstype).with("opts", opts.0);
                attempt(cx, "mount.mount", args).map_err(|it| {
                    it.prefixed("Error while mounting").with_changes(outcome.changes.clone())
                })?;
                outcome.comment += &format!("\nMounted {mounting}");
            }
            Ok(outcome)
        }))
    }
}

impl FstabPresent {
    fn entry(&self, cx: &Probe) -> Result<Entry> {
        Ok(Entry {
            name: self.line.place().into(),
            device: self.line.device(cx)?,
            fstype: self.fs_vfstype.clone(),
            opts: self.fs_mntops.clone(),
            dump: self.fs_freq.clone(),
            pass_num: self.fs_passno.clone(),
        })
    }
}

/// Makes sure that `fstab` does not have an entry.
#[derive(Args)]
#[args(state = "mount.fstab_absent")]
pub struct FstabAbsent {
    #[flatten]
    line: Line,
}

impl State for FstabAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (line, mut table) = (&self.line, Fstab::read(&self.line.config)?);
        if !table.remove(line.place(), Some(&line.device(cx)?)) {
            return Ok(Plan::satisfied(line.sentence("is already missing in")));
        }
        Ok(Plan::change(Outcome::pending(line.sentence("will be removed from")), move |cx| {
            table.save(cx)?;
            Ok(Outcome::success(line.sentence("removed from"))
                .with_changes(map! { "persist" => "removed" }))
        }))
    }
}
