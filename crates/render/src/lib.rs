//! Jinja and renderer pipes.
//!
//! minijinja parses a template, and our own evaluator runs it on values that behave as Python's do,
//! because formulas rely on shared, mutable lists and on how Python prints things. Those values
//! never leave this crate.

mod cache;
mod call;
mod eval;
mod fault;
mod filters;
mod format;
mod functions;
mod globals;
mod limits;
mod methods;
mod obj;
mod output;
mod path;
mod pipe;
mod predicates;
mod source;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use api::{Ctx, Document, Module, Render, Result, Template};
use pattern::{Flags, Regex};
use value::Value;

use crate::cache::Cache;
use crate::source::{BYTE_ORDER_MARK, Source};
use crate::syntax::{Format, Options};

/// The execution functions that need the renderer's insides.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    functions::defaults::MODULE,
    functions::log::MODULE,
    functions::slsutil::MODULE,
];

/// The [`Render`] service. Clones share what it has parsed.
#[derive(Clone, Default)]
pub struct Renderer {
    caches: Arc<Caches>,
}

/// A template's text, its options, and the index of its `#jinja2:` header.
type TemplateKey = (Arc<str>, Arc<Options>, Option<usize>);

/// By content, so nothing goes stale: every SLS file of a formula imports the same few files.
#[derive(Default)]
struct Caches {
    templates: Cache<TemplateKey, Arc<syntax::Template>>,
    data: Cache<(Format, Box<str>), Value>,
    regexes: Cache<(Box<str>, u32), Arc<Regex>>,
}

impl Renderer {
    fn regex(&self, pattern: &str, flags: Flags) -> Result<Arc<Regex>, pattern::Error> {
        // A compiled pattern is far larger than its text.
        const TYPICAL_BYTES: usize = 16 << 10;
        let compile = || Regex::with_flags(pattern, flags).map(Arc::new);
        self.caches.regexes.get_or_make((pattern.into(), flags.0), TYPICAL_BYTES, compile)
    }
}

impl Render for Renderer {
    fn text(&self, cx: &Ctx, engine: &str, template: &Template<'_>) -> Result<String> {
        if engine != "jinja" {
            return text_by_registry(cx, engine, template);
        }
        let source = Arc::new(Source::decode(template.name, template.source).map_err(|it| *it)?);
        let rendered = eval::render(self, cx, template, source.clone(), eval::Purpose::Text);
        let mut text = rendered.map_err(|fault| fault.into_diagnostic(&source.name))?.text;
        // A file that is meant to start with a byte order mark keeps it.
        if template.source.starts_with(BYTE_ORDER_MARK.encode_utf8(&mut [0; 4]).as_bytes()) {
            text.insert(0, BYTE_ORDER_MARK);
        }
        Ok(text)
    }

    fn data(&self, cx: &Ctx, default_pipe: &str, template: &Template<'_>) -> Result<Document> {
        limits::with_stack(|| pipe::run(self, cx, default_pipe, template))
    }
}

fn text_by_registry(cx: &Ctx, engine: &str, template: &Template<'_>) -> Result<String> {
    let unknown = || pipe::unknown_renderer(engine, &["jinja", "py"]);
    let function = pipe::registered::find(cx, engine)?.ok_or_else(unknown)?;
    let source = Source::decode(template.name, template.source).map_err(|it| *it)?;
    match pipe::registered::call(cx, &*function, template, (&*source.text).into(), "")? {
        Value::Str(text) => Ok(text.to_string()),
        other => {
            api::bail!("The template {} gave a {}, and not text", template.name, other.type_name())
        }
    }
}
