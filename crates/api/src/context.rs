//! The only way out of a function. A minion, `salt-call --local`, pillar rendering and
//! orchestration differ only in the services plugged in here.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;

use config::Config;
use parking_lot::Mutex;
use value::{Map, Value};

use crate::{
    Args, Callable, Context, Document, Files, Fleet, Job, Kind, PillarRequest, Registry, Result,
    Services, Template, Uplink, bail,
};

/// How deep functions, templates and state runs may call each other.
const MAX_CALL_DEPTH: u32 = 64;

/// Settings that hold for one call and those it makes. They travel here, not in the process,
/// because parallel states and pillar renders share one.
#[derive(Clone, Default)]
pub struct Scope {
    /// The environment of the running state or template.
    pub saltenv: Option<Arc<str>>,
    /// A dry run.
    pub test: bool,
    /// The account that commands run as unless they name another.
    pub runas: Option<Arc<str>>,
    /// The umask for new files and commands, where it is not the process's.
    pub umask: Option<u32>,
    /// Pillar functions return real values, as in templates and states, and not masked ones.
    pub reveal_pillar: bool,
    pub state: Option<Arc<RunningState>>,
    /// Where commands leave their exit code, for a guard that calls a function.
    pub command_code: Option<Arc<AtomicI32>>,
    /// Oversees the state run that is about to start, or in one of its states, that run.
    pub director: Option<Arc<dyn crate::Director>>,
    depth: u32,
}

impl Scope {
    /// Whether this is the job's own function, and not one that it calls.
    pub fn is_outermost(&self) -> bool {
        self.depth <= 1
    }
}

/// The state that the engine is running, and its place in the run.
pub struct RunningState {
    /// Every state of the run, as `state.show_lowstate` gives them.
    pub run: Arc<[Map]>,
    /// This state's index in `run`.
    pub index: usize,
    /// The indexes of the states that it names with `require` or `watch`.
    pub requires: Vec<usize>,
    /// The indexes of the states that it names with `watch` and that have changed.
    pub changed_watches: Vec<usize>,
}

impl RunningState {
    /// Its arguments as written, with `__id__`, `__sls__` and `__env__`.
    pub fn low(&self) -> &Map {
        &self.run[self.index]
    }
}

/// A pillar that is compiled when it is first wanted.
#[derive(Default)]
struct LazyPillar {
    request: PillarRequest,
    compiled: Mutex<Option<Map>>,
}

/// A context that may look but not write. Cloning it is cheap.
#[derive(Clone)]
pub struct Probe {
    pub scope: Scope,
    config: Arc<Config>,
    job: Arc<Job>,
    pillar: Arc<LazyPillar>,
    services: Arc<Services>,
}

/// A context that may also change the host. Every write in the `host` crate asks for one.
#[derive(Clone)]
pub struct Ctx(Probe);

impl Deref for Ctx {
    type Target = Probe;

    fn deref(&self) -> &Probe {
        &self.0
    }
}

impl Probe {
    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    pub fn job(&self) -> &Job {
        &self.job
    }

    pub fn services(&self) -> &Services {
        &self.services
    }

    pub fn registry(&self) -> &Registry {
        &self.services.registry
    }

    pub fn files(&self) -> &dyn Files {
        &*self.services.files
    }

    /// The master, unless this host runs without one.
    pub fn uplink(&self) -> Option<&dyn Uplink> {
        self.services.uplink.as_deref()
    }

    pub fn fleet(&self) -> Result<&dyn Fleet> {
        self.services.fleet.as_deref().context(|| "Only a master can send jobs to minions")
    }

    /// The environment in which `salt://` is looked up when a call names none.
    pub fn saltenv(&self) -> &str {
        self.scope.saltenv.as_deref().or(self.config.common.saltenv.as_deref()).unwrap_or("base")
    }

    /// One top-level grain. Prefer it to [`grains`](Self::grains), which has to collect them all.
    pub fn grain(&self, name: &str) -> Option<Value> {
        self.services.grains.get(name)
    }

    pub fn grains(&self) -> Map {
        self.services.grains.all()
    }

    pub fn pillar(&self) -> Result<Map> {
        let compiled = self.pillar.compiled.lock().clone();
        compiled.map_or_else(|| self.reload_pillar(), Ok)
    }

    /// Compiles the pillar again, for this context and all that share its pillar.
    pub fn reload_pillar(&self) -> Result<Map> {
        let pillar = self.compile_pillar(&self.pillar.request)?;
        *self.pillar.compiled.lock() = Some(pillar.clone());
        Ok(pillar)
    }

    /// Compiles a pillar and leaves this context's own as it is.
    pub fn compile_pillar(&self, request: &PillarRequest) -> Result<Map> {
        self.services.pillar.compile(&self.deeper()?, request)
    }

    /// Renders a file template. As in Salt, it may call any function, even in a dry run.
    pub fn render_text(&self, engine: &str, template: &Template<'_>) -> Result<String> {
        self.services.render.text(&self.deeper()?, engine, template)
    }

    /// Renders an SLS file through its shebang's pipe, or else through `default_pipe`.
    pub fn render_data(&self, default_pipe: &str, template: &Template<'_>) -> Result<Document> {
        self.services.render.data(&self.deeper()?, default_pipe, template)
    }

    /// Calls an execution function that is declared read-only.
    pub fn query(&self, name: &str, args: Args) -> Result<Value> {
        let function = self.registry().find(self, Kind::Module, name)?;
        if !function.signature().read_only {
            bail!("'{name}' may change the host, so it cannot be called while only looking");
        }
        function.call(&self.deeper()?, args)
    }

    /// Whether this is the function that the job names, not one that a state or template calls.
    pub fn is_called_directly(&self) -> bool {
        self.scope.depth == 1
    }

    /// A copy with another scope.
    #[must_use]
    pub fn scoped(&self, edit: impl FnOnce(&mut Scope)) -> Self {
        let mut probe = self.clone();
        edit(&mut probe.scope);
        probe
    }

    /// The context in which a user's module is imported. Looking a name up may do that, and as in
    /// Salt the module may then call any function.
    pub fn for_import(&self) -> Ctx {
        Ctx(self.scoped(|scope| scope.depth += 1))
    }

    fn deeper(&self) -> Result<Ctx> {
        if self.scope.depth >= MAX_CALL_DEPTH {
            bail!("Calls are nested more than {MAX_CALL_DEPTH} deep; something calls itself");
        }
        Ok(Ctx(self.scoped(|scope| scope.depth += 1)))
    }
}

impl Ctx {
    pub fn new(config: Arc<Config>, services: Arc<Services>, job: Job) -> Self {
        let (scope, job, pillar) = (Scope::default(), Arc::new(job), Arc::default());
        Self(Probe { scope, config, job, pillar, services })
    }

    /// Calls an execution function.
    pub fn call(&self, name: &str, args: Args) -> Result<Value> {
        self.call_kind(Kind::Module, name, args)
    }

    pub fn call_kind(&self, kind: Kind, name: &str, args: Args) -> Result<Value> {
        self.invoke(&*self.registry().find(self, kind, name)?, args)
    }

    /// Calls a function that has been looked up already.
    pub fn invoke(&self, function: &dyn Callable, args: Args) -> Result<Value> {
        function.call(&self.deeper()?, args)
    }

    /// The context for a new job on the master: this one's, or on a minion the one whose
    /// configuration is beside its own.
    pub fn on_master(&self, job: Job) -> Result<Self> {
        let build = self.services.master.context(|| "No master can be reached from here")?;
        let depth = self.deeper()?.scope.depth;
        Ok(build(self, job)?.scoped(|scope| scope.depth = depth))
    }

    /// A copy with another scope.
    #[must_use]
    pub fn scoped(&self, edit: impl FnOnce(&mut Scope)) -> Self {
        Self(self.0.scoped(edit))
    }

    #[must_use]
    pub fn with_config(&self, config: Arc<Config>) -> Self {
        Self(Probe { config, ..self.0.clone() })
    }

    #[must_use]
    pub fn with_services(&self, edit: impl FnOnce(&mut Services)) -> Self {
        let mut probe = self.0.clone();
        edit(Arc::make_mut(&mut probe.services));
        Self(probe)
    }

    /// A copy whose pillar is already known.
    #[must_use]
    pub fn with_pillar(&self, pillar: Map) -> Self {
        let cx = self.with_pillar_request(self.pillar.request.clone());
        *cx.pillar.compiled.lock() = Some(pillar);
        cx
    }

    /// A copy whose pillar will be compiled afresh, as `request` asks.
    #[must_use]
    pub fn with_pillar_request(&self, request: PillarRequest) -> Self {
        let pillar = Arc::new(LazyPillar { request, compiled: Mutex::default() });
        Self(Probe { pillar, ..self.0.clone() })
    }
}
