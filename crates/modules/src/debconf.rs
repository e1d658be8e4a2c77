//! `debconf.*`: answers to the questions that Debian's packages ask.

use std::collections::BTreeMap;

use api::{Args, Context, Ctx, Module, Probe, Result, Template, bail, function};
use host::process::{self, Command};
use host::source::{Download, Source};
use value::{Map, Value, list};

pub const MODULE: Module =
    Module::new("debconf", &[GET_SELECTIONS, SET, SET_FILE, SET_TEMPLATE, SHOW]).available_if(
        |_| {
            process::which("debconf-get-selections").map(drop).context(|| "It needs debconf-utils.")
        },
    );

/// Returns each package's answers as `[question, type, value]`; without `fetchempty`, only those
/// that have a value.
#[function("debconf.get_selections")]
fn get_selections(
    cx: &Probe,
    #[default(true)] fetchempty: bool,
) -> Result<BTreeMap<String, Vec<Value>>> {
    let listing = Command::new("debconf-get-selections").query(cx)?.check()?.stdout;
    let mut answers = BTreeMap::<_, Vec<_>>::new();
    for line in String::from_utf8_lossy(&listing).lines().filter(|line| !line.starts_with('#')) {
        if let [package, question, kind, value] = line.splitn(4, '\t').collect::<Vec<_>>()[..]
            && (fetchempty || !value.is_empty())
        {
            answers.entry(package.into()).or_default().push(list![question, kind, value]);
        }
    }
    Ok(answers)
}

/// Returns one package's answers, or `None`.
#[function("debconf.show")]
fn show(cx: &Probe, name: String) -> Result<Option<Vec<Value>>> {
    Ok(get_selections(cx, true)?.remove(&name))
}

/// Answers one question. Further arguments are further words of the value.
#[function("debconf.set")]
fn set(
    cx: &Ctx,
    package: String,
    question: String,
    r#type: String,
    value: String,
    #[rest] extra: Vec<String>,
) -> Result<bool> {
    let words = [package, question, r#type];
    if let Some(word) = words.iter().find(|it| it.is_empty() || it.contains(char::is_whitespace)) {
        bail!("{word:?} is not a valid package, question or type");
    }
    let line = [&words[..], &[value], &extra].concat().join(" ");
    if line.contains('\n') {
        bail!("The answer to '{}' holds a line end", words[1]);
    }
    load(cx, (line + "\n").into())
}

/// Loads a file of answers, as `debconf-set-selections` takes them.
#[function("debconf.set_file", open)]
fn set_file(cx: &Ctx, path: String, saltenv: Option<String>) -> Result<bool> {
    let source = Source::parse(&path, saltenv.as_deref().unwrap_or(cx.saltenv()))?;
    match source.fetch(cx, Download::default())? {
        Some(file) => load(cx, host::file::read(&file)?),
        None => Ok(false),
    }
}

#[derive(Args)]
struct Variables {
    /// Variables for the template that override `defaults`.
    #[default]
    context: Map,
    /// Variables for the template.
    #[default]
    defaults: Map,
}

/// Like `debconf.set_file`, and renders the file first.
#[function("debconf.set_template", open)]
fn set_template(
    cx: &Ctx,
    path: String,
    template: String,
    #[flatten] variables: Variables,
    saltenv: Option<String>,
) -> Result<bool> {
    let saltenv = saltenv.as_deref().unwrap_or(cx.saltenv());
    let source =
        host::file::read(&Source::parse(&path, saltenv)?.require(cx, Download::default())?)?;
    let context = variables.defaults.into_iter().chain(variables.context).collect();
    let name = path.trim_start_matches("salt://");
    let file = Template { source: &source, name, saltenv, context, ..Template::default() };
    load(cx, cx.render_text(&template, &file)?.into())
}

fn load(cx: &Ctx, answers: Vec<u8>) -> Result<bool> {
    Command::new("debconf-set-selections").stdin(answers).run(cx)?.check().map(|_| true)
}
