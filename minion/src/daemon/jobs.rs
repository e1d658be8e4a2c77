//! Decides which jobs to run, and sees that each ends in exactly one return.

use std::collections::{HashSet, VecDeque};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use api::{Ctx, Services};
use proto::Jid;
use proto::message::{EventBatch, Job, Receipt, Request, Return};
use target::{Known, Options, Target};
use value::{Map, Value, map};

use super::{Daemon, Input};
use crate::job::logbook::{Logbook, Mark};
use crate::job::records::{self, Process, Record};
use crate::job::spool::{self, Entry};
use crate::job::{
    Report, Task, answers_inline, cache_return, execute, finished, interrupted, not_run,
};

/// The most jobs that wait for a first pillar, and for a turn under `process_count_max`.
const MOST_WAITING: usize = 1000;
/// Only its parent can wait for a process, so an earlier daemon's jobs have to be looked at.
const ADOPTED_CHECK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Jobs {
    /// The jobs that had a process, or waited for one. The others only look, and may be repeated.
    pub(super) logbook: Logbook,
    recent: VecDeque<Jid>,
    running: HashSet<Jid>,
    queued: VecDeque<(usize, Job, Report)>,
}

impl Jobs {
    pub(super) fn is_running(&self, jid: &Jid) -> bool {
        self.running.contains(jid)
    }

    pub(super) fn has_come_lately(&self, jid: &Jid) -> bool {
        self.recent.contains(jid)
    }
}

impl Daemon {
    pub(super) fn on_published(&mut self, peer: usize, job: Job) {
        let Some(pillar) = self.peers[peer].pillar.as_ref().filter(|_| !self.peers[peer].is_new)
        else {
            return match self.peers[peer].held.len() {
                ..MOST_WAITING => self.peers[peer].held.push_back(job),
                _ => tracing::error!("Dropped job {}: too many are waiting for pillar", job.jid),
            };
        };
        let is_target = self.is_target(&job, pillar);
        if !is_target && !self.has_had(&job.jid) {
            return self.send_receipt(peer, &job.jid, Receipt::Declined);
        }
        if !is_target || self.is_repeat(&job.jid) {
            return;
        }
        let user = job.user.as_deref().unwrap_or("unknown");
        tracing::info!("User {user} Executing command {} with jid {}", job.fun, job.jid);
        if job.extra.get("start_event").is_some_and(Value::is_truthy) {
            self.announce_job(peer, &job);
        }
        self.start(peer, job, Report::Published);
    }

    fn is_target(&self, job: &Job, pillar: &Map) -> bool {
        let nodegroups = Some(&self.config.common.nodegroups);
        let options = Options { delimiter: job.extra.get_str("delimiter"), nodegroups };
        let grains = self.grains.clone().unwrap_or_default();
        let minion = Known { id: &self.config.common.id, grains: &grains, pillar };
        let target = Target::parse(&job.tgt, &job.tgt_type, &options);
        let target =
            target.inspect_err(|error| tracing::error!("The target of job {}: {error}", job.jid));
        target.is_ok_and(|target| target.matches(&minion))
    }

    fn has_had(&self, jid: &Jid) -> bool {
        let jobs = &self.jobs;
        jobs.has_come_lately(jid) || jobs.is_running(jid) || jobs.logbook.mark_of(jid).is_some()
    }

    fn is_repeat(&mut self, jid: &Jid) -> bool {
        if self.has_had(jid) {
            return true;
        }
        let recent = &mut self.jobs.recent;
        recent.push_back(jid.clone());
        if recent.len() > self.config.minion_jobs.minion_jid_queue_hwm {
            recent.pop_front();
        }
        false
    }

    fn announce_job(&self, peer: usize, job: &Job) {
        let id = &self.config.common.id;
        let mut data = map! { "id" => id };
        let shown = ["jid", "fun", "tgt", "tgt_type", "user", "master_id", "metadata"];
        data.extend(
            job.to_load().into_iter().filter(|(name, _)| shown.iter().any(|it| name == it)),
        );
        let event = EventBatch::one(format!("salt/job/{}/start/{id}", job.jid), data);
        self.peers[peer]
            .link
            .iter()
            .for_each(|link| link.post(Request::Events(event.clone()), None));
    }

    /// A context with the daemon's grains and pillar, and no master.
    pub(super) fn context(&self, peer: usize, job: api::Job) -> Ctx {
        let mut services = Services::clone(&self.services);
        if let Some(grains) = &self.grains {
            services.grains = Arc::new(grains.clone());
        }
        let pillar = self.peers[peer].pillar.clone().unwrap_or_default();
        Ctx::new(self.config.clone(), Arc::new(services), job).with_pillar(pillar)
    }

    pub(super) fn start(&mut self, peer: usize, job: Job, report: Report) {
        let cx = self.context(peer, api::Job::new(job.jid.as_str(), job.to_load()));
        let has_grains = self.grains.is_some() && !self.config.minion_jobs.grains_refresh_pre_exec;
        if has_grains && answers_inline(&cx, &job) {
            return self.send_return(peer, &job, report, execute(&cx, &job, report));
        }
        if report == Report::Published {
            self.jobs.logbook.enter(&job.jid, Mark::Taken);
            self.acknowledge(peer, &job.jid);
        }
        let limit =
            usize::try_from(self.config.minion_jobs.process_count_max).ok().filter(|it| *it > 0);
        // These are how an operator makes room.
        let ends_jobs = job
            .fun
            .as_str()
            .is_some_and(|fun| fun.starts_with("saltutil.") && fun.contains("_job"));
        if limit.is_none_or(|limit| self.jobs.running.len() < limit) || ends_jobs {
            self.launch(peer, job, report);
        } else if self.jobs.queued.len() < MOST_WAITING {
            self.record(peer, &job, report, None);
            self.jobs.queued.push_back((peer, job, report));
        } else {
            let why = format!("{MOST_WAITING} others are waiting under process_count_max.");
            self.send_return(peer, &job, report, not_run(&job, report, &why));
        }
    }

    fn launch(&mut self, peer: usize, job: Job, report: Report) {
        let (order, jid) = (self.order(peer, Task::Run(job.clone(), report)), job.jid.clone());
        match self
            .spawn(&order, |output| Input::Exited { jid, status: output.ok().map(|it| it.status) })
        {
            Ok(pid) => {
                self.record(peer, &job, report, Some(pid));
                self.jobs.running.insert(job.jid);
            }
            Err(error) => {
                records::remove(&self.config, &job);
                let why = format!("the minion cannot start a process: {error}");
                self.send_return(peer, &job, report, not_run(&job, report, &why));
            }
        }
    }

    fn record(&self, peer: usize, job: &Job, report: Report, worker: Option<u32>) {
        let link = self.peers[peer].link.as_ref().filter(|_| report == Report::Published);
        let record = Record {
            job: job.clone(),
            report,
            master: link.map(|link| link.master()).unwrap_or_default(),
            owner: Process::of(worker.unwrap_or_else(std::process::id)),
            is_queued: worker.is_none(),
        };
        // The job still runs: it may be the one that frees the disk.
        if let Err(error) = record.write(&self.config) {
            tracing::error!("Job {} cannot be listed as running: {error}", job.jid);
        }
    }

    fn send_return(&self, peer: usize, job: &Job, report: Report, ret: Return) {
        cache_return(&self.config, &job.jid, &ret);
        if let Some(link) = self.peers[peer].link.as_ref().filter(|_| report != Report::Never) {
            link.post(Request::Return(ret), Some(job.jid.clone()));
        }
    }

    pub(super) fn on_exited(&mut self, jid: &Jid, status: Option<ExitStatus>) {
        self.jobs.running.remove(jid);
        if let Some(record) = Record::read(&self.config, jid) {
            self.report_unfinished(record, status);
        }
        if spool::holds(&self.config, jid) {
            self.resend();
        }
        while let Some((peer, job, report)) = self.jobs.queued.pop_front() {
            // Without its record, it has been killed while it waited.
            if Record::read(&self.config, &job.jid).is_some() {
                return self.launch(peer, job, report);
            }
            let why = "it was cancelled while it waited for its turn.";
            self.send_return(peer, &job, report, not_run(&job, report, why));
        }
    }

    /// A worker removes its record last, so one that is left means that the worker was cut short.
    fn report_unfinished(&self, record: Record, status: Option<ExitStatus>) {
        let Record { job, report, master, is_queued, .. } = record;
        let has_master = self.peers[0].link.is_some();
        if has_master && report != Report::Never && !spool::holds(&self.config, &job.jid) {
            let ret = match is_queued {
                true => not_run(&job, report, "the minion stopped before its turn came."),
                false => {
                    let why = cause(status) + &finished::account(&self.config, &job.jid);
                    interrupted(&job, report, &why)
                }
            };
            Entry { master, ret }.leave(&self.config, &job.jid);
        }
        records::remove(&self.config, &job);
    }

    /// Takes over the jobs of an earlier daemon, and reports those that have died since.
    pub(super) fn adopt_jobs(&mut self) {
        self.jobs.logbook = Logbook::open(&self.config);
        for record in records::all(&self.config) {
            if !record.owner.is_alive() {
                self.report_unfinished(record, None);
                continue;
            }
            let (owner, jid, inputs) = (record.owner, record.job.jid, self.inputs.clone());
            self.jobs.running.insert(jid.clone());
            tokio::task::spawn_local(async move {
                while owner.is_alive() {
                    tokio::time::sleep(ADOPTED_CHECK).await;
                }
                inputs.send(Input::Exited { jid, status: None }).await.is_ok()
            });
        }
    }
}

fn cause(status: Option<ExitStatus>) -> String {
    match (status, status.and_then(|status| status.signal())) {
        (_, Some(signal)) => format!("its process was ended by signal {signal}."),
        (Some(status), None) => format!("its process ended with {status}."),
        (None, None) => "its process is gone. The host may have restarted.".into(),
    }
}
