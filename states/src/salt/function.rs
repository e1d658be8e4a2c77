//! `salt.function`: calls an execution function on minions.

use api::{Answer, Args, Ctx, Gathered, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, Value, list, map};

use super::dispatch::{Dispatch, Step, names};

/// Calls an execution function on the minions that `tgt` matches, and waits for all of them.
#[derive(Args)]
#[args(state = "salt.function", open)]
pub struct RunFunction {
    /// The function.
    name: String,
    #[flatten]
    dispatch: Dispatch,
    /// Fails the step if a minion does not return.
    expect_minions: bool,
    /// A function on the master that is given each minion's result and says whether it is good.
    fail_function: Option<String>,
    /// The function's positional arguments.
    #[default]
    arg: Value,
    /// Its keyword arguments.
    #[default]
    kwarg: Map,
}

impl State for RunFunction {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        self.dispatch.check()?;
        let (name, tgt) = (&self.name, self.dispatch.tgt());
        let preview =
            Outcome::pending(format!("Function {name} would be executed on target {tgt}"));
        Ok(Plan::change(self.with_warnings(preview), |cx| Ok(self.with_warnings(self.run(cx)?))))
    }
}

impl RunFunction {
    fn run(&self, cx: &Ctx) -> Result<Outcome> {
        let (name, expect_minions) = (&self.name, self.expect_minions);
        let (args, is_good) =
            (self.args(), &|answer: &_| self.is_good(cx, answer).unwrap_or(false));
        let step = Step { kind: "function", name, fun: name, args, expect_minions, is_good };
        self.dispatch.send(cx, &step, |gathered| self.judge(cx, gathered))
    }

    fn judge(&self, cx: &Ctx, gathered: &Gathered) -> Result<Outcome> {
        let name = &self.name;
        let (mut results, mut failed) = (Map::new(), Map::new());
        for (minion, answer) in &gathered.answers {
            results.insert(minion, &answer.value);
            if !self.is_good(cx, answer)? {
                failed.insert(minion, ());
            }
        }
        results.extend(gathered.absent.iter().map(|minion| (minion, false)));
        failed.extend(gathered.absent.iter().map(|minion| (minion, ())));
        failed.retain(|minion, _| !self.dispatch.may_fail(&minion.to_string()));
        if results.is_empty() {
            bail!("No minions responded");
        }
        let verdict = match failed.is_empty() {
            true => "Function ran successfully.".into(),
            false => format!("Running function {name} failed on minions: {}", names(&failed)),
        };
        let mut comment = format!("{verdict} Function {name} ran on {}.", names(&results));
        let explained = gathered.fates.iter().filter(|(_, fate)| !fate.comment.is_empty());
        for (minion, fate) in explained.filter(|(minion, _)| failed.contains_key(*minion)) {
            comment += &format!("\nMinion {minion} did not return. {fate}");
        }
        let outcome = Outcome::new(Some(failed.is_empty()), comment);
        Ok(outcome.with_changes(map! { "ret" => results }))
    }

    fn args(&self) -> Args {
        let positional = match &self.arg {
            Value::Null => Vec::new(),
            Value::Str(words) => words.split_whitespace().map(Value::from).collect(),
            Value::List(items) | Value::Tuple(items) => items.to_vec(),
            single => vec![single.clone()],
        };
        Args { positional, named: self.kwarg.clone() }
    }

    fn is_good(&self, cx: &Ctx, answer: &Answer) -> Result<bool> {
        if answer.code() != 0 || answer.value.as_bool() == Some(false) {
            return Ok(false);
        }
        let Some(judge) = &self.fail_function else { return Ok(true) };
        Ok(cx.call(judge, Args::new().arg(&answer.value))?.is_truthy())
    }

    fn with_warnings(&self, outcome: Outcome) -> Outcome {
        match self.arg {
            Value::Str(_) => outcome
                .with_extra("warnings", list!["Please specify 'arg' as a list of arguments."]),
            _ => outcome,
        }
    }
}
