//! Compiles one minion's pillar from a tree of files.
//!
//! The minion is whoever the context describes: its `id` setting and its grains. A master makes such
//! a context for each request; a minion without a master uses its own.

mod encrypted;
mod errors;
mod external;
mod repositories;
mod top;
mod tree;

use std::sync::Arc;

use api::{Ctx, Diagnostic, Files, PillarRequest, PillarSource, Result};
use errors::Errors;
use value::merge::{self, Strategy};
use value::{Map, Value, map};

pub struct Compiler {
    roots: Arc<dyn Files>,
}

/// What the stages of one compilation share.
struct Compilation<'a> {
    cx: Ctx,
    roots: &'a Arc<dyn Files>,
    index: sls::SlsIndex<'a>,
    strategy: Strategy,
    errors: Errors,
}

impl Compiler {
    pub fn new(roots: Arc<dyn Files>) -> Self {
        Self { roots }
    }

    /// The pillar without `_errors`, and its mistakes in full. Those may quote any file of the tree,
    /// so they are not for a minion's eyes.
    pub fn diagnose(&self, cx: &Ctx, request: &PillarRequest) -> Result<(Map, Vec<Diagnostic>)> {
        let (pillar, errors) = self.build(cx, request)?;
        Ok((pillar, errors.into_diagnostics()))
    }

    /// The top files as one map, before any target is matched, or else the list of their mistakes.
    pub fn top(&self, cx: &Ctx, request: &PillarRequest) -> Result<Value> {
        let mut compilation = self.start(cx, request)?;
        let top = compilation.top()?;
        let errors = compilation.errors.publish(false);
        let shown = |item: &Value| item.as_str().is_some() || item.get("match").is_some();
        let target = |(target, items): (Value, Vec<Value>)| {
            (target, items.into_iter().filter(shown).collect::<Value>())
        };
        let top = top.into_iter().map(|(saltenv, targets)| {
            (saltenv, targets.into_iter().map(target).collect::<Map>().with_ordered(true))
        });
        Ok(if errors.is_empty() { top.collect::<Map>().into() } else { errors.into() })
    }

    fn start(&self, cx: &Ctx, request: &PillarRequest) -> Result<Compilation<'_>> {
        let cx = context(cx, request)?;
        let (index, strategy) = (sls::SlsIndex::new(&*self.roots), strategy(&cx));
        Ok(Compilation { cx, roots: &self.roots, index, strategy, errors: Errors::default() })
    }

    fn build(&self, cx: &Ctx, request: &PillarRequest) -> Result<(Map, Errors)> {
        let mut compilation = self.start(cx, request)?;
        let mut pillar = Map::new();
        if cx.config().pillar.ext_pillar_first {
            compilation.merge_external_sources(&mut pillar);
            compilation.cx = compilation.cx.with_pillar(pillar.clone());
            let from_files = compilation.files()?;
            compilation.merge(&mut pillar, &from_files);
        } else {
            pillar = compilation.files()?;
            compilation.merge_external_sources(&mut pillar);
        }
        if compilation.cx.config().pillar.pillar_opts {
            let mut settings = compilation.cx.config().opts().clone();
            // With its token, a minion could read every tenant's secrets.
            settings.remove("vault");
            pillar.insert("master", settings);
        }
        compilation.merge(&mut pillar, &request.overrides);
        compilation.decrypt(&mut pillar);
        Ok((pillar, compilation.errors))
    }
}

impl PillarSource for Compiler {
    fn compile(&self, cx: &Ctx, request: &PillarRequest) -> Result<Map> {
        let (mut pillar, errors) = self.build(cx, request)?;
        let errors = errors.publish(cx.config().pillar.pillar_safe_render_error);
        if !errors.is_empty() {
            pillar.insert("_errors", mask::current().value(&errors.into()));
        }
        Ok(pillar)
    }
}

impl Compilation<'_> {
    fn merge(&self, base: &mut Map, over: &Map) {
        merge::merge_map(base, over, self.strategy, self.cx.config().pillar.pillar_merge_lists);
    }

    fn files(&mut self) -> Result<Map> {
        let mut pillar = Map::new();
        for assignment in self.assignments()? {
            self.merge_environment(&mut pillar, &assignment)?;
        }
        Ok(pillar)
    }
}

/// The context of pillar templates. They see no pillar, which is still being made.
fn context(cx: &Ctx, request: &PillarRequest) -> Result<Ctx> {
    let config = cx.config();
    let saltenv = request.saltenv.as_ref().or(config.common.saltenv.as_ref());
    let from_saltenv = saltenv.filter(|_| config.pillar.pillarenv_from_saltenv);
    let pillarenv =
        request.pillarenv.as_ref().or(from_saltenv).or(config.pillar.pillarenv.as_ref());
    let mut cx = cx
        .with_pillar(Map::new())
        .scoped(|scope| (scope.reveal_pillar, scope.runas) = (true, None));
    if (saltenv, pillarenv) != (config.common.saltenv.as_ref(), config.pillar.pillarenv.as_ref()) {
        let settings = map! { "saltenv" => saltenv, "pillarenv" => pillarenv };
        cx = cx.with_config(Arc::new(config.with(&settings)?));
    }
    Ok(cx)
}

fn strategy(cx: &Ctx) -> Strategy {
    let name = &cx.config().pillar.pillar_source_merging_strategy;
    Strategy::named(name, &cx.config().render.renderer).unwrap_or_else(|| {
        tracing::warn!("Unknown merging strategy '{name}', fallback to recurse");
        Strategy::None
    })
}
