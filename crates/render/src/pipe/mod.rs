//! Renderer pipes such as `jinja|yaml`.

mod load;
pub mod registered;
mod stateconf;

use std::sync::Arc;

use api::{Ctx, Diagnostic, Document, Result, Template, bail};
use value::{Map, Value};

use crate::Renderer;
use crate::eval::{self, Purpose};
use crate::output::Output;
use crate::source::Source;

/// It is given what the one before it made, and the words after its name.
type Step = fn(&Pipe<'_>, Stage, &str) -> Result<Stage>;

enum Found {
    Own(Step),
    Registered(Arc<dyn api::Callable>),
}

const RENDERERS: &[(&str, Step)] = &[
    ("jinja", jinja),
    ("yaml", |pipe, stage, _| load::yaml(pipe.text(stage)?).map(Stage::Data)),
    ("json", |pipe, stage, _| load::json(pipe.text(stage)?).map(Stage::Data)),
    ("gpg", gpg),
    ("stateconf", stateconf::render),
];

/// Salt's other renderers.
#[rustfmt::skip]
const LACKING: &[&str] = &[
    "pyobjects", "pydsl", "mako", "wempy", "genshi", "cheetah", "yamlex", "toml", "msgpack",
    "nacl",
];

/// One file on its way through its renderers.
#[derive(Clone)]
struct Pipe<'a> {
    renderer: &'a Renderer,
    cx: &'a Ctx,
    template: &'a Template<'a>,
    source: Arc<Source>,
}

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
    match LACKING.contains(&name) {
        true => diagnostic
            .with_hint(format!("Sylvite does not have it; it has {}", available.join(", "))),
        false => diagnostic.suggesting(name, available),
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
    let sealed = decrypt::sops::decrypt(cx, &source.text);
    let in_this_file = |error: api::Error| error.prefixed(template.name);
    if let Some(data) = sealed.map_err(in_this_file)? {
        return Ok(Document { value: data.into(), source: None });
    }
    let pipe = Pipe { renderer, cx, template, source };
    let written = match shebang(&pipe.source.text).unwrap_or(default_pipe) {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        written => written,
    };
    pipe.document(pipe.through(written.split('|'))?)
}

impl Pipe<'_> {
    /// All the renderers are known to exist before the first has any effect.
    fn through<'p>(&self, parts: impl IntoIterator<Item = &'p str>) -> Result<Stage> {
        let parts =
            parts.into_iter().map(|part| part.trim().split_once(' ').unwrap_or((part.trim(), "")));
        let steps = parts
            .filter(|(name, _)| self.allows(name))
            .map(|(name, words)| Ok((self.find(name)?, words)));
        let steps = steps.collect::<Result<Vec<_>>>()?;
        steps.into_iter().try_fold(Stage::Source, |stage, (found, words)| match found {
            Found::Own(step) => step(self, stage, words.trim()),
            Found::Registered(function) => registered::step(self, &*function, stage, words.trim()),
        })
    }

    fn find(&self, name: &str) -> Result<Found> {
        if let Some((_, step)) = RENDERERS.iter().find(|(known, _)| *known == name) {
            return Ok(Found::Own(*step));
        }
        registered::find(self.cx, name)?.map(Found::Registered).ok_or_else(|| {
            let place = shebang(&self.source.text).map(|_| self.source.location(1));
            unknown_renderer(name, &Vec::from_iter(RENDERERS.iter().map(|it| it.0).chain(["py"])))
                .at(place)
                .into()
        })
    }

    fn allows(&self, name: &str) -> bool {
        let settings = &self.cx.config().render;
        let (allowed, denied) = (&settings.renderer_whitelist, &settings.renderer_blacklist);
        let lists = |list: &[String]| list.iter().any(|listed| listed == name);
        let is_allowed = (allowed.is_empty() || lists(allowed)) && !lists(denied);
        if !is_allowed {
            tracing::warn!(
                "The renderer \"{name}\" is disallowed by configuration and will be skipped."
            );
        }
        is_allowed
    }

    fn text(&self, stage: Stage) -> Result<Output> {
        match stage {
            Stage::Source => Ok(Output::verbatim(self.source.clone())),
            Stage::Text(text) => Ok(text),
            Stage::Data(Document { value: Value::Str(text), .. }) => {
                Ok(Output::untraced(text.to_string()))
            }
            Stage::Data(_) => bail!("A renderer that reads text follows one that gives data"),
        }
    }

    fn as_source(&self, stage: Stage) -> Result<Arc<Source>> {
        match stage {
            Stage::Source => Ok(self.source.clone()),
            other => Ok(Arc::new(Source::new(&self.source.name, &self.text(other)?.text))),
        }
    }

    fn document(&self, stage: Stage) -> Result<Document> {
        match stage {
            Stage::Data(document) => Ok(document),
            text => Ok(Document { value: self.text(text)?.text.into(), source: None }),
        }
    }
}

fn jinja(pipe: &Pipe<'_>, stage: Stage, words: &str) -> Result<Stage> {
    if !matches!(words, "" | "-s") {
        bail!("Unknown renderer option: {words}");
    }
    let rendered =
        eval::render(pipe.renderer, pipe.cx, pipe.template, pipe.as_source(stage)?, Purpose::Pipe);
    Ok(Stage::Text(rendered.map_err(|fault| fault.into_diagnostic(&pipe.source.name))?))
}

fn gpg(pipe: &Pipe<'_>, stage: Stage, _: &str) -> Result<Stage> {
    let Document { mut value, source } = pipe.document(stage)?;
    decrypt::gpg::decrypt(pipe.cx, &mut value, &|path| source.as_ref()?.locate(path))?;
    Ok(Stage::Data(Document { value, source }))
}
