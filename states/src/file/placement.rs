//! Brings one file to a given content and permissions. `managed`, `recurse` and `serialize` differ
//! only in how they arrive at those.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use api::{Args, Ctx, Outcome, Plan, Probe, Result, bail};
use host::file::{self, Content, FilePath, Mode, Permissions, Scratch};
use value::{Map, OneOrMany, Value, map};

use super::args::Switchable;
use super::origin::Lease;

/// How a file is written and how that is reported.
#[derive(Args)]
pub struct Writing {
    /// With `minion`, keeps the old version in the cache.
    #[default]
    backup: Switchable,
    /// Whether the result shows the diff.
    #[default(true)]
    show_changes: bool,
    /// Shows a new file's content as a diff.
    new_file_diff: bool,
    /// Whether a symlink at the path is written through, or replaced.
    #[default(true)]
    pub follow_symlinks: bool,
    /// A command that must accept the new content first. It is given a temporary file's path.
    #[default]
    check_cmd: OneOrMany<String>,
    /// The folder for that temporary file.
    tmp_dir: Option<FilePath>,
    /// The end of that temporary file's name.
    #[default("")]
    tmp_ext: String,
    /// A change that only reorders lines does not set off `watch` and `onchanges`.
    ignore_ordering: bool,
    /// Nor does one that only alters white space around lines.
    ignore_whitespace: bool,
    /// Nor does one that only alters what follows these comment markers.
    #[default]
    ignore_comment_characters: OneOrMany<String>,
}

/// What is at a path now.
pub struct Present {
    /// Where to write: the path itself, or where its symlink leads.
    pub path: PathBuf,
    /// The status of the file there, or of the one behind a link that is to be replaced.
    pub status: Option<Metadata>,
    /// A symlink that is to be replaced.
    link: bool,
}

impl Present {
    pub fn at(name: &Path, follow_symlinks: bool) -> Result<Self> {
        Ok(match file::lookup(name)? {
            Some(status) if status.is_symlink() => {
                let path = if follow_symlinks { file::real_path(name) } else { name.into() };
                Self { status: path.metadata().ok(), path, link: !follow_symlinks }
            }
            status => Self { path: name.into(), status, link: false },
        })
    }

    /// For a path that will have been cleared by the time of writing.
    pub fn nothing(name: &Path) -> Self {
        Self { path: name.into(), status: None, link: false }
    }

    pub fn is_folder(&self) -> bool {
        self.status.as_ref().is_some_and(Metadata::is_dir)
    }
}

/// Salt reports a new file differently for each of these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    Source,
    Inline,
    Nothing,
}

pub struct Placement<'a> {
    pub name: String,
    pub present: Present,
    pub content: Content,
    pub provenance: Provenance,
    pub permissions: Permissions,
    /// What missing folders above the file get, if they are to be made.
    pub parents: Option<Permissions>,
    pub writing: &'a Writing,
    pub _lease: Lease,
}

impl<'a> Placement<'a> {
    pub fn plan(self, cx: &Probe) -> Result<Plan<'a>> {
        let Some(status) = &self.present.status else { return self.plan_creation(cx) };
        if !status.is_file() {
            let kind = if status.is_dir() { "a directory" } else { "not a regular file" };
            bail!("Specified target {} is {kind}", self.name);
        }
        let same = self.content.is_in(&self.present.path, status)?;
        let drift = self.permissions.drift(&self.present.path, status)?;
        let diff = match (same, self.present.link) {
            (true, false) if drift.is_empty() => {
                let file = if cx.scope.test { "The file" } else { "File" };
                return Ok(Plan::satisfied(format!(
                    "{file} {} is in the correct state",
                    self.name
                )));
            }
            (true, false) => None,
            (true, true) => Some("Replace symbolic link with regular file".into()),
            (false, _) => Some(self.diff_from(&Content::File(self.present.path.clone()))?),
        };
        let cosmetic = self.writing.ignores(diff.as_deref().unwrap_or(""));
        let mut changes: Map =
            diff.map(|diff| ("diff", self.writing.shown(cx, diff))).into_iter().collect();
        changes.extend(drift);
        let mut preview = self.preview(changes.clone());
        if let (Some(attrs), Some(wanted)) =
            (preview.changes.get_mut("attrs"), &self.permissions.flags)
        {
            *attrs = wanted.into();
        }
        preview.extra.extend(cosmetic.then_some(("skip_req", true)));
        let extra = preview.extra.clone();
        Ok(Plan::change(preview, move |cx| {
            if let Some(refusal) = self.check(cx)? {
                return Ok(refusal);
            }
            self.update(cx, changes.contains_key("diff"))?;
            Ok(Outcome { extra, ..self.updated(changes) })
        }))
    }

    fn plan_creation(self, cx: &Probe) -> Result<Plan<'a>> {
        let diff = match self.writing.new_file_diff && self.provenance != Provenance::Nothing {
            true => Some(self.diff_from(&Content::Bytes(Vec::new()))?),
            false => None,
        };
        let diff = diff.filter(|diff| !diff.is_empty()).map(|diff| self.writing.shown(cx, diff));
        let preview = self.preview(match &diff {
            Some(diff) => map! { "diff" => diff },
            None => map! { "newfile" => &self.name },
        });
        Ok(Plan::change(preview, move |cx| {
            if let Some(refusal) = self.check(cx)? {
                return Ok(refusal);
            }
            let mut outcome = match self.provenance {
                Provenance::Nothing => Outcome::success("Empty file")
                    .with_changes(map! { "new" => format!("file {} created", self.name) }),
                _ => self.updated(map! { "diff" => diff.unwrap_or("New file".into()) }),
            };
            outcome.changes.extend(self.create(cx)?);
            Ok(outcome)
        }))
    }

    fn create(&self, cx: &Ctx) -> Result<Map> {
        let path = &self.present.path;
        if !file::parent(path).is_dir() {
            let Some(parents) = &self.parents else {
                bail!("Parent directory not present: {}", file::parent(path).display());
            };
            file::make_parents(cx, path, parents)?;
        }
        let born = file::create(cx, path, &self.content, &self.permissions)?;
        let mut changes = self.permissions.basic_drift(&born);
        // Salt starts a source's copy as 0600, so it reports even the default mode as a change.
        if self.provenance == Provenance::Source && Mode::of(&born) != Mode(0o600) {
            changes.insert("mode", Mode::of(&born));
        }
        changes.extend(self.finish(cx)?);
        Ok(changes)
    }

    fn update(&self, cx: &Ctx, new_content: bool) -> Result<()> {
        let path = &self.present.path;
        if !new_content {
            return self.permissions.apply(cx, path, true).map(drop);
        }
        file::backup::keep_if_asked(cx, path, self.writing.backup.get())?;
        if self.permissions.flags.is_some() && !self.present.link {
            file::flags::unlock(cx, path)?;
        }
        file::replace(cx, path, &self.content, &self.permissions)?;
        self.finish(cx).map(drop)
    }

    /// Sets what cannot be set before the file is in place.
    fn finish(&self, cx: &Ctx) -> Result<Map> {
        let Permissions { flags, label, .. } = self.permissions.clone();
        Permissions { flags, label, ..Permissions::default() }.apply(cx, &self.present.path, true)
    }

    /// The outcome, if `check_cmd` refuses the new file.
    fn check(&self, cx: &Ctx) -> Result<Option<Outcome>> {
        let Writing { check_cmd, tmp_dir, tmp_ext, .. } = self.writing;
        if check_cmd.iter().all(String::is_empty) {
            return Ok(None);
        }
        let trial = Scratch::new(cx, &self.content, tmp_dir.as_deref(), tmp_ext)?;
        if let Some(status) = &self.present.status {
            Permissions::of(status).apply(cx, trial.path(), true)?;
        }
        self.permissions.with_mode(self.permissions.mode).apply(cx, trial.path(), true)?;
        let refusal =
            check_cmd.iter().find_map(|command| run_check(cx, command, trial.path()).err());
        Ok(refusal.map(|refusal| Outcome::from(refusal).with_extra("skip_watch", true)))
    }

    fn diff_from(&self, old: &Content) -> Result<String> {
        self.content.diff_from(old, ("", ""))
    }

    fn preview(&self, changes: Map) -> Outcome {
        let note = "Note: No changes made, actual changes may\nbe different due to other states.";
        Outcome::pending(format!("The file {} is set to be changed\n{note}", self.name))
            .with_changes(changes)
    }

    fn updated(&self, changes: Map) -> Outcome {
        Outcome::success(format!("File {} updated", self.name)).with_changes(changes)
    }
}

/// For an existing file whose content is not to be touched.
pub fn plan_permissions<'a>(
    cx: &Probe,
    name: &str,
    present: Present,
    permissions: Permissions,
) -> Result<Plan<'a>> {
    let status = match (present.link, present.status) {
        (false, Some(status)) => status,
        _ => present.path.symlink_metadata()?,
    };
    let drift = permissions.drift(&present.path, &status)?;
    let comment = match drift.get("mode") {
        Some(mode) => {
            let old = Mode::of(&status);
            format!(
                "File {name} will be updated with permissions {mode} from its current state of {old}"
            )
        }
        None if cx.scope.test => format!("File {name} not updated"),
        None => format!("File {name} exists with proper permissions. No changes made."),
    };
    if drift.is_empty() {
        return Ok(Plan::satisfied(comment));
    }
    Ok(Plan::change(Outcome::pending(comment).with_changes(drift), move |cx| {
        Ok(Outcome::success("").with_changes(permissions.apply(cx, &present.path, false)?))
    }))
}

fn run_check(cx: &Ctx, command: &str, trial: &Path) -> Result<()> {
    let line = format!("{command} {}", host::process::quote(&trial.to_string_lossy()));
    let ran = cx.call("cmd.run_all", Args::new().arg(line).with("ignore_retcode", true))?;
    if ran.get("retcode") == Some(&Value::Int(0)) {
        return Ok(());
    }
    let said = ["stdout", "stderr"].into_iter().filter_map(|stream| ran.get(stream)?.as_str());
    let said: String = said.filter(|text| !text.is_empty()).flat_map(|text| ["\n", text]).collect();
    bail!("check_cmd execution failed{said}")
}

impl Writing {
    pub fn shows_changes(&self) -> bool {
        self.show_changes
    }

    fn shown(&self, cx: &Probe, diff: String) -> String {
        match (cx.config().managed_files.obfuscate_templates, self.show_changes) {
            (true, _) => "<Obfuscated Template>".into(),
            (false, false) => "<show_changes=False>".into(),
            (false, true) => diff,
        }
    }

    /// Whether the diff holds nothing but what the `ignore_*` arguments overlook.
    fn ignores(&self, diff: &str) -> bool {
        let markers = &self.ignore_comment_characters;
        let asked = self.ignore_ordering || self.ignore_whitespace || !markers.is_empty();
        let side = |sign| {
            let lines = diff.lines().skip(2).filter_map(|line| line.strip_prefix(sign));
            let lines = lines.map(|line| {
                let code =
                    markers.iter().fold(line, |line, it| line.split(&**it).next().unwrap_or(""));
                if self.ignore_whitespace { code.trim() } else { code }
            });
            let mut lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
            lines.sort_unstable();
            lines
        };
        asked && !diff.starts_with("Replace") && side('+') == side('-')
    }
}
