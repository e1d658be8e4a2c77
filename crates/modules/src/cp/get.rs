//! Copies to a place that the caller names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Probe, Result, Template, function};
use host::file::{self, Content, Permissions};
use host::source::{Download, Source};
use value::{Map, Value};

use super::{environment, folder, source};

/// Returns the text of a file, or `False` if there is no such file.
#[function("cp.get_file_str")]
pub fn get_file_str(cx: &Probe, path: String, saltenv: Option<String>) -> Result<Value> {
    match source(cx, &path, &saltenv)?.fetch(cx, Download::default())? {
        Some(file) => Ok(Value::text_or_bytes(&read(&file)?)),
        None => Ok(false.into()),
    }
}

/// Copies a file to `dest` and returns that, or nothing if there is no such file. With `template`,
/// both paths are rendered first.
#[function("cp.get_file", open, inert("gzip"))]
pub fn get_file(
    cx: &Ctx,
    path: String,
    dest: String,
    saltenv: Option<String>,
    makedirs: bool,
    template: Option<String>,
) -> Result<Value> {
    let (path, dest) = (rendered(cx, path, &template)?, rendered(cx, dest, &template)?);
    match source(cx, &path, &saltenv)?.fetch(cx, Download::default())? {
        Some(file) => deliver(cx, &Content::File(file), &inside_if_folder(dest, &path), makedirs),
        None => Ok("".into()),
    }
}

/// Fetches a URL to `dest` and returns that. With no `dest` it goes to the cache, and with `None`
/// its content is returned.
#[function("cp.get_url")]
pub fn get_url(
    cx: &Ctx,
    path: String,
    #[default("")] dest: Option<String>,
    saltenv: Option<String>,
    makedirs: bool,
    source_hash: Option<String>,
) -> Result<Value> {
    let Some(dest) = dest else { return get_file_str(cx, path, saltenv) };
    match super::cache::cache_file(cx, path.clone(), saltenv, source_hash, true, false)? {
        Value::Str(file) if !dest.is_empty() => deliver(
            cx,
            &Content::File(file.as_ref().into()),
            &inside_if_folder(dest, &path),
            makedirs,
        ),
        cached => Ok(cached),
    }
}

/// Renders a file to `dest` and returns that. Keyword arguments become variables.
#[function("cp.get_template")]
pub fn get_template(
    cx: &Ctx,
    path: String,
    dest: PathBuf,
    #[default("jinja")] template: String,
    saltenv: Option<String>,
    makedirs: bool,
    #[keywords] context: Map,
) -> Result<Value> {
    let source = source(cx, &path, &saltenv)?;
    let Some(file) = source.fetch(cx, Download::default())? else { return Ok("".into()) };
    let (name, saltenv) = match source {
        Source::Salt { path, saltenv } => (path, saltenv),
        _ => (path.as_str(), environment(cx, &saltenv)),
    };
    let source = &read(&file)?;
    let input =
        Template { source, name, path: Some(&file), saltenv, context, ..Template::default() };
    deliver(cx, &Content::Bytes(cx.render_text(&template, &input)?.into()), &dest, makedirs)
}

/// Copies a `salt://` folder into `dest` and returns the new paths.
#[function("cp.get_dir", open, inert("gzip"))]
pub fn get_dir(
    cx: &Ctx,
    path: String,
    dest: String,
    saltenv: Option<String>,
    template: Option<String>,
) -> Result<BTreeSet<PathBuf>> {
    let (path, dest) = (rendered(cx, path, &template)?, rendered(cx, dest, &template)?);
    let (saltenv, prefix) = folder(cx, &path, &saltenv)?;
    let above = prefix.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
    let place = |path: &str| {
        let relative = path.get(above..).and_then(fileserver::RelativePath::new);
        relative
            .map(|it| it.under(dest.as_ref()))
            .context(|| format!("'{path}' leads out of {dest}"))
    };
    let listing = cx.files().list(saltenv, &prefix)?;
    for path in &listing.files {
        let file = Source::Salt { path, saltenv }.require(cx, Download::default())?;
        deliver(cx, &Content::File(file), &place(path)?, true)?;
    }
    for path in &listing.empty_dirs {
        file::make_folders(cx, &place(path)?, &Permissions::default())?;
    }
    listing.files.iter().chain(&listing.empty_dirs).map(|path| place(path)).collect()
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).context(|| format!("Cannot read {}", file.display()))
}

fn rendered(cx: &Probe, text: String, engine: &Option<String>) -> Result<String> {
    let Some(engine) = engine else { return Ok(text) };
    let template = Template {
        source: text.as_bytes(),
        name: &text,
        saltenv: cx.saltenv(),
        ..Template::default()
    };
    cx.render_text(engine, &template)
}

fn inside_if_folder(dest: String, url: &str) -> PathBuf {
    let name = url.split('?').next().and_then(|url| Path::new(url).file_name());
    match name {
        Some(name) if dest.ends_with('/') || Path::new(&dest).is_dir() => {
            Path::new(&dest).join(name)
        }
        _ => dest.into(),
    }
}

/// Returns `dest`, or `False` if its folder is missing.
fn deliver(cx: &Ctx, content: &Content, dest: &Path, makedirs: bool) -> Result<Value> {
    let keep = Permissions::default();
    if makedirs {
        file::make_parents(cx, dest, &keep)?;
    }
    if dest.exists() {
        file::replace(cx, &file::real_path(dest), content, &keep)?;
    } else if dest.parent().is_some_and(|folder| folder.is_dir() || folder == "") {
        file::create(cx, dest, content, &keep)?;
    } else {
        return Ok(false.into());
    }
    Ok(dest.into())
}
