//! Commands whose text is put in a temporary file first.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Result, SaltUrl, Template, function};
use host::source::{Download, Source};
use host::{account, process};
use tempfile::TempPath;
use value::{Map, OneOrMany, Value, map};

use super::invocation::{Invocation, Streams};

/// Fetches a script, runs it and returns its `pid`, `retcode`, `stdout` and `stderr`. With
/// `template`, the script is rendered, and sees `context` and any further keywords as variables.
#[function("cmd.script")]
pub fn script(
    cx: &Ctx,
    source: String,
    #[default] args: Value,
    #[flatten] how: Invocation,
    #[keywords] variables: Map,
) -> Result<Map> {
    let Some(text) = fetch(cx, &source, &how, variables)? else {
        return Ok(map! {
            "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true,
        });
    };
    let name = SaltUrl::parse(&source).map_or(source.as_str(), |url| url.path);
    let extension = Path::new(name).extension().map(|it| format!(".{}", it.display()));
    // In `cwd`, since hardened hosts run nothing from the temporary directory.
    let directory = how.cwd.as_deref().filter(|cwd| !cwd.is_empty()).map(PathBuf::from);
    let mut file = stage(&text, directory, &extension.unwrap_or_default(), how.user(cx))?;
    // A script in the background has yet to be read.
    file.disable_cleanup(how.bg);
    let mut words = vec![file.to_string_lossy().into_owned()];
    match args.as_list() {
        Some(args) => words.extend(args.iter().map(Value::to_string)),
        None if args.is_null() => {}
        None => words.extend(process::split(&args.to_string())?),
    }
    // Through the shell, a script needs no `#!` line, and quoting keeps its arguments data.
    let line = words.iter().map(|word| process::quote(word)).collect::<Vec<_>>().join(" ");
    let how = Invocation { python_shell: Some(true), template: None, ..how };
    Ok(how.execute(cx, &line.into(), Streams::Apart)?.into())
}

/// Like `cmd.script`, with `template` set to `jinja`, and returns the exit code alone.
#[function("cmd.script_retcode")]
pub fn script_retcode(
    cx: &Ctx,
    source: String,
    #[default] args: Value,
    #[flatten] how: Invocation,
    #[keywords] variables: Map,
) -> Result<Value> {
    let how = Invocation { template: how.template.or(Some("jinja".into())), ..how };
    Ok(script(cx, source, args, how, variables)?.remove("retcode").unwrap_or_default())
}

/// Gives `code` to the interpreter `lang` and returns its standard output.
#[function("cmd.exec_code", open)]
pub fn exec_code(
    cx: &Ctx,
    lang: String,
    code: String,
    #[flatten] how: Invocation,
    #[default] args: OneOrMany<String>,
) -> Result<Value> {
    Ok(exec_code_all(cx, lang, code, how, args)?.remove("stdout").unwrap_or_default())
}

/// Like `cmd.exec_code`, and returns `pid`, `retcode`, `stdout` and `stderr`.
#[function("cmd.exec_code_all", open)]
pub fn exec_code_all(
    cx: &Ctx,
    lang: String,
    code: String,
    #[flatten] how: Invocation,
    #[default] args: OneOrMany<String>,
) -> Result<Map> {
    let file = stage(code.as_bytes(), None, "", how.user(cx))?;
    let words = [lang, file.to_string_lossy().into_owned()].into_iter().chain(args.0).collect();
    let how = Invocation { python_shell: Some(false), ..how };
    Ok(how.execute(cx, &words, Streams::Apart)?.into())
}

/// The script's text, or `None` if there is no such file.
fn fetch(cx: &Ctx, source: &str, how: &Invocation, mut variables: Map) -> Result<Option<Vec<u8>>> {
    let saltenv = how.saltenv.as_deref().unwrap_or(cx.saltenv());
    let Some(path) = Source::parse(source, saltenv)?.fetch(cx, Download::default())? else {
        return Ok(None);
    };
    let text = host::file::read(&path)?;
    let mut context: Map = variables.remove("context").unwrap_or_default().to()?;
    let Some(engine) = how.template.as_deref().filter(|engine| !engine.is_empty()) else {
        for unused in variables.keys() {
            tracing::warn!("'cmd.script' makes no use of '{unused}'");
        }
        return Ok(Some(text));
    };
    context = variables.into_iter().chain(context).collect();
    let name = SaltUrl::parse(source).map_or(source, |url| url.path);
    let template = Template {
        source: &text,
        name,
        path: Some(&path),
        saltenv,
        context,
        ..Template::default()
    };
    Ok(Some(how.template_context(cx).render_text(engine, &template)?.into_bytes()))
}

/// A file that only `owner` can read and run. It is removed when dropped.
fn stage(
    text: &[u8],
    directory: Option<PathBuf>,
    suffix: &str,
    owner: Option<&str>,
) -> Result<TempPath> {
    let directory = directory.unwrap_or_else(std::env::temp_dir);
    let uid = |name| account::uid(name).context(|| format!("User '{name}' is not available"));
    let owner = owner.map(uid).transpose()?;
    let write = || {
        let mut file = tempfile::Builder::new().suffix(suffix).tempfile_in(&directory)?;
        file.write_all(text)?;
        file.as_file().set_permissions(Permissions::from_mode(0o500))?;
        fchown(file.as_file(), owner, None)?;
        std::io::Result::Ok(file.into_temp_path())
    };
    write().context(|| format!("Unable to write the script in '{}'", directory.display()))
}
