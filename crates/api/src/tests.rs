//! Declarations, binding and dispatch, together.

use std::sync::Arc;

use config::{Config, Role};
use value::{Map, Value, list, map};

use crate::*;

#[derive(Args)]
#[args(unsupported("use_vt"), inert("win_owner"))]
struct Owner {
    user: Option<String>,
    #[default("wheel")]
    group: String,
}

/// Greets.
#[function("demo.greet", inline)]
fn greet(_: &Probe, name: String, loud: bool, #[flatten] owner: Owner) -> Result<Value> {
    Ok(list![name, loud, owner.user, owner.group])
}

#[function("demo.all")]
fn all(_: &Ctx, #[rest] args: Vec<Value>, #[keywords] named: Map) -> Result<Value> {
    Ok(list![args, named])
}

#[function("demo.lax", open)]
fn lax(_: &Probe, r#type: u8) -> Result<u8> {
    Ok(r#type)
}

#[function("demo.forever")]
fn forever(cx: &Ctx) -> Result<Value> {
    cx.call("demo.forever", Args::new())
}

/// Always changes.
#[derive(Args)]
#[args(state = "demo.changed")]
struct Changed {
    name: String,
}

impl State for Changed {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::change(Outcome::pending("would"), |_| Ok(Outcome::success(&self.name))))
    }
}

static TABLES: &[(Kind, &[Module])] = &[
    (Kind::Module, &[Module::new("demo", &[GREET, ALL, LAX, FOREVER, GREET.alias("demo.hi")])]),
    (Kind::Module, &[Module::new("gone", &[LAX.alias("gone.lax")]).available_if(|_| bail!("No."))]),
    (Kind::State, &[Module::new("demo", &[Changed::STATE])]),
];

fn context() -> Ctx {
    let registry = Registry(vec![Arc::new(Builtins(TABLES))]);
    let services = Services { registry, ..Services::default() };
    Ctx::new(Arc::new(Config::defaults(Role::Minion)), Arc::new(services), Job::default())
}

#[track_caller]
fn check(name: &str, args: Args, expected: &str) {
    let said = context().call(name, args).map_or_else(|e| e.to_string(), |value| value.to_string());
    assert_eq!(said, expected);
}

#[test]
fn binds_by_position_name_and_default() {
    check("demo.greet", Args::new().arg(7), "['7', False, None, 'wheel']");
    check(
        "demo.hi",
        Args::new().arg("a").arg(1).arg("u").with("group", "g"),
        "['a', True, 'u', 'g']",
    );
    check("demo.greet", Args::new().arg("a").with("group", ()), "['a', False, None, 'wheel']");
    check("demo.all", Args::new().arg(1).with("k", 2), "[[1], {'k': 2}]");
    check("demo.lax", Args::new().with("type", 3).with("stray", 1), "3");
    let harmless = Args::new().arg("a").with("use_vt", false).with("win_owner", "x");
    check("demo.greet", harmless, "['a', False, None, 'wheel']");
}

#[test]
fn refusals_name_the_argument() {
    let a = || Args::new().arg("a");
    check("demo.greet", Args::new(), "'demo.greet' is missing the required argument 'name'");
    check(
        "demo.greet",
        a().with("name", 1),
        "'demo.greet' got multiple values for argument 'name'",
    );
    check("demo.lax", a(), "Argument 'type' of 'demo.lax': expected a whole number, got text");
    check(
        "demo.lax",
        Args::new().arg(1).arg(2),
        "too many positional arguments for 'demo.lax' (1 extra)",
    );
    check(
        "demo.greet",
        a().with("gruop", 1),
        "'gruop' is an invalid keyword argument for 'demo.greet' (did you mean 'group'?)",
    );
    check(
        "demo.greet",
        a().with("use_vt", true),
        "Sylvite does not support the argument 'use_vt' of 'demo.greet'",
    );
}

#[test]
fn missing_functions_come_with_help() {
    check("demo.gret", Args::new(), "'demo.gret' is not available. Did you mean 'demo.greet'?");
    check("gone.lax", Args::new(), "'gone.lax' is not available. No.");
}

#[test]
fn endless_recursion_is_an_error() {
    check(
        "demo.forever",
        Args::new(),
        "Calls are nested more than 64 deep; something calls itself",
    );
}

#[test]
fn a_probe_calls_only_what_cannot_write() {
    assert!(context().query("demo.lax", Args::new().arg(1)).is_ok());
    assert!(context().query("demo.all", Args::new()).is_err());
}

#[test]
fn a_dry_run_reports_the_preview() {
    let run = |test| {
        let cx = context().scoped(|scope| scope.test = test);
        cx.call_kind(Kind::State, "demo.changed", Args::new().arg("x")).unwrap()
    };
    assert_eq!(
        run(true).to_string(),
        "{'name': 'x', 'changes': {}, 'result': None, 'comment': 'would'}"
    );
    assert_eq!(
        run(false).to_string(),
        "{'name': 'x', 'changes': {}, 'result': True, 'comment': 'x'}"
    );
}

#[test]
fn keyword_arguments_survive_the_wire() {
    let args = Args::new().arg(map! { "plain" => 1 }).with("k", 2);
    assert_eq!(
        Value::from(args.to_wire()).to_string(),
        "[{'plain': 1}, {'__kwarg__': True, 'k': 2}]"
    );
    assert_eq!(Args::from_wire(&args.to_wire()), args);
}
