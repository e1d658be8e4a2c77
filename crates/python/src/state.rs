//! A Python state function. It looks and acts in one call, so it honours a dry run itself.

use api::{Args, Binder, Ctx, Error, Outcome, Plan, Probe, Result, State};
use value::{Map, Value, map};

use crate::failure::Failure;
use crate::function::Function;

const RESULT_KEYS: [&str; 4] = ["name", "result", "changes", "comment"];

pub struct PythonState {
    function: Function,
    args: Args,
}

impl PythonState {
    pub fn bind(function: Function, mut args: Args) -> Result<Self> {
        let strays = take_strays(&function, &mut args);
        Binder::new(&function.signature, strays.into()).finish()?;
        Ok(Self { function, args })
    }
}

impl State for PythonState {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::delegate(|cx| run(&self.function, cx, self.args.clone(), low(cx))))
    }

    fn on_watch(&self, _: &Probe) -> Result<Option<Plan<'_>>> {
        let react = |reaction: Function| {
            Plan::delegate(move |cx| {
                let (mut args, mut low) = (self.args.clone(), low(cx));
                args.named.insert("sfun", self.function.name());
                take_strays(&reaction, &mut args);
                let changed = cx.scope.state.iter().flat_map(|state| {
                    state.changed_watches.iter().map(|index| Value::from(&state.run[*index]))
                });
                low.extend(map! {
                    "fun" => "mod_watch",
                    "sfun" => self.function.name(),
                    "__reqs__" => map! { "watch" => changed.collect::<Value>() },
                });
                run(&reaction, cx, args, low)
            })
        };
        Ok(self.function.sibling("mod_watch").map(react))
    }
}

/// Removes the keyword arguments that the function cannot take.
fn take_strays(function: &Function, args: &mut Args) -> Map {
    let signature = &function.signature;
    let is_taken = |(name, _): &(Value, Value)| {
        signature.takes_any_keyword() || signature.parameter(&name.to_string()).is_some()
    };
    let (taken, strays) = std::mem::take(&mut args.named).into_iter().partition(is_taken);
    args.named = taken;
    strays
}

fn low(cx: &Probe) -> Map {
    cx.scope.state.as_ref().map(|state| state.low().clone()).unwrap_or_default()
}

fn run(function: &Function, cx: &Ctx, args: Args, low: Map) -> Result<Outcome> {
    let name = args.positional.first().or(args.named.get("name")).cloned();
    let result =
        function.run(cx, args, map! { "low" => low }).map_err(Failure::into_state_error)?;
    outcome(&result, name.as_ref()).map_err(|fault| {
        let (path, line) = (function.file.path.display(), function.line);
        Error::new(format!("An exception occurred in this state: {fault} ({path}:{line})"))
    })
}

fn outcome(result: &Value, name: Option<&Value>) -> Result<Outcome, String> {
    let mut result = result
        .as_map()
        .cloned()
        .ok_or("Malformed state return. Data must be a dictionary type.")?;
    if result.get("changes").and_then(Value::as_map).is_none() {
        return Err("'Changes' should be a dictionary.".into());
    }
    let missing: Vec<_> = RESULT_KEYS.into_iter().filter(|it| !result.contains_key(*it)).collect();
    if !missing.is_empty() {
        let missing = missing.join(", ");
        return Err(format!("The following keys were not present in the state return: {missing}."));
    }
    if let Some(lines) = result.get("comment").and_then(Value::as_list) {
        let lines: Vec<_> = lines.iter().map(Value::to_string).collect();
        result.insert("comment", lines.join("\n"));
    }
    let renamed = result.get("name").filter(|it| Some(*it) != name).cloned();
    let mut outcome = Outcome::from_map(result);
    outcome.extra.extend(renamed.map(|name| ("name", name)));
    Ok(outcome)
}
