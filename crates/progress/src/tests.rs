//! Boards, and the pictures and advice that are made of them.

use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;
use value::{Value, list, map};

use crate::status::Activity;
use crate::*;

const JID: &str = "20260101000000000000";

fn running(id: &str, seconds: u64) -> Activity {
    let age = Some(Duration::from_secs(seconds));
    Activity { id: id.into(), function: "cmd.run".into(), age, ..Activity::default() }
}

fn waiting(id: &str, on: &str, seconds: u64) -> Activity {
    Activity { waits_for: Some(on.into()), ..running(id, seconds) }
}

fn status(done: usize, activities: Vec<Activity>) -> Status {
    Status { total: 7, done, activities, ..Status::default() }
}

fn work(minions: impl IntoIterator<Item = impl ToString>) -> Work {
    let pending = minions.into_iter().map(|it| it.to_string()).collect();
    Work { jid: JID.into(), pending, ..Work::default() }
}

fn job(work: Work) -> Board {
    let mut board = Board::new("state.apply", JID, Role::Follows, Instant::now());
    board.work = Some(work);
    board
}

fn report(board: &mut Board, minion: &str, status: &Status) {
    board.hear(&minion_tag(JID, minion), &map! { "data" => status.to_map() }, board.started);
}

/// Two seconds after all has been said.
fn picture(board: &Board, width: usize, height: usize) -> Vec<String> {
    let rows = layout::rows(board, board.started + Duration::from_secs(2), height);
    render::lines(&rows, width).into_iter().map(|(_, line)| line).collect()
}

fn deployment(webs: usize) -> Board {
    let webs: Vec<_> = (1..=webs).map(|number| format!("web{number}")).collect();
    let mut board = job(work(webs.iter().map(String::as_str).chain(["db1", "old"])));
    report(&mut board, "db1", &status(2, vec![running("migrate", 70)]));
    for web in &webs {
        report(&mut board, web, &status(3, vec![waiting("serve", "migrate on db1", 4)]));
    }
    board
}

#[test]
fn a_few_minions_have_a_row_each() {
    let mut board = deployment(2);
    board.work.as_mut().unwrap().returned("cache", false);
    let expected = [
        "state.apply: 1/5 minions done, 1 failed  2s",
        "  db1   2/7  migrate (cmd.run)  1m12s",
        "  old        has not returned",
        "  web1  3/7  serve waits for migrate on db1  6s",
        "  web2  3/7  serve waits for migrate on db1  6s",
    ];
    assert_eq!(picture(&board, 79, 24), expected);
}

#[test]
fn a_thousand_minions_are_grouped_by_what_they_do() {
    let expected = [
        "state.apply: 0/1000 minions done  2s",
        "  db1        2/7  migrate (cmd.run)  1m12s",
        "  web1 +997  3/7  serve waits for migrate on db1  6s",
        "  old             has not returned",
    ];
    assert_eq!(picture(&deployment(998), 79, 24), expected);
    assert_eq!(picture(&deployment(998), 79, 3)[2], "  and 999 more minions");
}

#[test]
fn a_narrow_terminal_keeps_the_counts_and_the_clock() {
    let expected = [
        "state.apply: 0/1000 mini..  2s",
        "  db1        2/7  mig..  1m12s",
        "  web1 +997  3/7  serve ..  6s",
        "  old             has not re..",
    ];
    assert_eq!(picture(&deployment(998), 30, 24), expected);
}

#[test]
fn no_name_can_overflow_or_drive_the_terminal() {
    let names = ["\x1b[2J\x07", "a\r\nb\tc", "\u{9b}31m\u{202e}", "数据库服务器", &"x".repeat(999)];
    let mut board = job(work(names));
    for name in names {
        report(&mut board, name, &status(1, vec![waiting(name, name, u32::MAX.into())]));
    }
    for (width, height) in (0..90).flat_map(|width| [0, 1, 2, 3, 24].map(|height| (width, height)))
    {
        let lines = picture(&board, width, height);
        assert!(lines.len() <= height);
        for line in lines {
            assert!(line.width() <= width, "{width}: {line}");
            assert!(!line.contains(|it: char| it.is_control() || it == '\u{202e}'), "{line:?}");
        }
    }
}

#[test]
fn what_is_no_status_changes_nothing() {
    let mut board = deployment(1);
    let before = picture(&board, 79, 24);
    let huge = map! { "total" => 1, "activities" => list![map! { "age" => 1e300 }] };
    for data in [Value::Null, "text".into(), map! { "total" => -1 }.into(), huge.into()] {
        board.hear(&minion_tag(JID, "db1"), &map! { "data" => data }, board.started);
    }
    report(&mut board, "stranger", &status(1, Vec::new()));
    assert_eq!(picture(&board, 79, 24), before);
}

fn orchestration(role: Role) -> Board {
    let mut board = Board::new("state.orchestrate", "1", role, Instant::now());
    let function = "salt.state".into();
    let step = Activity { function, work: Some(work(["db1"])), ..running("database", 9) };
    let next = Activity { age: None, ..waiting("web", "database", 0) };
    board.set_status(Status { changed: 1, ..status(1, vec![step, next]) }, board.started);
    report(&mut board, "db1", &status(2, vec![running("migrate", 1)]));
    board
}

#[test]
fn an_orchestration_shows_the_states_inside_its_steps() {
    let expected = [
        "state.orchestrate: 1/7 done, 1 changed  2s",
        "  database (salt.state): 0/1 minions done  11s",
        "    db1  2/7  migrate (cmd.run)  3s",
        "  web waits for database",
    ];
    assert_eq!(picture(&orchestration(Role::Runs), 79, 24), expected);
}

#[test]
fn a_feed_tells_what_runs_and_what_is_held_up_by_it() {
    let feed = Feed::default();
    assert_eq!(feed.status(Instant::now()), None);
    feed.open();
    let entry = |(id, needs): (&str, Vec<usize>)| Entry {
        id: id.into(),
        module: "cmd".into(),
        function: "run".into(),
        needs,
    };
    let states = [("a", vec![]), ("b", vec![]), ("c", vec![0, 1]), ("d", vec![2]), ("e", vec![])];
    feed.begin(states.map(entry));
    feed.finishes(0, Some(false), true);
    feed.starts(1);
    feed.waits(4, Some("x on db1".into()));
    let status = feed.status(Instant::now()).unwrap();
    assert_eq!((status.total, status.done, status.changed, status.failed), (5, 1, 1, 1));
    let said: Vec<_> =
        status.activities.iter().map(|it| (&*it.id, it.waits_for.as_deref())).collect();
    assert_eq!(said, [("b", None), ("e", Some("x on db1")), ("c", Some("b"))]);
}

#[test]
fn ctrl_c_gives_commands_that_can_be_pasted() {
    let stop = |board: &Board| advice::on_interruption(board).lines().last().unwrap().to_owned();
    let now = |target| format!("  To stop it now:  salt {target} saltutil.term_job {JID}");
    assert_eq!(stop(&job(work(["db1", "web1"]))), now("-L db1,web1"));
    assert_eq!(stop(&job(work(["db1", "$(reboot)"]))), now("'*'"));
    assert_eq!(stop(&deployment(998)), now("'*'"));
    assert_eq!(stop(&orchestration(Role::Orchestrates)), now("-L db1"));
    assert!(stop(&orchestration(Role::Follows)).ends_with("salt-run state.soft_kill 1"));
}
