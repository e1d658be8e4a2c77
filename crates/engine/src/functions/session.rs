//! What every `state.*` function does around its work: takes its turn, settles the environment, the
//! pillar and `test`, and turns mistakes into the answers and exit codes that Salt gives.

use std::sync::Arc;

use api::{Commits, Ctx, Diagnostic, Error, PillarRequest, Result, bail};
use config::{Config, Role};
use indexmap::IndexSet;
use value::{Map, Value};

use super::exit;
use super::options::{Inputs, Options};
use crate::inventory::{Witness, last_run};
use crate::lock::{self, Queue, Turn};
use crate::problems::DETAILED;
use crate::reporter::Reporter;
use crate::run::{Cycle, Run};
use crate::{Graph, High, Matches, Problems, keywords, objections, top, tree};

/// The master's settings that hold for its minions' state runs.
const FROM_MASTER: &[&str] = &[
    "default_top",
    "env_order",
    "failhard",
    "file_roots",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];
/// Those that either side can switch on.
const FROM_EITHER: &[&str] = &["state_aggregate", "state_events"];

/// Why a function ends before it has run or shown anything.
pub enum Stop {
    Failed(Error),
    /// An answer, and the exit code that goes with it.
    Answer(Value, i32),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    pub fn errors<T: ToString>(errors: impl IntoIterator<Item = T>) -> Self {
        Self::Answer(errors.into_iter().map(|it| it.to_string()).collect(), exit::COMPILE_ERROR)
    }
}

pub type Stopping<T> = Result<T, Stop>;

pub struct Session {
    pub cx: Ctx,
    pub problems: Problems,
    is_outermost: bool,
    options: Options,
    reporter: Option<Reporter>,
    witness: Option<Witness>,
    /// Kept out of the context until the states run, so that no template's run takes it.
    director: Option<Arc<dyn api::Director>>,
}

/// Does `work`, which may change the host, in this job's turn.
pub fn running(
    cx: &Ctx,
    options: Options,
    work: impl FnOnce(&mut Session) -> Stopping<Value>,
) -> Result<Value> {
    // Before its turn, so that a run that is queued is known to be alive.
    let reporter = Reporter::start(cx);
    let turn = take_turn(cx, &options);
    conclude(
        cx,
        turn.and_then(|_turn| work(&mut Session { reporter, ..Session::open(cx, options)? })),
    )
}

/// Does `work`, which only compiles.
pub fn looking(
    cx: &Ctx,
    options: Options,
    work: impl FnOnce(&mut Session) -> Stopping<Value>,
) -> Result<Value> {
    let opened = Session::open(cx, options).map_err(Stop::from);
    conclude(
        cx,
        opened.and_then(|mut session| {
            let shown = work(&mut session)?;
            // A command in a template may have left a code behind.
            cx.job().set_retcode(0);
            Ok(shown)
        }),
    )
}

fn conclude(cx: &Ctx, ending: Stopping<Value>) -> Result<Value> {
    ending.or_else(|stop| match stop {
        Stop::Failed(error) => Err(error),
        Stop::Answer(answer, code) => {
            cx.job().set_retcode(code);
            Ok(answer)
        }
    })
}

/// A master runs any number of orchestrations at once.
fn take_turn(cx: &Ctx, options: &Options) -> Stopping<Option<Arc<Turn>>> {
    if cx.config().role == Role::Master {
        return Ok(None);
    }
    let configured = || cx.config().states.state_queue.to().unwrap_or(Queue::Refuse);
    match lock::take_turn(cx, options.queue.unwrap_or_else(configured), options.manner.concurrent)?
    {
        Ok(turn) => Ok(Some(turn)),
        Err(others) => Err(Stop::errors(others.iter().map(lock::Other::describe))),
    }
}

impl Session {
    fn open(caller: &Ctx, options: Options) -> Result<Self> {
        let mut settings = settings(caller, &options)?;
        let mut cx = caller.with_config(Arc::new(caller.config().with(&settings)?));
        let Inputs { pillar, pillarenv, .. } = &options.inputs;
        let pillar = &pillar.clone().unwrap_or_default();
        // A run starts with a fresh pillar, unless a template or a state of another run starts it.
        if !caller.scope.reveal_pillar || !pillar.is_empty() || pillarenv.is_some() {
            let (saltenv, pillarenv) = (&cx.config().common.saltenv, &cx.config().pillar.pillarenv);
            let (saltenv, pillarenv, overrides) =
                (saltenv.clone(), pillarenv.clone(), pillar.clone());
            cx = cx.with_pillar_request(PillarRequest { saltenv, pillarenv, overrides });
        }
        let test = options.test.map_or_else(|| dry_run_by_default(&cx, pillar), Ok)?;
        if test != cx.config().states.test {
            settings.insert("test", test);
            cx = cx.with_config(Arc::new(caller.config().with(&settings)?));
        }
        let saltenv = cx.config().common.saltenv.as_deref().map(Arc::from);
        let director = caller.scope.director.clone().filter(|_| caller.scope.state.is_none());
        let cx = cx.scoped(|scope| {
            scope.director = None;
            (scope.test, scope.saltenv, scope.reveal_pillar) = (test, saltenv, true)
        });
        Ok(Self {
            cx,
            problems: Problems::default(),
            is_outermost: !caller.scope.reveal_pillar,
            reporter: None,
            witness: None,
            options,
            director,
        })
    }

    /// Changes a setting for the rest of the session.
    pub fn set(&mut self, setting: &str, value: impl Into<Value>) -> Result<()> {
        let config = self.cx.config().with(&value::map! { setting => value })?;
        self.cx = self.cx.with_config(Arc::new(config));
        Ok(())
    }

    /// A broken pillar would render the wrong states.
    pub fn require_sound_pillar(&self) -> Stopping<()> {
        let pillar = self.cx.pillar()?;
        let errors = pillar.get("_errors").and_then(Value::as_list).unwrap_or_default();
        if errors.is_empty() || self.options.inputs.force {
            return Ok(());
        }
        let heading = Value::from("Pillar failed to render with the following messages:");
        Err(Stop::Answer([&heading].into_iter().chain(errors).collect(), api::PILLAR_FAILURE))
    }

    pub fn top_matches(&mut self) -> Stopping<Matches> {
        self.require_sound_pillar()?;
        Ok(top::matches(&self.cx, &mut self.problems)?)
    }

    pub fn load(&mut self, matches: &Matches) -> Stopping<High> {
        Ok(tree::load(&self.cx, matches, &mut self.problems)?)
    }

    /// Loads SLS names from the session's environment.
    pub fn load_named(&mut self, names: Vec<String>) -> Stopping<High> {
        self.require_sound_pillar()?;
        let saltenv = self.cx.saltenv().to_owned();
        if self.cx.config().common.saltenv.is_none() {
            self.set("saltenv", &saltenv)?;
        }
        self.load(&Matches::from([(saltenv, names)]))
    }

    /// Stops with every mistake found so far, or logs the warnings and goes on.
    pub fn require_no_errors(&mut self) -> Stopping<()> {
        let failed = self.problems.has_errors();
        let found: Vec<Diagnostic> = std::mem::take(&mut self.problems).into_sorted();
        if failed {
            return Err(Stop::errors(found));
        }
        found.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(())
    }

    pub fn compile(&mut self, high: &High) -> Stopping<Graph> {
        let graph = crate::compile(&self.cx, high, &mut self.problems);
        // These would fail only their own states, but whoever has to mend the tree wants them too.
        if self.problems.has_errors() {
            let refused = graph.chunks.iter().filter_map(|it| objections(&self.cx, it).err());
            refused.flatten().take(DETAILED).for_each(|objection| self.problems.push(objection));
        }
        self.require_no_errors().map(|()| graph)
    }

    pub fn resolve_and_compile(&mut self, mut high: High) -> Stopping<Graph> {
        high.resolve(&self.cx.config().states.disabled_requisites, &mut self.problems);
        let mut graph = self.compile(&high)?;
        if let Some(jid) = &self.options.manner.orchestration_jid {
            graph
                .chunks
                .iter_mut()
                .for_each(|it| drop(it.low.insert("__orchestration_jid__", jid)));
        }
        self.direct(&mut graph)?;
        self.discard(high);
        Ok(graph)
    }

    /// Freeing a large tree takes a tenth of its run. A job has one outermost session, but templates
    /// and states may start any number.
    pub fn discard<T>(&self, data: T) {
        if self.is_outermost {
            sys::memory::discard(data);
        }
    }

    /// Puts the run in the hands of its orchestration's director, if it has one.
    fn direct(&mut self, graph: &mut Graph) -> Result<()> {
        let Some(director) = self.director.take() else { return Ok(()) };
        for chunk in graph.chunks.iter_mut().filter(|_| director.is_parallel()) {
            chunk.low.get_or_insert("parallel", true);
        }
        director.begin(&self.cx, graph.outline())?;
        self.cx = self.cx.scoped(|scope| scope.director = Some(director));
        Ok(())
    }

    /// Does `work`, which applies the highstate, and records that it did and what it created.
    pub fn as_highstate(
        &mut self,
        work: impl FnOnce(&mut Self) -> Stopping<Value>,
    ) -> Stopping<Value> {
        let is_real = !(self.cx.scope.test || self.options.manner.mock);
        self.witness = (is_real && self.cx.config().role == Role::Minion).then(Witness::default);
        let results = work(self)?;
        if let Some(witness) = self.witness.take().filter(|_| results.as_map().is_some()) {
            let had_pillar = self.options.inputs.pillar.as_ref().is_some_and(|it| !it.is_empty());
            let retcode = self.cx.job().retcode();
            if let Err(error) =
                last_run::write(&self.cx, had_pillar).and_then(|()| witness.record(&self.cx))
            {
                tracing::error!("This highstate is not on record: {error}");
            }
            self.cx.job().set_retcode(retcode);
        }
        Ok(results)
    }

    pub fn apply(&mut self, high: High) -> Stopping<Value> {
        let graph = self.resolve_and_compile(high)?;
        Ok(self.run(&graph, Run::whole))
    }

    /// Runs the graph in one of [`Run`]'s ways, and sets the exit code.
    pub fn run<'a>(&'a self, graph: &Graph, way: fn(Run<'a>, &Graph) -> Map) -> Value {
        let config = self.cx.config();
        warn_of_unsupported(config, graph);
        let mut run = Run::new(&self.cx, self.options.manner.mock, self.reporter.as_ref());
        run.witness = self.witness.as_ref();
        note_commits(&self.cx, graph);
        if let Err(Cycle(path)) = run.prepare(graph) {
            self.cx.job().set_retcode(exit::COMPILE_ERROR);
            return value::list![format!("Recursive requisites were found across minions: {path}")];
        }
        let mut results = way(run, graph);
        self.cx.job().set_retcode(exit::code(&results, graph));
        if self.cx.scope.state.is_none() {
            self.cx.job().shared::<api::Links>().set(graph.links(&results));
        }
        let is_terse = self.options.manner.terse || config.states.state_data == "terse";
        self.reporter.iter().for_each(|reporter| reporter.ended(is_terse));
        if is_terse {
            let says = |result: &Value, key| result.get(key).is_some_and(Value::is_truthy);
            results.retain(|_, result| !says(result, "result") || says(result, "changes"));
        }
        results.into()
    }
}

fn note_commits(cx: &Ctx, graph: &Graph) {
    let envs: IndexSet<_> =
        graph.chunks.iter().filter_map(|it| it.low.get_str("__env__")).collect();
    let commits = cx.job().shared::<Commits>();
    for saltenv in envs {
        match cx.files().commits(saltenv) {
            Ok(found) => found.into_iter().for_each(|commit| commits.note(commit)),
            Err(error) => tracing::warn!("The commits of '{saltenv}' are not on record: {error}"),
        }
    }
    for commit in commits.all().iter().filter(|commit| commit.contains_key("unreachable")) {
        let [remote, id] = ["remote", "commit"].map(|it| commit.get_str(it).unwrap_or_default());
        tracing::warn!("'{remote}' cannot be reached, so this run uses its last good commit, {id}");
    }
}

fn warn_of_unsupported(config: &Config, graph: &Graph) {
    if config.given().get("state_aggregate").is_some_and(Value::is_truthy) {
        tracing::warn!("Sylvite does not support 'state_aggregate': each state runs on its own");
    }
    for keyword in keywords::UNSUPPORTED {
        if let Some(chunk) = graph.chunks.iter().find(|chunk| chunk.flag(keyword) == Some(true)) {
            let id = &chunk.id;
            tracing::warn!("Sylvite does not support '{keyword}': '{id}' runs without it");
        }
    }
}

/// The settings in which a run differs from its caller.
fn settings(cx: &Ctx, options: &Options) -> Result<Map> {
    let (config, Inputs { saltenv, pillarenv, .. }) = (cx.config(), &options.inputs);
    let mut settings = cx.uplink().map(|it| it.state_settings()).transpose()?.unwrap_or_default();
    settings.retain(|name, value| {
        let name = name.as_str().unwrap_or_default();
        FROM_MASTER.contains(&name) || (FROM_EITHER.contains(&name) && value.is_truthy())
    });
    if config.states.lock_saltenv && saltenv.is_some() && *saltenv != config.common.saltenv {
        bail!("lock_saltenv is enabled, saltenv cannot be changed");
    }
    let pillarenv =
        pillarenv.as_ref().or(saltenv.as_ref().filter(|_| config.pillar.pillarenv_from_saltenv));
    settings.extend(saltenv.as_ref().map(|it| ("saltenv", it)));
    settings.extend(pillarenv.map(|it| ("pillarenv", it)));
    settings.extend(options.state_events.map(|it| ("state_events", it)));
    Ok(settings)
}

/// Besides the setting, a grain or a pillar key `test: True` makes every run a dry one.
fn dry_run_by_default(cx: &Ctx, overrides: &Map) -> Result<bool> {
    if cx.scope.test || cx.config().states.test {
        return Ok(true);
    }
    let from_data = match cx.grain("test") {
        None if !overrides.contains_key("test") => cx.pillar()?.get("test").cloned(),
        grain => grain,
    };
    Ok(matches!(from_data, Some(Value::Bool(true))))
}
