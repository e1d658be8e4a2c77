//! Hands an upper master's jobs to the lower one, and says what became of each.

use std::rc::Rc;
use std::time::Duration;

use minion::{Heard, Hearing};
use proto::event::Event;
use proto::message::{EventBatch, FROM_ABOVE, Job, Publish, PublishReply, Request};
use value::{Map, Value, map};

use crate::upstream::Upstream;

const GREETING_PATIENCE: Duration = Duration::from_secs(10);

impl Upstream {
    pub async fn descend(self: Rc<Self>, mut hearing: Hearing) {
        while let Some(heard) = hearing.next().await {
            match heard {
                Heard::Connected => self.on_connected().await,
                Heard::Disconnected => self.is_connected.set(false),
                Heard::Job(job) => self.pass_down(job).await,
            }
            self.has_work.notify_one();
        }
    }

    async fn on_connected(&self) {
        // It may be a master that has just started.
        *self.census.lock().await = Value::Null;
        self.census_is_due.set(true);
        self.is_connected.set(true);
        self.has_work.notify_one();
        let id = self.link.id();
        for tag in ["syndic_start".into(), format!("salt/syndic/{id}/start")] {
            let greeting = EventBatch::one(tag, format!("Syndic {id} started"));
            if let Err(error) = self.link.ask(&Request::Events(greeting), GREETING_PATIENCE).await {
                tracing::warn!("Cannot greet {}: {error}", self.link.name());
            }
        }
    }

    async fn pass_down(&self, job: Job) {
        let mut passed: Vec<Value> =
            Value::from(job.extra.get(FROM_ABOVE)).to().unwrap_or_default();
        let master_id = self.lower.config.master.master_id.as_deref();
        let came_from_below = master_id.is_some() && job.extra.get_str("master_id") == master_id;
        if came_from_below || passed.iter().any(|id| *id == self.link.id()) {
            return tracing::debug!("Job {} has been here before", job.jid);
        }
        passed.push(self.link.id().into());
        self.journal.borrow_mut().begin(&job.jid);
        let mut receipt = map! { "jid" => &job.jid, "minions" => value::list![], "from" => "" };
        let (minions, may_be_more) = match self.lower.publish(publication(&job, passed)).await {
            PublishReply::Published { minions, tiers, .. } => {
                receipt.extend(map! { "minions" => &minions[..], "syndics" => &tiers.awaited[..] });
                let is_partial = self.lower.may_hide_minions();
                receipt.retain(|name, _| !(is_partial && *name == "from"));
                (minions, is_partial || !tiers.awaited.is_empty())
            }
            PublishReply::NoMatch { .. } => Default::default(),
            PublishReply::Refused { message, .. } => {
                tracing::error!("Job {} was not published here: {message}", job.jid);
                receipt.insert("refused", refusal(&job, &message));
                Default::default()
            }
        };
        self.journal.borrow_mut().expect(&job.jid, &minions, may_be_more);
        // Under the bare id, which is where the masters and clients of every Salt release look.
        self.queue_event(Event::stamped(job.jid.as_str(), receipt));
    }
}

fn publication(job: &Job, passed: Vec<Value>) -> Publish {
    let mut kwargs = job.extra.clone();
    kwargs.insert(FROM_ABOVE, passed);
    Publish {
        tgt: job.tgt.clone(),
        tgt_type: job.tgt_type.clone(),
        fun: job.fun.clone(),
        arg: job.arg.clone(),
        ret: job.ret.clone(),
        jid: Some(job.jid.clone()),
        user: Some(job.user.clone().unwrap_or_else(client::login::account)),
        to: kwargs.remove("to").unwrap_or_default(),
        kwargs,
    }
}

/// With the target, from which the upper master works out who will now never answer.
fn refusal(job: &Job, message: &str) -> Map {
    map! {
        "message" => message,
        "tgt" => &job.tgt,
        "tgt_type" => &job.tgt_type,
        "delimiter" => job.extra.get("delimiter"),
    }
}
