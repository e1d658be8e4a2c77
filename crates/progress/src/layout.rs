//! Chooses what to say of a board in a given number of rows.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::board::{Board, Seen};
use crate::status::{Activity, Status, Work};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Heading,
    Running,
    Waiting,
    Quiet,
    /// A heading over something that has failed.
    Alarm,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub depth: usize,
    pub tone: Tone,
    /// The first of the minions that it is about, and how many more there are.
    pub who: Option<(String, usize)>,
    /// How many of their states are done, such as `3/7`.
    pub count: String,
    pub text: String,
    pub age: Option<Duration>,
}

impl Row {
    fn new(depth: usize, tone: Tone, text: String, age: Option<Duration>) -> Self {
        Self { depth, tone, who: None, count: String::new(), text, age }
    }
}

/// At most `room` rows. None while there is nothing to show.
pub fn rows(board: &Board, now: Instant, room: usize) -> Vec<Row> {
    let (counts, has_failed, mut rows) = match (&board.work, &board.run) {
        (Some(work), _) => {
            let rows = minion_rows(board, work, now, room.saturating_sub(1), 1);
            (work_counts(work), work.failed + work.silent > 0, rows)
        }
        (None, Some(run)) => {
            let rows = run_rows(board, run, now, room.saturating_sub(1));
            (run_counts(&run.status), run.status.failed > 0, rows)
        }
        (None, None) => return Vec::new(),
    };
    let tone = if has_failed { Tone::Alarm } else { Tone::Heading };
    let heading = format!("{}: {counts}", board.function);
    rows.insert(0, Row::new(0, tone, heading, Some(now - board.started)));
    rows.truncate(room);
    rows
}

/// Such as `3/7 done, 1 failed`. A count of nothing is left out.
fn counts(done: usize, total: usize, what: &str, more: [(usize, &str); 2]) -> String {
    let more = more.into_iter().filter(|(count, _)| *count > 0);
    more.fold(format!("{done}/{total} {what}"), |text, (count, word)| {
        format!("{text}, {count} {word}")
    })
}

fn work_counts(work: &Work) -> String {
    let done = work.succeeded + work.failed + work.silent;
    let more = [(work.failed, "failed"), (work.silent, "silent")];
    counts(done, done + work.pending.len(), "minions done", more)
}

fn run_counts(status: &Status) -> String {
    let more = [(status.changed, "changed"), (status.failed, "failed")];
    match status.total {
        0 => "compiling".into(),
        total => counts(status.done, total, "done", more),
    }
}

fn activity_row(activity: &Activity, seen: &Seen, now: Instant, depth: usize) -> Row {
    let Activity { id, function, age, waits_for, work } = activity;
    let (tone, text) = match (waits_for, work) {
        (Some(what), _) => (
            if age.is_some() { Tone::Waiting } else { Tone::Quiet },
            format!("{id} waits for {what}"),
        ),
        (None, Some(work)) => (Tone::Running, format!("{id} ({function}): {}", work_counts(work))),
        (None, None) => (Tone::Running, format!("{id} ({function})")),
    };
    Row::new(depth, tone, text, age.map(|age| age + (now - seen.at)))
}

/// Each activity has a row, and the steps share what is left for their minions.
fn run_rows(board: &Board, run: &Seen, now: Instant, room: usize) -> Vec<Row> {
    let activities = &run.status.activities;
    let busy = activities.iter().filter(|it| it.age.is_some()).count();
    let reserved = activities.len().min(busy.max(room / 2));
    let share = room.saturating_sub(reserved) / run.status.jobs().count().max(1);
    let mut rows = Vec::new();
    for activity in activities {
        rows.push(activity_row(activity, run, now, 1));
        rows.extend(activity.work.iter().flat_map(|it| minion_rows(board, it, now, share, 2)));
    }
    cut(rows, room, 1, |hidden| format!("and {} more", hidden.len()))
}

/// A row for each minion if they fit, and else one for all that are doing the same.
fn minion_rows(board: &Board, work: &Work, now: Instant, room: usize, depth: usize) -> Vec<Row> {
    let each = work.pending.iter().map(|it| rows_of(it, board.seen(&work.jid, it), now, depth));
    let each: Vec<_> = each.collect();
    if each.iter().map(Vec::len).sum::<usize>() <= room {
        return each.into_iter().flatten().collect();
    }
    let mut groups = BTreeMap::<_, Row>::new();
    for row in each.into_iter().filter_map(|rows| rows.into_iter().next()) {
        let merge = |group: &mut Row| {
            group.who.iter_mut().for_each(|(_, more)| *more += 1);
            group.age = group.age.max(row.age);
        };
        groups.entry((row.tone, row.text.clone())).and_modify(merge).or_insert(row);
    }
    let size = |row: &Row| row.who.as_ref().map_or(0, |(_, more)| more + 1);
    let mut rows: Vec<_> = groups.into_values().collect();
    // Whoever has been at it longest is most likely what the others are waiting for.
    rows.sort_by_key(|row| std::cmp::Reverse(row.age));
    cut(rows, room, depth, |hidden| {
        format!("and {} more minions", hidden.iter().map(size).sum::<usize>())
    })
}

/// At least one row.
fn rows_of(minion: &str, seen: Option<&Seen>, now: Instant, depth: usize) -> Vec<Row> {
    let quiet = |text: &str| Row::new(depth, Tone::Quiet, text.into(), None);
    let mut rows = Vec::new();
    if let Some(seen) = seen {
        let busy = seen.status.activities.iter().filter(|it| it.age.is_some());
        rows.extend(busy.map(|activity| activity_row(activity, seen, now, depth)));
    }
    let status = seen.map(|seen| &seen.status);
    if rows.is_empty() {
        rows.push(match status {
            None => quiet("has not returned"),
            Some(status) if status.total == 0 => quiet("compiling, or queued"),
            Some(_) => quiet("between states"),
        });
    }
    let count = status.filter(|it| it.total > 0).map(|it| match it.failed {
        0 => format!("{}/{}", it.done, it.total),
        failed => format!("{}/{}, {failed} failed", it.done, it.total),
    });
    let (who, count) = (Some((minion.to_owned(), 0)), count.unwrap_or_default());
    rows.into_iter().map(|row| Row { who: who.clone(), count: count.clone(), ..row }).collect()
}

/// The last row that fits stands for the rest.
fn cut(mut rows: Vec<Row>, room: usize, depth: usize, rest: impl Fn(&[Row]) -> String) -> Vec<Row> {
    if rows.len() > room {
        let hidden = rows.split_off(room.saturating_sub(1));
        rows.extend((room > 0).then(|| Row::new(depth, Tone::Quiet, rest(&hidden), None)));
    }
    rows
}
