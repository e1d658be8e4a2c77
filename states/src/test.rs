//! States that only pretend, for trying out requisites, and a check of the pillar.

use api::{Args, Error, Module, Outcome, Plan, Probe, Result, State};
use value::{ConvertError, FromValue, Map, OneOrMany, Value, lookup, map};

pub const MODULE: Module = Module::new(
    "test",
    &[
        CheckPillar::STATE,
        Configurable::STATE,
        FailWithChanges::STATE,
        FailWithoutChanges::STATE,
        Nop::STATE,
        ShowNotification::STATE,
        SucceedWithChanges::STATE,
        SucceedWithoutChanges::STATE,
    ],
);

/// The arguments of a state that takes any.
#[derive(Args)]
struct Pretence {
    /// Any text.
    #[name("name")]
    _name: Value,
    /// `comment` replaces the usual one; with `result` and `changes` it also shapes the reaction
    /// to a watch. The rest mean nothing.
    #[keywords]
    kwargs: Map,
}

impl Pretence {
    fn comment(&self, default: &str) -> String {
        self.kwargs.get("comment").map_or(default.into(), text)
    }
}

/// Declares a state that takes a [`Pretence`], with its plan.
macro_rules! pretending {
    ($(#[doc = $doc:literal])+ $state:ident = $name:literal, |$given:ident| $plan:expr) => {
        $(#[doc = $doc])+
        #[derive(Args)]
        #[args(state = $name)]
        struct $state {
            #[flatten]
            given: Pretence,
        }

        impl State for $state {
            fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
                let $given = &self.given;
                Ok($plan)
            }

            fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
                Ok(Some(reaction(cx, &self.given.kwargs)))
            }
        }
    };
}

pretending! {
    /// Does nothing. It is a place to hang requisites on, or arguments for `use`.
    Nop = "test.nop", |_given| Plan::satisfied("Success!")
}

pretending! {
    /// Succeeds, and reports no change.
    SucceedWithoutChanges = "test.succeed_without_changes",
    |given| Plan::satisfied(given.comment("Success!"))
}

pretending! {
    /// Fails, and reports no change.
    FailWithoutChanges = "test.fail_without_changes",
    |given| Plan::change(Outcome::failure("If we weren't testing, this would be a failure!"), |_| {
        Ok(Outcome::failure(given.comment("Failure!")))
    })
}

pretending! {
    /// Succeeds, and reports a change that it has not made.
    SucceedWithChanges = "test.succeed_with_changes",
    |given| changing("successful", Outcome::success(given.comment("Success!")))
}

pretending! {
    /// Fails, and reports a change that it has not made.
    FailWithChanges = "test.fail_with_changes",
    |given| changing("failed", Outcome::failure(given.comment("Failure!")))
}

pretending! {
    /// Shows `text` as its comment.
    ShowNotification = "test.show_notification",
    |given| match given.kwargs.get("text").filter(|it| it.is_truthy()) {
        Some(notification) => Plan::satisfied(text(notification)),
        None => return Err(Error::invocation("Missing required argument text.")),
    }
}

fn changing(would_be: &str, outcome: Outcome) -> Plan<'static> {
    let preview =
        Outcome::pending(format!("If we weren't testing, this would be {would_be} with changes"));
    Plan::change(preview.with_changes(pretended()), |_| Ok(outcome.with_changes(pretended())))
}

fn pretended() -> Map {
    map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } }
}

/// A list is its lines.
fn text(value: &Value) -> String {
    let lines = value.as_list().unwrap_or(std::slice::from_ref(value));
    lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}

/// Names the watched states that changed.
fn reaction(cx: &Probe, given: &Map) -> Plan<'static> {
    let changed =
        cx.scope.state.iter().flat_map(|it| it.changed_watches.iter().map(|&index| &it.run[index]));
    let label =
        |low: &Map| ["state", "__id__"].map(|key| low.get_str(key).unwrap_or_default()).join(": ");
    let changes = given.get("changes").and_then(Value::as_map).cloned();
    let changes = changes.unwrap_or_else(
        || map! { "Requisites with changes" => changed.map(label).collect::<Value>() },
    );
    let comment = given.get("comment").map_or("Watch statement fired.".into(), text);
    let result = given.get("result").is_none_or(Value::is_truthy);
    Plan::Done(Outcome::new(Some(result), comment).with_changes(changes))
}

/// True, false, or `None` for the toss of a coin.
#[derive(Clone, Copy)]
struct Chance(Option<bool>);

impl FromValue for Chance {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match &value {
            Value::Bool(flag) => Ok(Self(Some(*flag))),
            Value::Str(text) if text.eq_ignore_ascii_case("random") => Ok(Self(None)),
            _ => Err(ConvertError::new("True, False or 'Random'", &value)),
        }
    }
}

/// Reports whatever it is told to.
#[derive(Args)]
#[args(state = "test.configurable_test_state")]
struct Configurable {
    /// Any text.
    #[name("name")]
    _name: Value,
    /// Whether it reports a change: `True`, `False` or `Random`.
    #[default(true)]
    changes: Chance,
    /// Whether it succeeds: `True`, `False` or `Random`.
    #[default(true)]
    result: Chance,
    /// Its comment.
    #[default("")]
    comment: Value,
    /// A warning, or a list of them, to report.
    warnings: Option<OneOrMany<String>>,
    /// Lets it fail in a dry run too.
    allow_test_mode_failure: bool,
}

impl State for Configurable {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let [changes, result] =
            [self.changes, self.result].map(|it| it.0.unwrap_or_else(fastrand::bool));
        let mut outcome = Outcome::new(Some(result), text(&self.comment));
        outcome.changes = if changes { pretended() } else { Map::new() };
        outcome.extra.extend(self.warnings.as_ref().map(|it| ("warnings", it.to_vec())));
        let mut preview = outcome.clone();
        preview.result = match self.result.0 {
            Some(false) if self.allow_test_mode_failure => Some(false),
            _ => (self.changes.0 == Some(false)).then_some(true),
        };
        if preview.comment.is_empty() {
            preview.comment = "This is a test".into();
        }
        Ok(Plan::change(preview, |_| Ok(outcome)))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        let mut given = map! { "result" => self.result.0 != Some(false) };
        given.extend(self.comment.is_truthy().then_some(("comment", &self.comment)));
        Ok(Some(reaction(cx, &given)))
    }
}

/// Fails unless these pillar keys are there, and of these types. Each argument is a key, such as
/// `a:b`, or a list of keys.
#[derive(Args)]
#[args(state = "test.check_pillar")]
struct CheckPillar {
    /// Any text.
    #[name("name")]
    _name: Value,
    /// Keys that may hold anything.
    #[default]
    present: OneOrMany<String>,
    /// Keys that hold true or false.
    #[default]
    boolean: OneOrMany<String>,
    /// Keys that hold whole numbers.
    #[default]
    integer: OneOrMany<String>,
    /// Keys that hold text.
    #[default]
    string: OneOrMany<String>,
    /// Keys that hold lists.
    #[default]
    listing: OneOrMany<String>,
    /// Keys that hold dictionaries.
    #[default]
    dictionary: OneOrMany<String>,
    /// Also lists the keys that pass.
    verbose: bool,
}

/// Keys, the name that Salt prints for their type, and the test of it.
type Expectation<'a> = (&'a [String], &'static str, fn(&Value) -> bool);

impl CheckPillar {
    fn expectations(&self) -> [Expectation<'_>; 6] {
        [
            (&self.present, "None", |_| true),
            (&self.boolean, "<class 'bool'>", |it| matches!(it, Value::Bool(_))),
            (&self.integer, "<class 'int'>", |it| matches!(it, Value::Int(_) | Value::Bool(_))),
            (&self.string, "(<class 'str'>,)", |it| matches!(it, Value::Str(_))),
            (&self.listing, "<class 'list'>", |it| matches!(it, Value::List(_))),
            (&self.dictionary, "<class 'dict'>", |it| matches!(it, Value::Map(_))),
        ]
    }
}

impl State for CheckPillar {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (pillar, mut failed, mut passed) = (cx.pillar()?, Map::new(), Map::new());
        for (keys, kind, fits) in self.expectations() {
            for key in keys {
                match lookup::in_map(&pillar, key, ":").filter(|value| !value.is_null()) {
                    None => failed.insert(key, format!("Pillar key \"{key}\" is missing.\n")),
                    Some(value) if fits(&value) => {
                        passed.insert(key, format!("- {key} ({kind})\n"))
                    }
                    Some(_) => failed.insert(key, format!("Pillar key \"{key}\" is not {kind}.\n")),
                };
            }
        }
        if failed.is_empty() && passed.is_empty() {
            return Err(Error::invocation("test.check_pillar needs at least one key to check"));
        }
        let mut comment: String = failed.values().map(Value::to_string).collect();
        if self.verbose && !passed.is_empty() {
            comment += "Those keys passed the check:\n";
            comment.extend(passed.values().map(Value::to_string));
        }
        Ok(Plan::Done(Outcome::new(Some(failed.is_empty()), comment)))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        Ok(Some(reaction(cx, &Map::new())))
    }
}
