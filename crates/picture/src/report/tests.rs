use value::{Map, Value, list, map};

use super::*;

/// A state with its start and its length in seconds, and further keys for its result.
type Timed<'a> = (&'a str, f64, f64, Map);

fn run(minion: &str, states: Vec<Timed<'_>>) -> Run {
    let arrived = states.iter().map(|it| it.1 + it.2).fold(0.0, f64::max);
    let result = |(number, (id, start, length, more)): (usize, Timed<'_>)| {
        let mut result = map! { "__id__" => id, "__run_num__" => number, "result" => true };
        result.extend(map! { "start_time" => format!("0:0:{start}"), "duration" => length * 1e3 });
        result.extend(more);
        (format!("cmd_|-{id}_|-{id}_|-run"), result)
    };
    let returned = Value::Map(states.into_iter().enumerate().map(result).collect());
    let states = Item::of_run(&returned, &[(0, 1, "require".into())], Some(arrived));
    Run { minion: minion.into(), states, ..Run::default() }
}

fn plain(id: &str, start: f64, length: f64) -> Timed<'_> {
    (id, start, length, Map::new())
}

fn path(report: &Report) -> Vec<&str> {
    critical::path(report).into_iter().map(|place| report.item(place).id.as_str()).collect()
}

#[test]
fn the_critical_path_crosses_to_the_minion_that_was_waited_for() {
    let waited = map! { "requisite" => "require", "id" => "migrate", "minions" => list!["db"] };
    let serve = ("serve", 5.0, 1.0, map! { "__remote__" => list![waited] });
    let database =
        vec![plain("dump", 0.0, 2.0), plain("migrate", 2.0, 2.5), plain("tidy", 4.5, 0.4)];
    let runs = vec![run("db", database), run("web", vec![plain("unpack", 0.0, 3.0), serve])];
    let report = Report { runs, ..Report::default() };
    assert_eq!(path(&report), ["dump", "migrate", "serve"]);
    assert_eq!(report.to_html().matches("class=\"edge remote\"").count(), 1);
}

#[test]
fn between_steps_the_critical_path_follows_requisites_and_batches() {
    let of_step = |step, minion, state| Run {
        step: Some(step),
        is_batched: step == 2,
        ..run(minion, vec![state])
    };
    let runs = vec![
        of_step(0, "db", plain("migrate", 0.0, 2.0)),
        of_step(1, "cache", plain("unrelated", 0.0, 2.5)),
        of_step(2, "web1", plain("first", 3.0, 1.0)),
        of_step(2, "web2", plain("second", 4.0, 1.0)),
    ];
    let last = Item { needs: vec![(0, "require".into())], ..Item::default() };
    let steps = vec![Item::default(), Item::default(), last];
    let mut report = Report { steps, runs, is_parallel: true, ..Report::default() };
    assert_eq!(path(&report), ["migrate", "first", "second"]);
    report.is_parallel = false;
    assert_eq!(path(&report), ["unrelated", "first", "second"]);
}

#[test]
fn no_text_becomes_markup() {
    let evil = "\"'><xss>\u{1b}";
    let changes = map! { "diff" => format!("+{evil}\n {evil}"), evil => map! { evil => evil } };
    let waited = map! { "requisite" => evil, "id" => evil, "minions" => list![evil] };
    let said = map! { "name" => evil, "comment" => evil, "changes" => changes, "__remote__" => list![waited] };
    let mut states = run(evil, vec![(evil, 0.0, 1.0, said.clone()), ("b", 1.0, 1.0, said.clone())]);
    states.states.iter_mut().for_each(|state| state.function = evil.into());
    let broken = Run {
        minion: evil.repeat(2),
        states: Item::of_run(&list![evil], &[], None),
        ..Run::default()
    };
    let step =
        Item { span: states.states[0].span, ..Item::of_result(&[evil; 4].join("_|-"), &said) };
    let (facts, notes) = (vec![("user", evil.into())], vec![evil.into()]);
    let mut report = Report {
        title: evil.into(),
        facts,
        notes,
        runs: vec![states, broken],
        ..Report::default()
    };
    let of_job = report.to_html();
    report.steps.push(step);
    report.runs.iter_mut().for_each(|run| run.step = Some(0));
    for page in [of_job, report.to_html()] {
        assert!(page.contains("<ins>+&quot;&#39;&gt;&lt;xss&gt;\\u{1b}</ins>"));
        assert!(!page.contains("<xss") && !page.contains("\"'") && !page.contains('\u{1b}'));
    }
}

#[test]
fn the_page_grows_far_more_slowly_than_the_results() {
    let ids: Vec<_> = (0..200).map(|number| format!("state{number}")).collect();
    let minion = |number: usize| {
        let changes = |place| map! { "changes" => (place == 7).then(|| map! { "port" => number }) };
        let states = ids.iter().zip(0..).map(|(id, at)| (&**id, f64::from(at), 1.0, changes(at)));
        run(&format!("web{number}"), states.collect())
    };
    let page = Report { runs: (0..100).map(minion).collect(), ..Report::default() }.to_html();
    assert!(page.contains("84 more minions") && page.contains("98 more results"));
    assert!(page.len() < 20 * 200 * 100, "{} bytes", page.len());
}
