//! YAML against what Salt made of the same documents (see record.py), and the loader's limits.

use sylvite_value::yaml::{self, Options, Rules, Style};
use sylvite_value::{Value, json};

#[test]
fn loads_and_dumps_as_salt_does() {
    let recorded = json::load(include_str!("yaml.json")).unwrap();
    let mut wrong = Vec::new();
    for (text, expected) in recorded.as_map().unwrap() {
        let found = match yaml::load(text.as_str().unwrap()) {
            Ok(value) => {
                let dumps = [Style::BLOCK, Style::FLOW, Style::SERIALIZER]
                    .map(|style| yaml::dump(&value, &style));
                [format!("{value:?}")].into_iter().chain(dumps).collect()
            }
            Err(error) => Value::from(error.to_string()),
        };
        if found != *expected {
            wrong.push(format!("{text:?}\n  Salt: {expected:?}\n  ours: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn stock_rules_read_octal_and_let_later_keys_win() {
    let text = "a: &a {k: 0644}\nb: &b {k: 2, j: 3}\nc: {<<: [*a, *b], j: 4, j: 5}";
    let loaded = yaml::load_with(text, Options { rules: Rules::Stock, ordered: false }).unwrap();
    assert_eq!(loaded.get("c").unwrap().to_string(), "{'k': 420, 'j': 5}");
}

#[test]
fn ordered_maps_are_sorted_only_for_files() {
    let ordered = yaml::load_ordered("{b: 1, a: 2}").unwrap();
    assert_eq!(yaml::dump_bare(&ordered, &Style::FLOW), "{b: 1, a: 2}");
    assert_eq!(yaml::dump(&ordered, &Style::FILE), "a: 2\nb: 1\n");
}

#[test]
fn refusals_name_their_cause_and_line() {
    let chain = |item: fn(usize) -> String, levels: usize| -> String {
        let links = (0..levels).map(|level| format!("- &a{} [{}]\n", level + 1, item(level)));
        format!("- &a0 x\n{}", links.collect::<String>())
    };
    for (text, problem, line) in [
        ("[".repeat(100_000), "found more than 200 levels of nesting", 1),
        (chain(|level| format!("*a{level}"), 300), "found more than 200 levels of nesting", 201),
        (
            chain(|level| format!("*a{level},").repeat(10), 9),
            "found aliases that expand to more than",
            8,
        ),
        ("&a [*a]".into(), "found an alias inside its own anchor", 1),
        ("a: 1\nb: {{ x }}".into(), "found unacceptable key {'x': None}", 2),
        ("a: 1\nb: \x01".into(), "unacceptable character #x0001", 2),
        ("a: &a {k: 1}\nb: &b {k: 2}\nc: {<<: [*a, *b]}".into(), "found conflicting ID 'k'", 3),
    ] {
        let error = yaml::load(&text).unwrap_err();
        assert!(error.problem.starts_with(problem) && error.mark.line == line, "{error}");
    }
}
