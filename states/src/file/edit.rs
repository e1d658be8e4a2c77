//! `file.replace`, `file.line`, `file.blockreplace`, `file.comment` and `file.uncomment`.

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use host::edit::{Block, Commenter, LineEdit, Replacement};
use host::encoding::Encoding;
use host::file::{self, Content, FilePath, Mode, TextFile};
use value::{Value, map};

use super::accumulated::Accumulators;
use super::args::{Ownership, Switchable};
use super::texts::TextSources;

const UNCHANGED: &str = "No changes needed to be made";

fn existing(name: &FilePath, encoding: Option<Encoding>) -> Result<TextFile> {
    if !name.absolute()?.exists() {
        bail!("{name}: file not found");
    }
    TextFile::read_as(name, encoding)
}

/// The plan to give a file a new text.
fn plan_edit<'a>(
    file: TextFile,
    new: String,
    backup: Option<String>,
    show: bool,
    pending: &str,
) -> Plan<'a> {
    if new == file.text() {
        return Plan::satisfied(UNCHANGED);
    }
    let changes = map! { "diff" => if show { file.diff(&new).into() } else { Value::from(true) } };
    Plan::change(Outcome::pending(pending).with_changes(changes.clone()), move |cx| {
        file.save_with_backup(cx, &new, backup.as_deref())?;
        Ok(Outcome::success("Changes were made").with_changes(changes))
    })
}

#[derive(Args)]
struct Saving {
    /// The suffix of a copy of the old version, or `False` for none.
    #[default(".bak")]
    backup: Switchable,
    /// Whether the result shows the diff.
    #[default(true)]
    show_changes: bool,
}

impl Saving {
    fn plan<'a>(&self, file: TextFile, new: String, pending: &str) -> Plan<'a> {
        plan_edit(file, new, self.backup.get().map(Into::into), self.show_changes, pending)
    }
}

/// Replaces what a regular expression matches in a file.
#[derive(Args)]
#[args(state = "file.replace")]
pub struct Replace {
    /// The file's absolute path.
    name: FilePath,
    #[flatten]
    replacement: Replacement,
    #[flatten]
    saving: Saving,
    /// Succeeds if there is no such file.
    ignore_if_missing: bool,
    /// The file's encoding, if it is not UTF-8 and has no byte order mark.
    encoding: Option<Encoding>,
}

impl State for Replace {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        if self.ignore_if_missing && !self.name.absolute()?.exists() {
            return Ok(Plan::satisfied(UNCHANGED));
        }
        let file = existing(&self.name, self.encoding)?;
        let new = self.replacement.apply(&file)?;
        Ok(self.saving.plan(file, new, "Changes would have been made"))
    }
}

/// Keeps the lines between two markers as given.
#[derive(Args)]
#[args(state = "file.blockreplace")]
pub struct BlockReplace {
    /// The file's absolute path.
    name: FilePath,
    #[flatten]
    block: Block,
    #[flatten]
    sources: TextSources,
    #[flatten]
    saving: Saving,
    /// Whether a newline goes before the end marker. The default adds one where it is lacking.
    append_newline: Option<bool>,
}

impl State for BlockReplace {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let file = existing(&self.name, None)?;
        let mut parts = Accumulators::for_block(cx, self.name.as_str());
        if !self.block.content.is_empty() {
            parts.insert(0, self.block.content.clone());
        }
        let content = parts.join("\n") + &self.sources.texts(cx)?.concat();
        let newline = self.append_newline.unwrap_or(!content.ends_with('\n'));
        let new = self.block.apply(file.text(), &content, newline)?;
        Ok(self.saving.plan(file, new, "Changes would be made"))
    }
}

/// Keeps one line in a file, or out of it.
#[derive(Args)]
#[args(state = "file.line", inert("quiet"))]
pub struct Line {
    /// The file's absolute path.
    name: FilePath,
    #[flatten]
    edit: LineEdit,
    /// Whether the result shows the diff.
    #[default(true)]
    show_changes: bool,
    /// Keeps a copy of the old version, with the time after its name.
    backup: bool,
    /// Creates the file if it is missing.
    create: bool,
    #[flatten]
    ownership: Ownership,
    /// The file's mode.
    file_mode: Option<Mode>,
}

impl State for Line {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let path = self.name.absolute()?;
        let file =
            if self.create { TextFile::read_or_empty(path)? } else { existing(&self.name, None)? };
        let permissions = self.ownership.permissions(cx)?.with_mode(self.file_mode);
        let (new, pending) = (self.edit.apply(file.text())?, "Changes would be made");
        let (exists, backup) = (file.exists(), self.backup.then(file::backup::dated_suffix));
        let drift = match exists {
            true => permissions.basic_drift(&file::status(path)?),
            false => map! { "new" => &self.name },
        };
        let (preview, save) =
            match plan_edit(file, new, backup.filter(|_| exists), self.show_changes, pending) {
                Plan::Change { preview, apply } => (preview, Some(apply)),
                idle if drift.is_empty() => return Ok(idle),
                _ => (Outcome::pending(pending).with_changes(drift), None),
            };
        let done = Outcome::success("Changes were made").with_changes(preview.changes.clone());
        Ok(Plan::change(preview, move |cx| {
            if !exists {
                file::create(
                    cx,
                    &file::real_path(path),
                    &Content::Bytes(Vec::new()),
                    &permissions,
                )?;
            }
            permissions.apply(cx, path, true)?;
            save.map_or(Ok(done), |save| save(cx))
        }))
    }
}

#[derive(Args)]
struct Marking {
    /// The file's absolute path.
    name: FilePath,
    /// Matches the start of a line as it is without the mark.
    regex: String,
    /// The comment mark.
    #[default("#")]
    char: String,
    /// The suffix of a copy of the old version, or `False` for none.
    #[default(".bak")]
    backup: Switchable,
}

impl Marking {
    /// `None` when no line matches, with or without the mark.
    fn plan(&self, comment: bool) -> Result<Option<Plan<'_>>> {
        let (file, commenter) =
            (existing(&self.name, None)?, Commenter::new(&self.regex, &self.char)?);
        let (name, verb) = (&self.name, if comment { "Commented" } else { "Uncommented" });
        let new = commenter.apply(file.text(), comment)?.concat();
        if new == file.text() {
            let already = || Plan::satisfied(format!("Pattern already {}", verb.to_lowercase()));
            return Ok(commenter.finds(file.text(), comment)?.then(already));
        }
        let preview = Outcome::pending(format!("File {name} is set to be updated"));
        Ok(Some(Plan::change(preview.with_changes(map! { name => "updated" }), move |cx| {
            file.save_with_backup(cx, &new, self.backup.get())?;
            let outcome = Outcome::success(format!("{verb} lines successfully"));
            Ok(outcome.with_changes(map! { "diff" => file.diff(&new) }))
        })))
    }

    fn not_found<'a>(&self) -> Plan<'a> {
        Plan::Done(Outcome::failure(format!("{}: Pattern not found", self.regex)))
    }
}

/// Keeps the matching lines of a file commented.
#[derive(Args)]
#[args(state = "file.comment")]
pub struct Comment {
    #[flatten]
    marking: Marking,
    /// Succeeds if no line matches.
    ignore_missing: bool,
}

impl State for Comment {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(self.marking.plan(true)?.unwrap_or_else(|| match self.ignore_missing {
            true => Plan::satisfied("Pattern not found and ignore_missing set to True"),
            false => self.marking.not_found(),
        }))
    }
}

/// Keeps the matching lines of a file uncommented.
#[derive(Args)]
#[args(state = "file.uncomment")]
pub struct Uncomment {
    #[flatten]
    marking: Marking,
}

impl State for Uncomment {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(self.marking.plan(false)?.unwrap_or_else(|| self.marking.not_found()))
    }
}
