//! The record of the last highstate that was applied.

use std::path::PathBuf;

use api::{Commits, Probe, Result};
use value::{Map, map};

use crate::stored;

pub fn read(cx: &Probe) -> Result<Option<Map>> {
    stored::read(&path(cx))
}

/// `had_pillar` says that the run was given pillar of its own.
pub fn write(cx: &Probe, had_pillar: bool) -> Result<()> {
    let (config, job) = (cx.config(), cx.job());
    let record = map! {
        "jid" => &job.jid,
        "time" => jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "result" => job.retcode() == 0,
        "saltenv" => config.common.saltenv.as_ref(),
        "pillarenv" => config.pillar.pillarenv.as_ref(),
        "pillar_given" => had_pillar,
        "commits" => job.shared::<Commits>().all(),
    };
    stored::write(&path(cx), record)
}

fn path(cx: &Probe) -> PathBuf {
    cx.config().common.cachedir.join("last_highstate.p")
}
