//! `slsutil.*`: helpers for those who write templates.

use api::{Args, Context, Ctx, Error, Module, Probe, Result, Template, bail, function};
use host::source::{Download, Source};
use value::{Map, OneOrMany, Value};

use super::{mergers, on_values, serializers};
use crate::fault::Fault;
use crate::format::{Align, Wrapper, pad};
use crate::path;
use crate::source::folder_of;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("slsutil", &[
    BANNER, BOOLSTR, DESERIALIZE, DIR_EXISTS, FILE_EXISTS, FINDUP, MERGE, MERGE_ALL, PATH_EXISTS,
    RENDERER, SERIALIZE, UPDATE,
]);

/// Merges `upd` into `dest` and returns the result. In a template, `dest` itself changes.
#[function("slsutil.update")]
fn update(
    _: &Probe,
    dest: Value,
    upd: Value,
    #[default(true)] recursive_update: bool,
    merge_lists: bool,
) -> Result<Value> {
    let args = Args::new().arg(dest).arg(upd).arg(recursive_update).arg(merge_lists);
    on_values("slsutil.update", mergers::update, args)
}

#[derive(Args)]
struct Merging {
    /// `smart`, `recurse`, `overwrite`, `list`, `aggregate` or `none`.
    #[default("smart")]
    strategy: String,
    /// What `smart` goes by.
    #[default("yaml")]
    renderer: String,
    /// Whether lists are joined, in place of replaced.
    merge_lists: bool,
}

impl Merging {
    fn after(self, args: Args) -> Args {
        args.arg(self.strategy).arg(self.renderer).arg(self.merge_lists)
    }
}

/// Returns a new dictionary with `obj_b` merged over `obj_a`.
#[function("slsutil.merge")]
fn merge(_: &Probe, obj_a: Value, obj_b: Value, #[flatten] how: Merging) -> Result<Value> {
    on_values("slsutil.merge", mergers::merge, how.after(Args::new().arg(obj_a).arg(obj_b)))
}

/// Merges a list of dictionaries, each over those before it.
#[function("slsutil.merge_all")]
fn merge_all(_: &Probe, lst: Value, #[flatten] how: Merging) -> Result<Value> {
    on_values("slsutil.merge_all", mergers::merge_all, how.after(Args::new().arg(lst)))
}

/// Renders a file or a string through a pipe. Other keyword arguments become variables.
#[function("slsutil.renderer")]
fn renderer(
    cx: &Ctx,
    path: Option<String>,
    string: Option<String>,
    #[default("jinja|yaml")] default_renderer: String,
    #[keywords] mut variables: Map,
) -> Result<Value> {
    let saltenv = variables.remove("saltenv").map_or_else(|| "base".into(), |it| it.to_string());
    let (name, file, source) = match (path.as_deref().unwrap_or(""), string.unwrap_or_default()) {
        ("", text) if text.is_empty() => {
            return Err(Error::invocation("Must pass path or string."));
        }
        ("", text) => ("", None, text.into_bytes()),
        (url, text) if text.is_empty() => {
            let file = Source::parse(url, &saltenv)?.require(cx, Download::default())?;
            let source = std::fs::read(&file).context(|| url)?;
            (api::SaltUrl::parse(url).map_or(url, |url| url.path), Some(file), source)
        }
        _ => return Err(Error::invocation("Must not pass both path and string.")),
    };
    if let Some(Value::Map(context)) = variables.remove("context") {
        variables.extend(context);
    }
    let (source, path, saltenv) = (&source, file.as_deref(), &saltenv);
    let template =
        Template { source, name, path, saltenv, context: variables, ..Template::default() };
    Ok(cx.render_data(&default_renderer, &template)?.value)
}

/// Writes data as `yaml`, `json`, `toml`, `configparser` or `msgpack`. Other keyword arguments are
/// the format's options.
#[function("slsutil.serialize")]
fn serialize(_: &Probe, serializer: String, obj: Value, #[keywords] options: Map) -> Result<Value> {
    on_values(
        "slsutil.serialize",
        serializers::serialize,
        Args::from(options).arg(serializer).arg(obj),
    )
}

/// Reads any format that `slsutil.serialize` writes.
#[function("slsutil.deserialize")]
fn deserialize(
    _: &Probe,
    serializer: String,
    stream_or_string: Value,
    #[keywords] options: Map,
) -> Result<Value> {
    let args = Args::from(options).arg(serializer).arg(stream_or_string);
    on_values("slsutil.deserialize", serializers::deserialize, args)
}

#[derive(Args)]
struct Banner {
    #[default(72)]
    width: u16,
    /// What starts a comment.
    #[default("#")]
    commentchar: String,
    /// What the top and bottom lines are drawn with.
    #[default("#")]
    borderchar: String,
    /// A line before the box.
    blockstart: Option<String>,
    /// A line after the box.
    blockend: Option<String>,
    #[default("THIS FILE IS MANAGED BY SALT - DO NOT EDIT")]
    title: String,
    #[default(
        "The contents of this file are managed by Salt. Any changes to this file may be \
         overwritten automatically and without warning."
    )]
    text: String,
    /// Whether it ends with a line break.
    newline: bool,
}

/// Returns a boxed comment that says a file is managed.
#[function("slsutil.banner")]
fn banner(_: &Probe, #[flatten] banner: Banner) -> Result<String> {
    let (mark, width) = (banner.commentchar.as_str(), usize::from(banner.width));
    let (left, right) = (mark.trim_end(), mark.trim());
    let inner = width.saturating_sub(left.chars().count() + right.chars().count());
    if inner <= 2 {
        bail!("Width is too small to render banner");
    }
    let wrapper = Wrapper { width: inner - 2, break_long_words: true, break_on_hyphens: true };
    let boxed = |text: &str, align| {
        let lines = wrapper.wrap(&text.replace(|c: char| c.is_ascii_whitespace(), " "));
        let framed =
            |line: &String| format!("{left} {} {right}", pad(line, wrapper.width, ' ', align));
        lines.map(|lines| Vec::from_iter(lines.iter().map(framed))).map_err(Fault::into_error)
    };
    let stroke = String::from_iter(banner.borderchar.chars().next());
    let border = vec![format!("{mark}{}{right}", stroke.repeat(inner))];
    let blank =
        vec![format!("{mark}{}{mark}", " ".repeat(width.saturating_sub(2 * mark.chars().count())))];
    let (title, text) = (boxed(&banner.title, Align::Centre)?, boxed(&banner.text, Align::Left)?);
    let (start, end) = (Vec::from_iter(banner.blockstart), Vec::from_iter(banner.blockend));
    let lines = [start, border.clone(), blank.clone(), title, blank, text, border, end].concat();
    Ok(lines.join("\n") + if banner.newline { "\n" } else { "" })
}

/// Returns one of two words for whether `value` is true.
#[function("slsutil.boolstr")]
fn boolstr(
    _: &Probe,
    value: Value,
    #[name("true")]
    #[default("true")]
    when_true: Value,
    #[name("false")]
    #[default("false")]
    when_false: Value,
) -> Result<Value> {
    Ok(if value.is_truthy() { when_true } else { when_false })
}

fn is_file(cx: &Probe, path: &str, saltenv: &str) -> Result<bool> {
    Ok(cx.files().list_files(saltenv, path)?.iter().any(|file| file == path))
}

fn is_folder(cx: &Probe, path: &str, saltenv: &str) -> Result<bool> {
    Ok(cx.files().list(saltenv, path)?.dirs.iter().any(|folder| folder == path))
}

fn exists(cx: &Probe, path: &str, saltenv: &str) -> Result<bool> {
    Ok(is_file(cx, path, saltenv)? || is_folder(cx, path, saltenv)?)
}

/// Returns whether the file server has this file.
#[function("slsutil.file_exists")]
fn file_exists(cx: &Probe, path: String, #[default("base")] saltenv: String) -> Result<bool> {
    is_file(cx, &path, &saltenv)
}

/// Returns whether the file server has this folder.
#[function("slsutil.dir_exists")]
fn dir_exists(cx: &Probe, path: String, #[default("base")] saltenv: String) -> Result<bool> {
    is_folder(cx, &path, &saltenv)
}

/// Returns whether the file server has this file or folder.
#[function("slsutil.path_exists")]
fn path_exists(cx: &Probe, path: String, #[default("base")] saltenv: String) -> Result<bool> {
    exists(cx, &path, &saltenv)
}

/// Returns the first of `filenames` on the file server, in `startpath` or a folder above it.
#[function("slsutil.findup")]
fn findup(
    cx: &Probe,
    startpath: Option<String>,
    filenames: OneOrMany<String>,
    #[default("base")] saltenv: String,
) -> Result<String> {
    let start = path::normalize(&startpath.unwrap_or_default());
    if start != "." && !exists(cx, &start, &saltenv)? {
        return Err(Error::invocation(format!(
            "Starting path not found in the state tree: {start}"
        )));
    }
    let above = |folder: &&str| !folder.is_empty();
    for folder in std::iter::successors(Some(&*start), |it| Some(*it).filter(above).map(folder_of))
    {
        for candidate in filenames.iter().map(|name| path::normalize(&format!("./{folder}/{name}")))
        {
            if exists(cx, &candidate, &saltenv)? {
                return Ok(candidate);
            }
        }
    }
    bail!("File pattern(s) not found in path ancestry")
}
