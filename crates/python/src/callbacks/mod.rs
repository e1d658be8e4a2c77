//! Answers Python's questions: calls by name, and the job's data.

mod fleet;
mod formats;

use api::{Args, Context, Ctx, Error, Kind, Lookup, Outcome, Registry, Result, bail};
use value::{FromValue, Map, Value, map};

use crate::Python;
use crate::catalog::{KINDS, Tier, UTILS};
use crate::interpreter::Interpreter;
use crate::source::Modules;

pub struct Callbacks<'a> {
    pub python: &'a Python,
    pub cx: &'a Ctx,
    pub interpreter: &'a Interpreter,
}

pub struct Question(Map);

impl Question {
    fn get<T: FromValue>(&self, name: &str) -> Result<T> {
        let given = self.0.get(name).unwrap_or(&Value::Null);
        given.to().map_err(|error| Error::invocation(format!("Argument '{name}': {error}")))
    }

    fn kind(&self) -> Result<Kind> {
        let folder: String = self.get("folder")?;
        let known = KINDS.into_iter().chain([(Kind::Wheel, "wheel")]).find(|it| it.1 == folder);
        known.map(|(kind, _)| kind).context(|| format!("There are no {folder} to call"))
    }

    fn args(&self) -> Result<Args> {
        Ok(Args { positional: self.get("args")?, named: self.get("kwargs")? })
    }
}

impl Callbacks<'_> {
    pub fn answer(&self, question: Map) -> Result<Value> {
        let (cx, question) = (self.cx, &Question(question));
        Ok(match &*question.get::<String>("ask")? {
            "find" => self.find(question)?.into(),
            "names" => {
                let usable = self.registry(question)?.usable(cx, question.kind()?);
                usable.iter().map(|it| it.name).collect()
            }
            "call" => self.call(question)?,
            "utils" => self.utility_files(),
            "opts" => self.interpreter.unless_known("opts", self.opts()).into(),
            "pillar" => self.interpreter.unless_known("pillar", cx.pillar()?).into(),
            "grains" => self.interpreter.unless_known("grains", cx.grains()).into(),
            "grain" => cx.grain(&question.get::<String>("name")?).into_iter().collect(),
            "lowstate" => cx.scope.state.iter().flat_map(|state| state.run.iter()).collect(),
            "config" => fleet::read_config(cx, question)?.into(),
            "yaml_load" => formats::load_yaml(question)?,
            "yaml_dump" => formats::dump_yaml(question)?.into(),
            "merge" => formats::merge_maps(question)?.into(),
            "jinja" => formats::render_jinja(cx, question)?.into(),
            "match" => fleet::matches(cx, question)?,
            "publish" => fleet::publish(cx, question)?,
            "master_call" => fleet::call_on_master(cx, question)?,
            "progress" => fleet::report_progress(cx, question)?.into(),
            other => bail!("Python asked for '{other}', which is unknown"),
        })
    }

    /// `import salt.modules.x` means Salt's own, which is how an override reaches what it replaces.
    fn registry(&self, question: &Question) -> Result<Registry> {
        Ok(match question.get::<Option<bool>>("builtin")? {
            Some(true) => Registry(vec![self.python.0.builtins.clone()]),
            _ => self.cx.registry().clone(),
        })
    }

    /// Python calls its own functions directly, so that they can pass each other any object.
    fn find(&self, question: &Question) -> Result<Map> {
        let (kind, name) = (question.kind()?, &question.get::<String>("name")?);
        let registry = self.registry(question)?;
        let function = match registry.lookup(self.cx, kind, name) {
            Lookup::Found(function) => function,
            _ if watcher(kind, name).is_some_and(|module| self.has_states(module)) => {
                return Ok(Map::new());
            }
            Lookup::Unavailable { reason } => return Ok(map! { "missing" => reason }),
            Lookup::Unknown => return Ok(map! { "missing" => "" }),
        };
        let resolve =
            |tier| Modules { python: self.python.clone(), tier }.resolve(self.cx, kind, name);
        let is_direct = !function.is_builtin() && kind != Kind::State;
        let own = is_direct.then(|| resolve(Tier::Custom).or_else(|_| resolve(Tier::Extension)));
        Ok(own.and_then(Result::ok).map_or_else(
            || map! { "doc" => function.signature().doc },
            |function| function.address(),
        ))
    }

    fn has_states(&self, module: &str) -> bool {
        self.python.0.builtins.modules(Kind::State).any(|it| it.name == module)
    }

    fn call(&self, question: &Question) -> Result<Value> {
        let (kind, name) = (question.kind()?, &question.get::<String>("name")?);
        // A module may set `__opts__["test"]` for what it calls.
        let test = question.get("test")?;
        let mut cx = self.cx.scoped(|scope| scope.test = test);
        // Masks are for a terminal: a module would go on to use one as the password.
        if name.starts_with("pillar.") {
            cx = cx.scoped(|scope| scope.reveal_pillar = true);
        }
        let registry = self.registry(question)?;
        match (registry.find(&cx, kind, name), watcher(kind, name)) {
            (Err(_), Some(module)) => react(&cx, &registry, module, question.args()?),
            (function, _) => cx.invoke(&*function?, question.args()?),
        }
    }

    fn utility_files(&self) -> Value {
        let session = self.python.session(self.cx);
        let files = [Tier::Custom, Tier::Extension].map(|it| session.files(self.python, it, UTILS));
        files.iter().flat_map(|files| files.iter()).map(|file| &file.path).collect()
    }

    fn opts(&self) -> Map {
        let mut opts = self.cx.config().opts().clone();
        opts.insert("extension_modules", self.cx.config().synced_modules());
        opts
    }
}

/// The module, if `name` is a state module's `mod_watch`.
fn watcher(kind: Kind, name: &str) -> Option<&str> {
    name.strip_suffix(".mod_watch").filter(|_| kind == Kind::State)
}

/// A built-in state has no `mod_watch` function: the state that `sfun` names reacts itself.
fn react(cx: &Ctx, registry: &Registry, module: &str, mut args: Args) -> Result<Value> {
    let function = args.named.remove("sfun").context(|| "mod_watch needs the argument 'sfun'")?;
    let name = args.positional.first().or(args.named.get("name")).cloned();
    let state =
        registry.find(cx, Kind::State, &format!("{module}.{function}"))?.bind_state(args)?;
    let idle =
        || Outcome::success(format!("State '{module}.{function}' has nothing to do on a change"));
    let outcome = state.on_watch(cx)?.map_or_else(idle, |plan| plan.carry_out(cx));
    Ok(outcome.into_map(name.into()).into())
}
