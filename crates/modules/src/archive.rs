//! The `archive` functions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use api::{Args, Ctx, Module, Probe, Result, bail, function};
use host::archive::{self, Archive, Extraction, Format, Listing, Trim};
use host::arguments::CommaList;
use host::file::FilePath;
use host::process::{self, Command};
use host::source::{Checksum, Download, Source};
use pattern::glob;
use value::{Value, map};

pub const MODULE: Module = Module::new(
    "archive",
    &[LIST, IS_ENCRYPTED, TAR, GZIP, GUNZIP, ZIP, CMD_ZIP, UNZIP, CMD_UNZIP],
);

#[derive(Args)]
struct Fetching {
    /// Removes a download from the cache afterwards.
    clean: bool,
    /// The environment of a `salt://` URL.
    #[default("base")]
    saltenv: String,
    /// The digest that a download must have.
    source_hash: Option<String>,
    /// Asks the web server whether the cached copy is current.
    use_etag: bool,
}

impl Fetching {
    fn with<T>(&self, cx: &Probe, name: &str, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let (source, checksum) = (
            Source::parse(name, &self.saltenv)?,
            self.source_hash.as_deref().map(Checksum::parse).transpose()?,
        );
        let how = Download {
            checksum: checksum.as_ref(),
            use_etag: self.use_etag,
            ..Download::default()
        };
        let result = work(&source.require(cx, how)?);
        self.clean.then(|| source.evict(cx)).transpose().and(result)
    }
}

/// Lists an archive's members, and with `verbose` sorts them by kind. `options` is a command that
/// prints the archive decompressed.
#[function("archive.list")]
fn list(
    cx: &Probe,
    name: String,
    archive_format: Option<Format>,
    options: Option<String>,
    strip_components: Option<usize>,
    verbose: bool,
    #[flatten] fetching: Fetching,
) -> Result<Value> {
    let format = archive_format.map_or_else(|| Format::guess(&name), Ok)?;
    let listing = fetching.with(cx, &name, |path| {
        Listing::of(
            &Archive::new(path, format, None).decompressed_by(cx, options.as_deref())?,
            strip_components.unwrap_or(0),
        )
    })?;
    if !verbose {
        return Ok(listing.all().collect::<BTreeSet<_>>().into());
    }
    Ok(Value::from(map! {
        "dirs" => listing.dirs.clone(),
        "files" => listing.files.clone(),
        "links" => listing.links.clone(),
        "top_level_dirs" => listing.top_dirs(),
        "top_level_files" => listing.top_files(),
        "top_level_links" => listing.top_links(),
    }))
}

/// Says whether a zip archive needs a password.
#[function("archive.is_encrypted")]
fn is_encrypted(cx: &Probe, name: String, #[flatten] fetching: Fetching) -> Result<bool> {
    fetching.with(cx, &name, |path| Archive::new(path, Format::Zip, None).is_encrypted())
}

#[derive(Args)]
#[args(unsupported("template"))]
struct Running {
    /// The folder to run in.
    cwd: Option<PathBuf>,
    /// The user to run as.
    runas: Option<String>,
}

impl Running {
    /// The lines that it prints, on either stream.
    fn lines(&self, cx: &Ctx, command: Command) -> Result<Vec<String>> {
        let command = self.cwd.iter().fold(command, Command::cwd).runas(self.runas.as_deref());
        let output = command.merge_stderr(true).run(cx)?;
        if !output.success() {
            cx.job().set_retcode(output.code);
        }
        Ok(output.text().lines().map(Into::into).collect())
    }
}

/// With globs expanded where they match.
fn expanded(sources: &[String]) -> Result<Vec<PathBuf>> {
    let paths = sources.iter().map(|source| {
        Ok(match glob::expand(process::operand("source", source)?) {
            found if found.is_empty() => vec![source.into()],
            found => found,
        })
    });
    Ok(paths.collect::<Result<Vec<_>>>()?.concat())
}

/// Runs `tar` with these options, and returns the lines that it prints.
#[function("archive.tar")]
fn tar(
    cx: &Ctx,
    options: String,
    tarfile: String,
    #[default] sources: CommaList,
    dest: Option<String>,
    #[flatten] running: Running,
) -> Result<Vec<String>> {
    let command =
        Command::new("tar").args(options.split_whitespace()).arg(tarfile).option("-C", dest);
    running.lines(cx, command.args(expanded(&sources)?))
}

/// Compresses a file with `gzip`.
#[function("archive.gzip")]
fn gzip(
    cx: &Ctx,
    sourcefile: String,
    #[flatten] running: Running,
    options: Option<String>,
) -> Result<Vec<String>> {
    running.lines(cx, Command::new("gzip").args(options).arg("--").arg(sourcefile))
}

/// Decompresses a file with `gunzip`.
#[function("archive.gunzip")]
fn gunzip(
    cx: &Ctx,
    gzipfile: String,
    #[flatten] running: Running,
    options: Option<String>,
) -> Result<Vec<String>> {
    running.lines(cx, Command::new("gunzip").args(options).arg("--").arg(gzipfile))
}

/// Makes a zip archive with the `zip` program.
#[function("archive.cmd_zip")]
fn cmd_zip(
    cx: &Ctx,
    zip_file: String,
    sources: CommaList,
    #[flatten] running: Running,
) -> Result<Vec<String>> {
    running.lines(
        cx,
        Command::new("zip")
            .args(["-r", process::operand("archive", &zip_file)?])
            .args(expanded(&sources)?),
    )
}

/// Makes a zip archive, and returns its members' names. With `cwd`, the sources are relative to it.
#[function("archive.zip", unsupported("template", "runas"), inert("zip64"))]
fn zip(
    cx: &Ctx,
    zip_file: FilePath,
    sources: CommaList,
    cwd: Option<PathBuf>,
) -> Result<Vec<String>> {
    if sources.iter().any(|source| source.starts_with('/') == cwd.is_some()) {
        bail!("Sources must be relative paths if 'cwd' is given, and absolute ones if it is not");
    }
    let base = cwd.unwrap_or("/".into());
    let sources: Vec<String> =
        sources.iter().map(|it| base.join(it).to_string_lossy().into()).collect();
    archive::make_zip(cx, &zip_file, &base, &expanded(&sources)?)
}

#[derive(Args)]
struct Unzipping {
    /// The archive.
    zip_file: FilePath,
    /// The folder to unpack it in.
    dest: FilePath,
    /// Members to leave out.
    #[default]
    excludes: CommaList,
    /// Returns at most this many names; `True` means 100.
    #[default(false)]
    trim_output: Trim,
    /// The archive's password.
    password: Option<String>,
}

/// Unpacks a zip archive, and returns its members' names.
#[function("archive.unzip", unsupported("options", "template", "runas"))]
fn unzip(
    cx: &Ctx,
    #[flatten] job: Unzipping,
    #[default(true)] extract_perms: bool,
) -> Result<Vec<String>> {
    let extraction =
        Extraction { target: &job.dest, modes: extract_perms, excludes: &job.excludes };
    Ok(job.trim_output.noted(
        extraction.run(cx, &Archive::new(&job.zip_file, Format::Zip, job.password.clone()))?,
    ))
}

/// Unpacks a zip archive with the `unzip` program, and returns the lines that it prints.
#[function("archive.cmd_unzip", unsupported("template"))]
fn cmd_unzip(
    cx: &Ctx,
    #[flatten] job: Unzipping,
    options: Option<String>,
    runas: Option<String>,
) -> Result<Vec<String>> {
    let command = Command::new("unzip")
        .option("-P", job.password)
        .args(process::split(&options.unwrap_or_default())?);
    let command = command.args([
        process::operand("archive", job.zip_file.as_str())?,
        "-d",
        job.dest.as_str(),
    ]);
    let command = command.flag("-x", !job.excludes.is_empty()).args(job.excludes.iter());
    let output = command.runas(runas.as_deref()).merge_stderr(true).run(cx)?.check()?;
    Ok(job.trim_output.noted(output.text().lines().map(Into::into).collect()))
}
