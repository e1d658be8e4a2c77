//! High data, and the chunks or mistakes that it compiles to.

use std::sync::Arc;

use api::{Ctx, Job, Services};
use config::{Config, Role};
use value::{Map, Value};

use crate::{High, Problems};

/// The chunks in order, without the keys that every one has; or else the first line of each mistake
/// with its hint.
fn compile(high: &str) -> Vec<String> {
    let config = Arc::new(Config::defaults(Role::Minion));
    let cx = Ctx::new(config, Arc::new(Services::default()), Job::default());
    let mut problems = Problems::default();
    let mut high = High::from_value(&value::yaml::load(high).unwrap().to().unwrap(), &mut problems);
    high.resolve(&[], &mut problems);
    let graph = crate::compile(&cx, &high, &mut problems);
    let mistakes = problems.into_sorted().into_iter().map(|it| {
        let hint = it.hint.map(|hint| format!(" [{hint}]")).unwrap_or_default();
        format!("{}{hint}", it.message.lines().next().unwrap())
    });
    let chunks = graph.to_value().to::<Vec<Map>>().unwrap().into_iter().map(|mut low| {
        let [state, fun, name] = ["state", "fun", "name"].map(|key| low.remove(key).unwrap());
        low.retain(|key, _| !["order", "__id__", "__sls__"].map(Value::from).contains(key));
        format!("{state}.{fun} {name} {low:?}")
    });
    Some(mistakes.collect::<Vec<_>>()).filter(|it| !it.is_empty()).unwrap_or(chunks.collect())
}

#[track_caller]
fn check(high: &str, expected: &[&str]) {
    assert_eq!(compile(high), expected);
}

#[test]
fn names_open_into_chunks() {
    check("a: {m.f: [x: 1, names: [z, {y: [x: 2]}, z]]}", &["m.f z {'x': 1}", "m.f y {'x': 2}"]);
    check("a: {m.f: [names: [], name: 7]}", &["m.f a {}"]);
}

#[test]
fn extend_replaces_arguments_and_adds_requisites() {
    check(
        "{a: m.f, b: m.f, c: {m.f: [x: 1, require: [a]]}, __extend__: [c: {m.g: [x: 2, require: [b]]}]}",
        &["m.f a {}", "m.f b {}", "m.g c {'x': 2, 'require': ['a', 'b']}"],
    );
    check("{a: {m.f: [name: n]}, __extend__: [n: {m: [x: 1]}]}", &["m.f n {'x': 1}"]);
}

#[test]
fn an_inverse_requisite_lands_on_its_target() {
    check(
        "{a: {m.f: [name: /x]}, copy: {m.f: [source: /x]}, z: {n.f: [watch_in: [m: /x]]}}",
        &[
            "m.f copy {'source': '/x'}",
            "n.f z {'watch_in': [{'m': '/x'}]}",
            "m.f /x {'require': [{'n': 'z'}]}",
        ],
    );
}

#[test]
fn use_copies_what_is_not_set_and_no_requisite() {
    check(
        "{a: m.f, b: {m.f: [x: 1, y: 1, require: [a]]}, c: {m.f: [y: 2, use: [b]]}}",
        &[
            "m.f a {}",
            "m.f b {'x': 1, 'y': 1, 'require': ['a']}",
            "m.f c {'y': 2, 'use': ['b'], 'x': 1}",
        ],
    );
}

#[test]
fn an_excluded_state_takes_its_inverse_requisites_with_it() {
    check(
        "{a: m.f, b: {m.f: [require_in: [a]]}, c: {m: [f], __sls__: x.y}, __exclude__: [id: b, 'x.*']}",
        &["m.f a {}"],
    );
}

#[test]
fn a_name_with_brackets_is_found_though_it_reads_as_a_glob() {
    check(
        "{'z[0]': m.f, a: {m.f: [require: ['z[0]']]}}",
        &["m.f z[0] {}", "m.f a {'require': ['z[0]']}"],
    );
}

#[test]
fn mistakes_come_together_and_with_hints() {
    check(
        "{nginx: pkg.installed, a: {m.f: [require: [pkg: ngnix, file: nginx]]}, b: {m: []}}",
        &[
            "No function declared in state 'b' in SLS 'None'",
            "Referenced state does not exist for requisite [require: (pkg: ngnix)] in state [a] in \
             SLS [None] [did you mean 'nginx'?]",
            "Referenced state does not exist for requisite [require: (file: nginx)] in state [a] in \
             SLS [None] [did you mean 'pkg: nginx'?]",
        ],
    );
}

#[test]
fn each_cycle_is_a_path() {
    let found = compile(
        "{a: {m.f: [require: [b]]}, b: {m.f: [onchanges: [a]]}, after: {m.f: [require: [a]]},
          c: {m.f: [require: ['c*']]}}",
    );
    let paths: Vec<_> = found.iter().map(|it| it.split_once("[the cycle is ").unwrap().1).collect();
    assert_eq!(paths, ["a -(require)-> b -(onchanges)-> a]", "c -(require)-> c]"]);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let links = (1..20_000).map(|n| format!("s{n}: {{m.f: [require: [s{}]]}}\n", n + 1));
    let chunks = compile(&(links.collect::<String>() + "s20000: m.f"));
    assert_eq!((chunks.len(), chunks[0].as_str()), (20_000, "m.f s20000 {}"));
}

#[test]
fn a_name_finds_only_the_states_of_its_module() {
    check(
        "{a: {m.f: [require: [n: x, n: 'y*']]}, x: {m: [f], n: [f]}, y1: m.f, y2: n.f}",
        &[
            "m.f x {}",
            "m.f y1 {}",
            "n.f x {}",
            "n.f y2 {}",
            "m.f a {'require': [{'n': 'x'}, {'n': 'y*'}]}",
        ],
    );
}
