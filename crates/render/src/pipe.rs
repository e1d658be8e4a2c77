//! Renderer pipes such as `jinja|yaml`.

use std::sync::Arc;

use api::{Ctx, Diagnostic, Document, Error, Locate, Location, Result, Template, bail};
use value::{Map, Value, json, yaml};

use crate::Renderer;
use crate::eval::{self, Purpose};
use crate::output::Output;
use crate::source::Source;

const AVAILABLE: &[&str] = &["jinja", "yaml", "json"];

/// Salt's other renderers.
#[rustfmt::skip]
const LACKING: &[&str] = &[
    "py", "pyobjects", "pydsl", "stateconf", "mako", "wempy", "genshi", "cheetah", "yamlex", "toml",
    "msgpack", "nacl", "gpg",
];

/// What passes from one renderer to the next.
enum Stage {
    Source,
    Text(Output),
    Data(Document),
}

/// The pipe that a first line such as `#!jinja|yaml` names.
pub fn shebang(text: &str) -> Option<&str> {
    let pipe = text.lines().next()?.strip_prefix("#!")?;
    (!pipe.starts_with('/')).then(|| pipe.trim())
}

pub fn unknown_renderer(name: &str, available: &[&str]) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("The renderer '{name}' is not available"));
    let hint = format!("Sylvite does not have it; it has {}", available.join(", "));
    if LACKING.contains(&name) {
        diagnostic.with_hint(hint)
    } else {
        diagnostic.suggesting(name, available)
    }
}

pub fn run(
    renderer: &Renderer,
    cx: &Ctx,
    default_pipe: &str,
    template: &Template<'_>,
) -> Result<Document> {
    let source = Arc::new(Source::decode(template.name, template.source).map_err(|it| *it)?);
    if source.text.trim().is_empty() {
        return Ok(Document { value: Map::new().into(), source: None });
    }
    let written = shebang(&source.text);
    let place = || written.map(|_| source.location(1));
    let mut stage = Stage::Source;
    for name in names(cx, written.unwrap_or(default_pipe)).map_err(|it| it.at(place()))? {
        stage = match (name, stage) {
            ("jinja", stage) => {
                let input = match stage {
                    Stage::Source => source.clone(),
                    other => {
                        Arc::new(Source::new(template.name, &other.into_text(&source, name)?.text))
                    }
                };
                let rendered = eval::render(renderer, cx, template, input, Purpose::Pipe);
                Stage::Text(rendered.map_err(|fault| fault.into_diagnostic(&source.name))?)
            }
            ("json", stage) => Stage::Data(load_json(stage.into_text(&source, name)?)?),
            (_, stage) => Stage::Data(load_yaml(stage.into_text(&source, name)?)?),
        };
    }
    match stage {
        Stage::Data(document) => Ok(document),
        text => Ok(Document { value: text.into_text(&source, "")?.text.into(), source: None }),
    }
}

/// The renderers to run, all known before the first of them has any effect.
fn names<'a>(cx: &Ctx, pipe: &'a str) -> Result<Vec<&'a str>, Box<Diagnostic>> {
    let pipe = match pipe {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        _ => pipe,
    };
    let (settings, mut names) = (&cx.config().render, Vec::new());
    for part in pipe.split('|').map(str::trim) {
        let (name, option) = part.split_once(' ').unwrap_or((part, ""));
        let lists = |list: &[String]| list.iter().any(|listed| listed == name);
        let is_allowed =
            settings.renderer_whitelist.is_empty() || lists(&settings.renderer_whitelist);
        if !is_allowed || lists(&settings.renderer_blacklist) {
            tracing::warn!(
                "The renderer \"{name}\" is disallowed by configuration and will be skipped."
            );
        } else if !AVAILABLE.contains(&name) {
            return Err(unknown_renderer(name, AVAILABLE).into());
        } else if name == "jinja" && !matches!(option.trim(), "" | "-s") {
            return Err(Diagnostic::error(format!("Unknown renderer option: {option}")).into());
        } else {
            names.push(name);
        }
    }
    Ok(names)
}

impl Stage {
    fn into_text(self, source: &Arc<Source>, wanted_by: &str) -> Result<Output> {
        match self {
            Self::Source => Ok(Output::verbatim(source.clone())),
            Self::Text(text) => Ok(text),
            Self::Data(Document { value: Value::Str(text), .. }) => {
                Ok(Output::untraced(text.to_string()))
            }
            Self::Data(_) => {
                bail!("The renderer '{wanted_by}' reads text, but the one before it gave data")
            }
        }
    }
}

fn load_yaml(text: Output) -> Result<Document> {
    let value = yaml::load_ordered(&text.text).map_err(|error| yaml_mistake(&error, &text))?;
    let value = if value.is_truthy() { value } else { Map::new().into() };
    Ok(Document { value, source: Some(Arc::new(text)) })
}

fn yaml_mistake(error: &yaml::Error, text: &Output) -> Diagnostic {
    let location = text.location(error.mark.line);
    let line = location.as_ref().map_or(error.mark.line, |location| location.line);
    let rendered = text.text.lines().nth(error.mark.line.saturating_sub(1)).unwrap_or_default();
    let problem = match rendered.chars().nth(error.mark.column.saturating_sub(1)) {
        Some('\t') if error.kind == yaml::ErrorKind::Scanner => "Illegal tab character",
        _ => &error.problem,
    };
    let diagnostic = Diagnostic::error(format!("{problem}; line {line}")).at(location);
    let start =
        error.context.as_ref().and_then(|(what, mark)| Some((what, text.location(mark.line)?)));
    match start.filter(|(_, start)| start.line != line) {
        Some((what, start)) => {
            diagnostic.with_hint(format!("{what} that starts at {}:{}", start.file, start.line))
        }
        None => diagnostic,
    }
}

fn load_json(text: Output) -> Result<Document> {
    // The line break stays, so that line numbers do.
    let start = if text.text.starts_with("#!") {
        text.text.find('\n').unwrap_or(text.text.len())
    } else {
        0
    };
    let value = match &text.text[start..] {
        blank if blank.trim().is_empty() => Map::new().into(),
        written => json::load(written).map_err(|error| {
            Error::from(
                Diagnostic::error(format!("Invalid JSON: {}", error.problem))
                    .at(text.location(error.line)),
            )
        })?,
    };
    Ok(Document { value, source: Some(Arc::new(text)) })
}

/// JSON is near enough to YAML for finding a place in it.
impl Locate for Output {
    fn locate(&self, path: &[Value]) -> Option<Location> {
        self.location(yaml::locate(&self.text, path)?.line)
    }
}
