//! `jobs.*`: what has run, and what is running.

use api::{Args, Ctx, Module, Order, Probe, Result, Status, bail, function};
use store::Job;
use value::{Map, OneOrMany, Value, map};

use crate::history::{Filter, end_time, start_time, summary};
use crate::job::progress;
use crate::minions::store;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("jobs", &[
    ACTIVE, EXIT_SUCCESS, FATES, LAST_RUN, LIST_JOB, LIST_JOBS, LIST_JOBS_FILTER, LOOKUP_JID, PRINT_JOB,
    UNFINISHED,
]);

/// Where jobs are looked up.
#[derive(Args)]
struct Source {
    /// Another job cache. Only the master's own, `local_cache`, is supported.
    ext_source: Option<String>,
}

impl Source {
    fn check(&self) -> Result<()> {
        match self.ext_source.as_deref() {
            None | Some("" | "local_cache") => Ok(()),
            Some(other) => bail!("Sylvite does not support 'ext_source={other}'"),
        }
    }

    fn jobs(&self, cx: &Probe, display_progress: bool) -> Result<Vec<Job>> {
        self.check()?;
        say(cx, display_progress, || "Querying returner local_cache for jobs.".into());
        Ok(store(cx)?.jobs()?)
    }

    /// The job's summary, with its `Minions` and their `Result`.
    fn details(&self, cx: &Probe, jid: &str) -> Result<Map> {
        self.check()?;
        let job = store(cx)?.job(jid)?;
        let mut details = match &job {
            Some(job) => summary(&job.load),
            None => map! { "Error" => "Cannot contact returner or no job with this jid" },
        };
        if let Some(job) = job.as_ref().filter(|job| !job.minions.is_empty()) {
            let mut minions = job.minions.clone();
            minions.sort();
            details.insert("Minions", minions);
        }
        details.insert("StartTime", start_time(jid));
        let returns = store(cx)?.returns(jid)?.into_iter().map(|mut it| {
            it.data.remove(api::Links::FIELD);
            (it.minion, it.data)
        });
        details.insert("Result", returns.collect::<Map>());
        details.extend(job.and_then(|job| end_time(cx, &job)));
        Ok(details)
    }

    /// The minions that were expected, and the returns of those that answered.
    fn outcome(&self, cx: &Probe, jid: &str) -> Result<(Vec<Value>, Map)> {
        let mut details = self.details(cx, jid)?;
        let mut take = |name| Value::from(details.remove(name));
        Ok((take("Minions").to()?, take("Result").to()?))
    }
}

fn say(cx: &Probe, display_progress: bool, message: impl FnOnce() -> String) {
    if display_progress {
        progress(cx, map! { "message" => message() });
    }
}

fn shown_by(outputter: Option<impl Into<Value>>, data: impl Into<Value>) -> Value {
    match outputter {
        Some(outputter) => map! { "outputter" => outputter, "data" => data }.into(),
        None => data.into(),
    }
}

/// Asks every minion what it is running, and returns those jobs by id.
#[function("jobs.active")]
fn active(cx: &Ctx, display_progress: bool) -> Result<Map> {
    let gathered =
        cx.fleet()?.gather(&Order::new("*", "glob", "saltutil.running", &Args::new()))?;
    let mut running = std::collections::BTreeMap::<String, (Map, Vec<Map>)>::new();
    for (minion, answer) in &gathered.answers {
        say(cx, display_progress, || format!("Received reply from minion {minion}"));
        for job in answer.value.as_list().unwrap_or_default().iter().filter_map(Value::as_map) {
            let Some(jid) = job.get("jid") else { continue };
            let entry =
                running.entry(jid.to_string()).or_insert_with(|| (summary(job), Vec::new()));
            entry.1.push(map! { minion => job.get("pid") });
        }
    }
    let describe = |(jid, (mut job, processes)): (String, (Map, Vec<Map>))| {
        let returned: Value = store(cx)?.returns(&jid)?.into_iter().map(|it| it.minion).collect();
        job.extend(map! { "StartTime" => start_time(&jid), "Running" => processes, "Returned" => returned });
        Ok((jid, job))
    };
    running.into_iter().map(describe).collect()
}

/// Returns what each minion answered to a job. `missing` adds those that have not.
#[function("jobs.lookup_jid")]
fn lookup_jid(
    cx: &Probe,
    jid: String,
    #[flatten] source: Source,
    #[default(true)] returned: bool,
    missing: bool,
    display_progress: bool,
) -> Result<Value> {
    let (expected, returns) = source.outcome(cx, &jid)?;
    let mut answers = Map::new();
    for (minion, data) in returns.iter().filter(|_| returned) {
        say(cx, display_progress, || minion.to_string());
        answers.insert(minion, data.get("return"));
    }
    let silent = expected.iter().filter(|minion| missing && !returns.contains_key(*minion));
    answers.extend(silent.map(|minion| (minion, "Minion did not return")));
    let outputter = returns.values().next().and_then(|data| data.get("out"));
    Ok(shown_by(outputter.filter(|it| it.is_truthy()), answers))
}

/// Returns a job's function, target, user and start, with each minion's return.
#[function("jobs.list_job")]
fn list_job(
    cx: &Probe,
    jid: String,
    #[flatten] source: Source,
    display_progress: bool,
) -> Result<Map> {
    say(cx, display_progress, || "Querying returner: local_cache".into());
    let mut job = map! { "jid" => &jid };
    job.extend(source.details(cx, &jid)?);
    Ok(job)
}

/// Returns the same as `jobs.list_job`, under the job's id.
#[function("jobs.print_job")]
fn print_job(cx: &Probe, jid: String, #[flatten] source: Source) -> Result<Map> {
    Ok(map! { &jid => source.details(cx, &jid)? })
}

/// Returns the jobs in the history that match, by id.
#[function("jobs.list_jobs")]
fn list_jobs(
    cx: &Probe,
    #[flatten] source: Source,
    outputter: Option<String>,
    #[flatten] filter: Filter,
    display_progress: bool,
) -> Result<Value> {
    let jobs = filter.apply(source.jobs(cx, display_progress)?)?;
    let describe = |job: Job| {
        let mut shown = summary(&job.load);
        shown.insert("StartTime", start_time(&job.jid));
        shown.extend(end_time(cx, &job));
        (job.jid, shown)
    };
    Ok(shown_by(outputter, jobs.into_iter().map(describe).collect::<Map>()))
}

/// Returns the latest `count` jobs, oldest first.
#[function("jobs.list_jobs_filter")]
fn list_jobs_filter(
    cx: &Probe,
    count: usize,
    #[default(true)] filter_find_job: bool,
    #[flatten] source: Source,
    outputter: Option<String>,
    display_progress: bool,
) -> Result<Value> {
    let mut jobs = source.jobs(cx, display_progress)?;
    jobs.retain(|job| !filter_find_job || job.load.get_str("fun") != Some("saltutil.find_job"));
    let describe = |job: &Job| {
        let mut shown = summary(&job.load);
        shown.extend(map! { "JID" => &job.jid, "StartTime" => start_time(&job.jid) });
        shown
    };
    let latest: Value = jobs[jobs.len().saturating_sub(count)..].iter().map(describe).collect();
    Ok(shown_by(outputter, latest))
}

/// Returns the latest job that matches, as `jobs.print_job` does, or `False` if there is none.
#[function("jobs.last_run")]
fn last_run(
    cx: &Probe,
    #[flatten] source: Source,
    outputter: Option<String>,
    #[default] metadata: Map,
    #[default] function: OneOrMany<String>,
    #[default] target: OneOrMany<String>,
    display_progress: bool,
) -> Result<Value> {
    let (search_metadata, search_function, search_target) = (metadata, function, target);
    let filter = Filter { search_metadata, search_function, search_target, ..Filter::default() };
    match filter.apply(source.jobs(cx, display_progress)?)?.pop() {
        Some(job) => Ok(shown_by(outputter, print_job(cx, job.jid, source)?)),
        None => Ok(false.into()),
    }
}

/// Tells what has become of a job on each of its minions. The `status` is `returned`, `running`,
/// `kept`, `unconfirmed`, `not_run`, `interrupted` or `unknown`. It needs the master to be running.
#[function("jobs.fates")]
fn fates(cx: &Ctx, jid: String) -> Result<Map> {
    if store(cx)?.job(&jid)?.is_none() {
        bail!("The history has no job {jid}");
    }
    Ok(cx.fleet()?.fates(&jid)?.into_iter().map(|(minion, fate)| (minion, fate.to_map())).collect())
}

/// Returns the same as `jobs.fates` for every job that matches, by id, but only for the minions that
/// have not returned a result.
#[function("jobs.unfinished")]
fn unfinished(cx: &Ctx, #[flatten] filter: Filter) -> Result<Map> {
    let mut found = Map::new();
    for job in filter.apply(store(cx)?.jobs()?)? {
        let mut fates = cx.fleet()?.fates(&job.jid)?;
        fates.retain(|_, fate| fate.status != Status::Returned);
        let shown: Map = fates.into_iter().map(|(minion, fate)| (minion, fate.to_map())).collect();
        found.extend((!shown.is_empty()).then_some((job.jid, shown)));
    }
    Ok(found)
}

/// Tells for each of a job's minions whether it returned something true, with no failure.
#[function("jobs.exit_success")]
fn exit_success(cx: &Probe, jid: String, #[flatten] source: Source) -> Result<Map> {
    let (expected, returns) = source.outcome(cx, &jid)?;
    let succeeded = |data: &Value| {
        let retcode = data.get("retcode").cloned().unwrap_or_default();
        let code = api::Answer { retcode, ..api::Answer::default() }.code();
        code == 0 && data.get("return").is_some_and(Value::is_truthy)
    };
    let mut verdicts: Map = expected.into_iter().map(|minion| (minion, false)).collect();
    verdicts.extend(returns.iter().map(|(minion, data)| (minion, succeeded(data))));
    Ok(verdicts)
}
