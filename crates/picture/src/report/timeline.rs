//! When each step and each minion was at work, and which of that work decided the whole time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt::{Result, Write};

use super::details::Anchors;
use super::html::{Text, badge, clipped, counted, duration};
use super::{Place, Report, Span, Status};

/// The minions that get a full row. The others get a thin one, folded away.
const FULL_ROWS: usize = 16;
/// States shorter than this share of the whole are drawn together: in a full row, in a thin one.
const FINEST: [f64; 2] = [0.006, 0.08];
/// How many of the critical path's longest items are named.
const NAMED: usize = 5;

pub struct Timeline<'a> {
    pub report: &'a Report,
    pub critical: &'a HashSet<Place>,
    pub anchors: &'a Anchors<'a>,
    pub length: f64,
}

/// Each minion's items.
type Rows<'a> = BTreeMap<&'a str, Vec<Place>>;

/// One item, or several short ones in a row.
struct Bar {
    span: Span,
    /// The worst of them.
    shown: Place,
    count: usize,
    is_critical: bool,
}

impl Timeline<'_> {
    pub fn write(&self, out: &mut String) -> Result {
        write!(out, "<div class=\"timeline\" style=\"--tick:{:.3}%\">", self.share(self.tick()))?;
        self.write_axis(out)?;
        for (step, item) in self.report.steps.iter().enumerate().filter(|it| it.1.span.is_some()) {
            self.write_row(out, &item.id, "step", &[Place::Step(step)], FINEST[0])?;
        }
        let (full, thin) = self.rows();
        for (minion, places) in &full {
            self.write_row(out, minion, "", places, FINEST[0])?;
        }
        if !thin.is_empty() {
            write!(out, "<details><summary>{}</summary>", counted(thin.len(), "more minion"))?;
            for (minion, places) in &thin {
                self.write_row(out, minion, "thin", places, FINEST[1])?;
            }
            write!(out, "</details>")?;
        }
        write!(out, "</div>")
    }

    /// The longest items of the critical path, in the order of time.
    pub fn write_path(&self, out: &mut String, path: &[Place]) -> Result {
        let length = |place: &Place| self.report.item(*place).span.map_or(0.0, Span::length);
        let mut longest = path.to_vec();
        longest.sort_by(|left, right| length(right).total_cmp(&length(left)));
        longest.truncate(NAMED);
        write!(out, "<p class=\"path\"><b>Critical path</b>")?;
        for place in path.iter().filter(|it| longest.contains(it)) {
            let on = match place {
                Place::State { run, .. } => format!("{} · ", self.report.runs[*run].minion),
                Place::Step(_) => String::new(),
            };
            let (id, time) = (clipped(&self.report.item(*place).id, 40), duration(length(place)));
            write!(out, "<span>{} <small>{}{time}</small></span>", Text(id), Text(on))?;
        }
        let (all, named): (f64, f64) =
            (path.iter().map(length).sum(), longest.iter().map(length).sum());
        write!(out, "<small>")?;
        if path.len() > NAMED {
            write!(out, "{} in {} more, ", duration(all - named), path.len() - NAMED)?;
        }
        write!(out, "{} in between</small></p>", duration((self.length - all).max(0.0)))
    }

    /// The full rows, and the thin ones.
    fn rows(&self) -> (Rows<'_>, Rows<'_>) {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (run, it) in self.report.runs.iter().enumerate() {
            let places = (0..it.states.len()).map(|state| Place::State { run, state });
            rows.entry(it.minion.as_str()).or_default().extend(places);
        }
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_cached_key(|(_, places)| {
            let has_failed = places.iter().any(|it| self.report.item(*it).status == Status::Failed);
            Reverse((has_failed, places.iter().any(|it| self.critical.contains(it))))
        });
        let thin = rows.split_off(rows.len().min(FULL_ROWS));
        (rows.into_iter().collect(), thin.into_iter().collect())
    }

    fn write_axis(&self, out: &mut String) -> Result {
        write!(out, "<div class=\"row axis\"><b></b><div>")?;
        let times = (0..).map(|count| f64::from(count) * self.tick());
        for time in times.take_while(|time| *time < self.length * 0.96) {
            let label =
                duration(time).replace(".0 s", " s").replace(" 0 s", "").replace(" 0 min", "");
            let label = if time == 0.0 { "0" } else { &label };
            write!(out, "<span style=\"left:{:.2}%\">{label}</span>", self.share(time))?;
        }
        write!(out, "</div></div>")
    }

    fn write_row(
        &self,
        out: &mut String,
        label: &str,
        class: &str,
        places: &[Place],
        finest: f64,
    ) -> Result {
        let label = Text(clipped(label, 200));
        write!(out, "<div class=\"row {class}\"><b title=\"{label}\">{label}</b><div>")?;
        let bars = self.bars(places, finest * self.length);
        bars.iter().try_for_each(|bar| self.write_bar(out, bar))?;
        let untimed = places.iter().map(|place| self.report.item(*place));
        let missing = untimed.filter(|it| it.is_stand_in && it.span.is_none());
        if let Some(item) =
            missing.filter(|it| it.status > Status::Changed).max_by_key(|it| it.status)
        {
            write!(out, "{}", badge(item.status, &item.id))?;
        } else if bars.is_empty() {
            write!(out, "<em>done in an earlier run</em>")?;
        }
        write!(out, "</div></div>")
    }

    fn bars(&self, places: &[Place], finest: f64) -> Vec<Bar> {
        let bar = |&shown: &Place| {
            let is_critical = self.critical.contains(&shown);
            Some(Bar { span: self.report.item(shown).span?, shown, count: 1, is_critical })
        };
        let mut bars: Vec<_> = places.iter().filter_map(bar).collect();
        bars.sort_by(|left, right| left.span.start.total_cmp(&right.span.start));
        bars.dedup_by(|next, bar| {
            let is_fine =
                next.span.length() < finest && next.span.end - bar.span.start < 2.0 * finest;
            if is_fine && bar.span.length() < 2.0 * finest {
                bar.shown =
                    std::cmp::max_by_key(next.shown, bar.shown, |it| self.report.item(*it).status);
                (bar.span.end, bar.count) = (bar.span.end.max(next.span.end), bar.count + 1);
                bar.is_critical |= next.is_critical;
                return true;
            }
            false
        });
        bars
    }

    fn write_bar(&self, out: &mut String, bar: &Bar) -> Result {
        let item = self.report.item(bar.shown);
        // A job that an earlier run had sent began before this one.
        let start = bar.span.start.max(self.report.started);
        let (left, width) =
            (self.share(start - self.report.started), self.share(bar.span.end - start));
        let more =
            if bar.count > 1 { format!(" and {} more", bar.count - 1) } else { String::new() };
        let (id, time) = (clipped(&item.id, 80), duration(bar.span.length()));
        let anchor = match bar.shown {
            Place::Step(step) => Some(self.anchors.of_step(step)),
            Place::State { run, .. } => self.anchors.of_state(self.report.runs[run].key(item)),
        };
        let label = if matches!(bar.shown, Place::Step(_)) { &time } else { &id };
        write!(
            out,
            "<a{} class=\"{}{}\" style=\"left:{left:.2}%;width:{:.2}%\" title=\"{}\">{}</a>",
            anchor.map(|anchor| format!(" href=\"#r{anchor}\"")).unwrap_or_default(),
            item.status.class(),
            if bar.is_critical { " critical" } else { "" },
            width.max(0.0),
            Text(format!("{id}{more}: {}, {time}", item.status.word())),
            Text(if width > 4.0 && bar.count == 1 { label.as_str() } else { "" }),
        )
    }

    fn share(&self, seconds: f64) -> f64 {
        100.0 * seconds / self.length
    }

    /// A round time of which the axis has ten at most.
    fn tick(&self) -> f64 {
        let small = [0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0];
        let large = [1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 180.0].map(|minutes| minutes * 60.0);
        let mut ticks = small.into_iter().chain(large);
        ticks.find(|tick| self.length / tick <= 10.0).unwrap_or(self.length / 10.0)
    }
}
