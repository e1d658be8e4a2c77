//! Every type of target against one minion.

use value::{Map, yaml};

use crate::{Error, Known, Options, Target};

fn load(text: &str) -> Map {
    yaml::load(text).unwrap().as_map().unwrap().clone()
}

fn parse(target: &str, kind: &str) -> Result<Target, Error> {
    let groups = load(
        "{ids: [db1, web1], either: web* or db*, outer: N@ids and G@os:debian, re: 'web[0-9]', loop: N@loop}",
    );
    Target::parse(&target.into(), kind, &Options { nodegroups: Some(&groups), delimiter: None })
}

#[test]
fn each_type_matches() {
    let grains =
        load("{os: Debian, roles: [web, {db: main}], ipv4: [10.0.1.5], mac: 'aa:bb', n: 4}");
    let pillar = load("{app: {tier: Gold, ports: [80]}, empty: {}}");
    let minion = Known { id: "web1", grains: &grains, pillar: &pillar };
    for (kind, target, expected) in [
        ("glob", "web?", true),
        ("glob", "WEB1", false),
        ("pcre", "w.b", true),
        ("pcre", "eb1", false),
        ("list", "a,web1", true),
        ("list", "web", false),
        ("grain", "os:deb*", true),
        ("grain", "roles:db:main", true),
        ("grain", "mac:aa:bb", true),
        ("grain", "*:4", true),
        ("grain", "missing:*", false),
        ("grain_pcre", r"os:(Ubuntu|D\D+)$", true),
        ("pillar", "app:tier", true),
        ("pillar", "app:*:80", true),
        ("pillar", "empty:*", false),
        ("pillar_exact", "app:tier:g*", false),
        ("pillar_pcre", "app:tier:g.l", true),
        ("ipcidr", "10.0.0.0/255.255.0.0", true),
        ("ipcidr", "10.0.1.6", false),
        ("nodegroup", "outer", true),
        ("nodegroup", "re", true),
        ("compound", "web* or db* and G@os:Arch", true),
        ("compound", "( web* or db* ) and G@os:Arch", false),
        ("compound", "N@either and G@os:Arch", false),
        ("compound", "web* not L@a,b", true),
        ("compound", "G|@mac|aa:bb and I@app:ports:80 and S@10.0.0.0/8", true),
        ("compound", "G@os or E@web", true),
        ("compound_pillar_exact", "I@app:tier:*", false),
    ] {
        assert_eq!(parse(target, kind).unwrap().matches(&minion), expected, "{kind} {target}");
    }
}

#[test]
fn mistakes_are_errors() {
    for target in [
        "",
        "and a",
        "a b",
        "( a",
        "a )",
        "a or",
        "N@loop",
        "N@missing",
        "R@x",
        "E@(",
        &"( ".repeat(999),
    ] {
        assert!(parse(target, "compound").is_err(), "{target}");
    }
    assert!(parse("10.0.0.1/8", "ipcidr").is_err());
    assert_eq!(parse("x", "range").unwrap_err(), Error::UnknownType("range".into()));
}

#[test]
fn says_what_it_depends_on() {
    let target = parse("a or not N@outer", "compound").unwrap();
    assert!(target.needs_grains() && !target.needs_pillar());
    assert_eq!(parse("ids", "nodegroup").unwrap().ids(), Some(vec!["db1", "web1"]));
}

#[test]
fn an_id_settles_some_targets_alone() {
    for (text, expected) in [
        ("web*", Some(true)),
        ("G@role:web", None),
        ("not S@10.0.0.0/8", None),
        ("web* and I@tier:front", None),
        ("db* and G@role:web", Some(false)),
        ("E@web or G@role:web", Some(true)),
        ("db* or G@role:web", None),
        ("not ( L@web1 or G@role:web )", Some(false)),
    ] {
        let target = Target::parse(&text.into(), "compound", &Options::default()).unwrap();
        assert_eq!(target.by_id("web1"), expected, "{text}");
    }
}
