//! `mount.mounted`.

use std::path::{Path, PathBuf};

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use host::file::{self, Permissions};
use host::mount::{Edit, Entry, Fstab, Mount};
use value::map;

use super::drift::Tolerance;
use super::{attempt, persist};

/// Makes sure that a file system is mounted, and remounts it when a watched state has changed.
#[derive(Args)]
#[args(state = "mount.mounted", open)]
pub struct Mounted {
    #[flatten]
    entry: Entry,
    /// Makes the mount point if it is missing.
    mkmnt: bool,
    /// The `fstab` file.
    #[default("/etc/fstab")]
    config: PathBuf,
    /// Gives it an entry in `fstab` too.
    #[default(true)]
    persist: bool,
    /// Off, only `fstab` is seen to.
    #[default(true)]
    mount: bool,
    /// The user to mount it as.
    user: Option<String>,
    /// The fields by which its entry is found. The default is `device`, or `name` for types like `tmpfs`.
    #[default("auto")]
    match_on: CommaList,
    #[flatten]
    tolerance: Tolerance,
}

/// What the mount point needs.
enum Step {
    /// Nothing, and this is what to say.
    Leave(String),
    MakeDirectory,
    Mount,
    /// These options differ.
    Remount(String),
    /// This other device is mounted there.
    Replace(String),
}

impl State for Mounted {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let mut table = Fstab::read(&self.config)?;
        let former = table.entries().find(|entry| self.persist && entry.is_at(&self.entry.name));
        let step = self.step(cx, &former.map(|entry| entry.opts.0).unwrap_or_default())?;
        let edit =
            self.persist.then(|| table.set(&self.entry, &self.match_on, false)).transpose()?;
        let listed =
            if edit == Some(Edit::Present) { ". Entry already exists in the fstab." } else { "" };
        let edit = edit.unwrap_or(Edit::Present);
        if let (Step::Leave(comment), Edit::Present) = (&step, edit) {
            return Ok(Plan::satisfied(format!("{comment}{listed}")));
        }
        Ok(Plan::change(Outcome::pending(self.preview(&step, edit)), move |cx| {
            let mut outcome = persist(cx, &table, edit, self.carry_out(cx, step)?)?;
            outcome.comment += listed;
            Ok(outcome)
        }))
    }

    fn on_watch(&self, _: &Probe) -> Result<Option<Plan<'_>>> {
        let name = &self.entry.name;
        Ok(self.mount.then(|| {
            Plan::change(Outcome::pending(format!("{name} would be remounted")), move |cx| {
                attempt(cx, "mount.remount", self.args())?;
                Ok(Outcome::success(format!("{name} remounted")))
            })
        }))
    }
}

impl Mounted {
    fn place(&self) -> &Path {
        Path::new(&self.entry.name)
    }

    fn args(&self) -> Args {
        let Entry { name, device, fstype, opts, .. } = &self.entry;
        Args::new()
            .arg(name)
            .arg(device)
            .arg(self.mkmnt)
            .arg(fstype)
            .arg(&opts[..])
            .arg(self.user.as_ref())
    }

    fn step(&self, cx: &Probe, former_options: &[String]) -> Result<Step> {
        let name = &self.entry.name;
        let Some(mount) = Mount::at(name)? else {
            return Ok(match (self.mount, self.place().exists(), cx.scope.test) {
                (true, ..) => Step::Mount,
                (_, false, _) if self.mkmnt => Step::MakeDirectory,
                (_, false, true) => Step::Leave(format!(
                    "{name} does not exist and would neither be created nor mounted"
                )),
                (_, false, false) => Step::Leave(format!("{name} not present and not mounted")),
                (_, true, true) => Step::Leave(format!("{name} would not be mounted")),
                (_, true, false) => Step::Leave(format!("{name} not mounted")),
            });
        };
        if !self.mount {
            return Ok(Step::Leave(String::new()));
        }
        if !self.tolerance.has_device(cx, &mount, &self.entry)? {
            return Ok(Step::Replace(mount.device));
        }
        Ok(match &self.tolerance.differing_options(&mount, &self.entry, former_options)[..] {
            [] => Step::Leave("Target was already mounted".into()),
            options => Step::Remount(options.join(",")),
        })
    }

    fn preview(&self, step: &Step, edit: Edit) -> String {
        let Entry { name, device, .. } = &self.entry;
        let persistent = "written to the fstab in order to be made persistent.";
        match step {
            Step::Leave(comment) => match (edit == Edit::New, self.mount) {
                (true, true) => {
                    format!("{comment}. {name} is mounted, but needs to be {persistent}")
                }
                (true, false) => format!("{comment}. {name} needs to be {persistent}"),
                (false, true) => {
                    format!("{comment}. {name} is mounted, but its fstab entry must be updated.")
                }
                (false, false) => format!("{comment}. The {name} fstab entry must be updated."),
            },
            Step::MakeDirectory => format!("{name} would be created, but not mounted"),
            Step::Mount if self.place().exists() => format!("{name} would be mounted"),
            Step::Mount if self.mkmnt => format!("{name} would be created and mounted"),
            Step::Mount => format!("{name} does not exist and would not be created"),
            Step::Remount(options) => {
                format!("Remount would be forced because options ({options}) changed")
            }
            Step::Replace(_) => {
                format!(
                    "An umount would have been forced because devices do not match.  Watched: {device}"
                )
            }
        }
    }

    fn carry_out(&self, cx: &Ctx, step: Step) -> Result<Outcome> {
        let Entry { name, device, fstype, .. } = &self.entry;
        match step {
            Step::Leave(comment) => Ok(Outcome::success(comment)),
            Step::MakeDirectory => {
                let owner = Permissions::owned_by(cx, &self.user.as_ref().into(), &().into())?;
                file::make_folders(cx, self.place(), &owner)?;
                Ok(Outcome::success(format!("{name} was created, not mounted")))
            }
            Step::Mount if !self.place().exists() && !self.mkmnt => bail!("Mount directory is not present"),
            Step::Mount => self.mount_now(cx, None),
            // These cannot change their options while they are mounted.
            Step::Remount(options) if ["nfs", "cvfs", "fuse"].iter().any(|it| fstype.starts_with(it)) => {
                self.mount_now(cx, Some(format!("Forced unmount and mount because options ({options}) changed")))
            }
            Step::Remount(options) => {
                attempt(cx, "mount.remount", self.args())?;
                let changes = map! { "umount" => format!("Forced remount because options ({options}) changed") };
                Ok(Outcome::success("Target was already mounted").with_changes(changes))
            }
            Step::Replace(current) => self.mount_now(
                cx,
                Some(format!("Forced unmount because devices don't match. Wanted: {device}, current: {current}")),
            ),
        }
    }

    /// With a reason to, unmounts what is there first.
    fn mount_now(&self, cx: &Ctx, reason: Option<String>) -> Result<Outcome> {
        let mut outcome = Outcome::success("Target was successfully mounted");
        if let Some(reason) = reason {
            let args = Args::new().arg(&self.entry.name).with("user", self.user.as_ref());
            attempt(cx, "mount.umount", args)
                .map_err(|error| error.prefixed("Unable to unmount"))?;
            outcome.changes.insert("umount", reason);
        }
        attempt(cx, "mount.mount", self.args())
            .map_err(|it| it.with_changes(outcome.changes.clone()))?;
        outcome.changes.insert("mount", true);
        Ok(outcome)
    }
}
