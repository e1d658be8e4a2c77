//! The critical path: from whatever ended last, back through what each item last waited for.

use std::collections::HashSet;

use super::{Place, Remote, Report, Run, Span};

/// How far two hosts' clocks may disagree on what came first, in seconds.
const SLACK: f64 = 0.02;
/// Besides its requisites, how many of the states before it a state may have waited for. It is more
/// than the last one only where some are `parallel`.
const LOOK_BACK: usize = 32;

/// In the order of time.
pub fn path(report: &Report) -> Vec<Place> {
    let ends: Vec<_> = ends(report).collect();
    let (mut path, mut seen) = (Vec::new(), HashSet::new());
    let mut next = latest(report, ends.iter().copied());
    while let Some(place) = next.filter(|place| seen.insert(*place)) {
        path.push(place);
        let start = report.item(place).span.map_or(0.0, |span| span.start);
        let came_before = |other: &Place| {
            let is_over = |span: Span| span.end <= start + SLACK;
            !seen.contains(other) && report.item(*other).span.is_some_and(is_over)
        };
        next = latest(report, awaited(report, place, &ends).into_iter().filter(came_before));
    }
    path.reverse();
    path
}

fn latest(report: &Report, places: impl Iterator<Item = Place>) -> Option<Place> {
    let timed = places.filter_map(|place| Some((report.item(place).span?.end, place)));
    timed.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, place)| place)
}

/// The last state of each run, and the steps that have no states to stand for them.
fn ends(report: &Report) -> impl Iterator<Item = Place> {
    let last_of = move |run| latest(report, states_of(report, run));
    let lasts: Vec<_> = (0..report.runs.len()).filter_map(last_of).collect();
    let with_states: HashSet<_> = lasts.iter().filter_map(|last| step_of(report, *last)).collect();
    let bare = (0..report.steps.len()).filter(move |step| !with_states.contains(step));
    lasts.into_iter().chain(bare.map(Place::Step))
}

fn states_of(report: &Report, run: usize) -> impl Iterator<Item = Place> {
    let states = report.runs[run].states.iter().enumerate();
    states.filter(|(_, it)| !it.is_stand_in).map(move |(state, _)| Place::State { run, state })
}

fn step_of(report: &Report, place: Place) -> Option<usize> {
    match place {
        Place::Step(step) => Some(step),
        Place::State { run, .. } => report.runs[run].step,
    }
}

/// What may have kept an item from starting sooner.
fn awaited(report: &Report, place: Place, ends: &[Place]) -> Vec<Place> {
    let Place::State { run, state } = place else { return awaited_outside(report, place, ends) };
    let own = &report.runs[run];
    let needs = own.states[state].needs.iter().map(|(need, _)| *need);
    let before = (state.saturating_sub(LOOK_BACK)..state).chain(needs);
    let mut awaited: Vec<_> = before.map(|state| Place::State { run, state }).collect();
    if awaited.is_empty() {
        awaited = awaited_outside(report, place, ends);
    }
    let remotes = own.states[state].remotes.iter();
    awaited.extend(remotes.flat_map(|remote| remote_states(report, own, remote)));
    awaited
}

fn remote_states<'a>(
    report: &'a Report,
    own: &'a Run,
    remote: &'a Remote,
) -> impl Iterator<Item = Place> {
    let is_meant = move |other: &Run| {
        other.step == own.step
            && remote.minions.as_ref().is_none_or(|it| it.contains(&other.minion))
    };
    let runs = (0..report.runs.len()).filter(move |run| is_meant(&report.runs[*run]));
    runs.flat_map(|run| states_of(report, run)).filter(|it| report.item(*it).id == remote.id)
}

/// The ends that a step, or the start of a run, may have waited for.
fn awaited_outside(report: &Report, place: Place, ends: &[Place]) -> Vec<Place> {
    let run_of = |place| match place {
        Place::State { run, .. } => Some(&report.runs[run]),
        Place::Step(_) => None,
    };
    let (step, own) = (step_of(report, place), run_of(place));
    let under = step.map(|step| steps_under(report, step)).unwrap_or_default();
    let may_hold_up = |end: &Place| match step_of(report, *end) {
        other if other == step => own.is_some_and(|run| run.is_batched),
        other => {
            let shares_minion = own.zip(run_of(*end)).is_some_and(|(a, b)| a.minion == b.minion);
            !report.is_parallel || shares_minion || other.is_some_and(|it| under.contains(&it))
        }
    };
    ends.iter().copied().filter(may_hold_up).collect()
}

/// The steps that a step needs, directly or not.
fn steps_under(report: &Report, step: usize) -> HashSet<usize> {
    let (mut under, mut todo) = (HashSet::new(), vec![step]);
    while let Some(step) = todo.pop() {
        todo.extend(report.steps[step].needs.iter().map(|it| it.0).filter(|it| under.insert(*it)));
    }
    under
}
