//! `salt.state`: applies states on minions.

use api::{Answer, Args, Ctx, Fate, Gathered, Outcome, Plan, Probe, Result, State, bail};
use config::Role;
use value::{Map, OneOrMany, Value, map};

use super::dispatch::{Dispatch, Step, names};

/// Applies SLS files or a highstate on the minions that `tgt` matches, and waits for all of them.
#[derive(Args)]
#[args(state = "salt.state", open, inert("orchestration_jid"))]
pub struct ApplyStates {
    /// What the step is called in events and results.
    name: String,
    #[flatten]
    dispatch: Dispatch,
    /// Applies the highstate.
    highstate: bool,
    /// The SLS files to apply.
    #[default]
    sls: OneOrMany<String>,
    /// Applies the highstate of this top file.
    top: Option<String>,
    /// The environment that the minions take the states from.
    saltenv: Option<String>,
    /// Forces a dry run on the minions, or with `False` a real one.
    test: Option<bool>,
    /// Pillar for this run, merged over the minions' own.
    #[default]
    pillar: Value,
    /// The environment that the minions take pillar from.
    pillarenv: Option<String>,
    /// Fails the step if a minion does not return, or if none matches.
    #[default(true)]
    expect_minions: bool,
    /// States to leave out, as in `state.sls`.
    #[default]
    exclude: Value,
    /// How many minions may fail without failing the step.
    #[default(0)]
    allow_fail: Value,
    /// Runs even while the minion is applying other states.
    #[default(false)]
    concurrent: Value,
    /// Waits for the minion's other state runs, where it would refuse.
    #[default(false)]
    queue: Value,
}

impl State for ApplyStates {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Ok(allow_fail) = self.allow_fail.to::<usize>() else {
            bail!("Passed invalid value for 'allow_fail', must be an int");
        };
        self.dispatch.check()?;
        let (fun, args) = self.job(cx)?;
        Ok(Plan::delegate(move |cx| {
            let (name, expect_minions) = (&self.name, self.expect_minions);
            let is_good = &|answer: &Answer| api::states_succeeded(&answer.value);
            let step = Step { kind: "state", name, fun, args, expect_minions, is_good };
            let judge = |gathered: &Gathered| self.judge(cx, gathered, allow_fail);
            match is_masterless(cx) && !self.dispatch.ssh {
                true => judge(&run_here(cx, step)?),
                false => self.dispatch.send(cx, &step, judge),
            }
        }))
    }
}

impl ApplyStates {
    fn judge(&self, cx: &Probe, gathered: &Gathered, allow_fail: usize) -> Result<Outcome> {
        if gathered.answers.is_empty() && gathered.absent.is_empty() && self.expect_minions {
            bail!("No minions returned");
        }
        let tally = Tally::of(gathered, |minion| self.dispatch.may_fail(minion));
        Ok(tally.outcome(allow_fail, self.test == Some(true) || cx.scope.test))
    }

    fn job(&self, cx: &Probe) -> Result<(&'static str, Args)> {
        let (fun, mut args) = match &self.top {
            _ if self.highstate => ("state.highstate", Args::new()),
            Some(top) => ("state.top", Args::new().arg(top)),
            None if self.sls.is_empty() => {
                bail!("No highstate or sls specified, no execution made")
            }
            None => ("state.sls", Args::new().arg(self.sls.join(","))),
        };
        if self.concurrent.as_bool().is_none() {
            bail!("Must pass in boolean for value of 'concurrent'");
        }
        args.named = map! {
            "test" => self.test.or(cx.scope.test.then_some(true)),
            "pillar" => Some(&self.pillar).filter(|pillar| pillar.is_truthy()),
            "pillarenv" => self.pillarenv.as_ref(),
            "saltenv" => self.saltenv.as_ref(),
            "exclude" => &self.exclude,
            "queue" => &self.queue,
            "concurrent" => &self.concurrent,
        };
        args.named.retain(|_, value| !value.is_null());
        Ok((fun, args))
    }
}

fn is_masterless(cx: &Probe) -> bool {
    cx.config().role == Role::Minion && cx.config().minion.file_client == "local"
}

/// Without a master, the only minion is this one.
fn run_here(cx: &Ctx, step: Step<'_>) -> Result<Gathered> {
    let minion = cx.config().common.id.clone();
    // The orchestration itself may be the state run that holds the lock.
    let value = cx.call(step.fun, step.args.with("queue", false).with("concurrent", true))?;
    let answer = Answer { minion: minion.clone(), value, ..Answer::default() };
    Ok(Gathered { answers: [(minion, answer)].into(), ..Gathered::default() })
}

/// The minions, sorted by what became of their runs.
#[derive(Default)]
struct Tally {
    /// The results of those that changed something or failed.
    shown: Map,
    unchanged: Map,
    /// Each with what its results alone would not make plain.
    failed: Map,
}

impl Tally {
    fn of(gathered: &Gathered, may_fail: impl Fn(&str) -> bool) -> Self {
        let mut tally = Self::default();
        let answers = gathered.answers.iter().map(|(minion, it)| (minion, Some(&it.value)));
        for (minion, results) in answers.chain(gathered.absent.iter().map(|it| (it, None))) {
            let succeeded = results.is_some_and(api::states_succeeded);
            if !succeeded && !may_fail(minion) {
                tally.failed.insert(minion, explain(minion, results, gathered.fates.get(minion)));
            }
            match succeeded && !results.is_some_and(has_changes) {
                true => tally.unchanged.insert(minion, ()),
                false => tally.shown.insert(minion, results.cloned().unwrap_or(false.into())),
            };
        }
        tally.failed.sort_keys();
        tally
    }

    fn outcome(self, allow_fail: usize, dry_run: bool) -> Outcome {
        let mut outcome = if self.failed.len() > allow_fail {
            let headline = format!("Run failed on minions: {}", names(&self.failed));
            let details = self.failed.values().filter_map(Value::as_str);
            Outcome::failure(details.fold(headline, |text, detail| text + "\n" + detail))
        } else {
            let mut comment = String::from("States ran successfully.");
            for (verb, minions) in
                [("Updating", &self.shown), ("No changes made to", &self.unchanged)]
            {
                if !minions.is_empty() {
                    comment += &format!(" {verb} {}.", names(minions));
                }
            }
            Outcome::new((!dry_run || self.shown.is_empty()).then_some(true), comment)
        };
        if !self.shown.is_empty() {
            outcome.changes = map! { "out" => "highstate", "ret" => self.shown };
        }
        outcome
    }
}

fn has_changes(results: &Value) -> bool {
    let mut states = results.as_map().into_iter().flat_map(Map::values);
    states.any(|state| state.get("changes").is_some_and(Value::is_truthy))
}

fn explain(minion: &str, results: Option<&Value>, fate: Option<&Fate>) -> Option<String> {
    let what = match results {
        None => {
            let why = fate.map(Fate::to_string).unwrap_or_default();
            format!("did not return a state result. {why}").trim_end().to_owned()
        }
        Some(Value::Map(_)) => return None,
        Some(Value::List(errors) | Value::Tuple(errors)) => {
            let errors = errors.iter().filter(|error| error.is_truthy());
            match errors.map(Value::to_string).collect::<Vec<_>>().join("; ") {
                errors if errors.is_empty() => "returned an empty error list.".into(),
                errors => format!("returned errors: {errors}"),
            }
        }
        Some(other) => format!("returned {other:?} instead of a state result."),
    };
    Some(format!("Minion {minion} {what}"))
}

#[cfg(test)]
mod tests {
    use value::list;

    use super::*;

    fn fleet() -> Gathered {
        let run = |result: bool, changes: Map| -> Value {
            map! { "one" => map! { "result" => result, "changes" => changes } }.into()
        };
        let values = [
            ("changed", run(true, map! { "new" => 1 })),
            ("failed", run(false, Map::new())),
            ("quiet", run(true, Map::new())),
            ("unparsed", list!["bad", "worse"]),
        ];
        let answer =
            |(minion, value): (&str, _)| (minion.into(), Answer { value, ..Answer::default() });
        let absent = vec!["away".into()];
        Gathered { answers: values.map(answer).into(), absent, ..Gathered::default() }
    }

    #[test]
    fn failures_are_named_with_their_causes() {
        let outcome = Tally::of(&fleet(), |_| false).outcome(2, false);
        assert!(outcome.failed());
        assert_eq!(
            outcome.comment,
            "Run failed on minions: away, failed, unparsed\n\
             Minion away did not return a state result.\n\
             Minion unparsed returned errors: bad; worse"
        );
    }

    #[test]
    fn excused_failures_are_shown_and_do_not_count() {
        let outcome = |dry_run| Tally::of(&fleet(), |minion| minion == "away").outcome(2, dry_run);
        assert_eq!((outcome(false).result, outcome(true).result), (Some(true), None));
        assert_eq!(
            outcome(false).comment,
            "States ran successfully. Updating changed, failed, unparsed, away. \
             No changes made to quiet."
        );
    }
}
