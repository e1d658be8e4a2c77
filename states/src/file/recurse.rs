//! `file.recurse`.

use std::path::{Path, PathBuf};

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, FilePath, Mode, Permissions};
use value::{Map, map};

use super::args::{Ownership, Switchable, Variables, WantedMode, warn_of_unused};
use super::clean::{Kept, Strays};
use super::directory;
use super::inline::TextEncoding;
use super::managed::file_variables;
use super::origin::{Lease, Origin};
use super::placement::{Placement, Present, Provenance, Writing, plan_permissions};
use super::symlink::{Link, Obstacle};
use super::tree::{Selection, Tree};

/// Keeps a folder filled with the files of one on the file server. Other arguments become
/// template variables.
#[derive(Args)]
#[args(state = "file.recurse", inert("env", "makedirs", "keep_source"))]
pub struct Recurse {
    /// The folder's absolute path.
    name: FilePath,
    #[flatten]
    selection: Selection,
    /// Removes what is not in the source, except what the file states that it requires manage.
    clean: bool,
    #[flatten]
    ownership: Ownership,
    /// The mode of folders.
    dir_mode: Option<Mode>,
    /// The mode of files, or `keep` for each source's own.
    file_mode: Option<WantedMode>,
    /// The mode of folders that are made only to hold symlinks.
    sym_mode: Option<Mode>,
    /// The engine to render every file with, such as `jinja`.
    #[default]
    template: Switchable,
    #[flatten]
    variables: Variables,
    /// Whether the content of existing files is replaced.
    #[default(true)]
    replace: bool,
    /// Removes a file or folder that is where a symlink should be.
    force_symlinks: bool,
    #[flatten]
    encoding: TextEncoding,
    #[flatten]
    writing: Writing,
    #[keywords]
    extra: Map,
}

/// The plan for one path of the tree.
struct Step<'a> {
    path: PathBuf,
    plan: Plan<'a>,
    /// Something of another kind is there, and goes first.
    displaces: bool,
}

impl State for Recurse {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.extra.contains_key("mode") {
            bail!(
                "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'."
            );
        }
        if self.template.get().is_none() {
            warn_of_unused("file.recurse", &self.extra);
        }
        let (top, owner) =
            (self.name.absolute()?.components().as_path(), self.ownership.permissions(cx)?);
        let tree = self.selection.tree(cx).context(|| "Recurse failed")?;
        if top.exists() && !top.is_dir() {
            bail!("The path {} exists and is not a directory", self.name);
        }
        let (steps, strays) = (self.steps(cx, top, &tree, &owner), self.strays(cx, top, &tree)?);
        let mut preview = Report::default();
        steps.iter().for_each(|step| preview.add(&step.path, step.preview()));
        let idle = steps.iter().all(|step| matches!(step.plan, Plan::Done(_)));
        if idle && strays.tops.is_empty() && top.is_dir() {
            return Ok(Plan::Done(preview.into_outcome(&self.name)));
        }
        preview.add_pending(top, &strays);
        Ok(Plan::change(preview.into_outcome(&self.name), move |cx| {
            self.apply(cx, top, &owner.with_mode(self.dir_mode), steps, &strays)
        }))
    }
}

impl Recurse {
    fn steps(&self, cx: &Probe, top: &Path, tree: &Tree, owner: &Permissions) -> Vec<Step<'_>> {
        let place = |path: &Path| top.join(path).components().collect::<PathBuf>();
        let mut steps = Vec::new();
        for path in tree.folders.iter().map(|path| place(path)) {
            let displaces = self.clean && file::occupied(&path) && !path.is_dir();
            steps.push(Step::new(path, displaces, |it| self.plan_folder(it, owner, displaces)));
        }
        for (path, url) in tree.files.iter().map(|(path, url)| (place(path), url)) {
            let displaces = self.clean && self.replace && path.is_dir();
            steps.push(Step::new(path, displaces, |it| {
                self.plan_file(cx, it, url, owner, displaces)
            }));
        }
        for (path, target) in &tree.links {
            steps.push(Step::new(place(path), false, |it| self.plan_link(cx, it, target)));
        }
        steps
    }

    fn plan_folder<'a>(
        &self,
        path: &Path,
        owner: &Permissions,
        displaces: bool,
    ) -> Result<Plan<'a>> {
        let permissions = owner.with_mode(self.dir_mode);
        match displaces {
            true => Ok(directory::plan_creation(path.into(), permissions, true)),
            false => directory::plan_plain(path.into(), permissions),
        }
    }

    fn plan_file(
        &self,
        cx: &Probe,
        path: &Path,
        url: &str,
        owner: &Permissions,
        displaces: bool,
    ) -> Result<Plan<'_>> {
        let name = path.to_string_lossy().into_owned();
        let present = match displaces {
            true => Present::nothing(path),
            false => Present::at(path, self.writing.follow_symlinks)?,
        };
        let mut permissions = owner.with_mode(self.file_mode.and_then(WantedMode::given));
        if !self.replace && present.status.is_some() && !present.is_folder() {
            return plan_permissions(cx, &name, present, permissions);
        }
        let origin = Origin::unchecked(url.into(), cx.saltenv());
        let content = origin.content(cx, self.template.get(), || {
            let mut supplied = file_variables(&name, url, &self.ownership, self.file_mode);
            supplied.extend(&self.extra);
            self.variables.over(supplied)
        });
        let content = self.encoding.apply(content.context(|| "Unable to manage file")?)?;
        if self.file_mode == Some(WantedMode::Keep) {
            permissions.mode = origin.mode(cx)?;
        }
        let (parents, provenance) = (Some(owner.with_mode(self.dir_mode)), Provenance::Source);
        let (writing, _lease) = (&self.writing, Lease::default());
        Placement { name, present, content, provenance, permissions, parents, writing, _lease }
            .plan(cx)
    }

    fn plan_link<'a>(&self, cx: &Probe, path: &Path, target: &str) -> Result<Plan<'a>> {
        let owner = self.ownership.permissions_or_ours(cx)?;
        let parents = Some(owner.with_mode(self.sym_mode));
        let obstacle = if self.force_symlinks { Obstacle::Remove } else { Obstacle::Refuse };
        Link { name: path.into(), target: target.into(), owner, parents, obstacle }.plan(cx)
    }

    fn strays(&self, cx: &Probe, top: &Path, tree: &Tree) -> Result<Strays> {
        if !self.clean || !top.is_dir() {
            return Ok(Strays::default());
        }
        let mut kept = Kept::by_required_states(cx, top)?;
        tree.keep(top, &mut kept);
        Strays::find(top, &kept, &self.selection.exclude_pat)
    }

    fn apply(
        &self,
        cx: &Ctx,
        top: &Path,
        folders: &Permissions,
        steps: Vec<Step<'_>>,
        strays: &Strays,
    ) -> Result<Outcome> {
        let (mut report, is_new) = (Report::default(), !top.is_dir());
        file::make_folders(cx, top, folders)?;
        // Salt makes the top without a word.
        for step in steps.into_iter().filter(|step| !(is_new && step.path == top)) {
            if step.displaces && !matches!(step.plan, Plan::Done(_)) {
                file::remove(cx, &step.path)?;
            }
            report.add(&step.path, step.plan.carry_out(cx));
        }
        if is_new && report.changes.is_empty() {
            report.changes.insert(top, map! { top => map! { "directory" => "new" } });
        }
        if !strays.tops.is_empty() {
            let removed =
                strays.remove(cx).map_err(|error| error.with_changes(report.changes.clone()))?;
            report.changes.insert("removed", removed);
        }
        Ok(report.into_outcome(&self.name))
    }
}

impl<'a> Step<'a> {
    /// A path that cannot be planned fails alone, and the others go ahead.
    fn new(path: PathBuf, displaces: bool, plan: impl FnOnce(&Path) -> Result<Plan<'a>>) -> Self {
        let plan = plan(&path).unwrap_or_else(|error| Plan::Done(error.into()));
        Self { path, plan, displaces }
    }

    fn preview(&self) -> Outcome {
        let path = self.path.display();
        match &self.plan {
            Plan::Done(outcome) => outcome.clone(),
            _ if self.displaces && self.path.is_dir() => {
                Outcome::pending(format!("Replacing directory {path} with a file"))
            }
            Plan::Change { preview, .. } if !self.displaces => preview.clone(),
            _ => Outcome::pending(format!("Replacing {path} with a directory")),
        }
    }
}

/// The outcomes of all paths, as one.
#[derive(Default)]
struct Report {
    failed: bool,
    pending: bool,
    comments: Vec<String>,
    changes: Map,
}

impl Report {
    fn add(&mut self, path: &Path, outcome: Outcome) {
        self.failed |= outcome.failed();
        self.pending |= outcome.result.is_none();
        if outcome.result != Some(true) {
            self.comments.push(format!("#### {} ####\n{}", path.display(), outcome.comment));
        }
        if outcome.changed() {
            self.changes.insert(path, outcome.changes);
        }
    }

    fn add_pending(&mut self, top: &Path, strays: &Strays) {
        self.pending = true;
        if !strays.all.is_empty() {
            let paths: Vec<_> = strays.all.iter().map(|path| path.to_string_lossy()).collect();
            self.comments.push(format!("#### removed ####\n{}", paths.join("\n")));
        } else if self.comments.is_empty() {
            self.comments.push(format!("The directory {} is set to be created", top.display()));
        }
    }

    fn into_outcome(self, name: &FilePath) -> Outcome {
        let comment = match (self.comments.is_empty(), self.changes.is_empty()) {
            (true, true) => format!("The directory {name} is in the correct state"),
            (true, false) => format!("Recursively updated {name}"),
            (false, _) => self.comments.join("\n\n").trim_end().into(),
        };
        let result = if self.failed { Some(false) } else { (!self.pending).then_some(true) };
        Outcome::new(result, comment).with_changes(self.changes)
    }
}
