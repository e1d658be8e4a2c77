//! `resume=JID`: finds the run to carry on, and settles which of its steps count as done.

use std::collections::{HashMap, HashSet};

use api::{Args, Context, Outline, Outlined, Probe, Result, bail, tag_of};
use pattern::glob;
use proto::Jid;
use store::Journal;
use value::{OneOrMany, Value};

use super::record::{Attempt, Fingerprint, Record};
use super::request::split;
use crate::job;

/// The arguments that choose a step's minions. With others, what it has done on some still stands.
const TARGETING: [&str; 3] = ["tgt", "tgt_type", "subset"];

/// How an earlier run is carried on.
#[derive(Args)]
pub struct Resumption {
    /// The id of a failed or interrupted orchestration to carry on, with its own arguments.
    pub resume: Option<String>,
    /// With `resume`, the IDs of steps to run in full though they have run before. Globs will do.
    #[default]
    repeat: OneOrMany<String>,
    /// With `resume`, the IDs of finished steps that count as done though their arguments differ.
    #[default]
    keep: OneOrMany<String>,
}

/// The run that is carried on. It stays locked, so that nobody else resumes it too.
pub struct Earlier {
    pub jid: String,
    pub record: Record,
    pub journal: Journal,
    choices: Choices,
}

struct Choices {
    repeat: Vec<String>,
    keep: Vec<String>,
}

impl Resumption {
    /// A run that has been resumed stands for the latest that has carried it on.
    pub fn find(&self, cx: &Probe) -> Result<Option<Earlier>> {
        let choices = Choices { repeat: split(&self.repeat), keep: split(&self.keep) };
        let Some(mut jid) = self.resume.clone() else {
            if !(choices.repeat.is_empty() && choices.keep.is_empty()) {
                bail!("'repeat' and 'keep' have a meaning only with 'resume'");
            }
            return Ok(None);
        };
        let mut previous = None;
        loop {
            let (record, journal) = open(cx, &jid).context(|| format!("Cannot resume {jid}"))?;
            if let Some(previous) = previous.filter(|it| record.header.resumes.as_ref() != Some(it))
            {
                bail!(
                    "Cannot resume {previous}: it went on as {jid}, which is now another run's id"
                );
            }
            match record.resumed_by.clone() {
                Some(later) => previous = Some(std::mem::replace(&mut jid, later)),
                None => return Ok(Some(Earlier { jid, record, journal, choices })),
            }
        }
    }
}

fn open(cx: &Probe, jid: &str) -> Result<(Record, Journal)> {
    let Some(opened) = Journal::open(cx.config(), &Jid::new(jid)?)? else {
        bail!(
            "no orchestration with this id is on record. One is kept for keep_jobs_seconds, if its \
             files compiled and job_cache and runner_returns are on"
        );
    };
    let journal = opened.held.context(|| "it is still running")?;
    let record = Record::read(&opened.entries)?;
    // Whoever resumes a run gets to use its pillar, and sees its results.
    if record.header.user != job::user(cx) && !job::is_trusted(cx) {
        bail!("it was started by {}, not by {}", record.header.user, job::user(cx));
    }
    if record.header.is_dry_run {
        bail!("it was a dry run");
    }
    Ok((record, journal))
}

impl Earlier {
    /// The attempts that still stand, now that the files give these steps.
    pub fn inheritance(&self, outline: &Outline) -> Result<HashMap<String, Attempt>> {
        let inherited = self.choices.apply(self.record.attempts.clone(), outline);
        inherited.context(|| format!("Cannot resume {}", self.jid))
    }
}

impl Choices {
    fn apply(
        &self,
        mut attempts: HashMap<String, Attempt>,
        outline: &Outline,
    ) -> Result<HashMap<String, Attempt>> {
        self.check_names(outline)?;
        let tags: HashSet<_> = outline.0.iter().map(|step| tag_of(&step.low)).collect();
        let mut changed = Vec::new();
        for step in &outline.0 {
            let (tag, id) = (tag_of(&step.low), step.text("__id__"));
            let found = attempts.remove(&tag).or_else(|| take_renamed(&mut attempts, &id, &tags));
            let Some(mut attempt) = found.filter(|_| !names(&self.repeat, &id)) else { continue };
            let fingerprint = Fingerprint::of(step);
            let differences = attempt.fingerprint.differences(&fingerprint);
            if attempt.is_finished() && !differences.is_empty() && !names(&self.keep, &id) {
                changed.push(format!("'{id}' ({})", differences.join(", ")));
            }
            if attempt.is_finished() || differences.iter().all(|it| TARGETING.contains(it)) {
                attempt.fingerprint = fingerprint;
                attempts.insert(tag, attempt);
            }
        }
        if !changed.is_empty() {
            bail!(
                "these steps have finished, but with other arguments than they have now: {}. Name \
                 each in 'repeat' to run it again, or in 'keep' to count it as done",
                changed.join(", ")
            );
        }
        Ok(attempts)
    }

    fn check_names(&self, outline: &Outline) -> Result<()> {
        let ids: Vec<_> = outline.0.iter().map(|step| step.text("__id__")).collect();
        for name in self.repeat.iter().chain(&self.keep) {
            if !ids.iter().any(|id| names(std::slice::from_ref(name), id)) {
                let near = api::nearest(name, &ids).map(|it| format!(" (did you mean '{it}'?)"));
                bail!("no step has the ID '{name}'{}", near.unwrap_or_default());
            }
        }
        Ok(())
    }
}

fn names(globs: &[String], id: &str) -> bool {
    globs.iter().any(|it| it == id || glob::matches(it, id))
}

/// A step's `name` and function are part of its tag, yet with others it is still the same step.
fn take_renamed(
    attempts: &mut HashMap<String, Attempt>,
    id: &str,
    current: &HashSet<String>,
) -> Option<Attempt> {
    let orphans = attempts.iter().filter(|(tag, it)| it.id == id && !current.contains(*tag));
    let tag = orphans.map(|(tag, _)| tag).min()?.clone();
    attempts.remove(&tag)
}

/// The steps of a run with the attempts at them.
pub struct Standing<'a> {
    pub outline: &'a Outline,
    pub attempts: &'a HashMap<String, Attempt>,
}

impl Standing<'_> {
    /// The attempt at this step that can be built on.
    pub fn usable(&self, tag: &str, place: Option<usize>) -> Option<&Attempt> {
        let attempt = self.attempts.get(tag)?;
        let is_void = match place {
            Some(place) => self.is_outdated(place, attempt) || self.is_undone(place, attempt),
            None => self.has_heard_more(tag, attempt),
        };
        (!is_void).then_some(attempt)
    }

    /// Whether something that the step reacts to has happened since.
    fn is_outdated(&self, place: usize, attempt: &Attempt) -> bool {
        self.outline.0[place].needs.iter().any(|(need, keyword)| {
            let later = self.at(&self.outline.0[*need]).filter(|it| it.round > attempt.round);
            later.is_some_and(|later| match keyword.split('_').next() {
                Some("watch" | "onchanges") => later.is_finished() && later.has_changed(),
                Some("onfail") => later.has_failed(),
                _ => false,
            })
        })
    }

    /// The same for a reaction to `listen`, which has no place among the steps.
    fn has_heard_more(&self, tag: &str, attempt: &Attempt) -> bool {
        let steps = || self.outline.0.iter();
        let reacts =
            |it: &&Outlined| tag.contains(&format!("_|-listener_{}_|-", it.text("__id__")));
        let is_news = |it: &&Outlined| {
            self.at(it).is_some_and(|later| later.round > attempt.round && later.has_changed())
        };
        steps().filter(reacts).any(|own| {
            let is_heard = |it| mentions(own, "listen", it) || mentions(it, "listen_in", own);
            steps().filter(is_news).any(is_heard)
        })
    }

    /// Whether the step failed and an `onfail` has dealt with that, perhaps by rolling it back.
    fn is_undone(&self, place: usize, attempt: &Attempt) -> bool {
        let handles = |step: &&Outlined| {
            step.needs.iter().any(|(need, keyword)| *need == place && keyword.starts_with("onfail"))
        };
        let mut handled = self.outline.0.iter().filter(handles).filter_map(|step| self.at(step));
        attempt.has_failed() && handled.any(|handler| handler.round >= attempt.round)
    }

    fn at(&self, step: &Outlined) -> Option<&Attempt> {
        self.attempts.get(&tag_of(&step.low))
    }
}

/// Whether one step names another in its list under `keyword`.
fn mentions(step: &Outlined, keyword: &str, other: &Outlined) -> bool {
    let items = step.low.get(keyword).and_then(Value::as_list).unwrap_or_default().iter();
    let mut names = items.map(|it| it.as_map().and_then(|it| it.values().next()).unwrap_or(it));
    names
        .any(|name| ["__id__", "name", "__sls__"].iter().any(|it| other.low.get(*it) == Some(name)))
}

#[cfg(test)]
mod tests {
    use value::{Map, map};

    use super::*;

    fn step(id: &str, arguments: Map, needs: &[(usize, &str)]) -> Outlined {
        let mut low = map! { "state" => "salt", "fun" => "state", "__id__" => id, "name" => id };
        low.extend(arguments);
        Outlined { low, needs: needs.iter().map(|it| (it.0, it.1.into())).collect() }
    }

    fn attempt(step: &Outlined, round: u32, result: bool, changed: bool) -> (String, Attempt) {
        let (id, fingerprint) = (step.text("__id__"), Fingerprint::of(step));
        let result = Some(map! { "result" => result, "changes" => changed });
        (tag_of(&step.low), Attempt { id, round, fingerprint, result, ..Attempt::default() })
    }

    /// Whether a step that was tried with `sls: a` still stands once it has these arguments.
    fn stands(succeeded: bool, arguments: Map, repeat: &str, keep: &str) -> Result<bool, String> {
        let list = |names: &str| names.split_terminator(',').map(String::from).collect();
        let choices = Choices { repeat: list(repeat), keep: list(keep) };
        let before = [attempt(&step("web", map! { "sls" => "a" }, &[]), 0, succeeded, true)];
        let after = choices.apply(before.into(), &Outline(vec![step("web", arguments, &[])]));
        after.map(|attempts| !attempts.is_empty()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_finished_step_that_has_changed_needs_a_decision() {
        let paced = map! { "sls" => "a", "batch" => 2, "require_any" => "x", "__sls__" => "y" };
        assert_eq!(stands(true, paced, "", ""), Ok(true));
        let other = || map! { "sls" => "b", "name" => "renamed" };
        assert!(stands(true, other(), "", "").unwrap_err().contains("'web' (name, sls)"));
        assert_eq!(stands(true, other(), "", "w*"), Ok(true));
        assert_eq!(stands(true, other(), "web", "*"), Ok(false));
        assert!(stands(true, other(), "wep", "").unwrap_err().contains("no step has the ID 'wep'"));
    }

    #[test]
    fn a_failed_step_keeps_its_progress_unless_its_work_has_changed() {
        assert_eq!(stands(false, map! { "sls" => "a", "tgt" => "more*" }, "", ""), Ok(true));
        assert_eq!(stands(false, map! { "sls" => "b" }, "", ""), Ok(false));
    }

    /// Which of a step and its dependent, which succeeded in the first round, are usable.
    fn usable(keyword: &str, round: u32, result: bool, changed: bool) -> [bool; 2] {
        let steps = [step("first", Map::new(), &[]), step("second", Map::new(), &[(0, keyword)])];
        let attempts =
            [attempt(&steps[0], round, result, changed), attempt(&steps[1], 0, true, true)];
        let (outline, attempts) = (&Outline(steps.to_vec()), &attempts.into());
        let standing = Standing { outline, attempts };
        [0, 1].map(|place| standing.usable(&tag_of(&steps[place].low), Some(place)).is_some())
    }

    #[test]
    fn a_reaction_runs_again_only_for_something_new() {
        assert_eq!(usable("onchanges", 0, true, true), [true, true]);
        assert_eq!(usable("onchanges_any", 1, true, true), [true, false]);
        assert_eq!(usable("watch", 1, true, false), [true, true]);
        assert_eq!(usable("require", 1, true, true), [true, true]);
        assert_eq!(usable("onfail", 1, false, false), [true, false]);
    }

    #[test]
    fn a_listener_reacts_again_only_to_what_it_listens_to() {
        let listen = map! { "listen" => value::list![map! { "salt" => "heard" }] };
        let steps = [("heard", Map::new()), ("other", Map::new()), ("ear", listen)];
        let outline = &Outline(steps.map(|(id, arguments)| step(id, arguments, &[])).into());
        let reaction = attempt(&step("listener_ear", Map::new(), &[]), 0, true, true);
        let stands_after = |changed: usize| {
            let attempts = &[reaction.clone(), attempt(&outline.0[changed], 1, true, true)].into();
            Standing { outline, attempts }.usable(&reaction.0, None).is_some()
        };
        assert_eq!([0, 1].map(stands_after), [false, true]);
    }

    #[test]
    fn a_failure_that_onfail_has_dealt_with_leaves_nothing_to_build_on() {
        assert_eq!(usable("onfail", 0, false, true), [false, true]);
    }
}
