//! `schedule`: reading and changing the daemon's schedule, or with `offline` its saved file.

mod change;
mod item;
mod read;

use api::{Args, Ctx, Module, Probe, Result, bail};
use value::{Map, Value, map};

use super::report::{Sources, tell_daemon};
use crate::dropin;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("schedule", &[
    change::ADD, change::MODIFY, change::DELETE, change::PURGE, change::ENABLE_JOB, change::DISABLE_JOB,
    change::ENABLE, change::DISABLE, change::SAVE, change::RELOAD, change::RUN_JOB, change::POSTPONE_JOB,
    change::SKIP_JOB, item::BUILD_SCHEDULE_ITEM, read::LIST, read::IS_ENABLED, read::JOB_STATUS,
    read::SHOW_NEXT_FIRE_TIME,
]);

const TAG: &str = "manage_schedule";

/// How a change is made.
#[derive(Args)]
struct Mode {
    /// Only says what would be done.
    test: bool,
    /// Also writes the schedule to `minion.d/_schedule.conf`, so that it outlasts a restart.
    #[default(true)]
    persist: bool,
    /// Changes only that file, for when the daemon is not running.
    offline: bool,
}

fn sources(cx: &Probe, offline: bool) -> Result<Sources> {
    match offline {
        true => Ok(Sources { opts: dropin::SCHEDULE.read(cx.config())?, pillar: Map::new() }),
        false => Sources::read(cx, TAG, "schedule", &cx.config().minion_jobs.schedule),
    }
}

impl Mode {
    /// Sets an entry, or with `None` removes it.
    fn store(&self, cx: &Ctx, name: &str, entry: Option<Value>) -> Result<()> {
        let mut sources = sources(cx, self.offline)?;
        if sources.pillar.contains_key(name)
            && !sources.opts.contains_key(name)
            && !schedule::is_option(name)
        {
            bail!("It comes from pillar, and can be changed only there.");
        }
        if self.offline {
            match entry {
                Some(entry) => sources.opts.insert(name, entry),
                None => sources.opts.remove(name),
            };
            return dropin::SCHEDULE.write(cx.config(), &sources.opts);
        }
        let func = if entry.is_some() { "modify" } else { "delete" };
        let request =
            map! { "func" => func, "name" => name, "schedule" => entry, "persist" => self.persist };
        tell_daemon(cx, TAG, request).map(drop)
    }
}
