//! Decides when silent minions are asked about a job, and when they are given up. It does no I/O.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// From the job's start, or from a minion's last word that it is still at work.
    pub timeout: Duration,
    /// For an answer to `saltutil.find_job`.
    pub reply: Duration,
}

/// What has fallen due.
#[derive(Debug, PartialEq, Eq)]
pub enum Due {
    Ask(Vec<String>),
    GiveUp(Vec<String>),
}

/// The minions that one publication went to. They are asked together, and while one of them is at
/// work the others are waited for too, since that costs nothing.
struct Wave {
    /// Each with the time until which it counts as being at work, once it has said so.
    pending: BTreeMap<String, Option<Instant>>,
    deadline: Instant,
    asked: bool,
}

pub struct Watch {
    patience: Patience,
    waves: Vec<Wave>,
    settled: HashSet<String>,
}

impl Watch {
    pub fn new(patience: Patience) -> Self {
        Self { patience, waves: Vec::new(), settled: HashSet::new() }
    }

    pub fn expect(&mut self, minions: &[String], now: Instant) {
        let awaited = minions.iter().filter(|minion| !self.settled.contains(*minion));
        let pending: BTreeMap<_, _> = awaited.map(|minion| (minion.clone(), None)).collect();
        if !pending.is_empty() {
            self.waves.push(Wave { pending, deadline: now + self.patience.timeout, asked: false });
        }
    }

    /// Notes a return, and tells whether it is news.
    pub fn returned(&mut self, minion: &str) -> bool {
        self.waves.retain_mut(|wave| {
            wave.pending.remove(minion);
            !wave.pending.is_empty()
        });
        self.settled.insert(minion.into())
    }

    /// Waits once more for minions that had been given up.
    pub fn reprieve(&mut self, minions: &[String], now: Instant) {
        for minion in minions {
            self.settled.remove(minion);
        }
        self.expect(minions, now);
    }

    /// Starts all waiting afresh, after a time in which nothing could be heard.
    pub fn renew(&mut self, now: Instant) {
        for wave in &mut self.waves {
            (wave.asked, wave.deadline) = (false, now + self.patience.timeout);
        }
    }

    pub fn awaited(&self) -> Vec<String> {
        self.waves.iter().flat_map(|wave| wave.pending.keys().cloned()).collect()
    }

    /// Whether it is awaited, or has been.
    pub fn knows(&self, minion: &str) -> bool {
        self.settled.contains(minion) || self.waves.iter().any(|it| it.pending.contains_key(minion))
    }

    /// Tells whether that is news.
    pub fn at_work(&mut self, minion: &str, now: Instant) -> bool {
        let mut is_news = false;
        for wave in &mut self.waves {
            if let Some(until) = wave.pending.get_mut(minion) {
                is_news = until.is_none();
                *until = Some((now + self.patience.timeout).max(wave.deadline));
            }
        }
        is_news
    }

    /// `None` when nobody is waited for.
    pub fn deadline(&self) -> Option<Instant> {
        self.waves.iter().map(|wave| wave.deadline).min()
    }

    pub fn due(&mut self, now: Instant) -> Option<Due> {
        let index = self.waves.iter().position(|wave| wave.deadline <= now)?;
        let wave = &mut self.waves[index];
        let minions: Vec<_> = wave.pending.keys().cloned().collect();
        if !wave.asked || wave.pending.values().any(|until| *until >= Some(wave.deadline)) {
            (wave.asked, wave.deadline) = (true, now + self.patience.reply);
            return Some(Due::Ask(minions));
        }
        self.waves.remove(index);
        self.settled.extend(minions.iter().cloned());
        Some(Due::GiveUp(minions))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays 60 seconds in which `a` and `b` are awaited, with a timeout of 5 and 10 for replies.
    #[track_caller]
    fn check(happenings: &[(u64, &str, &str)], expected: &str) {
        let seconds = Duration::from_secs;
        let mut watch = Watch::new(Patience { timeout: seconds(5), reply: seconds(10) });
        let (start, mut log) = (Instant::now(), Vec::new());
        watch.expect(&["a".into(), "b".into()], start);
        for second in 0..60 {
            let now = start + seconds(second);
            for (_, minion, what) in happenings.iter().filter(|it| it.0 == second) {
                match *what {
                    "works" => drop(watch.at_work(minion, now)),
                    "is cut off" => watch.renew(now),
                    _ if watch.returned(minion) => {}
                    _ => log.push(format!("{second} ignore {minion}")),
                }
            }
            log.extend(watch.due(now).map(|due| match due {
                Due::Ask(minions) => format!("{second} ask {}", minions.concat()),
                Due::GiveUp(minions) => format!("{second} give up {}", minions.concat()),
            }));
        }
        assert_eq!((log.join(", ").as_str(), watch.deadline()), (expected, None));
    }

    #[test]
    fn prompt_minions_are_never_asked() {
        check(&[(1, "a", "returns"), (2, "b", "returns"), (3, "a", "returns")], "3 ignore a");
    }

    #[test]
    fn a_silent_minion_is_asked_once() {
        check(&[(1, "a", "returns"), (20, "b", "returns")], "5 ask b, 15 give up b, 20 ignore b");
    }

    #[test]
    fn a_working_minion_is_waited_for_until_it_falls_silent() {
        let happenings = [(6, "a", "works"), (16, "a", "works"), (17, "b", "returns")];
        check(&happenings, "5 ask ab, 15 ask ab, 25 ask a, 35 give up a");
    }

    #[test]
    fn a_question_that_a_restart_may_have_swallowed_is_asked_again() {
        check(&[(12, "a", "is cut off")], "5 ask ab, 17 ask ab, 27 give up ab");
    }

    #[test]
    fn a_finished_minion_keeps_no_other_waiting() {
        check(&[(6, "a", "works"), (7, "a", "returns")], "5 ask ab, 15 give up b");
    }
}
