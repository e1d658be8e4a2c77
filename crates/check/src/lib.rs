//! `sylvite check`: renders and compiles a state tree, applies nothing, and sorts what it finds into
//! mistakes, things that Sylvite lacks, and files that cannot be judged on this host.

mod findings;
mod functions;
mod guard;
mod names;
mod print;
mod python;
mod states;

use std::sync::Arc;

use api::{Ctx, Diagnostic, PillarRequest, Registry, Result};
use config::Config;
use engine::{Matches, Problems};
pub use findings::{Findings, Lack};
use guard::Guard;
use names::Names;
pub use python::Survey;
use value::Map;

/// What to check.
#[derive(Default)]
pub struct Request {
    /// SLS names and globs. Without any, those that the top file assigns.
    pub sls: Vec<String>,
    /// Compiles each SLS on its own, and not all as one run.
    pub each: bool,
    /// Merged over the pillar tree.
    pub pillar: Map,
    /// Lets templates call functions that may change the host.
    pub run_commands: bool,
    /// Further configurations whose settings are looked through.
    pub other_configs: Vec<Config>,
    /// Without it, Python modules are not read.
    pub survey: Option<Survey>,
}

struct Checker {
    cx: Ctx,
    names: Arc<Names>,
    guard: Arc<Guard>,
    findings: Findings,
    /// With a pillar that is not whole, a template's failure may be no fault of its own.
    pillar_is_partial: bool,
}

pub fn check(cx: &Ctx, pillar: &pillar::Compiler, request: &Request) -> Result<Findings> {
    let mut findings = Findings::default();
    let names = Arc::new(Names::new(cx, &mut findings)?);
    let guard = Arc::new(Guard::new(cx.registry().clone(), names.clone(), request.run_commands));
    let cx = cx.with_services(|services| services.registry = Registry(vec![guard.clone()]));
    let cx = cx.scoped(|scope| (scope.test, scope.reveal_pillar) = (true, true));
    let mut checker = Checker { cx, names, guard, findings, pillar_is_partial: false };
    checker.settings(&request.other_configs);
    checker.python(request.survey.as_ref())?;
    checker.pillar(pillar, &request.pillar)?;
    for run in checker.runs(request)? {
        checker.run(&run)?;
    }
    Ok(checker.findings)
}

/// A context in which templates may change the host no more than they may in a check.
pub fn guarded(cx: &Ctx, run_commands: bool) -> Result<Ctx> {
    let names = Arc::new(Names::new(cx, &mut Findings::default())?);
    let guard = Arc::new(Guard::new(cx.registry().clone(), names, run_commands));
    Ok(cx.with_services(|services| services.registry = Registry(vec![guard])))
}

impl Checker {
    fn settings(&mut self, others: &[Config]) {
        for config in others.iter().chain([&**self.cx.config()]) {
            for setting in config.lacking() {
                let place = setting.place.map(|place| place.to_string());
                self.findings.lacks(Lack::Setting, &setting.name, || place);
            }
        }
    }

    fn pillar(&mut self, compiler: &pillar::Compiler, overrides: &Map) -> Result<()> {
        let request = PillarRequest { overrides: overrides.clone(), ..PillarRequest::default() };
        let (pillar, mistakes) = compiler.diagnose(&self.cx, &request)?;
        let is_partial = !mistakes.is_empty();
        self.sort(mistakes);
        self.pillar_is_partial = is_partial;
        self.cx = self.cx.with_pillar(pillar);
        Ok(())
    }

    /// The sets of SLS files that are compiled together.
    fn runs(&mut self, request: &Request) -> Result<Vec<Matches>> {
        let mut matches = Matches::from([(self.cx.saltenv().into(), request.sls.clone())]);
        if request.sls.is_empty() {
            let mut problems = Problems::default();
            matches = engine::top::matches(&self.cx, &mut problems)?;
            if matches.values().all(Vec::is_empty) && !problems.has_errors() {
                let id = &self.cx.config().common.id;
                let error =
                    Diagnostic::error(format!("No top file assigns any SLS to the minion '{id}'"));
                problems
                    .push(error.with_hint("name the SLS files to check, or give --id or --grains"));
            }
            self.sort(problems.into_sorted());
        }
        if !request.each {
            return Ok(vec![matches]);
        }
        let (mut index, mut runs) = (sls::SlsIndex::new(self.cx.files()), Vec::new());
        for (saltenv, globs) in &matches {
            for glob in globs {
                // A top file is no SLS, though a glob takes it for one.
                let names =
                    index.expand(saltenv, glob)?.into_iter().filter(|it| it != "top" || glob == it);
                runs.extend(names.map(|name| Matches::from([(saltenv.clone(), vec![name])])));
            }
        }
        Ok(runs)
    }

    fn run(&mut self, matches: &Matches) -> Result<()> {
        let mut problems = Problems::default();
        let mut high = engine::tree::load(&self.cx, matches, &mut problems)?;
        high.resolve(&self.cx.config().states.disabled_requisites, &mut problems);
        let graph = engine::compile(&self.cx, &high, &mut problems);
        engine::check_listeners(&graph, &mut problems);
        self.sort(problems.into_sorted());
        self.findings.states += graph.chunks.len();
        graph.chunks.iter().for_each(|chunk| self.state(chunk));
        Ok(())
    }

    /// Files each diagnostic of a stage under what caused it.
    fn sort(&mut self, diagnostics: Vec<Diagnostic>) {
        let notes = self.guard.take_notes();
        for diagnostic in diagnostics {
            let says = |text: &str| diagnostic.message.contains(text);
            let place = || diagnostic.location.as_ref().map(findings::place);
            if let Some(name) = notes.lacking.iter().find(|name| says(&format!("'{name}'"))) {
                self.findings.lacks(Lack::Function, name, place);
            } else if let Some((kind, name)) = findings::lack_in(&diagnostic) {
                self.findings.lacks(kind, &name, place);
            } else if self.pillar_is_partial && diagnostic.message.starts_with("Rendering SLS") {
                self.findings.unchecked(diagnostic.with_hint("the pillar did not compile whole"));
                continue;
            } else if !notes.excuses.iter().any(|excuse| says(excuse)) {
                self.findings.mistake(diagnostic);
                continue;
            }
            self.findings.unchecked(diagnostic);
        }
        // A template that asks whether a function exists takes another path without it.
        for name in notes.lacking {
            if !self.findings.lacking.contains_key(&(Lack::Function, name.clone())) {
                self.findings.lacks(Lack::Function, &name, || None);
            }
        }
    }
}
