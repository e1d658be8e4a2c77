//! One function of a Python module.

use std::sync::Arc;

use api::{Args, Callable, Ctx, Kind, Outcome, Result, Signature, State, bail};
use value::{Map, Value, map};

use crate::Python;
use crate::catalog::{File, Folder};
use crate::failure::Failure;
use crate::interpreter::Patience;
use crate::loaded::Loaded;
use crate::state::PythonState;

#[derive(Clone)]
pub struct Function {
    pub python: Python,
    pub kind: Kind,
    pub folder: Folder,
    pub file: Arc<File>,
    pub loaded: Arc<Loaded>,
    pub signature: Signature,
    pub line: usize,
}

impl Function {
    /// Its name without the module's.
    pub fn name(&self) -> &'static str {
        self.signature.name.split_once('.').map_or("", |(_, function)| function)
    }

    /// Another function of the same file.
    pub fn sibling(&self, name: &str) -> Option<Self> {
        let (signature, line) = self.loaded.describe(self.signature.module(), name)?;
        Some(Self { signature, line, ..self.clone() })
    }

    /// How Python finds it.
    pub fn address(&self) -> Map {
        map! { "folder" => self.folder, "file" => &self.file.path, "function" => self.name() }
    }

    /// `more` holds what only this kind of function is told.
    pub fn run(&self, cx: &Ctx, args: Args, more: Map) -> Result<Value, Failure> {
        let mut question =
            map! { "ask" => "call", "args" => args.positional, "kwargs" => args.named };
        question.extend(self.address().into_iter().chain(more));
        let patience = match self.kind {
            Kind::Beacon => Patience::for_loading(cx.config()),
            _ => Patience::for_call(cx.config()),
        };
        let (name, path, line) = (self.signature.name, self.file.path.display(), self.line);
        let answer = self.python.session(cx).ask(&self.python, cx, question, patience);
        answer.map_err(|failure| failure.during(|| format!("in '{name}', {path}:{line}")))
    }
}

impl Callable for Function {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn call(&self, cx: &Ctx, mut args: Args) -> Result<Value> {
        match self.kind {
            Kind::State => {
                let name = args.positional.first().or(args.named.get("name")).cloned();
                let state = self.bind_state(args)?;
                let outcome = state.plan(cx).map_or_else(Outcome::from, |plan| plan.carry_out(cx));
                return Ok(outcome.into_map(name.into()).into());
            }
            Kind::Module | Kind::Runner
                if cx.is_called_directly() && self.signature.takes_any_keyword() =>
            {
                let published = cx.job().published.iter();
                args.named.extend(published.map(|(key, value)| (format!("__pub_{key}"), value)));
            }
            _ => {}
        }
        self.run(cx, args, Map::new()).map_err(Failure::into_error)
    }

    fn bind_state(&self, args: Args) -> Result<Box<dyn State>> {
        if self.kind != Kind::State {
            bail!("'{}' is not a state", self.signature.name);
        }
        Ok(Box::new(PythonState::bind(self.clone(), args)?))
    }
}
