//! Checks each state's function and arguments, without looking at the host.

use api::{Args, Callable, Diagnostic, Kind, Lookup, ParamKind, Signature};
use engine::{Chunk, keywords};

use crate::findings::{lack_in, place};
use crate::names::Names;
use crate::{Checker, Lack};

/// Names this short are all near each other.
const SHORT_NAME: usize = 4;

impl Checker {
    pub(crate) fn state(&mut self, chunk: &Chunk) {
        self.functions_called_by(chunk);
        for keyword in keywords::UNSUPPORTED {
            if chunk.flag(keyword) == Some(true) {
                self.lacks_argument(chunk, keyword);
            }
        }
        let name = chunk.full_function();
        if let Some(standin) = self.guard.not_imported(&self.cx, Kind::State, &name) {
            let note = Diagnostic::error(standin.refusal()).at(chunk.origin.declaration());
            return self.findings.unchecked(note);
        }
        match self.guard.peek(&self.cx, Kind::State, &name) {
            Lookup::Unknown if self.names.salt_has(Kind::State, &name) => {
                self.findings
                    .lacks(Lack::State, &name, || chunk.origin.declaration().as_ref().map(place));
            }
            Lookup::Unknown if self.is_foreign(Kind::State, &name) => {
                self.foreign(Lack::State, &name, || chunk.origin.declaration());
            }
            // The minion may well have what this host does not.
            Lookup::Unavailable { .. } => {
                let all = self.cx.registry().list(&self.cx, Kind::State);
                all.iter()
                    .filter(|it| it.name == name)
                    .for_each(|it| drop(self.known_arguments(chunk, it)));
            }
            found => self.declaration(chunk, &name, found),
        }
    }

    fn declaration(&mut self, chunk: &Chunk, name: &str, found: Lookup) {
        let objections = engine::objections(&self.cx, chunk).err().unwrap_or_default();
        let is_callable = objections.is_empty();
        for objection in objections {
            let near =
                Names::nearest(Kind::State, name).filter(|_| matches!(found, Lookup::Unknown));
            let hint = near.map(|near| format!("did you mean '{near}'?")).or(objection.hint);
            let message = objection.message.lines().next().unwrap_or_default().into();
            self.findings.mistake(Diagnostic { message, hint, ..objection });
        }
        if let Lookup::Found(function) = found {
            let args = self.known_arguments(chunk, function.signature());
            // What a slot holds is known only when the state runs.
            if is_callable && !args.named.values().any(engine::has_slot) {
                self.types(chunk, &*function, args);
            }
        }
    }

    /// Reports the arguments that the function has no use for, and returns the others.
    fn known_arguments(&mut self, chunk: &Chunk, signature: &Signature) -> Args {
        let mut args = chunk.arguments(signature);
        args.named.retain(|name, value| {
            let name = name.to_string();
            match signature.parameter(&name).map(|parameter| parameter.kind) {
                Some(ParamKind::Unsupported) if value.is_truthy() => {
                    self.lacks_argument(chunk, &name)
                }
                None if !signature.takes_any_keyword() => self.stray(chunk, signature, &name),
                // Any keyword may be meant for a template, but one this near is more likely a slip.
                None if signature.nearest_parameter(&name).is_some() && name.len() > SHORT_NAME => {
                    let message = format!("'{}' has no argument '{name}'", signature.name);
                    let known = signature.nearest_parameter(&name);
                    let warning = Diagnostic::warning(message).at(chunk.origin.argument(&name));
                    self.findings.mistake(warning.suggesting(&name, known));
                    return true;
                }
                _ => return true,
            }
            false
        });
        args
    }

    fn lacks_argument(&mut self, chunk: &Chunk, argument: &str) {
        let name = format!("{}: {argument}", chunk.full_function());
        self.findings
            .lacks(Lack::Argument, &name, || chunk.origin.argument(argument).as_ref().map(place));
    }

    fn stray(&mut self, chunk: &Chunk, signature: &Signature, name: &str) {
        let function = signature.name;
        let finding = match signature.open {
            true => Diagnostic::warning(format!("'{function}' makes no use of '{name}'")),
            false => Diagnostic::error(format!(
                "'{name}' is an invalid keyword argument for '{function}'"
            )),
        };
        let known = signature.parameters().into_iter().map(|it| it.name).chain(keywords::all());
        // `user` is a common stray, and no slip for `use`.
        let known = known.filter(|it| *it != "use");
        self.findings.mistake(finding.at(chunk.origin.argument(name)).suggesting(name, known));
    }

    fn types(&mut self, chunk: &Chunk, function: &dyn Callable, args: Args) {
        let Err(error) = function.bind_state(args) else { return };
        let message = error.to_string();
        let error = Diagnostic::error(&message).at(chunk.locate_complaint(&message));
        match lack_in(&error) {
            Some((kind, name)) => {
                self.findings.lacks(kind, &name, || error.location.as_ref().map(place))
            }
            None => self.findings.mistake(error),
        }
    }
}
