//! Graphs, and what the scheduler makes of them.

use value::{Map, Value, map};

use super::*;
use crate::{Chunk, Problems};

/// Each state's ID says how it ends: `ok…`, `change…` or `fail…`.
fn graph(states: &str) -> Graph {
    let states = value::yaml::load(states).unwrap().to::<Map>().unwrap();
    let chunks = states.into_iter().enumerate().map(|(order, (id, low))| {
        let mut low = low.to::<Map>().unwrap();
        low.get_or_insert("order", order + 10);
        Chunk::new("test", "nop", &id.to_string(), low)
    });
    let mut problems = Problems::default();
    let graph = Graph::new(chunks.collect(), &[], &mut problems);
    assert_eq!(problems.into_sorted(), []);
    graph
}

fn ending(id: &str, dry: bool) -> Summary {
    let changed = id.starts_with("change");
    let result = (!(changed && dry)).then_some(!id.starts_with("fail"));
    Summary { result, changed, ran: true }
}

/// Parallel states end only when the scheduler waits, the oldest first, and then remote ones:
/// their target names the minions, and each name says how that one ends.
fn trace(graph: &Graph, policy: Policy) -> String {
    let (mut schedule, mut running, mut said) =
        (Schedule::new(graph, policy), Vec::new(), Vec::new());
    let id = |chunk: ChunkId| &*graph.chunks[chunk].id;
    loop {
        said.push(match schedule.step() {
            Step::Run { chunk, parallel: true, .. } => {
                running.push(chunk);
                format!("{}&", id(chunk))
            }
            Step::Run { chunk, watch_fired, .. } => {
                schedule.finish(chunk, ending(id(chunk), policy.dry_run));
                format!("{}{}", id(chunk), if watch_fired { "!" } else { "" })
            }
            Step::Preview(chunk) => {
                schedule.finish_preview(chunk, ending(id(chunk), true));
                format!("{}?", id(chunk))
            }
            Step::Skip(chunk, reason) => format!("{}:{reason:?}", id(chunk)),
            Step::Wait if running.is_empty() => {
                let (_, remote) = schedule.awaited(true)[0];
                let minions = &graph.remotes[remote].question.tgt;
                let outcomes =
                    minions.split('+').filter(|it| *it != "dead").map(|it| ending(it, false));
                let settled =
                    Settled { outcomes: outcomes.collect(), has_fault: minions.contains("dead") };
                schedule.finish_remote(remote, settled);
                format!("@{minions}")
            }
            Step::Wait => {
                let chunk = running.remove(0);
                schedule.finish(chunk, ending(id(chunk), policy.dry_run));
                format!("&{}", id(chunk))
            }
            Step::Done => return said.join(" "),
        });
    }
}

#[track_caller]
fn check(states: &str, expected: &str) {
    assert_eq!(trace(&graph(states), Policy::default()), expected);
}

#[test]
fn requisites_decide_whether_a_state_runs() {
    for (requisites, expected) in [
        ("require: [ok, change]", "x"),
        ("require: [ok, fail]", "x:RequisitesFailed([2])"),
        ("require_any: [ok, fail]", "x"),
        ("require_any: [fail]", "x:RequisitesFailed([2])"),
        ("watch: [ok]", "x"),
        ("watch: [ok, change]", "x!"),
        ("watch_any: [change, fail]", "x!"),
        ("onchanges: [ok, fail]", "x:NothingChanged"),
        ("onchanges: [change, fail]", "x"),
        ("onfail: [ok]", "x:NothingFailed"),
        ("onfail: [ok, fail]", "x"),
        ("onfail_all: [ok, fail]", "x:NothingFailed"),
        ("onfail: [fail], onchanges: [ok]", "x:NothingChanged"),
        ("onfail: [fail], require: [fail]", "x:RequisitesFailed([2, 2])"),
    ] {
        let states = format!("{{ok: {{}}, change: {{}}, fail: {{}}, x: {{{requisites}}}}}");
        check(&states, &format!("ok change fail {expected}"));
    }
}

#[test]
fn a_prereq_runs_between_its_targets_preview_and_its_target() {
    check("{change: {}, ok: {prereq: [change]}}", "change? ok change");
    check("{ok: {}, change: {prereq: [ok]}}", "ok? change:NothingAhead ok");
    check("{change: {}, fail: {prereq: [change]}}", "change? fail change:RequisitesFailed([1])");
    check("{fail: {}, ok: {prereq: [fail]}}", "fail? ok:RequisitesFailed([0]) fail:PreviewFailed");
    check(
        "{ok: {}, change: {onchanges: [ok]}, x: {prereq: [change]}}",
        "ok change:NothingChanged x:NothingAhead",
    );
}

#[test]
fn a_state_is_pulled_forward_by_one_that_needs_it() {
    check("{a: {}, b: {}, c: {order: 1, require: [b]}}", "b c a");
    check("{a: {order: last}, b: {order: -1}, c: {}, d: {order: first}}", "d c b a");
}

#[test]
fn failhard_ends_a_real_run_and_waits_for_what_has_started() {
    let states = "{a: {parallel: true}, fail: {failhard: true}, b: {}}";
    check(states, "a& fail &a");
    assert_eq!(
        trace(&graph(states), Policy { dry_run: true, ..Policy::default() }),
        "a& fail b &a"
    );
    let everywhere = Policy { failhard: true, ..Policy::default() };
    assert_eq!(
        trace(&graph("{fail1: {failhard: false}, fail2: {}, a: {}}"), everywhere),
        "fail1 fail2"
    );
}

#[test]
fn only_a_state_that_runs_alone_holds_the_others_up() {
    check("{a: {parallel: true}, b: {require: [a]}, c: {}}", "a& &a b c");
    check(
        "{a: {parallel: true}, b: {parallel: true, require: [a]}, c: {require: [b]}, d: {}}",
        "a& d &a b& &b c",
    );
    let states = graph("{a: {parallel: true}, b: {parallel: true}, c: {}}");
    assert_eq!(trace(&states, Policy { max_parallel: 1, ..Policy::default() }), "a& c &a b& &b");
}

/// Requisites lead to earlier states only, and orders are random. A `prereq` can still close a cycle.
fn random_graph(random: &mut fastrand::Rng) -> Option<Graph> {
    let chunks = (0..random.usize(1..25)).map(|number| {
        let mut low = map! { "order" => random.i32(-3..8), "parallel" => random.u8(..3) == 0 };
        for _ in (0..random.u8(..4)).filter(|_| number > 0) {
            let kind = random.choice(Requisite::ALL).unwrap().keyword();
            let targets = low.get_or_insert(kind, Vec::<Value>::new()).as_list_mut().unwrap();
            targets.push(random.usize(..number).to_string().into());
        }
        Chunk::new("test", "nop", &number.to_string(), low)
    });
    let mut problems = Problems::default();
    let graph = Graph::new(chunks.collect(), &[], &mut problems);
    (!problems.has_errors()).then_some(graph)
}

/// Judged by what the states declare, not by the graph's edges.
fn assert_may_start(graph: &Graph, chunk: ChunkId, finished: &[bool], running: &[ChunkId]) {
    assert!(!finished[chunk] && !running.contains(&chunk), "{chunk} starts twice");
    for kind in Requisite::ALL {
        for target in graph.chunks[chunk].list(kind.keyword()) {
            let target: usize = target.to().unwrap();
            assert!(
                kind == Requisite::Prereq || finished[target],
                "{chunk} starts before {target}"
            );
        }
    }
    for (other, declared) in graph.chunks.iter().enumerate() {
        let is_ahead = declared.list("prereq").contains(&chunk.to_string().into());
        assert!(!is_ahead || finished[other], "{chunk} starts before its prereq {other}");
    }
}

#[test]
fn no_state_runs_before_its_requisites_and_every_state_ends() {
    let mut graphs = 0;
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let Some(graph) = random_graph(&mut random) else { continue };
        let policy = Policy { max_parallel: random.usize(..4), ..Policy::default() };
        let (mut schedule, mut running) = (Schedule::new(&graph, policy), Vec::new());
        let mut finished = vec![false; graph.chunks.len()];
        loop {
            let result = random.choice([None, Some(true), Some(true), Some(false)]).unwrap();
            let summary = Summary { result, changed: random.bool(), ran: true };
            let ends = match schedule.step() {
                Step::Run { chunk, parallel, .. } => {
                    assert_may_start(&graph, chunk, &finished, &running);
                    running.extend(parallel.then_some(chunk));
                    assert!(policy.max_parallel == 0 || running.len() <= policy.max_parallel);
                    (!parallel).then_some(chunk)
                }
                Step::Preview(chunk) => {
                    schedule.finish_preview(chunk, summary);
                    None
                }
                Step::Skip(chunk, _) => {
                    assert!(!std::mem::replace(&mut finished[chunk], true), "seed {seed}");
                    None
                }
                Step::Wait => Some(running.swap_remove(random.usize(..running.len()))),
                Step::Done => break,
            };
            if let Some(chunk) = ends {
                finished[chunk] = true;
                schedule.finish(chunk, summary);
            }
        }
        assert!(finished.iter().all(|it| *it), "seed {seed}: {finished:?}");
        graphs += 1;
    }
    assert!(graphs > 500, "only {graphs} of the graphs had no cycle");
}

fn remote(minions: &str) -> String {
    format!("{{remote: {{tgt: {minions}, id: far}}}}")
}

#[test]
fn each_minion_of_a_remote_requisite_is_one_target() {
    let refused = "x:RequisitesFailed([])";
    for (keyword, minions, expected) in [
        ("require", "ok+change", "x"),
        ("require", "ok+fail", refused),
        ("require", "ok+dead", refused),
        ("require_any", "ok+fail+dead", "x"),
        ("require_any", "fail+dead", refused),
        ("watch", "ok", "x"),
        ("watch", "ok+change", "x!"),
        ("watch_any", "change+dead", "x!"),
        ("onchanges", "ok", "x:NothingChanged"),
        ("onchanges", "ok+change", "x"),
        ("onchanges", "change+dead", refused),
        ("onfail", "ok", "x:NothingFailed"),
        ("onfail", "ok+fail", "x"),
        ("onfail", "dead", refused),
    ] {
        let states = format!("a: {{}}\nx: {{{keyword}: [{}]}}\nz: {{}}", remote(minions));
        check(&states, &format!("a @{minions} {expected} z"));
    }
}

#[test]
fn a_remote_requisite_holds_up_what_comes_later_unless_its_state_is_parallel() {
    let held = |states: &str| {
        let graph = graph(&states.replace("REMOTE", &remote("ok")));
        let ids = Schedule::held_by(&graph, 0).into_iter().map(|it| &*graph.chunks[it].id);
        (ids.collect::<Vec<_>>().join(" "), trace(&graph, Policy::default()))
    };
    for (states, holds, order) in [
        ("a: {}\nx: {require: [REMOTE]}\nz: {}", "x z", "a @ok x z"),
        ("x: {require: [REMOTE]}\nz: {order: 1}", "x", "z @ok x"),
        (
            "x: {require: [REMOTE], parallel: true}\ny: {require: [x]}\nz: {}",
            "x y",
            "z @ok x& &x y",
        ),
        ("a: {prereq: [change]}\nchange: {require: [REMOTE]}", "a change", "@ok change? a change"),
    ] {
        assert_eq!(held(states), (holds.into(), order.into()), "{states}");
    }
}

#[test]
fn a_state_with_many_dependents_has_one_edge_of_a_kind_to_each() {
    let others = (0..200).map(|n| format!("ok{n}: {{require: [ok, ok], watch: [ok]}}\n"));
    let graph = graph(&(others.collect::<String>() + "ok: {}"));
    let both = [Requisite::Require, Requisite::Watch];
    let edges = graph.nodes[200].dependents.iter();
    assert!(edges.eq((0..200).map(|node| (node, &both[..]))));
}
