//! One job's remote requisites, as the master sees them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use value::Value;

use crate::join::{self, Edge, Joint, Node};
use crate::participant::{Make, Participant, Standing};
use crate::{Answer, Ask, Ending, Names, Question, Reply, Tell};

/// Bounds the memory that one job's minions can claim: each question counts its length, and
/// [`TARGET_COST`] for each minion that it names.
const ROOM: usize = 64 << 20;
const TARGET_COST: usize = 64;

pub struct Meeting {
    /// How long a minion may be silent before it counts as dead.
    silence: Duration,
    minions: HashMap<Arc<str>, Participant>,
    numbers: HashMap<Question, usize>,
    topics: Vec<Topic>,
    used: usize,
    /// Rises with everything that may change an answer.
    revision: u64,
    /// Worked out once for all who ask, and dropped with each revision.
    answers: HashMap<usize, Answer>,
    joints: Option<Vec<Joint>>,
}

struct Topic {
    id: String,
    /// The minions that the target matches, or why that cannot be known.
    targets: Result<Vec<Arc<str>>, String>,
}

impl Meeting {
    pub fn new(silence: Duration) -> Self {
        let (minions, numbers, topics, answers) = Default::default();
        Self { silence, minions, numbers, topics, used: 0, revision: 0, answers, joints: None }
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// How often a minion that is waited for gives a sign of life.
    pub fn beat(silence: Duration) -> Duration {
        silence / 6
    }

    pub fn is_member(&self, minion: &str) -> bool {
        self.minions.get(minion).is_some_and(|it| it.is_sent)
    }

    pub fn has_all_returns(&self) -> bool {
        self.minions.values().all(|it| !it.is_expected || it.ending.is_some())
    }

    pub fn knows(&self, question: &Question) -> bool {
        self.numbers.contains_key(question)
    }

    /// The job has gone out to these. In batch mode that happens many times.
    pub fn sent_to<'a>(&mut self, minions: impl IntoIterator<Item = &'a str>) {
        for minion in minions {
            let participant = self.minions.entry(minion.into()).or_default();
            (participant.is_sent, participant.is_expected) = (true, true);
        }
        self.revise();
    }

    /// These will be sent the job without waiting for any that have it, unlike a later batch.
    pub fn expect<'a>(&mut self, minions: impl IntoIterator<Item = &'a str>) {
        for minion in minions {
            self.minions.entry(minion.into()).or_default().is_expected = true;
        }
        self.revise();
    }

    /// Takes the minions that a question's target matches, in or out of the job.
    pub fn learn(&mut self, question: &Question, targets: Result<Vec<Arc<str>>, String>) {
        let named = targets.as_deref().unwrap_or_default();
        let cost = question.tgt.len() + (question.id.len() + TARGET_COST) * (named.len() + 1);
        if self.knows(question) || self.used + cost > ROOM {
            return;
        }
        for minion in named {
            let participant = self.minions.entry(minion.clone()).or_default();
            participant.is_due |= participant.wanted.insert(question.id.clone());
        }
        self.used += cost;
        self.numbers.insert(question.clone(), self.topics.len());
        self.topics.push(Topic { id: question.id.clone(), targets });
        self.revise();
    }

    pub fn returned(&mut self, minion: &str, ending: Ending) {
        self.update(minion, |it| {
            it.ending.get_or_insert(ending);
            true
        });
    }

    /// Takes a minion's answer to [`SUMMONS`](crate::SUMMONS).
    pub fn answered_summons(&mut self, minion: &str, answer: &Value, now: Instant) {
        let is_lacking = answer.as_str().is_some_and(|text| text.contains("is not available"));
        self.update(minion, |it| match answer.get("running") {
            Some(running) if running.is_truthy() => it.give_sign_of_life(now),
            // Its return is on its way, or will never come.
            Some(_) => std::mem::replace(&mut it.make, Make::Sylvite) != Make::Sylvite,
            None if is_lacking && it.make == Make::Unknown => {
                it.make = Make::Salt;
                true
            }
            None => false,
        });
    }

    /// The master knows for certain that this one has been gone for too long.
    /// Its job's own process may still be reporting, so this tells whether it counts as dead now.
    pub fn give_up_on(&mut self, minion: &str) -> bool {
        self.update(minion, Participant::give_up);
        self.minions.get(minion).is_some_and(|it| it.is_lost)
    }

    /// The master knows this without asking.
    pub fn runs_sylvite(&mut self, minion: &str) {
        self.update(minion, |it| std::mem::replace(&mut it.make, Make::Sylvite) != Make::Sylvite);
    }

    /// The minions that a question names, but that are not in the job so far.
    pub fn outsiders(&self, question: &Question) -> Names {
        let targets =
            self.numbers.get(question).and_then(|&it| self.topics[it].targets.as_ref().ok());
        let is_outside = |id: &&Arc<str>| self.minions.get(*id).is_none_or(|it| !it.is_expected);
        let mut names = Names::default();
        targets.into_iter().flatten().filter(is_outside).for_each(|id| names.push(&**id));
        names
    }

    pub fn tell(&mut self, minion: &str, tell: Tell, now: Instant) -> Reply {
        self.update(minion, |it| it.give_sign_of_life(now) | it.take_in(tell));
        let known = self.minions.get(minion);
        Reply::Heard {
            has_plan: known.is_some_and(Participant::has_plan),
            wanted: known.iter().flat_map(|it| it.wanted.iter().cloned()).collect(),
            beat: Self::beat(self.silence),
        }
    }

    /// The reply, and whether it lets the minion get on.
    pub fn ask(&mut self, minion: &str, ask: &Ask, now: Instant) -> (Reply, bool) {
        self.update(minion, |it| it.give_sign_of_life(now));
        let mut answers: Vec<_> = ask.questions.iter().map(|it| self.answer(it)).collect();
        if !ask.is_starting {
            let is_ready = answers.iter().any(Answer::is_complete);
            return (Reply::Answers(answers), is_ready);
        }
        for (question, answer) in ask.questions.iter().zip(&mut answers) {
            match self.joint(question) {
                Joint::Cyclic(path) => {
                    self.update(minion, |it| !std::mem::replace(&mut it.is_refused, true));
                    return (Reply::Cycle(path), true);
                }
                joint => answer.is_joined = joint == Joint::Sound,
            }
        }
        let is_ready = answers.iter().all(|answer| answer.is_joined);
        (Reply::Answers(answers), is_ready)
    }

    /// Gives up on the minions that have been silent for too long, and gives those to summon.
    pub fn check_on_minions(&mut self, now: Instant) -> Vec<Arc<str>> {
        let (mut due, mut is_news) = (Vec::new(), false);
        for (id, participant) in &mut self.minions {
            let was_lost = participant.is_lost;
            due.extend(participant.check_on(now, self.silence).then(|| id.clone()));
            is_news |= participant.is_lost != was_lost;
        }
        if is_news {
            self.revise();
        }
        due.sort();
        due
    }

    fn update(&mut self, minion: &str, change: impl FnOnce(&mut Participant) -> bool) {
        if self.minions.get_mut(minion).is_some_and(change) {
            self.revise();
        }
    }

    fn revise(&mut self) {
        self.revision += 1;
        self.answers.clear();
        self.joints = None;
    }

    fn answer(&mut self, question: &Question) -> Answer {
        let Some(&number) = self.numbers.get(question) else {
            return Answer::fault(
                "the job has more remote requisites than the master has room for",
            );
        };
        let work_out = || tally(&self.topics[number], &self.minions);
        self.answers.entry(number).or_insert_with(work_out).clone()
    }

    fn joint(&mut self, question: &Question) -> Joint {
        let Some(&number) = self.numbers.get(question) else { return Joint::Sound };
        let joints = self.joints.take().unwrap_or_else(|| {
            join::join(&self.topics.iter().map(|topic| self.node(topic)).collect::<Vec<_>>())
        });
        self.joints.insert(joints)[number].clone()
    }

    fn node<'a>(&'a self, topic: &'a Topic) -> Node<'a> {
        let (mut node, mut reached) = (Node::default(), HashSet::new());
        for minion in topic.targets.as_deref().unwrap_or_default() {
            let waits = self.minions.get(minion).and_then(|it| it.holding(&topic.id));
            node.is_open |= waits.is_none();
            for wait in waits.unwrap_or_default() {
                let to = self.numbers.get(&wait.question).filter(|to| reached.insert(**to));
                node.edges.extend(to.map(|&to| Edge { to, minion, id: &topic.id, wait }));
            }
        }
        node
    }
}

fn tally(topic: &Topic, minions: &HashMap<Arc<str>, Participant>) -> Answer {
    let targets = match &topic.targets {
        Ok(targets) if targets.is_empty() => return Answer::fault("the target matches no minion"),
        Ok(targets) => targets,
        Err(reason) => return Answer::fault(reason),
    };
    let mut answer = Answer::default();
    let members = targets.iter().filter_map(|id| Some((&**id, minions.get(id)?)));
    for (minion, participant) in members.filter(|(_, it)| it.is_expected) {
        answer.minions.push(minion);
        match participant.standing(&topic.id) {
            Standing::Pending => answer.pending.push(minion),
            Standing::Fault(reason) => answer.faults.push(format!("{minion} {reason}")),
            Standing::Finished(outcome) => {
                if outcome.result == Some(false) {
                    answer.failed.push(minion);
                }
                if !answer.outcomes.contains(&outcome) {
                    answer.outcomes.push(outcome);
                }
            }
        }
    }
    // They go unnamed, since a minion may read only within its own job.
    if answer.minions.count < targets.len() {
        answer
            .faults
            .push("the target matches a minion that is outside this job, or in a later batch");
    }
    answer
}
