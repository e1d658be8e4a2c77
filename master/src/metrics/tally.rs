//! The counts so far. Where Salt has the same metric, it has Salt's name.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Instant;

use parking_lot::Mutex;
use value::{Map, Value};

use super::page::{Histogram, Page};

/// Minions choose the names in their returns, so the number and length of those are bounded.
const MOST_FUNCTIONS: usize = 500;
const LONGEST_NAME: usize = 100;
const OTHER: &str = "other";
/// A return is timed if its job is among this many latest.
const TIMED_JOBS: usize = 10_000;

pub struct Metrics(Option<Mutex<Tally>>);

#[derive(Default)]
struct Tally {
    functions: BTreeMap<String, Function>,
    requests: BTreeMap<&'static str, Histogram>,
    sign_ins: BTreeMap<&'static str, u64>,
    events: u64,
    published: HashMap<String, Instant>,
    oldest_first: VecDeque<String>,
}

#[derive(Default, Clone)]
struct Function {
    published: u64,
    succeeded: u64,
    failed: u64,
    duration: Histogram,
}

/// Times a request, until it is dropped.
pub struct Timer<'a> {
    tally: &'a Mutex<Tally>,
    command: &'static str,
    started: Instant,
}

impl Metrics {
    pub fn new(is_wanted: bool) -> Self {
        Self(is_wanted.then(Mutex::default))
    }

    /// Jobs and returns are known by the events that the master fires for them.
    pub fn note_event(&self, tag: &str, data: &Map) {
        let Some(mut tally) = self.0.as_ref().map(Mutex::lock) else { return };
        tally.events += 1;
        match tag.strip_prefix("salt/job/").and_then(|rest| rest.split_once('/')) {
            Some((jid, "new")) => tally.note_job(jid, data),
            Some((jid, rest)) if rest.starts_with("ret/") => tally.note_return(jid, data),
            _ => {}
        }
    }

    pub fn note_sign_in(&self, result: &'static str) {
        if let Some(tally) = &self.0 {
            *tally.lock().sign_ins.entry(result).or_default() += 1;
        }
    }

    pub fn time_request(&self, command: &'static str) -> Option<Timer<'_>> {
        Some(Timer { tally: self.0.as_ref()?, command, started: Instant::now() })
    }

    pub(super) fn write(&self, page: &mut Page) {
        let Some(tally) = self.0.as_ref().map(Mutex::lock) else { return };
        // Copied, so that nothing waits for the page to be written.
        let (functions, requests) = (tally.functions.clone(), tally.requests.clone());
        let (sign_ins, events) = (tally.sign_ins.clone(), tally.events);
        drop(tally);
        write_functions(page, &functions);
        write_requests(page, &requests);
        page.begin("salt_auth_attempts_total", "counter", "Sign-ins, by what became of the key.");
        sign_ins.iter().for_each(|(result, count)| page.sample(&[("result", result)], count));
        page.begin("salt_events_fired_total", "counter", "Events that the daemon has fired.");
        page.sample(&[], events);
    }
}

impl Tally {
    fn note_job(&mut self, jid: &str, data: &Map) {
        self.function(data).published += 1;
        if self.published.insert(jid.into(), Instant::now()).is_none() {
            self.oldest_first.push_back(jid.into());
        }
        if self.oldest_first.len() > TIMED_JOBS
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.published.remove(&oldest);
        }
    }

    fn note_return(&mut self, jid: &str, data: &Map) {
        let published = self.published.get(jid).copied();
        let function = self.function(data);
        match data.get("success").is_none_or(Value::is_truthy) {
            true => function.succeeded += 1,
            false => function.failed += 1,
        }
        published.into_iter().for_each(|time| function.duration.add(time.elapsed()));
    }

    fn function(&mut self, data: &Map) -> &mut Function {
        let has_room = self.functions.len() < MOST_FUNCTIONS;
        let name = data.get_str("fun").filter(|name| name.len() <= LONGEST_NAME);
        let name = name.filter(|name| has_room || self.functions.contains_key(*name));
        self.functions.entry(name.unwrap_or(OTHER).into()).or_default()
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.tally.lock().requests.entry(self.command).or_default().add(self.started.elapsed());
    }
}

fn write_functions(page: &mut Page, functions: &BTreeMap<String, Function>) {
    page.begin("salt_jobs_published_total", "counter", "Jobs sent out.");
    functions.iter().for_each(|(fun, it)| page.sample(&[("fun", fun)], it.published));
    page.begin("salt_jobs_completed_total", "counter", "Returns from minions.");
    for (fun, it) in functions {
        page.sample(&[("fun", fun), ("success", "true")], it.succeeded);
        page.sample(&[("fun", fun), ("success", "false")], it.failed);
    }
    page.begin("salt_job_duration_milliseconds", "histogram", "From a job to each of its returns.");
    functions.iter().for_each(|(fun, it)| page.histogram(("fun", fun), &it.duration));
}

fn write_requests(page: &mut Page, requests: &BTreeMap<&str, Histogram>) {
    page.begin("salt_master_requests_handled_total", "counter", "Requests from minions.");
    requests.iter().for_each(|(cmd, times)| page.sample(&[("cmd", cmd)], times.count()));
    page.begin("salt_master_requests_duration_milliseconds", "histogram", "How long they took.");
    requests.iter().for_each(|(cmd, times)| page.histogram(("cmd", cmd), times));
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[test]
    fn no_number_of_names_or_jobs_makes_it_grow_without_end() {
        let metrics = Metrics::new(true);
        for number in 0..TIMED_JOBS + 100 {
            let data = map! { "fun" => format!("made.up{number}") };
            metrics.note_event(&format!("salt/job/{number}/new"), &data);
        }
        let tally = metrics.0.unwrap().into_inner();
        assert_eq!(
            (tally.functions.len(), tally.published.len()),
            (MOST_FUNCTIONS + 1, TIMED_JOBS)
        );
        assert_eq!(tally.functions[OTHER].published as usize, TIMED_JOBS + 100 - MOST_FUNCTIONS);
    }
}
