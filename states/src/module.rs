//! States that call execution functions.

use api::{
    Args, Ctx, Error, Kind, Module, Outcome, ParamKind, Plan, Probe, Result, Signature, State,
};
use value::{Map, OneOrMany, Value, map};

pub const MODULE: Module =
    Module::new("module", &[Run::STATE, Wait::STATE, Wait::STATE.alias("module.watch")]);

/// Parameters whose names a state's own keys would hide, and which the old style writes with `m_`.
const PREFIXED: [&str; 5] = ["name", "names", "fun", "state", "saltenv"];

#[derive(Args)]
#[args(unsupported("returner"))]
struct Call {
    /// In the old style, the function.
    name: String,
    /// In the new style, functions, each with a list of its arguments. In the old style, the
    /// arguments of the one function.
    #[keywords]
    kwargs: Map,
}

/// Calls execution functions, and reports their results as changes.
///
/// In the new style every argument is a function, such as `test.echo: [hello]`. In the old style
/// `name` is the function and the other arguments are its own, with `m_name`, `m_names`, `m_fun`,
/// `m_state` and `m_saltenv` for parameters of those names and `kwargs` for any further keywords.
#[derive(Args)]
#[args(state = "module.run")]
struct Run {
    #[flatten]
    call: Call,
}

impl State for Run {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.call.plan(cx, &[])
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.call.react(cx).map(Some)
    }
}

/// `module.run`, but only when a state that it watches has changed.
#[derive(Args)]
#[args(state = "module.wait")]
struct Wait {
    #[flatten]
    call: Call,
}

impl State for Wait {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::satisfied(""))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.call.react(cx).map(Some)
    }
}

impl Call {
    /// Salt lists two keys of its own in the result's `name`, after the functions.
    fn react(&self, cx: &Probe) -> Result<Plan<'_>> {
        let is_listener = cx.scope.state.as_ref().is_some_and(|it| it.low().contains_key("sfun"));
        self.plan(cx, if is_listener { &["sfun"] } else { &["sfun", "__reqs__"] })
    }

    fn plan(&self, cx: &Probe, also_named: &[&str]) -> Result<Plan<'_>> {
        let names_function = |key: &Value| key.as_str().is_some_and(|key| key.contains('.'));
        match !self.kwargs.is_empty() && self.kwargs.keys().all(names_function) {
            true => Ok(plan_each(cx, &self.kwargs, also_named)),
            false => plan_one(cx, &self.name, &self.kwargs),
        }
    }
}

/// A suffix such as `:again` lets one state call a function twice.
fn function_of(key: &Value) -> &str {
    key.as_str().and_then(|key| key.split(':').next()).unwrap_or_default()
}

fn plan_each<'a>(cx: &Probe, calls: &'a Map, also_named: &[&str]) -> Plan<'a> {
    let name: Value =
        calls.keys().cloned().chain(also_named.iter().copied().map(Value::from)).collect();
    let named = move |outcome: Outcome| outcome.with_extra("name", &name);
    let functions: Vec<_> = calls.keys().map(function_of).collect();
    let plural = |count: usize| if count > 1 { "s" } else { "" };
    let find = |name: &&'a str| {
        Some((*name, cx.registry().find(cx, Kind::Module, name).err()?.to_string()))
    };
    let (missing, reasons): (Vec<_>, Vec<_>) = functions.iter().filter_map(find).unzip();
    if !missing.is_empty() {
        let (s, missing, reasons) = (plural(missing.len()), missing.join(", "), reasons.join("\n"));
        return Plan::Done(named(Outcome::failure(format!(
            "Unavailable function{s}: {missing}.\n{reasons}"
        ))));
    }
    let preview =
        format!("Function{} {} to be executed.", plural(functions.len()), functions.join(", "));
    Plan::change(named(Outcome::pending(preview)), move |cx| Ok(named(call_each(cx, calls))))
}

fn call_each(cx: &Ctx, calls: &Map) -> Outcome {
    let (mut failures, mut successes, mut changes) = (Vec::new(), Vec::new(), Map::new());
    for (key, written) in calls {
        let comment = |result: &Value, default: &str| match result {
            Value::Map(result) => result.get("comment").map_or(default.into(), Value::to_string),
            _ => result.to_string(),
        };
        match cx.call(function_of(key), listed_arguments(written)) {
            Ok(result) if succeeded(&result) => {
                successes.push(format!("{key}: {}", comment(&result, "Success")));
                changes.insert(key, result);
            }
            Ok(Value::Bool(_)) => failures.push(format!("'{key}': False")),
            Ok(result) => failures
                .push(format!("'{key}' failed: {}", comment(&result, "(error message N/A)"))),
            Err(error) => failures.push(format!("'{key}' failed: {error}")),
        }
    }
    Outcome::new(Some(failures.is_empty()), [failures, successes].concat().join(", "))
        .with_changes(changes)
}

/// A map holds keyword arguments, and anything else is a positional one.
fn listed_arguments(written: &Value) -> Args {
    let mut args = Args::new();
    for item in written.to::<OneOrMany<Value>>().unwrap_or_default().0 {
        match item {
            Value::Map(named) => args.named.extend(named),
            other => args.positional.push(other),
        }
    }
    args
}

fn plan_one<'a>(cx: &Probe, name: &'a str, given: &'a Map) -> Result<Plan<'a>> {
    let function = cx.registry().find(cx, Kind::Module, name);
    let function = function
        .map_err(|error| error.prefixed(format!("Module function {name} is not available")))?;
    let preview = Outcome::pending(format!("Module function {name} is set to execute"));
    Ok(Plan::change(preview, move |cx| {
        let args = arguments_by_signature(function.signature(), given.clone())?;
        let threw = |error| {
            Error::new(format!("Module function {name} threw an exception. Exception: {error}"))
        };
        let result = cx.invoke(&*function, args).map_err(threw)?;
        let outcome =
            Outcome::new(Some(succeeded(&result)), format!("Module function {name} executed"));
        Ok(outcome.with_changes(map! { "ret" => result }))
    }))
}

fn arguments_by_signature(signature: &Signature, mut given: Map) -> Result<Args> {
    let (mut args, mut missing) = (Args::new(), Vec::new());
    // The parameters so far by position, in case a list of further arguments follows them.
    let mut leading = Vec::new();
    for parameter in signature.parameters() {
        let name = parameter.name;
        let key = if PREFIXED.contains(&name) { format!("m_{name}") } else { name.into() };
        match (parameter.kind, given.remove(&key)) {
            (ParamKind::Required, None) => missing.push(key),
            (ParamKind::Defaulted(default), None) => leading.push(default.clone()),
            (ParamKind::Optional { default }, None) => leading.push(default()),
            (_, None) => {}
            (ParamKind::Keywords, Some(more)) => drop(given.insert("kwargs", more)),
            (ParamKind::Rest, Some(rest)) => {
                let rest = rest
                    .as_list()
                    .ok_or_else(|| Error::new(format!("'{name}' must be a list.")))?;
                args = Args { positional: [&leading, rest].concat(), named: Map::new() };
            }
            (_, Some(value)) => {
                leading.push(value.clone());
                args.named.insert(name, value);
            }
        }
    }
    if !missing.is_empty() {
        return Err(Error::new(format!(
            "The following arguments are missing: {}",
            missing.join(" ")
        )));
    }
    let more = given.remove("kwargs").unwrap_or_default().to::<Map>();
    args.named.extend(more.map_err(|_| Error::new("'kwargs' must be a dict."))?);
    for stray in given.keys() {
        tracing::warn!(
            "module.run does not pass '{stray}' to '{}', which has no such parameter",
            signature.name
        );
    }
    Ok(args)
}

/// `False` is a failure, and so is a map with a false `result` or a `retcode` other than 0, at any
/// depth.
fn succeeded(result: &Value) -> bool {
    let entry_is_fine = |(key, value): (&Value, &Value)| match key.as_str() {
        Some("result") if matches!(value, Value::Bool(false)) => false,
        Some("retcode") => *value == Value::Int(0),
        _ => value.as_map().is_none() || succeeded(value),
    };
    result.as_map().map_or(result.as_bool() != Some(false), |map| map.iter().all(entry_is_fine))
}
