//! `mount.*`: states for file systems, swap and `fstab`.

mod drift;
mod fstab;
mod mounted;

use std::path::{Path, PathBuf};

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use host::mount::{Edit, Entry, Fstab, Mount};
use value::{Map, Value};

pub const MODULE: Module = Module::new(
    "mount",
    &[
        fstab::FstabAbsent::STATE,
        fstab::FstabPresent::STATE,
        mounted::Mounted::STATE,
        Swap::STATE,
        Unmounted::STATE,
    ],
);

/// Calls a function that answers `True` or the reason why not.
fn attempt(cx: &Ctx, function: &str, args: Args) -> Result<()> {
    match cx.call(function, args)? {
        Value::Bool(true) => Ok(()),
        complaint => bail!("{complaint}"),
    }
}

/// Saves an edited `fstab`, and adds that to what a state reports.
fn persist(cx: &Ctx, table: &Fstab, edit: Edit, mut outcome: Outcome) -> Result<Outcome> {
    let (change, sentence) = match edit {
        Edit::Present => return Ok(outcome),
        Edit::New => ("new", ". Added new entry to the fstab."),
        Edit::Changed => ("update", ". Updated the entry in the fstab."),
    };
    table.save(cx).map_err(|error| error.with_changes(outcome.changes.clone()))?;
    outcome.changes.insert("persist", change);
    outcome.comment += sentence;
    Ok(outcome)
}

/// Makes sure that nothing is mounted at a place.
#[derive(Args)]
#[args(state = "mount.unmounted", open)]
struct Unmounted {
    /// The mount point.
    name: String,
    /// Only this device's entry goes from `fstab`.
    device: Option<String>,
    /// The `fstab` file.
    #[default("/etc/fstab")]
    config: PathBuf,
    /// Removes its entry from `fstab` too.
    persist: bool,
    /// The user to unmount it as.
    user: Option<String>,
}

impl State for Unmounted {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (name, mut table) = (&self.name, Fstab::read(&self.config)?);
        let is_listed = self.persist && table.remove(name, self.device.as_deref());
        let unlisted = if self.persist && !is_listed { ". fstab entry not found" } else { "" };
        let is_mounted = Mount::at(name)?.is_some();
        let preview = match (is_mounted, is_listed) {
            (false, false) => {
                return Ok(Plan::satisfied(format!("Target was already unmounted{unlisted}")));
            }
            (true, _) => format!("Mount point {name} is mounted but should not be"),
            (false, true) => format!(
                "Mount point {name} is unmounted but needs to be purged from {} to be made persistent",
                self.config.display()
            ),
        };
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let how = if is_mounted { "successfully" } else { "already" };
            let mut outcome = Outcome::success(format!("Target was {how} unmounted{unlisted}"));
            if is_mounted {
                attempt(
                    cx,
                    "mount.umount",
                    Args::new().arg(name).with("user", self.user.as_ref()),
                )?;
                outcome.changes.insert("umount", true);
            }
            if is_listed {
                table.save(cx).map_err(|error| error.with_changes(outcome.changes.clone()))?;
                outcome.comment += ". Removed target from fstab";
                outcome.changes.insert("persist", "purged");
            }
            Ok(outcome)
        }))
    }
}

/// Makes sure that a swap area is in use.
#[derive(Args)]
#[args(state = "mount.swap")]
struct Swap {
    /// The device or file.
    name: String,
    /// Gives it an entry in `fstab` too.
    #[default(true)]
    persist: bool,
    /// The `fstab` file.
    #[default("/etc/fstab")]
    config: PathBuf,
}

impl State for Swap {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, mut table) = (&self.name, Fstab::read(&self.config)?);
        let device = host::file::real_path(Path::new(name));
        let is_active =
            cx.query("mount.swaps", Args::new())?.get(&*device.to_string_lossy()).is_some();
        let edit = if self.persist { table.set(&self.entry(), &[], true)? } else { Edit::Present };
        let preview = match (is_active, edit) {
            (true, Edit::Present) => {
                return Ok(Plan::satisfied(format!("Swap {name} already active")));
            }
            (true, _) => format!("Swap {name} is set to be added to the fstab and to be activated"),
            (false, _) => format!("Swap {name} is set to be activated"),
        };
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let mut outcome = Outcome::success(format!("Swap {name} already active"));
            if !is_active {
                let activated = cx.call("mount.swapon", Args::new().arg(device));
                let activated = activated
                    .map_err(|it| it.prefixed(format!("Swap {name} failed to activate")))?;
                let stats: Map = activated.get("stats").cloned().unwrap_or_default().to()?;
                outcome = Outcome::success(format!("Swap {name} activated")).with_changes(stats);
            }
            persist(cx, &table, edit, outcome)
        }))
    }
}

impl Swap {
    fn entry(&self) -> Entry {
        Entry {
            name: "none".into(),
            device: self.name.clone(),
            fstype: "swap".into(),
            opts: CommaList(vec!["defaults".into()]),
            dump: "0".into(),
            pass_num: "0".into(),
        }
    }
}
