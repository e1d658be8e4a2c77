//! `schedule.*` and `beacon.*`: what the minion daemon runs and watches.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, Value, map};

pub const SCHEDULE: Module = Module::new(
    "schedule",
    &[JobPresent::STATE, JobAbsent::STATE, JobEnabled::STATE, JobDisabled::STATE],
);
pub const BEACON: Module = Module::new(
    "beacon",
    &[BeaconPresent::STATE, BeaconAbsent::STATE, BeaconEnabled::STATE, BeaconDisabled::STATE],
);

/// Fails with the comment of a result that says it failed.
fn succeeded(result: Value) -> Result<Value> {
    match result.get("result") {
        Some(Value::Bool(false)) => bail!("{}", result.get("comment").unwrap_or(&Value::Null)),
        _ => Ok(result),
    }
}

/// One call to a function, with what to say before and after it.
struct Step {
    function: String,
    args: Args,
    would: String,
    did: String,
    changes: Map,
}

impl Step {
    fn plan<'a>(self, then: impl FnOnce(&Ctx) -> Result<String> + 'a) -> Plan<'a> {
        let Self { function, args, would, did, changes } = self;
        Plan::change(Outcome::pending(would).with_changes(changes.clone()), move |cx| {
            succeeded(cx.call(&function, args)?)?;
            Ok(Outcome::success(did + &then(cx)?).with_changes(changes))
        })
    }

    fn alone<'a>(self) -> Plan<'a> {
        self.plan(|_| Ok(String::new()))
    }
}

#[derive(Args)]
struct Job {
    /// The job's name in the schedule.
    name: String,
    /// Keeps the change over a restart of the minion.
    #[default(true)]
    persist: bool,
    /// Changes only the saved schedule, for when the daemon is not running.
    offline: bool,
}

impl Job {
    fn current(&self, cx: &Probe) -> Result<Option<Value>> {
        let args = Args::new()
            .with("show_all", true)
            .with("return_yaml", false)
            .with("offline", self.offline);
        Ok(cx.query("schedule.list", args)?.get(&self.name).cloned())
    }

    fn step(&self, function: &str, named: Map, would: &str, did: String, change: Value) -> Step {
        Step {
            function: format!("schedule.{function}"),
            args: Args::from(named)
                .arg(&self.name)
                .with("persist", self.persist)
                .with("offline", self.offline),
            would: format!("Job: {} would be {would} schedule.", self.name),
            did,
            changes: map! { &self.name => change },
        }
    }

    fn missing<'a>(&self) -> Plan<'a> {
        Plan::satisfied(format!("Job {} not present in schedule", self.name))
    }

    fn switch<'a>(&self, cx: &Probe, enabled: bool) -> Result<Plan<'a>> {
        let (verb, past) = verbs(enabled);
        let did = format!("{past} job {} from schedule", self.name);
        Ok(match self.current(cx)? {
            None => self.missing(),
            Some(job) if job.get("enabled").is_none_or(Value::is_truthy) == enabled => {
                Plan::satisfied(did)
            }
            Some(_) => self
                .step(
                    &format!("{verb}_job"),
                    Map::new(),
                    &format!("{verb}d in"),
                    did,
                    format!("{verb}d").into(),
                )
                .alone(),
        })
    }
}

fn verbs(enabled: bool) -> (&'static str, &'static str) {
    if enabled { ("enable", "Enabled") } else { ("disable", "Disabled") }
}

/// Makes sure that a job is in the minion's schedule, with exactly these settings.
#[derive(Args)]
#[args(state = "schedule.present")]
struct JobPresent {
    #[flatten]
    job: Job,
    /// `function`, `job_args`, `job_kwargs` and the timing, as for `schedule.add`.
    #[keywords]
    settings: Map,
}

impl State for JobPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (job, name, settings) = (&self.job, &self.job.name, self.settings.clone());
        let wanted = succeeded(
            cx.query("schedule.build_schedule_item", Args::from(settings.clone()).arg(name))?,
        )?;
        Ok(match job.current(cx)? {
            Some(current) if current == wanted => {
                Plan::satisfied(format!("Job {name} in correct state"))
            }
            Some(current) => {
                let change = map! { "old" => current, "new" => wanted }.into();
                job.step(
                    "modify",
                    settings,
                    "modified in",
                    format!("Modifying job {name} in schedule"),
                    change,
                )
                .alone()
            }
            None => job
                .step(
                    "add",
                    settings,
                    "added to",
                    format!("Adding new job {name} to schedule"),
                    "added".into(),
                )
                .alone(),
        })
    }
}

/// Makes sure that a job is not in the minion's schedule.
#[derive(Args)]
#[args(state = "schedule.absent", open)]
struct JobAbsent {
    #[flatten]
    job: Job,
}

impl State for JobAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (job, did) = (&self.job, format!("Removed job {} from schedule", self.job.name));
        Ok(match job.current(cx)? {
            Some(_) => {
                job.step("delete", Map::new(), "deleted from", did, "removed".into()).alone()
            }
            None => job.missing(),
        })
    }
}

#[derive(Args)]
struct Beacon {
    /// The beacon, or any name if `beacon_module` says which it is.
    name: String,
    /// Also writes all beacons to `minion.d/beacons.conf`, so that they outlast a restart.
    save: bool,
}

impl Beacon {
    fn current(&self, cx: &Probe) -> Result<Option<Value>> {
        Ok(cx
            .query("beacons.list", Args::new().with("return_yaml", false))?
            .get(&self.name)
            .cloned())
    }

    fn change(&self, function: &str, data: Option<Value>, change: &str, did: String) -> Plan<'_> {
        let step = Step {
            function: format!("beacons.{function}"),
            args: data.into_iter().fold(Args::new().arg(&self.name), Args::arg),
            would: format!("Beacon: {} would be {change}.", self.name),
            did,
            changes: map! { &self.name => change },
        };
        step.plan(|cx| self.save(cx))
    }

    /// A beacon that is as it should be may still be missing from the file.
    fn keep(&self, comment: String) -> Plan<'_> {
        Plan::delegate(move |cx| Ok(Outcome::success(comment + &self.save(cx)?)))
    }

    fn save(&self, cx: &Ctx) -> Result<String> {
        Ok(match (self.save, cx.scope.test) {
            (false, _) => String::new(),
            (true, true) => format!("\nBeacon {} would be saved", self.name),
            (true, false) => {
                succeeded(cx.call("beacons.save", Args::new())?)?;
                format!("\nBeacon {} saved", self.name)
            }
        })
    }

    fn switch(&self, cx: &Probe, enabled: bool) -> Result<Plan<'_>> {
        let (verb, past) = verbs(enabled);
        let Some(current) = self.current(cx)? else {
            return Ok(Plan::satisfied(format!("{} not a configured beacon", self.name)));
        };
        let is_enabled = current
            .as_list()
            .into_iter()
            .flatten()
            .filter_map(|it| it.get("enabled"))
            .all(Value::is_truthy);
        let did = format!("{past} {} from beacons", self.name);
        Ok(match is_enabled == enabled {
            true => self.keep(did),
            false => self.change(&format!("{verb}_beacon"), None, &format!("{verb}d"), did),
        })
    }
}

/// Makes sure that a beacon is running, with exactly these settings.
#[derive(Args)]
#[args(state = "beacon.present")]
struct BeaconPresent {
    #[flatten]
    beacon: Beacon,
    /// The beacon's own settings.
    #[keywords]
    settings: Map,
}

impl State for BeaconPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (beacon, name) = (&self.beacon, &self.beacon.name);
        let wanted: Value =
            self.settings.iter().map(|(key, value)| map! { key => value }).collect();
        Ok(match beacon.current(cx)? {
            Some(current) if current == wanted => {
                beacon.keep(format!("Job {name} in correct state"))
            }
            Some(_) => beacon.change(
                "modify",
                Some(wanted),
                "modified",
                format!("Modifying {name} in beacons"),
            ),
            None => {
                beacon.change("add", Some(wanted), "added", format!("Adding {name} to beacons"))
            }
        })
    }
}

/// Makes sure that a beacon is not configured.
#[derive(Args)]
#[args(state = "beacon.absent", open)]
struct BeaconAbsent {
    #[flatten]
    beacon: Beacon,
}

impl State for BeaconAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (beacon, name) = (&self.beacon, &self.beacon.name);
        Ok(match beacon.current(cx)? {
            Some(_) => {
                beacon.change("delete", None, "deleted", format!("Removed {name} from beacons"))
            }
            None => beacon.keep(format!("{name} not configured in beacons")),
        })
    }
}

macro_rules! switches {
    ($($(#[doc = $doc:literal])+ $state:ident $name:literal: $subject:ident $enabled:literal,)+) => {
        $(
            $(#[doc = $doc])+
            #[derive(Args)]
            #[args(state = $name, open)]
            struct $state {
                #[flatten]
                subject: $subject,
            }

            impl State for $state {
                fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
                    self.subject.switch(cx, $enabled)
                }
            }
        )+
    };
}

switches! {
    /// Makes sure that a scheduled job, if there is one of this name, is enabled.
    JobEnabled "schedule.enabled": Job true,
    /// Makes sure that a scheduled job, if there is one of this name, is disabled.
    JobDisabled "schedule.disabled": Job false,
    /// Makes sure that a beacon, if it is configured, is enabled.
    BeaconEnabled "beacon.enabled": Beacon true,
    /// Makes sure that a beacon, if it is configured, is disabled.
    BeaconDisabled "beacon.disabled": Beacon false,
}
