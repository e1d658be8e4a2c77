//! What rule lists allow.

use config::Role;
use target::Known;

use super::*;

fn yaml(text: &str) -> Value {
    value::argument::parse(text)
}

fn rules(text: &str) -> Rules {
    Rules::parse(&Config::defaults(Role::Master), "test", &yaml(text))
}

fn words(call: &str) -> (&str, Args) {
    let words: Vec<_> = call.split(' ').collect();
    let (positional, named) = value::argument::parse_words(&words[1..], &[""]);
    (words[0], Args { positional, named })
}

fn reach(rules: &Rules, minions: &[&str], call: &str) -> Option<Reach> {
    let (none, (fun, args)) = (&Map::new(), words(call));
    let matches = |target: &Target, id| target.matches(&Known { id, grains: none, pillar: none });
    rules.reach(fun, &args, |target| minions.iter().all(|id| matches(target, id)))
}

#[test]
fn a_rule_holds_a_user_to_functions_and_minions() {
    let rules = rules("[test.ping, {'salt*': ['grains.*']}, {'db*': 'grains.*'}, '@runner']");
    assert_eq!(reach(&rules, &["db1", "web1"], "test.ping"), Some(Reach::All));
    assert_eq!(reach(&rules, &["salt1", "salt2"], "grains.item"), Some(Reach::Some));
    assert_eq!(reach(&rules, &["salt1", "db1"], "grains.item"), None);
    assert_eq!(reach(&rules, &["salt1"], "cmd.run"), None);
}

#[test]
fn arguments_can_be_held_to_patterns() {
    let rules = rules("[{'*': [{service.restart: {args: [nginx$], kwargs: {now: null}}}]}]");
    let allowed = |call| reach(&rules, &["web1"], call).is_some();
    assert!(allowed("service.restart nginx now=1"));
    assert!(!allowed("service.restart nginx"));
    assert!(!allowed("service.restart nginx2 now=1"));
    assert!(!allowed("service.restart now=1"));
}

#[test]
fn a_rule_that_cannot_be_read_grants_nothing() {
    for broken in
        ["['*']", "[{'*': [{cmd.run: {arg: [ls]}}]}]", "[{a: '.*', b: '.*'}]", "[{a: null}]"]
    {
        assert_eq!(reach(&rules(broken), &["a"], "cmd.run rm"), None, "{broken}");
    }
}

#[test]
fn runners_and_wheels_need_rules_of_their_own() {
    let allows = |listed, kind, fun| rules(listed).allow_on_master(kind, fun, &Args::new());
    assert!(!allows("['.*']", Kind::Runner, "jobs.active"));
    assert!(allows("['@runners']", Kind::Runner, "jobs.active"));
    assert!(!allows("['@runner']", Kind::Wheel, "key.accept"));
    assert!(allows("['@jobs']", Kind::Runner, "jobs.active"));
    assert!(allows("[{'@key': [list_all]}]", Kind::Wheel, "key.list_all"));
    assert!(!allows("[{'@wheel': ['key.list.*']}]", Kind::Wheel, "key.accept"));
}

#[test]
fn a_login_gets_its_own_its_groups_and_else_the_default_rules() {
    let table = yaml("{'*': [test.ping], 'ann*': [cmd.run], 'ops%': [pkg.install]}");
    let table = UserTable::parse(&Config::defaults(Role::Master), "test", table.as_map().unwrap());
    let allowed = |user, groups: &[String], permissive| {
        let rules = table.for_login(user, groups, permissive);
        ["test.ping", "cmd.run", "pkg.install"].map(|fun| rules.lists(fun, &Args::new()))
    };
    assert_eq!(allowed("anna", &[], false), [false, true, false]);
    assert_eq!(allowed("anna", &[], true), [true, true, false]);
    assert_eq!(allowed("bob", &["ops".into()], false), [true, false, true]);
    assert_eq!(allowed(".*", &[], false), [true, false, false]);
}
