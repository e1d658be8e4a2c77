//! Functions that read, search, hash and compare what files hold.

use std::io::{Read, Seek, SeekFrom};

use api::{Args, Context, Ctx, Error, Probe, Result, Template, function};
use digest::HashType;
use host::file::{self, Content, FilePath};
use host::source::{self, Checksum, Download, HashSearch, Source};
use pattern::{Regex, glob};
use value::{Map, Value, map};

/// Returns a file's content.
#[function("file.read")]
pub(super) fn read(_: &Probe, path: FilePath, binary: bool) -> Result<Value> {
    let bytes = file::read(&path)?;
    if binary {
        return Ok(Value::bytes(bytes));
    }
    let text =
        String::from_utf8(bytes).context(|| format!("{path} is not text; pass binary=True"))?;
    Ok(text.replace("\r\n", "\n").into())
}

/// Returns up to `size` bytes of a file, from `offset` on.
#[function("file.seek_read")]
pub(super) fn seek_read(_: &Probe, path: FilePath, size: u64, offset: u64) -> Result<Value> {
    let (mut file, mut bytes) = (file::open(&path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.take(size).read_to_end(&mut bytes).context(file::cannot("read", &path))?;
    Ok(Value::text_or_bytes(&bytes))
}

/// Returns a file's digest.
#[function("file.get_hash", inert("chunk_size"))]
pub(super) fn get_hash(
    _: &Probe,
    path: FilePath,
    #[default("sha256")] form: HashType,
) -> Result<String> {
    Ok(Checksum::of_file(form, &path)?.hex)
}

/// Returns a file's digest, or `File not found`.
#[function("file.get_sum")]
pub(super) fn get_sum(
    cx: &Probe,
    path: FilePath,
    #[default("sha256")] form: HashType,
) -> Result<String> {
    if path.is_file() { get_hash(cx, path, form) } else { Ok("File not found".into()) }
}

/// Says whether a file has a digest, which may start with its type and `:` or `=`.
#[function("file.check_hash")]
pub(super) fn check_hash(_: &Probe, path: FilePath, file_hash: String) -> Result<bool> {
    match file_hash.split_once([':', '=']) {
        Some((kind, hex)) => {
            Ok(Checksum::of_file(kind.parse()?, &path)?.hex.eq_ignore_ascii_case(hex))
        }
        None => Checksum::parse(&file_hash)
            .map_err(|it| Error::invocation(it.to_string()))?
            .matches(&path),
    }
}

/// Returns the digest that a `source_hash` stands for, with its type.
#[function("file.get_source_sum", unsupported("source_hash_sig", "signed_by_any", "signed_by_all"))]
pub(super) fn get_source_sum(
    cx: &Probe,
    #[default("")] file_name: String,
    #[default("")] source: String,
    source_hash: String,
    source_hash_name: Option<String>,
    #[default("base")] saltenv: String,
    #[default(true)] verify_ssl: bool,
) -> Result<Map> {
    let search = HashSearch {
        hash_name: source_hash_name.as_deref(),
        destination: &file_name,
        source: &source,
    };
    let cx = cx.scoped(|scope| scope.saltenv = Some(saltenv.into()));
    Checksum::resolve(&cx, &source_hash, search, !verify_ssl).map(described)
}

/// Finds a file's digest in a local list of digests.
#[function("file.extract_hash")]
pub(super) fn extract_hash(
    _: &Probe,
    hash_fn: FilePath,
    #[default("sha256")] hash_type: String,
    #[default("")] file_name: String,
    #[default("")] source: String,
    source_hash_name: Option<String>,
) -> Result<Option<Map>> {
    let search = HashSearch {
        hash_name: source_hash_name.as_deref(),
        destination: &file_name,
        source: &source,
    };
    Ok(search.find(&text_of(&hash_fn)?, hash_type.parse().ok()).map(described))
}

fn described(checksum: Checksum) -> Map {
    map! { "hash_type" => checksum.kind.name(), "hsum" => checksum.hex }
}

/// Returns the first source of a list that exists, with its hash.
#[function("file.source_list")]
pub(super) fn source_list(
    cx: &Probe,
    source: Value,
    source_hash: Value,
    saltenv: String,
) -> Result<Value> {
    let (source, own_hash) = source::choose(cx, &source, &saltenv)?;
    Ok(Value::tuple([source.into(), own_hash.map_or(source_hash, Value::from)]))
}

/// Returns the unified diff of two files or URLs.
#[function(
    "file.get_diff",
    unsupported("ignore_ordering", "ignore_whitespace", "ignore_comment_characters"),
    inert("source_hash_file1", "source_hash_file2")
)]
pub(super) fn get_diff(
    cx: &Probe,
    file1: String,
    file2: String,
    #[default("base")] saltenv: String,
    #[default(true)] show_filenames: bool,
    #[default(true)] show_changes: bool,
    template: bool,
) -> Result<String> {
    let fetch = |url| Source::parse(url, &saltenv)?.require(cx, Download::default());
    let (old, new) = (fetch(&file1)?, fetch(&file2)?);
    let names = [&old, &new]
        .map(|path| if show_filenames { path.display().to_string() } else { String::new() });
    let new = Content::File(new);
    match new.is_in(&old, &file::status(&old)?)? {
        true => Ok(String::new()),
        _ if template && cx.config().managed_files.obfuscate_templates => {
            Ok("<Obfuscated Template>".into())
        }
        _ if !show_changes => Ok("<show_changes=False>".into()),
        _ => new.diff_from(&Content::File(old), (&names[0], &names[1])),
    }
}

/// Renders text as a template.
#[function("file.apply_template_on_contents")]
pub(super) fn apply_template_on_contents(
    cx: &Probe,
    contents: String,
    template: String,
    context: Map,
    defaults: Map,
    saltenv: String,
) -> Result<String> {
    let (source, context) = (contents.as_bytes(), defaults.into_iter().chain(context).collect());
    let text =
        Template { source, name: "contents", saltenv: &saltenv, context, ..Template::default() };
    cx.render_text(&template, &text)
}

/// Says whether a file holds some text.
#[function("file.contains")]
pub(super) fn contains(_: &Probe, path: FilePath, text: String) -> Result<bool> {
    Ok(text_of(&path).is_ok_and(|content| content.contains(text.trim())))
}

/// Says whether a line of a file matches a regular expression, once `lchar` is off its start.
#[function("file.contains_regex")]
pub(super) fn contains_regex(
    _: &Probe,
    path: FilePath,
    regex: String,
    #[default("")] lchar: String,
) -> Result<bool> {
    let (regex, text) = (Regex::new(&regex)?, text_of(&path).unwrap_or_default());
    let mut lines =
        text.split_inclusive('\n').map(|line| line.trim_start_matches(|it| lchar.contains(it)));
    Ok(lines.try_fold(false, |found, line| if found { Ok(true) } else { regex.is_found(line) })?)
}

/// Says whether all of a file's content matches a glob.
#[function("file.contains_glob")]
pub(super) fn contains_glob(_: &Probe, path: FilePath, glob_expr: String) -> Result<bool> {
    Ok(text_of(&path).is_ok_and(|content| glob::matches(&glob_expr, &content)))
}

/// Runs `grep` on the files that match a glob. Further arguments are its options, one each.
#[function("file.grep")]
pub(super) fn grep(
    cx: &Ctx,
    path: FilePath,
    pattern: String,
    #[rest] opts: Vec<String>,
) -> Result<Value> {
    let mut command = vec![Value::from("grep")];
    for option in opts {
        let words = host::process::split(&option)?;
        if words.len() > 1 {
            return Err(Error::invocation(format!("Pass these arguments separately: {option}")));
        }
        command.extend(words.into_iter().map(Value::from));
    }
    command.extend(["-e", &pattern, "--"].map(Value::from));
    match glob::expand(path.as_str()) {
        found if found.is_empty() => command.push((&path).into()),
        found => command.extend(found.into_iter().map(Value::from)),
    }
    cx.call("cmd.run_all", Args::new().arg(command).with("python_shell", false))
}

fn text_of(path: &FilePath) -> Result<String> {
    Ok(String::from_utf8_lossy(&file::read(path)?).into())
}
