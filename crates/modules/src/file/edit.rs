//! Functions that edit text files.

use api::{Args, Ctx, Probe, Result, bail, function};
use host::arguments::Switchable;
use host::edit::{Block, Commenter, LineEdit, RegexFlags, Replacement};
use host::encoding::Encoding;
use host::file::{self, FilePath, TextFile};
use host::{diff, patch as patching, process};
use pattern::{Flags, Regex};
use value::{Map, OneOrMany, Value};

#[derive(Args)]
#[args(inert("preserve_inode"))]
pub(super) struct Saving {
    /// The suffix of a copy of the old version, or `False` for none.
    #[default(".bak")]
    backup: Switchable,
    /// Leaves the file as it is.
    dry_run: bool,
    /// Returns the diff, and not just whether there is one.
    #[default(true)]
    show_changes: bool,
}

impl Saving {
    fn save(&self, cx: &Ctx, file: &TextFile, new: &str) -> Result<Value> {
        if !self.dry_run {
            file.save_with_backup(cx, new, self.backup.get())?;
        }
        Ok(if self.show_changes { file.diff(new).into() } else { (new != file.text()).into() })
    }
}

/// Replaces what a regular expression matches in a file, and returns the diff.
#[function("file.replace")]
pub(super) fn replace(
    cx: &Ctx,
    path: FilePath,
    #[flatten] replacement: Replacement,
    #[flatten] saving: Saving,
    search_only: bool,
    ignore_if_missing: bool,
    encoding: Option<Encoding>,
) -> Result<Value> {
    if ignore_if_missing && !path.exists() {
        return Ok(false.into());
    }
    let file = TextFile::read_as(&path, encoding)?;
    match search_only {
        true => Ok(replacement.regex()?.is_found(file.text())?.into()),
        false => saving.save(cx, &file, &replacement.apply(&file)?),
    }
}

/// Says whether a regular expression matches anywhere in a file.
#[function("file.search", inert("bufsize"))]
pub(super) fn search(
    _: &Probe,
    path: FilePath,
    pattern: String,
    #[default(8)] flags: RegexFlags,
    ignore_if_missing: bool,
    multiline: bool,
) -> Result<bool> {
    let regex = Regex::with_flags(&pattern, flags.0 | Flags::MULTILINE.when(multiline))?;
    Ok((path.exists() || !ignore_if_missing) && regex.is_found(TextFile::read(&path)?.text())?)
}

/// Replaces the lines between two markers, and returns the diff.
#[function("file.blockreplace")]
pub(super) fn blockreplace(
    cx: &Ctx,
    path: FilePath,
    #[flatten] block: Block,
    #[flatten] saving: Saving,
    #[default(false)] append_newline: Option<bool>,
) -> Result<Value> {
    let (file, newline) =
        (TextFile::read(&path)?, append_newline.unwrap_or(!block.content.ends_with('\n')));
    saving.save(cx, &file, &block.apply(file.text(), &block.content, newline)?)
}

/// Inserts, replaces or deletes a line, and returns the diff or `False`. With `quiet`, a missing
/// file is no error.
#[function("file.line")]
pub(super) fn line(
    cx: &Ctx,
    path: FilePath,
    #[flatten] edit: LineEdit,
    #[default(true)] show_changes: bool,
    backup: bool,
    quiet: bool,
) -> Result<Value> {
    match (path.is_file(), quiet) {
        (false, true) => return Ok(false.into()),
        (false, false) => bail!("File \"{path}\" does not exists or is not a file."),
        _ => {}
    }
    let file = TextFile::read(&path)?;
    let new = edit.apply(file.text())?;
    file.save_with_backup(cx, &new, backup.then(file::backup::dated_suffix).as_deref())?;
    let changed = new != file.text();
    Ok(if changed && show_changes { file.diff(&new).into() } else { changed.into() })
}

#[derive(Args)]
pub(super) struct Marking {
    /// The file.
    path: FilePath,
    /// Matches the start of a line as it is without the mark.
    regex: String,
    /// The comment mark.
    #[default("#")]
    char: String,
}

/// Comments the matching lines, or with `cmnt=False` uncomments them. Returns the diff of those
/// lines, or `False`.
#[function("file.comment_line")]
pub(super) fn comment_line(
    cx: &Ctx,
    #[flatten] marking: Marking,
    #[default(true)] cmnt: bool,
    #[default(".bak")] backup: Switchable,
) -> Result<Value> {
    let file = TextFile::read(&marking.path)?;
    let lines = Commenter::new(&marking.regex, &marking.char)?.apply(file.text(), cmnt)?;
    file.save_with_backup(cx, &lines.concat(), backup.get())?;
    let pairs = file.lines().into_iter().zip(lines.iter().map(String::as_str));
    let (old, new): (Vec<_>, Vec<_>) = pairs.filter(|(old, new)| old != new).unzip();
    Ok(match old.is_empty() {
        true => false.into(),
        false => TextFile::shown(&diff::of_lines(&old, &new, ("", "")).concat()).into(),
    })
}

/// Comments the matching lines.
#[function("file.comment")]
pub(super) fn comment(
    cx: &Ctx,
    #[flatten] marking: Marking,
    #[default(".bak")] backup: Switchable,
) -> Result<Value> {
    comment_line(cx, marking, true, backup)
}

/// Uncomments the matching lines.
#[function("file.uncomment")]
pub(super) fn uncomment(
    cx: &Ctx,
    #[flatten] marking: Marking,
    #[default(".bak")] backup: Switchable,
) -> Result<Value> {
    comment_line(cx, marking, false, backup)
}

#[derive(Args)]
pub(super) struct NewLines {
    /// The file.
    path: FilePath,
    /// The lines.
    #[rest]
    lines: Vec<Value>,
    /// The lines, for when they would be taken for keyword arguments.
    args: Option<OneOrMany<Value>>,
}

impl NewLines {
    fn texts(&self) -> Vec<String> {
        self.args.as_deref().unwrap_or(&self.lines).iter().map(Value::to_string).collect()
    }
}

/// Adds lines at the end of a file.
#[function("file.append")]
pub(super) fn append(cx: &Ctx, #[flatten] new: NewLines) -> Result<String> {
    let (file, lines) = (TextFile::read(&new.path)?, new.texts());
    file.save(cx, &file.with_lines_appended(&lines))?;
    Ok(format!("Wrote {} lines to \"{}\"", lines.len(), new.path))
}

/// Adds lines at the start of a file.
#[function("file.prepend")]
pub(super) fn prepend(cx: &Ctx, #[flatten] new: NewLines) -> Result<String> {
    let (file, lines) = (TextFile::read_or_empty(&new.path)?, new.texts());
    file.save(cx, &file.with_lines_prepended(&lines))?;
    Ok(format!("Prepended {} lines to \"{}\"", lines.len(), new.path))
}

/// Makes these lines all that a file holds.
#[function("file.write")]
pub(super) fn write(cx: &Ctx, #[flatten] new: NewLines) -> Result<String> {
    let lines = new.texts();
    file::write(cx, &new.path, lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
    Ok(format!("Wrote {} lines to \"{}\"", lines.len(), new.path))
}

/// Runs `patch` on a file or a folder.
#[function("file.patch")]
pub(super) fn patch(
    cx: &Ctx,
    originalfile: FilePath,
    patchfile: FilePath,
    #[default("")] options: Value,
    dry_run: bool,
) -> Result<Map> {
    let mut options =
        options.to::<Vec<String>>().or_else(|_| process::split(&options.to_string()))?;
    options.extend(dry_run.then(|| "--dry-run".into()));
    Ok(patching::report(&patching::command(&originalfile, &patchfile, &options).run(cx)?))
}
