//! Sorts the lower master's events: which are returns, and which upper masters get each.

use std::collections::VecDeque;
use std::rc::Rc;

use proto::message::CENSUS_CHANGED;
use proto::{Jid, MinionId};
use value::{Map, Value};

use crate::answer::Answer;
use crate::lower::News;
use crate::upstream::Upstream;

/// For how many of the lower master's own jobs the record is at hand.
const RECENT_JOBS: usize = 256;
const RECORD_FIELDS: [&str; 6] = ["jid", "fun", "arg", "tgt", "tgt_type", "user"];

pub struct Traffic {
    upstreams: Vec<Rc<Upstream>>,
    passes_everything: bool,
    recent: VecDeque<Map>,
}

impl Traffic {
    pub fn new(upstreams: Vec<Rc<Upstream>>, passes_everything: bool) -> Self {
        Self { upstreams, passes_everything, recent: VecDeque::new() }
    }

    pub fn hear(&mut self, news: News) {
        let event = match news {
            News::Event(event) if event.tag != CENSUS_CHANGED => event,
            _ => return self.catch_up(matches!(news, News::Listening)),
        };
        let tag = event.tag.clone();
        let (jid, topic) = tag.strip_prefix("salt/job/").and_then(|it| it.split_once('/')).unzip();
        let sent_it = |it: &&Rc<Upstream>| jid.is_some_and(|jid| it.journal.borrow().knows(jid));
        let mut audience: Vec<_> = self.upstreams.iter().filter(sent_it).cloned().collect();
        let is_own = audience.is_empty();
        if is_own && self.passes_everything {
            audience.clone_from(&self.upstreams);
        }
        match (jid, topic) {
            (_, Some("publish")) if !is_own => return,
            (_, Some("new")) if is_own => self.remember(&event.data),
            (Some(jid), Some(topic)) => {
                if let Some(answer) = self.answer(jid, topic, &event.data, is_own) {
                    return audience.iter().for_each(|it| it.queue_answer(answer.clone()));
                }
            }
            _ => {}
        }
        audience.iter().for_each(|upstream| upstream.queue_event(event.clone()));
    }

    fn catch_up(&self, has_missed_events: bool) {
        for upstream in &self.upstreams {
            upstream.census_is_due.set(true);
            upstream.has_missed_returns.update(|missed| missed || has_missed_events);
            upstream.has_work.notify_one();
        }
    }

    fn remember(&mut self, announcement: &Map) {
        self.recent.truncate(RECENT_JOBS - 1);
        self.recent.push_front(record(announcement));
    }

    fn answer(&self, jid: &str, topic: &str, data: &Map, is_own: bool) -> Option<Answer> {
        let minion = MinionId::new(topic.strip_prefix("ret/")?).ok()?;
        data.get("return")?;
        let announced = self.recent.iter().find(|job| job.get_str("jid") == Some(jid));
        // A job that a minion began itself is announced only by its return.
        let job = is_own.then(|| announced.cloned().unwrap_or_else(|| record(data)));
        Some(Answer::new(Jid::new(jid).ok()?, minion, data.clone(), job.unwrap_or_default()))
    }
}

fn record(event: &Map) -> Map {
    let kept = |name: &Value| name.as_str().is_some_and(|name| RECORD_FIELDS.contains(&name));
    event.iter().filter(|(name, _)| kept(name)).collect()
}
