//! Renderers that the registry has: `py`, and a site's own.

use std::sync::Arc;

use api::{Args, Callable, Ctx, Document, Kind, Lookup, Probe, Result, Template, bail};
use value::{Value, map};

use super::{Pipe, Stage};

/// `None` if there is no renderer of that name.
pub fn find(cx: &Probe, name: &str) -> Result<Option<Arc<dyn Callable>>> {
    match cx.registry().lookup(cx, Kind::Renderer, &format!("{name}.render")) {
        Lookup::Found(function) => Ok(Some(function)),
        Lookup::Unavailable { reason } => bail!("The renderer '{name}' is not available. {reason}"),
        Lookup::Unknown => Ok(None),
    }
}

pub fn call(
    cx: &Ctx,
    function: &dyn Callable,
    template: &Template<'_>,
    input: Value,
    words: &str,
) -> Result<Value> {
    let named = map! {
        "saltenv" => template.saltenv,
        "sls" => template.sls,
        "argline" => words,
        "context" => &template.context,
        "tplfile" => template.name,
        "tplpath" => template.path.map(std::path::Path::to_path_buf),
    };
    let saltenv = Arc::from(template.saltenv);
    let cx = cx.scoped(|scope| (scope.saltenv, scope.reveal_pillar) = (Some(saltenv), true));
    cx.invoke(function, Args { positional: vec![input], named })
}

pub(super) fn step(
    pipe: &Pipe<'_>,
    function: &dyn Callable,
    stage: Stage,
    words: &str,
) -> Result<Stage> {
    let input = pipe.document(stage)?.value;
    let value = call(pipe.cx, function, pipe.template, input, words)?;
    Ok(Stage::Data(Document { value, source: None }))
}
