//! Runs one state: its guards, the function, `check_cmd`, and what it asks to have reloaded.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use api::{Args, Callable, Ctx, Diagnostic, Kind, Lookup, Outcome, ParamKind, Probe, Result};
use api::{RunningState, Signature};
use value::{OneOrMany, Value};

use super::report::{Reach, Report};
use super::{guards, retry, slots};
use crate::inventory::Witness;
use crate::{Chunk, can_watch};

/// Why a state is running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Turn,
    /// It is its turn, and a state that it watches has changed.
    Watch,
    /// A state that it listens to has changed, and it only reacts to that.
    Listen,
}

/// Which side of a state is called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Function,
    Reaction,
}

pub struct Task<'a> {
    cx: Ctx,
    pub chunk: &'a Chunk,
    trigger: Trigger,
    mock: bool,
    witness: Option<&'a Witness>,
}

impl<'a> Task<'a> {
    pub fn new(
        cx: &Ctx,
        chunk: &'a Chunk,
        state: RunningState,
        trigger: Trigger,
        mock: bool,
    ) -> Self {
        let text = |key| chunk.low.get(key)?.to::<String>().ok().map(Arc::from);
        let own_saltenv = text("saltenv").filter(|_| !cx.config().states.lock_saltenv);
        let cx = cx.scoped(|scope| {
            scope.saltenv = own_saltenv.or_else(|| text("__env__")).or(scope.saltenv.take());
            scope.runas = text("runas");
            scope.umask = umask(chunk).ok().flatten().or(scope.umask);
            scope.state = Some(Arc::new(state));
        });
        Self { cx, chunk, trigger, mock, witness: None }
    }

    #[must_use]
    pub fn seen_by(self, witness: Option<&'a Witness>) -> Self {
        Self { witness, ..self }
    }

    pub fn run(&self) -> Report {
        let Some(witness) = self.witness else { return self.run_unseen() };
        let before = witness.before(self.chunk);
        let report = self.run_unseen();
        witness.after(&self.cx, self.chunk, before, &report.outcome);
        report
    }

    fn run_unseen(&self) -> Report {
        let director = self.cx.scope.director.as_ref();
        if let Some(outcome) = director.and_then(|it| it.start(&self.chunk.tag())) {
            return Report { reach: Reach::Called, ..Report::unrun(self.chunk, outcome) };
        }
        let call = |entry| retry::until_settled(&self.cx, self.chunk, || self.attempt(entry));
        if self.trigger == Trigger::Listen {
            return call(Entry::Reaction).unwrap_or_else(|| self.without_reaction());
        }
        let first = call(Entry::Function).unwrap_or_else(|| self.without_reaction());
        // A state that changed something has taken account of what it watches.
        let guarded = first.outcome.extra.get("skip_watch").is_some_and(Value::is_truthy);
        let settled = first.outcome.changed() || guarded || first.reach == Reach::Refused;
        if self.trigger != Trigger::Watch || settled {
            return first;
        }
        match call(Entry::Reaction) {
            Some(reaction) => Report { calls: first.calls + reaction.calls, ..reaction },
            None => first,
        }
    }

    pub fn preview(self) -> Report {
        let task = Self { cx: self.cx.scoped(|scope| scope.test = true), ..self };
        task.attempt(Entry::Function).unwrap_or_else(|| task.without_reaction())
    }

    fn without_reaction(&self) -> Report {
        let comment =
            format!("State '{}' has nothing to do on a change", self.chunk.full_function());
        Report { reach: Reach::Called, ..Report::unrun(self.chunk, Outcome::success(comment)) }
    }

    /// `None` when the state has no reaction to a watch.
    fn attempt(&self, entry: Entry) -> Option<Report> {
        let (mut report, clock) = (Report::unrun(self.chunk, Outcome::default()), Instant::now());
        let function = match objections(&self.cx, self.chunk) {
            Ok(function) => function,
            Err(objections) => {
                let comment: String = objections.iter().map(|it| format!("{it}\n")).collect();
                return Some(Report {
                    outcome: Outcome::failure(comment),
                    reach: Reach::Refused,
                    ..report
                });
            }
        };
        if self.chunk.flag("no_log") != Some(true) {
            tracing::info!("Executing state {} for [{}]", function.signature().name, report.name);
        }
        let call = AssertUnwindSafe(|| self.checked(&*function, entry, &mut report.name));
        report.outcome = match catch_unwind(call) {
            Ok(outcome) => outcome.unwrap_or_else(|error| Some(error.into()))?,
            Err(_) => Outcome::failure(
                "An exception occurred in this state: a bug in Sylvite; see the log",
            ),
        };
        super::sources::note_end(&self.cx, &report.outcome);
        if let Err(error) = self.reload(&report.outcome) {
            report.outcome.result = Some(false);
            report.outcome.comment = format!("{}\n{error}", report.outcome.comment);
        }
        Some(Report { reach: Reach::Called, duration: clock.elapsed(), ..report })
    }

    fn checked(
        &self,
        function: &dyn Callable,
        entry: Entry,
        name: &mut Value,
    ) -> Result<Option<Outcome>> {
        let outcome = match guards::objection(&self.cx, self.chunk)? {
            Some(outcome) => Some(outcome),
            None => self.call(function, entry, name).unwrap_or_else(|error| Some(error.into())),
        };
        let own_check = function.signature().parameter("check_cmd").is_some();
        Ok(outcome
            .map(|it| if own_check { it } else { guards::check_cmd(&self.cx, self.chunk, it) }))
    }

    fn call(
        &self,
        function: &dyn Callable,
        entry: Entry,
        name: &mut Value,
    ) -> Result<Option<Outcome>> {
        let cx = &self.cx;
        if self.mock {
            return Ok(Some(Outcome::success("Not called, mocked")));
        }
        if !self.meets_global_conditions()? {
            return Ok(Some(Outcome::pending(
                "Failed to meet global state conditions. State not called.",
            )));
        }
        let args = slots::fill(cx, self.chunk.arguments(function.signature()))?;
        *name = args.named.get("name").unwrap_or(name).clone();
        let state = function.bind_state(args).map_err(|error| {
            Diagnostic::error(error.to_string()).at(self.chunk.locate_complaint(&error.to_string()))
        })?;
        let plan = match entry {
            Entry::Function => Some(state.plan(cx)?),
            Entry::Reaction => state.on_watch(cx)?,
        };
        Ok(plan.map(|plan| plan.carry_out(cx)))
    }

    fn meets_global_conditions(&self) -> Result<bool> {
        let (chunk, mut any) = (self.chunk, false);
        for (scope, conditions) in &self.cx.config().states.global_state_conditions {
            if *scope == "*" || *scope == *chunk.module || *scope == *chunk.full_function() {
                for condition in conditions.to::<OneOrMany<String>>()?.iter() {
                    if self.cx.call("match.compound", Args::new().arg(condition))?.is_truthy() {
                        return Ok(true);
                    }
                    any = true;
                }
            }
        }
        Ok(!any)
    }

    /// A custom module may have been waiting for a library or a program that has now come.
    fn reload(&self, outcome: &Outcome) -> Result<()> {
        let is_python = self.chunk.name().as_str().is_some_and(|name| name.ends_with(".py"));
        let installs = ["pkg", "pip"].contains(&&*self.chunk.module) || is_python;
        let is_asked = self.chunk.flag("reload_modules") == Some(true);
        let is_forced = self.chunk.flag("force_reload_modules") == Some(true);
        if is_forced || (outcome.changed() && !self.cx.scope.test && (installs || is_asked)) {
            self.cx.registry().reload(&self.cx);
        }
        if self.chunk.flag("reload_grains") == Some(true) {
            self.cx.services().grains.reload();
        }
        if self.chunk.flag("reload_pillar") == Some(true) {
            self.cx.reload_pillar().map_err(|error| error.prefixed("Cannot reload the pillar"))?;
        }
        Ok(())
    }
}

/// The state's function, or the reasons why the declaration cannot be called.
pub fn objections(cx: &Probe, chunk: &Chunk) -> Result<Arc<dyn Callable>, Vec<Diagnostic>> {
    let at = |argument| chunk.origin.argument(argument);
    let mut found = Vec::new();
    let name = chunk.name();
    if name.is_truthy() && name.as_str().is_none() {
        let (sls, kind) = (chunk.sls(), name.type_name());
        let message =
            format!("ID '{name}' in SLS '{sls}' is not formed as a string, but is a {kind}");
        found.push(Diagnostic::error(message).at(chunk.origin.item(name)));
    }
    if let Err(written) = umask(chunk) {
        found.push(Diagnostic::error(format!("Invalid umask: {written}")).at(at("umask")));
    }
    let function = find(cx, chunk).map_err(|missing| [found.clone(), missing].concat())?;
    found.extend(missing_parameters(chunk, function.signature()));
    if found.is_empty() { Ok(function) } else { Err(found) }
}

fn find(cx: &Probe, chunk: &Chunk) -> Result<Arc<dyn Callable>, Vec<Diagnostic>> {
    let name = match chunk.low.get("sfun") {
        Some(function) if *chunk.function == *"mod_watch" && can_watch(cx, &chunk.module) => {
            format!("{}.{function}", chunk.module)
        }
        _ => chunk.full_function(),
    };
    let reason = match cx.registry().lookup(cx, Kind::State, &name) {
        Lookup::Found(function) => return Ok(function),
        Lookup::Unavailable { reason } => format!("'{name}' is not available. {reason}"),
        Lookup::Unknown => format!("'{name}' is not available."),
    };
    let message = match chunk.sls() {
        Value::Null => format!("Specified state '{name}' was not found"),
        sls => format!("State '{name}' was not found in SLS '{sls}'\nReason: {reason}"),
    };
    let known = cx.registry().list(cx, Kind::State).into_iter().map(|signature| signature.name);
    Err(vec![Diagnostic::error(message).at(chunk.origin.declaration()).suggesting(&name, known)])
}

fn missing_parameters(chunk: &Chunk, signature: &Signature) -> impl Iterator<Item = Diagnostic> {
    let required =
        signature.parameters().into_iter().filter(|it| matches!(it.kind, ParamKind::Required));
    required.filter(|it| !chunk.low.contains_key(it.name)).map(|it| {
        let message = format!("Missing parameter {} for state {}", it.name, signature.name);
        let error = Diagnostic::error(message).at(chunk.origin.declaration());
        match api::nearest(it.name, chunk.low.keys().filter_map(Value::as_str)) {
            Some(typed) => error.with_hint(format!("did you mean '{}' for '{typed}'?", it.name)),
            None => error,
        }
    })
}

/// The digits are octal whether YAML made text or a number of them.
fn umask(chunk: &Chunk) -> Result<Option<u32>, &Value> {
    let Some(written) = chunk.low.get("umask").filter(|it| !it.is_null()) else { return Ok(None) };
    let digits = written.to_string();
    u32::from_str_radix(digits.trim().trim_start_matches("0o"), 8).map(Some).map_err(|_| written)
}
