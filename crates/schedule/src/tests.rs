//! Schedules played against a clock that the test moves.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use value::{Map, map, yaml};

use crate::Scheduler;

/// A Friday, two days before Paris puts its clocks forward.
const START: &str = "2031-03-28T11:00:00Z";

fn paris(time: Timestamp) -> ZonedDateTime {
    time.to_zoned_datetime(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap())
}

fn schedule(entry: &str) -> Map {
    let start = if entry.contains("run_on_start") { "" } else { ", run_on_start: false" };
    yaml::load(&format!("job: {{function: a.b, {entry}{start}}}")).unwrap().to().unwrap()
}

fn runs(schedule: &Map, most: usize) -> Vec<String> {
    let (mut scheduler, mut runs) = (Scheduler::default(), Vec::new());
    let faults = scheduler.load(schedule, &map! { "tea" => "4pm" }, &paris(START.parse().unwrap()));
    for _ in 0..200 {
        let Some(now) = scheduler.next_due().filter(|_| runs.len() < most).map(paris) else {
            break;
        };
        runs.extend(scheduler.take_due(&now).iter().map(|_| now.strftime("%a %T").to_string()));
    }
    [faults, runs].concat()
}

#[track_caller]
fn check(entry: &str, expected: &str) {
    assert_eq!(runs(&schedule(entry), 3).join(", "), expected);
}

#[test]
fn each_kind_of_timing() {
    check("minutes: 1, seconds: 5", "Fri 12:01:05, Fri 12:02:10, Fri 12:03:15");
    check("hours: 1, run_on_start: null", "Fri 12:00:00, Fri 13:00:00, Fri 14:00:00");
    check("cron: '*/20 12 * * *'", "Fri 12:20:00, Fri 12:40:00, Sat 12:00:00");
    check("cron: '0 9 * * mon 30'", "Mon 09:00:30, Mon 09:00:30, Mon 09:00:30");
    check("when: '5:00pm'", "Fri 17:00:00, Sat 17:00:00, Sun 17:00:00");
    check("when: [Monday 12am, Friday 11:59, tea]", "Fri 16:00:00, Sat 16:00:00, Sun 16:00:00");
    check("when: [Monday 12am, 'Fri 11:59']", "Mon 00:00:00, Fri 11:59:00, Mon 00:00:00");
    check("when: ['March 29, 2031 1:30 PM', '1/1/2020 8am']", "Sat 13:30:00");
    check("once: '2031-03-28T20:21:00'", "Fri 20:21:00");
    check("once: 29.03.31 08h, once_fmt: '%d.%m.%y %Hh'", "Sat 08:00:00");
    check("maxrunning: 2", "");
}

#[test]
fn a_time_that_the_clocks_skip_runs_once_after_the_gap() {
    check("when: '2:30am'", "Sat 02:30:00, Sun 03:30:00, Mon 02:30:00");
}

#[test]
fn windows_decide_which_runs_happen() {
    check("hours: 4, range: {start: 10pm, end: 6am}", "Sat 00:00:00, Sat 04:00:00, Sun 00:00:00");
    check(
        "hours: 4, range: {start: 3pm, end: 9pm, invert: true}",
        "Sat 00:00:00, Sat 04:00:00, Sat 08:00:00",
    );
    check(
        "hours: 1, after: '2031-03-28 13:30', until: '2031-03-28 15:30'",
        "Fri 14:00:00, Fri 15:00:00",
    );
    check("hours: 1, enabled: false", "");
    let skipping = "hours: 2, skip_during_range: {start: 1pm, end: '2:30pm'}";
    check(skipping, "Fri 16:00:00, Fri 18:00:00, Fri 20:00:00");
    check(
        &format!("{skipping}, run_after_skip_range: true"),
        "Fri 14:30:01, Fri 16:00:00, Fri 18:00:00",
    );
    check(
        "when: 5pm, skip_explicit: [{time: '2031-03-28T17:00:00'}], run_explicit: [{time: '2031-03-28T19:00:00'}]",
        "Fri 19:00:00, Sat 17:00:00, Sun 17:00:00",
    );
}

#[test]
fn splay_delays_within_its_bounds() {
    let times = runs(&schedule("when: 5pm, splay: {start: 10, end: 19}"), 50);
    assert!(times.iter().all(|time| time[4..].starts_with("17:00:1")), "{times:?}");
    assert!(times.iter().any(|time| time[4..] != times[0][4..]));
}

#[test]
fn faults_are_named() {
    for (entry, fault) in [
        ("seconds: 1, cron: '* * * * *'", "'seconds' and 'cron' cannot be used together"),
        ("when: teatime", "'teatime' is not a local time"),
        ("when: '2031-03-29T10:00:00+05:00'", "is not a local time"),
        ("cron: '61 * * * *'", "'61 * * * *' is not a cron expression"),
        ("seconds: -1", "'seconds': expected a number of seconds"),
        ("days: 1, splay: {start: 5, end: 1}", "'splay' ends before it starts"),
        ("days: 1, range: {start: 5pm}", "'range': 'end': expected text, got nothing"),
    ] {
        let said = runs(&schedule(entry), 1).join("");
        assert!(
            said.starts_with("The scheduled job 'job' will not run: ") && said.contains(fault),
            "{said}"
        );
    }
}

#[test]
fn reloading_keeps_the_clock_of_an_entry_whose_timing_is_the_same() {
    let at = |time: &str| paris(format!("2031-03-28T{time}Z").parse().unwrap());
    let mut scheduler = Scheduler::default();
    let mut load = |entry, time| {
        scheduler.load(&schedule(entry), &Map::new(), &at(time));
        scheduler.next_due().unwrap()
    };
    assert_eq!(load("hours: 1", "11:00:00"), at("12:00:00").timestamp());
    assert_eq!(load("hours: 1, args: [x]", "11:30:00"), at("12:00:00").timestamp());
    assert_eq!(load("hours: 2", "11:30:00"), at("13:30:00").timestamp());
    assert!(scheduler.take_due(&at("01:00:00")).is_empty());
    assert_eq!(scheduler.next_due(), Some(at("03:00:00").timestamp()));
}
