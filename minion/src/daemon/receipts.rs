//! Tells a native master which jobs have come, and on each connection settles those that it has no
//! return for: they are run now, or accounted for.

use std::rc::Rc;
use std::time::Duration;

use proto::Jid;
use proto::message::{OpenJob, OpenJobs, Receipt, Request, why_not_stored};
use value::{Map, Value, map};

use super::link::Link;
use super::{Daemon, Input};
use crate::job::logbook::{self, Mark};
use crate::job::records::Record;
use crate::job::spool;

/// Most jobs have returned by then, which says more than a receipt.
const RECEIPT_DELAY: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub enum Errand {
    Acknowledge(Jid),
    /// Ask for the open jobs, from this cursor on.
    Ask(Option<i64>),
    Settle(OpenJobs),
}

impl Daemon {
    pub(super) fn on_errand(&mut self, peer: usize, errand: Errand) {
        match errand {
            Errand::Acknowledge(jid) if self.is_under_way(&jid) => {
                self.send_receipt(peer, &jid, Receipt::Received)
            }
            Errand::Acknowledge(_) => {}
            Errand::Ask(after) => self.ask_for_open_jobs(peer, after),
            Errand::Settle(page) => self.settle(peer, page),
        }
    }

    pub(super) fn acknowledge(&self, peer: usize, jid: &Jid) {
        if self.native_link(peer).is_some() {
            self.remind(RECEIPT_DELAY, Input::Errand(peer, Errand::Acknowledge(jid.clone())));
        }
    }

    /// One that is lost is made good at the next connection.
    pub(super) fn send_receipt(&self, peer: usize, jid: &Jid, receipt: Receipt) {
        if let Some(link) = self.native_link(peer) {
            link.post(Request::Receipts { jobs: map! { jid => receipt.name() } }, None);
        }
    }

    /// A master that has yet to give the first pillar is asked once it has.
    pub(super) fn ask_for_open_jobs(&self, peer: usize, after: Option<i64>) {
        let Some(link) = self.native_link(peer).filter(|_| !self.peers[peer].is_new) else {
            return;
        };
        tokio::task::spawn_local(async move {
            let reply = ask(&link, &Request::OpenJobs { after }).await;
            let page = reply.and_then(|it| OpenJobs::parse(it).map_err(|error| error.to_string()));
            carry_on(&link, peer, page.map(|page| Some(Errand::Settle(page)))).await;
        });
    }

    fn settle(&mut self, peer: usize, OpenJobs { jobs, next }: OpenJobs) {
        let Some(link) = self.native_link(peer) else { return };
        let mut receipts = Map::new();
        for open in jobs {
            let jid = open.jid.clone();
            receipts.extend(self.account_for(peer, open).map(|receipt| (jid, receipt.name())));
        }
        // "Not run" must hold after a power cut too.
        if receipts.values().any(|receipt| *receipt == Receipt::Missed.name()) {
            logbook::keep(&self.config);
        }
        tokio::task::spawn_local(async move {
            let told = match receipts.is_empty() {
                true => Ok(()),
                false => ask(&link, &Request::Receipts { jobs: receipts }).await.map(drop),
            };
            carry_on(&link, peer, told.map(|()| next.map(|_| Errand::Ask(next)))).await;
        });
    }

    /// `None` if the job itself will speak.
    fn account_for(&mut self, peer: usize, OpenJob { jid, job }: OpenJob) -> Option<Receipt> {
        if self.is_under_way(&jid) {
            return Some(Receipt::Received);
        }
        match (self.jobs.logbook.mark_of(&jid), job) {
            (Some(Mark::Taken), _) => Some(Receipt::Lost),
            (Some(Mark::Disowned), _) => Some(Receipt::Missed),
            (None, _) if self.jobs.has_come_lately(&jid) => None,
            (None, Some(job)) => {
                self.on_published(peer, job);
                None
            }
            (None, None) => {
                tracing::warn!("Job {jid} never came, and it is too late to run it");
                self.jobs.logbook.enter(&jid, Mark::Disowned);
                Some(Receipt::Missed)
            }
        }
    }

    /// In this order: a worker spools its return before it removes its record.
    fn is_under_way(&self, jid: &Jid) -> bool {
        self.jobs.is_running(jid)
            || Record::read(&self.config, jid).is_some()
            || spool::holds(&self.config, jid)
    }

    fn native_link(&self, peer: usize) -> Option<Rc<Link>> {
        let peer = &self.peers[peer];
        peer.link.clone().filter(|link| peer.is_connected && link.is_native())
    }
}

async fn ask(link: &Link, request: &Request) -> Result<Value, String> {
    let reply = link.ask(request, link.identity.config.link.request_channel_timeout).await;
    let reply = reply.map_err(|denial| denial.to_string())?;
    why_not_stored(&reply).map(String::from).map_or(Ok(reply), Err)
}

/// After a failure it starts over, which does no harm.
async fn carry_on(link: &Link, peer: usize, next: Result<Option<Errand>, String>) {
    let errand = match next {
        Ok(Some(errand)) => errand,
        Ok(None) => return,
        Err(why) => {
            tracing::warn!("Cannot settle open jobs with the master: {why}");
            tokio::time::sleep(RETRY_PAUSE).await;
            Errand::Ask(None)
        }
    };
    link.tell_daemon(Input::Errand(peer, errand)).await;
}
