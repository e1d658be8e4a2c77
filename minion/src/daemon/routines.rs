//! What the daemon does unasked.

use proto::message::Job;
use value::{Map, Value};

use super::Daemon;
use crate::job::Report;

impl Daemon {
    /// A job that no master published.
    fn own_job(&self, fun: &str, arg: Vec<Value>) -> Job {
        Job {
            jid: self.clock.next(),
            fun: fun.into(),
            arg,
            tgt: self.config.common.id.as_str().into(),
            tgt_type: "glob".into(),
            ret: String::new(),
            user: None,
            extra: Map::new(),
        }
    }

    pub(super) fn run_startup_states(&mut self, peer: usize) {
        let settings = &self.config.minion_jobs;
        if std::mem::replace(&mut self.has_started, true) {
            return;
        }
        let job = match settings.startup_states.as_str() {
            "" | "False" => return,
            "sls" => self.own_job("state.sls", vec![settings.sls_list.clone()]),
            "top" => self.own_job("state.top", vec![settings.top_file.as_str().into()]),
            _ => self.own_job("state.highstate", Vec::new()),
        };
        self.start(peer, job, Report::Unasked);
    }
}
