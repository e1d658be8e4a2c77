//! What the daemon does unasked: startup states, the schedule and beacons.

use std::time::Duration;

use api::{Args, Context, Result, bail};
use config::Config;
use jiff::{Timestamp, ZonedDateTime};
use proto::message::Job;
use schedule::{Call, Scheduler};
use value::{Map, Value, list, map};

use super::{Daemon, Input};
use crate::beacons::Watcher;
use crate::dropin;
use crate::functions::mine;
use crate::job::{Report, records};

/// Timers do not follow the wall clock when it is set or the host sleeps, so none runs longer.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Routines {
    /// From the configuration, with the changes made since. Pillar's entries are never copied here.
    schedule: Map,
    beacons: Map,
    scheduler: Scheduler,
    /// So that a refresh does not log them all again.
    faults: Vec<String>,
    watcher: Option<Watcher>,
    has_run_startup_states: bool,
}

impl Routines {
    pub fn new(config: &Config) -> Self {
        let mut schedule = config.minion_jobs.schedule.clone();
        // Salt saves its own housekeeping among the user's entries.
        schedule.retain(|name, _| {
            !(*name == "__mine_interval" || name.to_string().starts_with("__master_"))
        });
        Self { schedule, beacons: config.minion_jobs.beacons.clone(), ..Self::default() }
    }

    pub async fn next_due(&self) {
        let Some(due) = self.scheduler.next_due() else { return std::future::pending().await };
        let wait = Duration::try_from(due.duration_since(Timestamp::now())).unwrap_or_default();
        tokio::time::sleep(wait.min(LONGEST_SLEEP)).await;
    }
}

impl Daemon {
    /// A job that no master published.
    fn own_job(&self, fun: &str, arg: Vec<Value>, extra: Map) -> Job {
        let (jid, tgt) = (self.clock.next(), self.config.common.id.as_str().into());
        Job {
            jid,
            fun: fun.into(),
            arg,
            tgt,
            tgt_type: "glob".into(),
            ret: String::new(),
            user: None,
            extra,
        }
    }

    pub(super) fn run_startup_states(&mut self, peer: usize) {
        let settings = &self.config.minion_jobs;
        if std::mem::replace(&mut self.routines.has_run_startup_states, true) {
            return;
        }
        let (fun, arg) = match settings.startup_states.as_str() {
            "" | "False" => return,
            "sls" => ("state.sls", vec![settings.sls_list.clone()]),
            "top" => ("state.top", vec![settings.top_file.as_str().into()]),
            _ => ("state.highstate", Vec::new()),
        };
        self.start(peer, self.own_job(fun, arg, Map::new()), Report::Unasked);
    }

    fn in_pillar(&self, key: &str) -> Map {
        let pillar = self.peers[self.home()].pillar.as_ref();
        pillar.and_then(|pillar| pillar.get(key)?.as_map()).cloned().unwrap_or_default()
    }

    /// Call it whenever their sources may have changed.
    pub(super) fn reload_routines(&mut self) {
        let (settings, is_ready) =
            (&self.config.minion_jobs, self.peers[self.home()].pillar.is_some());
        let (schedules, watches) =
            (settings.scheduler_before_connect, settings.beacons_before_connect);
        if is_ready || schedules {
            self.reload_schedule();
        }
        if is_ready || watches {
            self.reload_beacons();
        }
    }

    fn reload_schedule(&mut self) {
        let sources =
            [self.in_pillar("schedule"), self.housekeeping(), self.routines.schedule.clone()];
        let in_grains =
            self.grains.as_ref().and_then(|grains| grains.get("whens")?.as_map()).cloned();
        let whens = in_grains.into_iter().flatten().chain(self.in_pillar("whens")).collect();
        let schedule: Map = sources.into_iter().flatten().collect();
        let faults = self.routines.scheduler.load(&schedule, &whens, &ZonedDateTime::now());
        faults
            .iter()
            .filter(|it| !self.routines.faults.contains(it))
            .for_each(|it| tracing::error!("{it}"));
        self.routines.faults = faults;
    }

    /// The entries that settings stand for.
    fn housekeeping(&self) -> Map {
        let (settings, pillar) = (&self.config.minion_jobs, self.peers[self.home()].pillar.clone());
        let every = |minutes: f64, function: &str, rest: Map| {
            let entry = map! { "function" => function, "minutes" => minutes, "return_job" => false, "run_on_start" => false };
            (minutes > 0.0).then(|| entry.into_iter().chain(rest).collect::<Map>())
        };
        let has_mine = settings.mine_enabled
            && !mine::configured(&self.config, &pillar.unwrap_or_default()).is_empty();
        let mine = map! { "run_on_start" => true, "maxrunning" => 2, "return_job" => settings.mine_return_job };
        let ping = map! { "args" => list!["ping", "minion_ping"] };
        let entries = [
            (
                "__mine_interval",
                every(settings.mine_interval, "mine.update", mine).filter(|_| has_mine),
            ),
            (
                "__update_grains",
                every(
                    settings.grains_refresh_every.unsigned_abs() as f64,
                    "saltutil.refresh_grains",
                    Map::new(),
                ),
            ),
            ("__ping", every(self.config.link.ping_interval.into(), "event.fire_master", ping)),
        ];
        entries.into_iter().filter_map(|(name, entry)| Some((name, entry?))).collect()
    }

    fn reload_beacons(&mut self) {
        let beacons: Map = self.in_pillar("beacons").iter().chain(&self.routines.beacons).collect();
        if self.routines.watcher.is_none() && !beacons.is_empty() {
            let inputs = self.inputs.clone();
            let started =
                Watcher::start(move |events| drop(inputs.blocking_send(Input::Beacons(events))));
            self.routines.watcher =
                started.inspect_err(|error| tracing::error!("Cannot start beacons: {error}")).ok();
        }
        if let Some(watcher) = &self.routines.watcher {
            // Beacons call only what the administrator has configured them to.
            let cx = self.context(self.home(), api::Job::default());
            watcher.configure(
                cx.with_services(|services| services.registry = self.unrestricted.clone()),
                beacons,
            );
        }
    }

    pub(super) fn run_due(&mut self) {
        for call in self.routines.scheduler.take_due(&ZonedDateTime::now()) {
            self.run_scheduled(call);
        }
    }

    fn run_scheduled(&mut self, call: Call) {
        let Call { name, function, args, kwargs, max_running, return_job, metadata, returner } =
            call;
        let is_earlier_run =
            |record: &&records::Record| record.job.extra.get_str("schedule") == Some(&name);
        if max_running.is_some_and(|most| {
            records::running(&self.config).iter().filter(is_earlier_run).count() >= most
        }) {
            return tracing::info!("Skipped the scheduled job '{name}': it is at its maxrunning");
        }
        let mut extra = map! { "schedule" => &name };
        extra.extend(metadata.map(|metadata| ("metadata", stamped(metadata))));
        let mut job =
            self.own_job(&function, Args { positional: args, named: kwargs }.to_wire(), extra);
        let (returners, options) = returner.unwrap_or_default();
        job.ret = returners;
        job.extra.extend(options);
        tracing::info!("Running scheduled job: {name} with jid {}", job.jid);
        let report = match return_job {
            _ if return_job == "nocache" => Report::Uncached,
            _ if return_job.is_truthy() => Report::Unasked,
            _ => Report::Never,
        };
        self.start(self.home(), job, report);
    }

    /// Answers the `schedule` functions.
    pub(super) fn manage_schedule(&mut self, request: &Map) -> Result<Map> {
        let name = request.get_str("name").unwrap_or_default();
        let mut changed = self.routines.schedule.clone();
        match request.get_str("func").unwrap_or_default() {
            "list" => {
                let own: Map = self.housekeeping().into_iter().chain(changed).collect();
                return Ok(map! { "opts" => own, "pillar" => self.in_pillar("schedule") });
            }
            "job_status" => {
                let format = request.get_str("time_fmt").unwrap_or(schedule::TIME_FORMAT);
                return Ok(self.routines.scheduler.status(
                    name,
                    ZonedDateTime::now().time_zone(),
                    format,
                ));
            }
            "run_job" => {
                let call = self
                    .routines
                    .scheduler
                    .call(name)
                    .context(|| format!("'{name}' cannot run; see the log"))?;
                self.run_scheduled(call.clone());
                return Ok(Map::new());
            }
            "modify" => drop(changed.insert(name, request.get("schedule"))),
            "delete" => drop(changed.remove(name)),
            "reload" => changed.extend(dropin::SCHEDULE_BY_HAND.read(&self.config)?),
            "save_schedule" => {}
            other => bail!("'{other}' is not a way to manage the schedule"),
        }
        if request.get("persist").is_some_and(Value::is_truthy) {
            dropin::SCHEDULE.write(&self.config, &changed)?;
        }
        self.routines.schedule = changed;
        self.reload_routines();
        Ok(Map::new())
    }

    /// Answers the `beacons` functions.
    pub(super) fn manage_beacons(&mut self, request: &Map) -> Result<Map> {
        let (name, beacons) =
            (request.get_str("name").unwrap_or_default(), &mut self.routines.beacons);
        match request.get_str("func").unwrap_or_default() {
            "list" => {
                return Ok(
                    map! { "opts" => beacons.clone(), "pillar" => self.in_pillar("beacons") },
                );
            }
            "modify" => drop(beacons.insert(name, request.get("beacon_data"))),
            "delete" => drop(beacons.remove(name)),
            "reset" => *beacons = Map::new(),
            other => bail!("'{other}' is not a way to manage beacons"),
        }
        self.reload_routines();
        Ok(Map::new())
    }
}

/// Adds the time of the run, under Salt's keys.
fn stamped(mut metadata: Map) -> Map {
    let now = ZonedDateTime::now();
    metadata.insert("_TOS", now.strftime("%z").to_string());
    metadata.insert("_TS", now.strftime("%a %b %e %H:%M:%S %Y").to_string());
    metadata.insert("_TT", now.timestamp().strftime("%Y %B %d %a %H %m").to_string());
    metadata
}
