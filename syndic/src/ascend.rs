//! Sends an upper master what waits for it: the census first, so that it knows the minions, then
//! events, then returns. There is no timer: a request takes whatever came during the last.

use std::rc::Rc;
use std::time::Duration;

use api::{Result, bail};
use proto::message::{Errand, EventBatch, Request, Unanswered, why_not_stored};
use proto::zmtp::Backoff;
use tokio::time::timeout;
use value::Value;

use crate::answer::{self, Answer};
use crate::upstream::Upstream;

const PATIENCE: Duration = Duration::from_secs(60);

impl Upstream {
    pub async fn ascend(self: Rc<Self>) {
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(10));
        loop {
            if !self.is_connected.get() {
                self.spool_answers();
            } else if let Err(error) = self.send_all().await {
                tracing::warn!(
                    "Cannot report to {}, and will try again: {error}",
                    self.link.name()
                );
                let _ = timeout(backoff.pause(), self.spool_while_connected()).await;
                continue;
            }
            backoff.reset();
            self.has_work.notified().await;
        }
    }

    async fn spool_while_connected(&self) {
        while self.is_connected.get() {
            self.spool_answers();
            self.has_work.notified().await;
        }
    }

    async fn send_all(&self) -> Result<()> {
        loop {
            // Taken before the census, which then covers every minion in them.
            let (events, answers) = (self.events.borrow_mut().next_batch(), self.next_answers());
            let is_idle = events.is_none() && answers.is_none();
            let sent = async {
                self.send_census(false).await?;
                if let Some(events) = events {
                    let events = events.into_iter().map(|it| (it.tag, it.data.into())).collect();
                    let pretag = Some(format!("syndic/{}", self.link.id()));
                    self.ask(&Request::Events(EventBatch::Many { events, pretag })).await?;
                }
                self.send_answers(answers.as_deref().unwrap_or_default()).await
            };
            if let Err(error) = sent.await {
                answers.inspect(|batch| self.spool_batch(batch));
                return Err(error);
            }
            if !self.send_backlog().await? && is_idle {
                return Ok(());
            }
        }
    }

    /// One step of catching up. Returns whether there was any to take.
    async fn send_backlog(&self) -> Result<bool> {
        let batch = self.spool.borrow_mut().first();
        if let Some(batch) = batch {
            self.send_answers(&batch).await?;
            self.spool.borrow_mut().remove_first();
            return Ok(true);
        }
        if self.has_missed_returns.replace(false) {
            self.fetch_missed().await.inspect_err(|_| self.has_missed_returns.set(true))?;
            return Ok(true);
        }
        Ok(false)
    }

    async fn fetch_missed(&self) -> Result<()> {
        let open = self.journal.borrow().open_jobs();
        for jid in open {
            let Some(answers) = self.lower.stored_answers(&jid).await? else {
                self.journal.borrow_mut().forget_stale(&jid);
                continue;
            };
            for answer in answers {
                self.send_answers(&[answer]).await?;
            }
        }
        Ok(())
    }

    async fn send_answers(&self, answers: &[Answer]) -> Result<()> {
        let is_new = |it: &&Answer| !self.journal.borrow().is_delivered(&it.jid, &it.minion);
        let answers: Vec<_> = answers.iter().filter(is_new).cloned().collect();
        if answers.is_empty() {
            return Ok(());
        }
        let reply = self.ask(&answer::request(self.link.id(), &answers)).await?;
        if let Some(why) = why_not_stored(&reply) {
            bail!("it has not taken the returns: {why}");
        }
        for same_job in answers.chunk_by(|one, other| one.jid == other.jid) {
            let minions = same_job.iter().map(|it| it.minion.as_str());
            self.journal.borrow_mut().note_delivered(&same_job[0].jid, minions);
        }
        Ok(())
    }

    /// Unless `always`, only if the lower master has announced a change.
    pub async fn send_census(&self, always: bool) -> Result<()> {
        let mut cursor = self.census.lock().await;
        if !(self.census_is_due.replace(false) || always) {
            return Ok(());
        }
        self.send_pages(&mut cursor).await.inspect_err(|_| self.census_is_due.set(true))
    }

    async fn send_pages(&self, cursor: &mut Value) -> Result<()> {
        while let Some(mut page) = self.lower.census(cursor).await {
            let reached = page.remove("cursor").unwrap_or_default();
            let has_more = page.remove("more").is_some_and(|more| more.is_truthy());
            if reached != *cursor {
                let reply = self.ask(&Request::SyndicCensus { page }).await?;
                match Errand::outcome(&reply) {
                    Ok(_) | Err(Unanswered::NotUnderstood) => *cursor = reached,
                    Err(why) => bail!("{why}"),
                }
            }
            if !has_more {
                break;
            }
        }
        Ok(())
    }

    async fn ask(&self, request: &Request) -> Result<Value> {
        self.link.ask(request, PATIENCE).await
    }
}
