//! `archive.extracted`.

use std::path::{Path, PathBuf};

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use digest::HashType;
use host::archive::{Archive, Extraction, Format, Listing, Trim};
use host::file::{self, FilePath, Permissions};
use host::process::{self, Command};
use host::source::Source;
use host::url::redact;
use pattern::Regex;
use value::{Map, Value, list, map};

use crate::file::args::Ownership;
use crate::file::origin::{Origin, Verification};

pub const MODULE: Module = Module::new("archive", &[Extracted::STATE]);

/// Unpacks a tar or zip archive, if any of its members is missing.
#[derive(Args)]
#[args(state = "archive.extracted", open)]
struct Extracted {
    /// The absolute path of the folder to unpack it in.
    name: FilePath,
    /// The archive's URL or path. From a list, the first that exists.
    source: Value,
    #[flatten]
    verification: Verification,
    /// Unpacks it again when `source_hash` has changed.
    source_hash_update: bool,
    /// Looks no further when `source_hash` is that of the last archive unpacked here.
    skip_files_list_verify: bool,
    /// `tar` or `zip`, where the source's name does not tell.
    archive_format: Option<Format>,
    /// A zip archive's password.
    password: Option<String>,
    /// Options for `tar` or `unzip`, which then does the unpacking.
    options: Option<String>,
    /// A command that prints a tar archive decompressed, for other than gzip, bzip2 and xz.
    list_options: Option<String>,
    /// Unpacks with the `unzip` program.
    use_cmd_unzip: bool,
    /// Whether a zip archive's modes are applied.
    #[default(true)]
    extract_perms: bool,
    /// Removes paths that are of another kind than the archive's.
    force: bool,
    /// Unpacks it on every run.
    overwrite: bool,
    /// Before unpacking, removes the archive's top-level paths.
    clean: bool,
    /// Before unpacking, removes the whole folder.
    clean_parent: bool,
    #[flatten]
    ownership: Ownership,
    /// The path to give the user and group, if not all that the archive holds.
    enforce_ownership_on: Option<FilePath>,
    /// Does nothing if this path exists.
    if_missing: Option<FilePath>,
    /// Refuses an archive that is not all in one folder.
    #[default(true)]
    enforce_toplevel: bool,
    /// Reports at most this many members; `True` means 100.
    #[default(false)]
    trim_output: Trim,
    /// Whether a download stays in the cache.
    keep_source: Option<bool>,
    /// Another name for `keep_source`.
    keep: Option<bool>,
}

/// An archive, and how the folder differs from it.
struct Survey {
    archive: Archive,
    listing: Listing,
    /// Members whose paths hold something of another kind.
    misfits: Vec<String>,
    /// Why it is to be unpacked, as the end of a sentence.
    reason: Option<&'static str>,
    shown: String,
}

impl State for Extracted {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.check_arguments()?;
        if let Some(path) = self.if_missing.as_ref().filter(|path| path.exists()) {
            return Ok(Plan::satisfied(format!("Path {path} exists")));
        }
        let (owner, origin) = (
            self.ownership.permissions(cx)?,
            Origin::choose(cx, &self.source, &self.verification, "")?,
        );
        let (shown, hash) =
            (redact(&origin.url).into_owned(), origin.checksum.as_ref().map(|it| it.hex.clone()));
        let (recorded, hash) =
            (self.recorded_hash(cx), hash.or(self.verification.source_hash.get().map(Into::into)));
        if self.skip_files_list_verify && hash.is_some() && recorded == hash {
            return Ok(Plan::satisfied(format!(
                "Archive {shown} existing source sum is the same as the expected one and \
                 skip_files_list_verify argument was set to True. Extraction is not needed"
            )));
        }
        if cx.scope.test && !matches!(origin.source()?, Source::Local(_)) {
            let comment = format!(
                "Archive {shown} would be cached (if necessary) and checked to discover if extraction is needed"
            );
            return Ok(Plan::Done(Outcome::pending(comment)));
        }
        let updated =
            self.source_hash_update && recorded.is_some() && hash.is_some() && recorded != hash;
        let survey = self.survey(cx, &origin, shown, updated)?;
        let lease = origin.into_lease(cx, self.keep_source.or(self.keep).unwrap_or(true));
        Ok(Plan::change(self.preview(&survey, &owner)?, move |cx| {
            let (outcome, _lease) = (self.apply(cx, &survey, &owner)?, lease);
            if let Some(hash) = hash.filter(|hash| {
                recorded.as_ref() != Some(hash)
                    && (self.source_hash_update || self.skip_files_list_verify)
            }) {
                file::make_parents(cx, &self.record(cx), &Permissions::default())?;
                file::write(cx, &self.record(cx), hash)?;
            }
            Ok(outcome)
        }))
    }
}

impl Extracted {
    fn check_arguments(&self) -> Result<()> {
        if self.name.absolute()?.is_file() {
            bail!("{} exists and is not a directory", self.name);
        }
        if self.clean && self.clean_parent {
            bail!("Only one of 'clean' and 'clean_parent' can be set to True");
        }
        if self
            .enforce_ownership_on
            .as_ref()
            .is_some_and(|it| !file::normalize(it).starts_with(file::normalize(&self.name)))
        {
            bail!("Value for 'enforce_ownership_on' must be within {}", self.folder());
        }
        self.if_missing.iter().try_for_each(|path| path.absolute().map(drop))
    }

    /// With a slash at its end.
    fn folder(&self) -> String {
        format!("{}/", self.name.as_str().trim_end_matches('/'))
    }

    /// The file that holds the `source_hash` last unpacked here. `v1` is its format's version.
    fn record(&self, cx: &Probe) -> PathBuf {
        let key = HashType::Sha256.hex(format!("{}\0{}", self.folder(), self.source).as_bytes());
        cx.config().common.cachedir.join("archive_hash/v1").join(key)
    }

    fn recorded_hash(&self, cx: &Probe) -> Option<String> {
        String::from_utf8(file::read(&self.record(cx)).ok()?).ok()
    }

    fn survey(&self, cx: &Probe, origin: &Origin, shown: String, updated: bool) -> Result<Survey> {
        let format = self.archive_format.map_or_else(|| Format::guess(&origin.url), Ok)?;
        let archive = Archive::new(&origin.fetch(cx)?, format, self.password.clone())
            .decompressed_by(cx, self.list_options.as_deref())?;
        let strip = Regex::new(r#"--strip(?:-components)?(?:\s+|=)["']?(\d+)"#)?
            .search(self.options.as_deref().unwrap_or(""))?;
        let listing =
            Listing::of(&archive, strip.and_then(|it| it.group(1)?.parse().ok()).unwrap_or(0))?;
        if listing.all().next().is_none() {
            bail!("No files were extracted from {shown}: it has no members");
        }
        if self.enforce_toplevel
            && (listing.top_dirs().len() > 1 || !listing.top_files().is_empty())
        {
            bail!(
                "Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False."
            );
        }
        let (mut misfits, mut missing) = (Vec::new(), false);
        for name in listing.all() {
            match file::lookup(&self.path_of(name))? {
                None => missing = true,
                Some(it)
                    if it.is_dir() == name.ends_with('/')
                        && it.is_symlink() == listing.links.contains(name) => {}
                Some(_) => misfits.push(name.clone()),
            }
        }
        let may_remove = self.force || self.clean || self.clean_parent;
        if !misfits.is_empty() && !may_remove {
            bail!(
                "These paths in {} are of the wrong type. To remove them and proceed, set 'force' to True.\n\n- {}",
                self.folder(),
                misfits.join("\n- ")
            );
        }
        let reason = match () {
            () if missing => Some(", due to absence of one or more files/dirs"),
            () if self.overwrite || !misfits.is_empty() => Some(""),
            () => updated.then_some(", due to source_hash update"),
        };
        Ok(Survey { archive, listing, misfits, reason, shown })
    }

    fn path_of(&self, member: &str) -> PathBuf {
        self.name.join(member.trim_end_matches('/'))
    }

    fn preview(&self, survey: &Survey, owner: &Permissions) -> Result<Outcome> {
        let cleaning = if self.clean { ", after cleaning destination path(s)" } else { "" };
        Ok(match survey.reason {
            Some(reason) => Outcome::pending(format!(
                "Archive {} would be extracted to {}{cleaning}{reason}",
                survey.shown,
                self.folder()
            )),
            None if self.misowned(&survey.listing, owner)?.is_empty() => Outcome::success(PRESENT),
            None => Outcome::pending(format!(
                "{PRESENT}. Ownership would be updated on one or more files/directories."
            ))
            .with_changes(map! { "updated ownership" => true }),
        })
    }

    fn apply(&self, cx: &Ctx, survey: &Survey, owner: &Permissions) -> Result<Outcome> {
        let mut outcome = Outcome::success(PRESENT);
        if let Some(reason) = survey.reason {
            outcome.changes = self.clear(cx, survey)?;
            outcome.changes.extend(
                (!self.name.is_dir()).then(|| ("directories_created", list![self.folder()])),
            );
            file::make_folders(
                cx,
                &self.name,
                &Permissions { user: owner.user.clone(), ..Permissions::default() },
            )?;
            let names = self
                .unpack(cx, &survey.archive)
                .map_err(|error| error.with_changes(outcome.changes.clone()))?;
            outcome.changes.insert("extracted_files", names);
            let trimmed = self
                .trim_output
                .0
                .map(|most| format!(". Output was trimmed to {most} number of lines"));
            outcome.comment = format!(
                "{} extracted to {}{reason}{}",
                survey.shown,
                self.folder(),
                trimmed.unwrap_or_default()
            );
        }
        for path in self.misowned(&survey.listing, owner)? {
            owner.apply(cx, &path, false)?;
            outcome.changes.insert("updated ownership", true);
        }
        Ok(outcome)
    }

    /// Removes what is in the way, and what `clean` and `clean_parent` name.
    fn clear(&self, cx: &Ctx, Survey { listing, misfits, .. }: &Survey) -> Result<Map> {
        if self.clean_parent && file::remove(cx, &self.name)? {
            return Ok(
                map! { "removed" => format!("Directory {} was removed prior to the extraction", self.folder()) },
            );
        }
        let tops = listing.top_dirs().into_iter().chain(listing.top_files()).filter(|_| self.clean);
        let mut removed = Vec::new();
        for name in tops.chain(misfits.iter().map(String::as_str)) {
            removed.extend(file::remove(cx, &self.path_of(name))?.then(|| self.folder() + name));
        }
        Ok(if removed.is_empty() {
            Map::new()
        } else {
            map! { "removed" => removed }
        })
    }

    fn unpack(&self, cx: &Ctx, archive: &Archive) -> Result<Vec<String>> {
        let most = self.trim_output.0.unwrap_or(usize::MAX);
        let extraction = Extraction {
            target: &self.name,
            modes: self.extract_perms || archive.format == Format::Tar,
            excludes: &[],
        };
        Ok(match (archive.format, &self.options) {
            (Format::Tar, None) => extraction.run(cx, archive)?.into_iter().take(most).collect(),
            (Format::Tar, Some(options)) => {
                let output =
                    tar_command(options, &archive.path)?.cwd(&*self.name).run(cx)?.check()?;
                output.text().lines().take(most).map(Into::into).collect()
            }
            (Format::Zip, None) if !self.use_cmd_unzip => {
                self.trim_output.noted(extraction.run(cx, archive)?)
            }
            (Format::Zip, options) => {
                let args = Args::new()
                    .arg(&archive.path)
                    .arg(self.folder())
                    .with("options", options.clone());
                cx.call(
                    "archive.cmd_unzip",
                    args.with("password", self.password.clone())
                        .with("trim_output", self.trim_output.0),
                )?
                .to()?
            }
        })
    }

    /// What does not have the user and group.
    fn misowned(&self, listing: &Listing, owner: &Permissions) -> Result<Vec<PathBuf>> {
        let members =
            listing.top_dirs().into_iter().chain(listing.top_files()).chain(listing.top_links());
        let tops = self.enforce_ownership_on.as_ref().map_or_else(
            || members.map(|it| self.path_of(it)).collect(),
            |it| vec![it.to_path_buf()],
        );
        let mut paths = Vec::new();
        for path in tops.into_iter().filter(|_| *owner != Permissions::default()) {
            let Some(status) = file::lookup(&path)? else { continue };
            let below = if status.is_dir() { file::walk(&path, None)? } else { Vec::new() };
            let entries = [file::Entry { path, status }].into_iter().chain(below);
            paths.extend(
                entries.filter(|it| !owner.basic_drift(&it.status).is_empty()).map(|it| it.path),
            );
        }
        Ok(paths)
    }
}

const PRESENT: &str = "All files in archive are already present";

/// A first word without a dash is a bundle of letters, as in `tar xzf`.
fn tar_command(options: &str, archive: &Path) -> Result<Command> {
    let mut words = process::split(options)?;
    words.retain(|word| !matches!(&**word, "v" | "-v" | "--verbose"));
    let bundled = words.first().is_some_and(|word| !word.starts_with('-'));
    let letters =
        if bundled { words.remove(0).replace(['x', 'v', 'f'], "") } else { String::new() };
    Ok(Command::new("tar").arg(format!("xv{letters}")).args(words).arg("-f").arg(archive))
}
