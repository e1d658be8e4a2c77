//! Checks the execution functions that a state calls when it runs.

use api::{Diagnostic, Kind, Location, Lookup};
use engine::Chunk;
use value::Value;

use crate::findings::place;
use crate::names::Names;
use crate::{Checker, Lack};

impl Checker {
    /// Whether `name` looks like part of some extension, and not like a slip.
    pub(crate) fn is_foreign(&self, kind: Kind, name: &str) -> bool {
        let Some((module, _)) = name.split_once('.') else { return false };
        let ours = self.cx.registry().list(&self.cx, kind);
        ours.iter().all(|it| it.name.split('.').next() != Some(module))
            && !Names::resembles(kind, name)
    }

    pub(crate) fn foreign(
        &mut self,
        lack: Lack,
        name: &str,
        locate: impl Fn() -> Option<Location>,
    ) {
        let message = format!("'{name}' is in neither Salt, Sylvite nor this tree");
        let warning =
            Diagnostic::warning(message).with_hint("it is mistyped, or part of an extension");
        self.findings.mistake(warning.at(locate()));
        self.findings.lacks(lack, name, || locate().as_ref().map(place));
    }

    pub(crate) fn functions_called_by(&mut self, chunk: &Chunk) {
        for (argument, name) in
            guard_calls(chunk).chain(module_calls(chunk)).chain(slot_calls(chunk))
        {
            if !matches!(self.guard.peek(&self.cx, Kind::Module, name), Lookup::Unknown)
                || self.guard.not_imported(&self.cx, Kind::Module, name).is_some()
            {
                continue;
            }
            let locate = || chunk.origin.argument(argument);
            if self.names.salt_has(Kind::Module, name) {
                self.findings.lacks(Lack::Function, name, || locate().as_ref().map(place));
                continue;
            }
            if self.is_foreign(Kind::Module, name) {
                self.foreign(Lack::Function, name, locate);
                continue;
            }
            let error = Diagnostic::error(format!(
                "The function '{name}' in state '{}' does not exist",
                chunk.id
            ));
            let ours = self.cx.registry().nearest(&self.cx, Kind::Module, name).map(String::from);
            let hint = Names::nearest(Kind::Module, name)
                .or(ours)
                .map(|it| format!("did you mean '{it}'?"));
            self.findings.mistake(Diagnostic { hint, ..error.at(locate()) });
        }
    }
}

/// Each function with the argument that names it.
fn guard_calls(chunk: &Chunk) -> impl Iterator<Item = (&str, &str)> {
    ["onlyif", "unless"].into_iter().flat_map(move |guard| {
        let tests = chunk.list(guard).iter().chain(chunk.low.get(guard));
        tests.filter_map(move |test| Some((guard, test.get("fun")?.as_str()?)))
    })
}

fn module_calls(chunk: &Chunk) -> Vec<(&str, &str)> {
    if *chunk.module != *"module" {
        return Vec::new();
    }
    let keys = chunk.low.keys().filter_map(Value::as_str).filter(|key| key.contains('.'));
    let calls: Vec<_> = keys.map(|key| (key, key.split(':').next().unwrap_or(key))).collect();
    if calls.is_empty() {
        Vec::from_iter(chunk.name().as_str().map(|name| ("name", name)))
    } else {
        calls
    }
}

fn slot_calls(chunk: &Chunk) -> impl Iterator<Item = (&str, &str)> {
    chunk.low.iter().filter_map(|(argument, value)| {
        let (function, _) = value.as_str()?.strip_prefix("__slot__:salt:")?.split_once('(')?;
        Some((argument.as_str()?, function.trim()))
    })
}
