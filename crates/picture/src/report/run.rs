//! Reads what a minion has returned, and puts it on the master's clock.

use std::collections::HashMap;

use api::Link;
use value::{Map, Value};

use super::{Item, Remote, Span, Status};

const DAY: f64 = 86_400.0;
/// Every time zone is a whole number of these from any other.
const ZONE_STEP: f64 = 900.0;
/// How long after its last state a run's return may reach the master.
const LONGEST_JOURNEY: f64 = 5.0;

impl Item {
    /// A state or a step by its result. Its time is not taken from that.
    pub fn of_result(tag: &str, result: &Map) -> Self {
        let field = |name| result.get(name).unwrap_or(&Value::Null);
        let parts: Vec<_> = tag.split("_|-").collect();
        let part = |place: usize| parts.get(place).copied().unwrap_or_default();
        let text = |name, or: &str| result.get(name).map_or(or.into(), Value::to_string);
        let lines = field("comment").to::<Vec<String>>().map(|lines| lines.join("\n"));
        Self {
            id: text("__id__", part(1)),
            function: format!("{}.{}", part(0), part(parts.len() - 1)),
            subject: text("name", ""),
            status: status(result),
            comment: lines.unwrap_or_else(|_| text("comment", "")),
            changes: field("changes").clone(),
            remotes: field("__remote__")
                .as_list()
                .unwrap_or_default()
                .iter()
                .filter_map(remote)
                .collect(),
            ..Self::default()
        }
    }

    /// What stands for the states of a minion that has given none.
    pub fn stand_in(id: &str, status: Status, comment: String) -> Self {
        Self { id: id.into(), status, comment, is_stand_in: true, ..Self::default() }
    }

    /// The states in the return of a state run, which reached the master at `arrived`.
    pub fn of_run(returned: &Value, links: &[Link], arrived: Option<f64>) -> Vec<Self> {
        let Some(mut results) = results_in(returned) else {
            let errors = returned.to::<Vec<String>>().map(|errors| errors.join("\n"));
            let errors = errors.unwrap_or_else(|_| returned.to_string());
            return vec![Self::stand_in("no state ran", Status::Failed, errors)];
        };
        let number = |result: &Map| result.get("__run_num__").and_then(|it| it.to::<usize>().ok());
        results.sort_by_key(|(_, result)| number(result));
        let mut states: Vec<_> = results.iter().map(|(tag, it)| Self::of_result(tag, it)).collect();
        let places: HashMap<_, _> = results.iter().map(|it| number(it.1)).zip(0..).collect();
        for (need, dependent, keyword) in links {
            if let [Some(&need), Some(&dependent)] =
                [need, dependent].map(|it| places.get(&Some(*it)))
            {
                states[dependent].needs.push((need, keyword.clone()));
            }
        }
        if let Some(arrived) = arrived {
            let spans =
                on_masters_clock(results.iter().map(|it| own_time(it.1)).collect(), arrived);
            states.iter_mut().zip(spans).for_each(|(state, span)| state.span = span);
        }
        states
    }
}

fn results_in(returned: &Value) -> Option<Vec<(&str, &Map)>> {
    let results = returned.as_map().filter(|results| !results.is_empty())?.iter();
    results.map(|(tag, result)| Some((tag.as_str()?, result.as_map()?))).collect()
}

fn status(result: &Map) -> Status {
    let ran = result.get("__state_ran__") != Some(&false.into());
    let is_blocked =
        result.get_str("comment").is_some_and(|it| it.starts_with("One or more requisite failed"));
    match result.get("result").unwrap_or(&Value::Null) {
        Value::Null => Status::WouldChange,
        failed if !failed.is_truthy() && is_blocked => Status::Blocked,
        failed if !failed.is_truthy() => Status::Failed,
        _ if result.get("changes").is_some_and(Value::is_truthy) => Status::Changed,
        _ if ran => Status::Unchanged,
        _ => Status::NotNeeded,
    }
}

fn remote(waited: &Value) -> Option<Remote> {
    let minions: Vec<String> = waited.get("minions")?.to().ok()?;
    let is_whole = waited.get("count").is_none_or(|count| *count == Value::from(minions.len()));
    Some(Remote {
        keyword: waited.get("requisite")?.to_string(),
        id: waited.get("id")?.to_string(),
        minions: is_whole.then_some(minions),
    })
}

/// In seconds since the minion's own midnight.
fn own_time(result: &Map) -> Option<Span> {
    let parts = result.get_str("start_time")?.split(':').map(|part| part.parse::<f64>().ok());
    let start = parts.into_iter().try_fold(0.0, |sum, part| Some(sum * 60.0 + part?))?;
    let length = result.get("duration")?.to::<f64>().ok()? / 1000.0;
    let is_sane = (0.0..=DAY).contains(&start) && (0.0..30.0 * DAY).contains(&length);
    is_sane.then_some(Span { start, end: start + length })
}

/// Results tell the time of day alone, in an unknown zone. The minion's clock is believed if, in
/// some zone, the run ends just before its return arrived. Otherwise it is taken to end then.
fn on_masters_clock(mut spans: Vec<Option<Span>>, arrived: f64) -> Vec<Option<Span>> {
    let Some(first) = spans.iter().flatten().next().map(|span| span.start) else { return spans };
    let shift =
        |span: &mut Span, by: f64| *span = Span { start: span.start + by, end: span.end + by };
    // A parallel state may start a moment before the one that is numbered first.
    spans.iter_mut().flatten().filter(|it| it.start < first - 60.0).for_each(|it| shift(it, DAY));
    let gap = arrived - spans.iter().flatten().fold(first, |last, span| span.end.max(last));
    let journey = Some(gap.rem_euclid(ZONE_STEP)).filter(|it| *it <= LONGEST_JOURNEY);
    spans.iter_mut().flatten().for_each(|span| shift(span, gap - journey.unwrap_or_default()));
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minions_clock_is_believed_in_any_zone_unless_it_is_wrong() {
        let starts = |times: [f64; 2], arrived| {
            let spans = times.map(|start| Some(Span { start, end: start + 1.0 }));
            let spans = on_masters_clock(spans.into(), arrived).into_iter().flatten();
            spans.map(|span| span.start).collect::<Vec<_>>()
        };
        let noon = 10.5 * DAY;
        assert_eq!(starts([43_200.0, 43_210.0], noon + 12.0), [noon, noon + 10.0]);
        assert_eq!(starts([63_000.0, 63_010.0], noon + 12.0), [noon, noon + 10.0]);
        assert_eq!(starts([DAY - 4.0, 6.0], noon + 8.0), [noon - 4.0, noon + 6.0]);
        assert_eq!(starts([43_240.0, 43_250.0], noon + 12.0), [noon + 1.0, noon + 11.0]);
    }
}
