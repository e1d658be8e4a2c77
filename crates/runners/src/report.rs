//! `jobs.report`: gathers what the history and the journal know of a job, for its page.

use std::collections::{BTreeMap, HashMap};

use api::{Answer, Args, Context, Links, Module, Outlined, Probe, Result, bail, function, tag_of};
use jiff::Timestamp;
use picture::report::{Item, Report, Run, Span, Status};
use proto::Jid;
use store::{Job, Journal};
use value::{Map, Value, map};

use crate::job::ORCHESTRATIONS;
use crate::minions::store;
use crate::orchestrate::record::Record;

pub const MODULE: Module = Module::new("jobs", &[REPORT]);

/// The functions of the `state` module that return the results of states.
const STATE_RUNS: &str =
    "apply high highstate run_request single sls sls_id template template_str test top";

/// Returns one self-contained HTML page about a state job or an orchestration: its graph coloured
/// by result, a timeline for each minion with the critical path, and the diffs.
#[function("jobs.report")]
fn report(cx: &Probe, jid: String) -> Result<Map> {
    let journal = Journal::open(cx.config(), &Jid::new(&jid)?)?;
    // The lock goes at once: while it is held, the run cannot be resumed.
    let journal = journal.map(|opened| (opened.entries, opened.held.is_none()));
    let mut report = match journal {
        Some((entries, is_running)) => of_journal(cx, &jid, &Record::read(&entries)?, is_running)?,
        None => {
            let job = store(cx)?.job(&jid)?;
            of_job(cx, &job.context(|| format!("No job with the id {jid} is in the history"))?)?
        }
    };
    let items = report.steps.iter().chain(report.runs.iter().flat_map(|run| &run.states));
    let first = items.filter_map(|item| item.span).map(|it| it.start).min_by(f64::total_cmp);
    // A job from `salt-call` gets its id only when it has ended.
    let sent =
        sent_at(&jid).filter(|sent| !report.steps.is_empty() || first.is_none_or(|it| *sent <= it));
    report.started = sent.or(first).unwrap_or_default();
    let started =
        Timestamp::from_second(report.started as i64).ok().filter(|_| report.started > 0.0);
    let started =
        started.map(|time| ("Started", time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()));
    report.facts.splice(..0, [("Job", jid)].into_iter().chain(started));
    Ok(map! { "outputter" => "txt", "data" => report.to_html() })
}

fn of_job(cx: &Probe, job: &Job) -> Result<Report> {
    let text = |name| job.load.get(name).map(Value::to_string).unwrap_or_default();
    let (fun, facts) = (text("fun"), vec![("By", text("user"))]);
    if fun.strip_prefix("runner.").is_some_and(|it| ORCHESTRATIONS.contains(&it)) {
        return of_results(cx, job, Report { title: fun, facts, ..Report::default() });
    }
    if !is_state_run(job) {
        bail!("Job {} is {fun}, which is neither a state run nor an orchestration", job.jid);
    }
    let args = Args::from_wire(job.load.get("arg").and_then(Value::as_list).unwrap_or_default());
    let mods = args.positional.first().and_then(Value::as_str).filter(|it| it.len() < 100);
    let title = format!("{fun} {}", mods.unwrap_or_default());
    let mut report = Report { title, facts, ..Report::default() };
    // A batch is on record with the list of its first minions.
    let listed = job.load.get("tgt").and_then(Value::as_list);
    let is_batched = listed.is_some_and(|first| first.len() < job.minions.len());
    report.facts.extend((!is_batched).then(|| ("Target", text("tgt"))));
    let runs = runs_of(cx, job, is_batched, 0.0)?.into_iter();
    report.runs =
        runs.map(|(minion, states)| Run { minion, step: None, is_batched, states }).collect();
    if !report.runs.iter().flat_map(|run| &run.states).any(|state| !state.needs.is_empty()) {
        report
            .notes
            .push("No minion has reported any requisites. Salt's own minions never do.".into());
    }
    Ok(report)
}

fn of_journal(cx: &Probe, jid: &str, record: &Record, is_running: bool) -> Result<Report> {
    let (header, request) = (&record.header, &record.header.request);
    let has_returned = !store(cx)?.returns(jid)?.is_empty();
    let is_cut_short = record.attempts.values().any(|it| it.by == jid && it.result.is_none());
    let mut report = Report {
        title: format!("state.orchestrate {}", request.names().join(",")),
        facts: vec![("By", header.user.clone())],
        unfinished: match is_running {
            true => Some("still running"),
            false => (is_cut_short || !has_returned).then_some("interrupted"),
        },
        is_parallel: request.parallel == Some(true),
        ..Report::default()
    };
    let modes = [
        ("parallel", report.is_parallel),
        ("teardown", request.is_teardown()),
        ("test", header.is_dry_run),
    ];
    report
        .facts
        .extend(modes.into_iter().filter(|it| it.1).map(|it| ("With", format!("{}=True", it.0))));
    report.facts.extend(header.resumes.clone().map(|earlier| ("Resumes", earlier)));
    report.facts.extend(record.resumed_by.clone().map(|later| ("Resumed by", later)));
    for step in &header.outline.0 {
        let (item, jobs) = step_of(jid, record, step);
        let is_secret = step.low.get("no_log").is_some_and(Value::is_truthy);
        let is_batched = step.low.get("batch").is_some_and(|size| !size.is_null());
        add_step(
            cx,
            &mut report,
            item,
            if is_secret { &[] } else { jobs },
            is_batched,
            sent_at(jid),
        )?;
    }
    Ok(report)
}

/// A step as this run has left it, with its jobs.
fn step_of<'a>(jid: &str, record: &'a Record, step: &Outlined) -> (Item, &'a [String]) {
    let tag = tag_of(&step.low);
    let attempt = record.attempts.get(&tag).filter(|it| it.by == jid || it.is_finished());
    let attempt = attempt.filter(|_| !record.skipped.contains_key(&tag));
    let result = record.skipped.get(&tag).or(attempt.and_then(|it| it.result.as_ref()));
    let status = if attempt.is_some() { Status::Unfinished } else { Status::NotRun };
    let mut item =
        result.map_or_else(|| Item { status, ..Item::default() }, |it| Item::of_result(&tag, it));
    (item.id, item.function, item.needs) =
        (step.text("__id__"), step.function(), step.needs.clone());
    item.subject = step.low.get("tgt").map_or(item.subject, Value::to_string);
    let seconds = |micros: i64| micros as f64 / 1e6;
    match attempt {
        Some(it) if it.by != jid => item.comment += &format!("\nIt finished in job {}.", it.by),
        Some(it) => {
            let (start, end) = (seconds(it.started), seconds(it.ended.unwrap_or(it.started)));
            item.span = Some(Span { start, end });
        }
        None => {}
    }
    let spared = result.and_then(|result| result.get("__spared__"));
    item.changes
        .as_map_mut()
        .into_iter()
        .zip(spared)
        .for_each(|(it, names)| drop(it.insert("spared", names)));
    (item, attempt.map_or(&[], |attempt| &attempt.jobs))
}

/// An orchestration that has no journal has only its results, and so no requisites.
fn of_results(cx: &Probe, job: &Job, mut report: Report) -> Result<Report> {
    let answer = store(cx)?.returns(&job.jid)?.pop();
    let answer = answer.context(|| format!("Orchestration {} has run no step", job.jid))?;
    let returned = Value::from(answer.data.get("return").and_then(|record| record.get("return")));
    let data = returned.get("data").and_then(Value::as_map).and_then(|it| it.values().next());
    let results = data.unwrap_or(&returned);
    let ended = job.ended.and_then(|time| time.try_into().ok()).map(seconds);
    for item in Item::of_run(results, &[], ended) {
        let mut all = results.as_map().into_iter().flat_map(Map::values);
        let own = all.find(|result| result.get("__id__").is_some_and(|id| *id == *item.id));
        let jobs = Vec::from_iter(own.and_then(|it| it.get("__jid__")).map(Value::to_string));
        add_step(cx, &mut report, item, &jobs, false, None)?;
    }
    Ok(report)
}

/// What returned before `since` belongs to an earlier run, and takes none of this one's time.
fn add_step(
    cx: &Probe,
    report: &mut Report,
    mut item: Item,
    jobs: &[String],
    is_batched: bool,
    since: Option<f64>,
) -> Result<()> {
    let mut runs = BTreeMap::new();
    if matches!(item.function.as_str(), "salt.state" | "salt.function") {
        for job in
            jobs.iter().filter_map(|jid| store(cx).and_then(|it| Ok(it.job(jid)?)).transpose())
        {
            runs.extend(runs_of(cx, &job?, is_batched, since.unwrap_or_default())?);
        }
    }
    // The runs say all that the step's changes do, unless the history has dropped them.
    if !runs.is_empty() {
        let changes = std::mem::take(&mut item.changes);
        let listed = changes.get("ret").and_then(Value::as_map).into_iter().flat_map(Map::keys);
        for minion in listed {
            runs.entry(minion.to_string()).or_insert_with(silence);
        }
        for minion in changes.get("spared").and_then(Value::as_list).unwrap_or_default() {
            let spared = Item::stand_in("spared", Status::NotRun, String::new());
            runs.entry(minion.to_string()).or_insert(vec![spared]);
        }
    }
    let step = Some(report.steps.len());
    report.runs.extend(runs.into_iter().map(|(minion, states)| Run {
        minion,
        step,
        is_batched,
        states,
    }));
    report.steps.push(item);
    Ok(())
}

/// The states of each of a job's minions.
fn runs_of(
    cx: &Probe,
    job: &Job,
    is_batched: bool,
    since: f64,
) -> Result<BTreeMap<String, Vec<Item>>> {
    let arrivals: HashMap<_, _> = store(cx)?.arrivals(&job.jid)?.into_iter().collect();
    let mut runs: BTreeMap<_, _> = job.minions.iter().map(|it| (it.clone(), silence())).collect();
    for store::Return { minion, data } in store(cx)?.returns(&job.jid)? {
        let field = |name| data.get(name).unwrap_or(&Value::Null);
        let arrived = arrivals.get(&minion).and_then(|time| (*time).try_into().ok()).map(seconds);
        let arrived = arrived.filter(|time| *time >= since);
        let states = match is_state_run(job) {
            true => Item::of_run(field("return"), &Links::unpack(field(Links::FIELD)), arrived),
            false => vec![call(job, &data, arrived, is_batched)],
        };
        runs.insert(minion, states);
    }
    Ok(runs)
}

/// One minion's part of a `salt.function`. In a batch nothing tells when it began.
fn call(job: &Job, data: &Map, arrived: Option<f64>, is_batched: bool) -> Item {
    let answer = Answer { retcode: data.get("retcode").into(), ..Answer::default() };
    let has_failed = answer.code() != 0 || data.get("return") == Some(&false.into());
    let status = if has_failed { Status::Failed } else { Status::Changed };
    let sent = sent_at(&job.jid).filter(|_| !is_batched);
    Item {
        span: arrived.map(|end| Span { start: sent.unwrap_or(end), end }),
        changes: map! { "return" => data.get("return") }.into(),
        ..Item::stand_in(job.load.get_str("fun").unwrap_or_default(), status, String::new())
    }
}

fn silence() -> Vec<Item> {
    vec![Item::stand_in("no return", Status::Unfinished, String::new())]
}

fn is_state_run(job: &Job) -> bool {
    let name = job.load.get_str("fun").and_then(|fun| fun.strip_prefix("state."));
    STATE_RUNS.split(' ').any(|it| Some(it) == name)
}

fn sent_at(jid: &str) -> Option<f64> {
    Jid::new(jid).ok()?.time().map(seconds)
}

fn seconds(time: Timestamp) -> f64 {
    time.as_microsecond() as f64 / 1e6
}
