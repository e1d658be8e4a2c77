//! `salt.runner`, `salt.wheel` and `salt.parallel_runners`: steps that run on the master.

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, OneOrMany, Value, map};

use super::dispatch::announce;

/// A runner may render templates, which recurse.
const STACK_BYTES: usize = 16 << 20;

/// Calls a runner, as a job of its own.
#[derive(Args)]
#[args(state = "salt.runner")]
pub struct Runner {
    /// The runner function.
    name: String,
    /// Its positional arguments.
    #[default]
    arg: OneOrMany<Value>,
    /// Its keyword arguments.
    #[default]
    kwarg: Map,
    /// More keyword arguments.
    #[keywords]
    others: Map,
}

impl State for Runner {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let preview =
            Outcome::pending(format!("Runner function '{}' would be executed.", self.name));
        Ok(Plan::change(preview, |cx| {
            let named = self.kwarg.iter().chain(&self.others).collect();
            let job = call_runner(cx, &self.name, Args { positional: self.arg.to_vec(), named })?;
            Ok(outcome("Runner", &self.name, &job))
        }))
    }
}

/// Calls a wheel function, such as `key.delete`, as a job of its own.
#[derive(Args)]
#[args(state = "salt.wheel")]
pub struct Wheel {
    /// The wheel function.
    name: String,
    /// Its keyword arguments.
    #[keywords]
    named: Map,
}

impl State for Wheel {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let preview =
            Outcome::pending(format!("Wheel function '{}' would be executed.", self.name));
        Ok(Plan::change(preview, |cx| {
            let named = without_internals(&self.named);
            announce(cx, map! { "type" => "wheel", "name" => &self.name, "args" => &named });
            let job = cx.call("saltutil.wheel", Args::from(named).arg(&self.name))?;
            Ok(outcome("Wheel", &self.name, &job))
        }))
    }
}

/// Calls several runners at once, and waits for all of them.
#[derive(Args)]
#[args(state = "salt.parallel_runners", open)]
pub struct ParallelRunners {
    /// What the step is called in results.
    name: String,
    /// A label for each runner, with its `name` (by default the label), `arg` and `kwarg`.
    runners: Value,
}

impl State for ParallelRunners {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let calls = self.calls()?;
        let labels: Vec<_> = calls.iter().map(|call| call.label.as_str()).collect();
        let preview = Outcome::pending(format!("Runners {} would be executed.", labels.join(", ")));
        Ok(Plan::change(preview, move |cx| {
            Ok(merged_outcome(
                &run_together(cx, &calls).context(|| "One of the runners raised an exception")?,
            ))
        }))
    }
}

impl ParallelRunners {
    fn calls(&self) -> Result<Vec<Call>> {
        match &self.runners {
            Value::Str(_) => Ok(vec![Call::read(&self.runners, &Value::Null)?]),
            Value::Map(runners) => {
                runners.iter().map(|(label, it)| Call::read(label, it)).collect()
            }
            _ => bail!("The runners parameter of '{}' must be a string or dict.", self.name),
        }
    }
}

struct Call {
    label: String,
    name: String,
    args: Args,
}

impl Call {
    /// `written` is a map, or a list of maps as a state's arguments are.
    fn read(label: &Value, written: &Value) -> Result<Self> {
        let place = || format!("Runner '{label}'");
        let mut fields: Map =
            written.to::<OneOrMany<Map>>().context(place)?.iter().flatten().collect();
        let name = fields.remove("name").unwrap_or_else(|| label.clone()).to().context(place)?;
        let positional = Value::from(fields.remove("arg")).to().context(place)?;
        let named = Value::from(fields.remove("kwarg")).to().context(place)?;
        if let Some(stray) = fields.keys().next() {
            tracing::warn!("{} makes no use of '{stray}'; arguments go under 'kwarg'", place());
        }
        Ok(Self { label: label.to_string(), name, args: Args { positional, named } })
    }

    fn run(&self, cx: &Ctx) -> Result<(String, Value)> {
        Ok((self.label.clone(), call_runner(cx, &self.name, self.args.clone())?))
    }
}

/// Each job's record, by label.
fn run_together(cx: &Ctx, calls: &[Call]) -> Result<Map> {
    std::thread::scope(|scope| {
        let start = |call| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, move || Call::run(call, cx))
        };
        let threads: Vec<_> = calls.iter().map(start).collect();
        threads.into_iter().map(|it| it?.join().ok().context(|| "A runner crashed")?).collect()
    })
}

/// Gives the job's record, with `jid`, `return` and `success`.
fn call_runner(cx: &Ctx, name: &str, args: Args) -> Result<Value> {
    let (arg, kwarg) = (Value::from(args.positional), without_internals(&args.named));
    announce(cx, map! { "type" => "runner", "name" => name, "args" => &arg, "kwargs" => &kwarg });
    let args = Args::new().arg(name).arg(arg).arg(kwarg);
    cx.call("saltutil.runner", args.with("full_return", true).with("saltenv", cx.saltenv()))
}

fn without_internals(named: &Map) -> Map {
    named.iter().filter(|(name, _)| !name.to_string().starts_with("__")).collect()
}

fn returned(job: &Value) -> &Value {
    job.get("return").unwrap_or(&Value::Null)
}

fn succeeded(job: &Value) -> bool {
    job.get("success").is_none_or(Value::is_truthy) && returned(job).get("Error").is_none()
}

fn outcome(kind: &str, name: &str, job: &Value) -> Outcome {
    let verdict = if succeeded(job) { "executed" } else { "failed" };
    Outcome::new(Some(succeeded(job)), format!("{kind} function '{name}' {verdict}."))
        .with_changes(map! { "return" => returned(job) })
        .with_extra("__jid__", job.get("jid"))
}

/// Of orchestrations it shows what they changed, and of other runners what they returned.
fn merged_outcome(jobs: &Map) -> Outcome {
    let failed =
        |job| !succeeded(job) || returned(job).get("exit_code").is_some_and(Value::is_truthy);
    let failures = jobs.iter().filter(|(_, job)| failed(job));
    let failures: Vec<_> = failures.map(|(label, _)| label.to_string()).collect();
    let outcome = match failures.as_slice() {
        [] => Outcome::success("All runner functions executed successfully."),
        [only] => Outcome::failure(format!("Runner {only} failed.")),
        several => Outcome::failure(format!("Runners {} failed.", several.join(", "))),
    };
    let results: Map = jobs.iter().map(|(label, job)| (label, returned(job))).collect();
    let is_run = |result: &Value| result.get("outputter").is_some_and(|it| *it == "highstate");
    if outcome.failed() || !results.values().all(is_run) {
        return outcome.with_changes(map! { "ret" => results });
    }
    let runs = results.iter().filter_map(|(label, result)| Some((label, result.get("data")?)));
    outcome.with_changes(changes_under(runs))
}

fn changes_under<'a>(entries: impl Iterator<Item = (&'a Value, &'a Value)>) -> Map {
    let changes = entries.map(|(key, value)| (key, changes_in(value)));
    changes.filter(|(_, changes)| changes.is_truthy()).collect()
}

fn changes_in(results: &Value) -> Value {
    let Some(results) = results.as_map() else { return Value::Null };
    match results.get("changes") {
        Some(changes) if changes.get("out").is_some_and(|out| *out == "highstate") => {
            changes.get("ret").unwrap_or(changes).clone()
        }
        Some(changes) => changes.clone(),
        None => changes_under(results.iter()).into(),
    }
}
