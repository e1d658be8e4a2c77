//! Puts the page together.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{Result, Write};

use super::details::{self, Anchors};
use super::graph::Graph;
use super::html::{Tally, Text, badge, clipped, duration};
use super::timeline::Timeline;
use super::{Item, Place, Report, Status, critical};

/// Should some text ever get past the escaping, the browser still runs and fetches nothing.
const HEAD: &str = "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\
    <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
    <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">";
const STYLE: &str = include_str!("style.css");
const LEGEND: &str = "<span class=\"legend\"><i class=\"critical\"></i>critical path</span>";
const REMOTE_LEGEND: &str =
    "<span class=\"legend\"><i class=\"remote\"></i>remote requisite</span>";

const WEIGHTY_SHARE: f64 = 0.02;

struct Page<'a> {
    report: &'a Report,
    path: Vec<Place>,
    critical: HashSet<Place>,
    /// Those on the path that have a real share in it. One minion's states all follow each other,
    /// and a graph that marked them all would mark nothing.
    weighty: HashSet<Place>,
    anchors: Anchors<'a>,
}

impl Report {
    pub fn to_html(&self) -> String {
        let path = critical::path(self);
        let critical = path.iter().copied().collect();
        let least = WEIGHTY_SHARE * self.length();
        let is_weighty = |it: &Place| self.item(*it).span.is_some_and(|it| it.length() >= least);
        let weighty = path.iter().copied().filter(is_weighty).collect();
        let page = Page { report: self, path, critical, weighty, anchors: Anchors::new(self) };
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ = page.write(&mut out);
        out
    }
}

impl Page<'_> {
    fn write(&self, out: &mut String) -> Result {
        let report = self.report;
        write!(out, "{HEAD}<title>{}</title><style>{STYLE}</style><main>", Text(&report.title))?;
        self.write_header(out)?;
        report.notes.iter().try_for_each(|it| write!(out, "<p class=\"note\">{}</p>", Text(it)))?;
        match report.steps.is_empty() {
            true => self.write_graph(out, "States", &self.states_of(None))?,
            false => self.write_graph(
                out,
                "Steps",
                &Graph::of_steps(report, &self.critical, &self.anchors),
            )?,
        }
        self.write_timeline(out)?;
        self.write_results(out)?;
        write!(out, "</main></html>")
    }

    /// What has gone wrong comes first.
    fn write_results(&self, out: &mut String) -> Result {
        let mut steps: Vec<_> = self.report.steps.iter().enumerate().collect();
        if steps.is_empty() && self.report.states().any(|(_, it)| it.status > Status::Unchanged) {
            write!(out, "<section><h2>Failures and changes</h2>")?;
            self.anchors.write_entries(out, None)?;
            write!(out, "</section>")?;
        }
        steps.sort_by_key(|(_, it)| !matches!(it.status, Status::Failed | Status::Unfinished));
        steps.into_iter().try_for_each(|(step, item)| self.write_step(out, step, item))
    }

    fn write_header(&self, out: &mut String) -> Result {
        let report = self.report;
        let mut minions = BTreeMap::new();
        for run in &report.runs {
            let worst = minions.entry(&run.minion).or_insert(Status::Unchanged);
            *worst = run.status().max(*worst);
        }
        let steps: Tally = report.steps.iter().map(|step| step.status).collect();
        let minions: Tally = minions.into_values().collect();
        let states = report.states().filter(|(_, state)| !state.is_stand_in);
        let states: Tally = states.map(|(_, state)| state.status).collect();
        let verdict = self.verdict(if report.steps.is_empty() { &minions } else { &steps });
        write!(out, "<header><h1>{}</h1>{verdict}<p>", Text(&report.title))?;
        for (label, fact) in &report.facts {
            write!(out, "<span>{label} <b>{}</b></span>", Text(fact))?;
        }
        let time = duration(report.length());
        write!(out, "</p></header><div class=\"tiles\"><div><b>{time}</b> in all</div>")?;
        for (noun, tally) in [("step", steps), ("minion", minions), ("state", states)] {
            let (total, plural) = (tally.total(), if tally.total() == 1 { "" } else { "s" });
            if total > 0 {
                write!(out, "<div><b>{total}</b> {noun}{plural}<p>{}</p></div>", tally.badges())?;
            }
        }
        write!(out, "</div>")
    }

    fn verdict(&self, tally: &Tally) -> String {
        match (self.report.unfinished, tally.worst()) {
            (Some(why), _) => badge(Status::Unfinished, why),
            (_, Status::Failed | Status::Blocked) => badge(Status::Failed, "failed"),
            (_, Status::Unfinished | Status::NotRun) => badge(Status::Unfinished, "incomplete"),
            (_, Status::WouldChange) => badge(Status::WouldChange, "would change"),
            _ => badge(Status::Unchanged, "succeeded"),
        }
    }

    fn states_of(&self, step: Option<usize>) -> Graph<'_> {
        Graph::of_states(self.report, step, &self.weighty, &self.anchors)
    }

    fn write_graph(&self, out: &mut String, heading: &str, graph: &Graph<'_>) -> Result {
        if graph.is_empty() {
            return Ok(());
        }
        let has_remotes = self.report.states().any(|(_, state)| !state.remotes.is_empty());
        let remote = if has_remotes { REMOTE_LEGEND } else { "" };
        write!(out, "<section><h2>{heading}<small>{}</small>{LEGEND}{remote}</h2>", graph.len())?;
        graph.write(out)?;
        write!(out, "</section>")
    }

    fn write_timeline(&self, out: &mut String) -> Result {
        let (report, length) = (self.report, self.report.length());
        if length <= 0.0 {
            return Ok(());
        }
        let timeline =
            Timeline { report, critical: &self.critical, anchors: &self.anchors, length };
        write!(out, "<section><h2>Timeline</h2>")?;
        timeline.write(out)?;
        timeline.write_path(out, &self.path)?;
        write!(out, "</section>")
    }

    fn write_step(&self, out: &mut String, step: usize, item: &Item) -> Result {
        let (id, anchor) = (Text(clipped(&item.id, 200)), self.anchors.of_step(step));
        let what = Text(format!("{} {}", item.function, clipped(&item.subject, 200)));
        let (status, time) =
            (badge(item.status, item.status.word()), item.span.map(|it| duration(it.length())));
        write!(out, "<section id=\"r{anchor}\"><h2>{id}{status}<code>{what}</code>")?;
        write!(out, "<small>{}</small></h2>", time.unwrap_or_default())?;
        details::write_outcome(out, item)?;
        let graph = self.states_of(Some(step));
        if !graph.is_empty() {
            graph.write(out)?;
        }
        self.anchors.write_entries(out, Some(step))?;
        write!(out, "</section>")
    }
}
