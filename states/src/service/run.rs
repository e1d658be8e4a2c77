//! Whether a service runs now.

use std::time::Duration;

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use value::{Value, map};

use super::boot::{Boot, BootOptions};
use super::{is, mask, not_yet_present, unavailable};
use crate::forward::has_function;

#[derive(Args)]
#[args(inert("timeout"))]
struct Service {
    /// The service.
    name: String,
    /// Whether it starts at boot. The default is to leave that as it is.
    enable: Option<bool>,
    /// Without systemd, a pattern for its process, in place of asking its init script.
    sig: Option<String>,
    /// Seconds to wait after starting or stopping it.
    #[default]
    init_delay: Value,
    /// systemd: does not wait until it has started or stopped.
    no_block: Option<bool>,
    /// A common slip for `enable`, which fails the state.
    enabled: Option<Value>,
    #[flatten]
    boot_options: BootOptions,
}

impl Service {
    /// The result, if the service cannot be managed at all.
    fn obstacle(&self, cx: &Probe, should_run: bool) -> Result<Option<Outcome>> {
        let name = &self.name;
        if self.enabled.is_some() {
            bail!(
                "Service {name} uses non-existent option \"enabled\".  Perhaps \"enable\" option \
                 was intended?"
            );
        }
        if has_function(cx, "service.offline")
            && cx.query("service.offline", Args::new())?.is_truthy()
        {
            return Ok(Some(Outcome::success("Running in OFFLINE mode. Nothing to do")));
        }
        Ok((!is(cx, "available", name)?).then(|| match (cx.scope.test, should_run) {
            (true, true) => Outcome::pending(not_yet_present(name, "started")),
            (true, false) => Outcome::pending(not_yet_present(name, "stopped")),
            (false, _) => Outcome::new(Some(!should_run), unavailable(name)),
        }))
    }

    fn is_running(&self, cx: &Probe) -> Result<bool> {
        let args = Args::new().arg(&self.name).arg(self.sig.as_ref());
        Ok(cx.query("service.status", args)?.is_truthy())
    }

    fn boot(&self) -> Option<Boot<'_>> {
        Some(Boot { name: &self.name, enable: self.enable?, options: &self.boot_options })
    }

    /// For a service that already runs, or not, as it should.
    fn plan_boot(&self, cx: &Probe, otherwise: String) -> Result<Plan<'_>> {
        match self.boot().map(|boot| boot.plan(cx, None)).transpose()? {
            Some(plan @ Plan::Change { .. }) => Ok(plan),
            _ => Ok(Plan::satisfied(otherwise)),
        }
    }

    /// Starts, stops or reloads it, and waits out `init_delay`.
    fn control(&self, cx: &Ctx, action: &str) -> Result<bool> {
        let delay: Option<Duration> = self.init_delay.to().context(|| "Argument 'init_delay'")?;
        let mut args = Args::new().arg(&self.name);
        args.named.extend(self.no_block.map(|no_block| ("no_block", no_block)));
        let succeeded = cx.call(&format!("service.{action}"), args)?.is_truthy();
        std::thread::sleep(delay.filter(|_| succeeded).unwrap_or_default());
        Ok(succeeded)
    }

    /// Starts or stops it, and then sees to `enable`.
    fn switch(&self, cx: &Ctx, should_run: bool) -> Result<Outcome> {
        let name = &self.name;
        let obeyed = self.control(cx, if should_run { "start" } else { "stop" })?;
        let running = if obeyed { self.is_running(cx)? } else { !should_run };
        let mut outcome = match (should_run, running) {
            (true, true) => Outcome::success(format!("Started service {name}")),
            (false, false) => Outcome::success(format!("Service {name} was killed")),
            (true, false) => Outcome::failure(format!("Service {name} failed to start")),
            (false, true) => Outcome::failure(format!("Service {name} failed to die")),
        };
        outcome.changes.extend((running == should_run).then_some((name, running)));
        if let Some(boot) = self.boot() {
            let boot = boot.plan(cx, Some(running))?.carry_out(cx);
            outcome.comment = match outcome.failed() {
                true => format!("{}\n{}", outcome.comment, boot.comment),
                false => boot.comment.clone(),
            };
            outcome.result = Some(!outcome.failed() && !boot.failed());
            outcome.changes.extend(boot.changes);
        }
        Ok(outcome)
    }

    /// `verb` and `done` are the action as the comments word it.
    fn plan_reaction(&self, action: &'static str, verb: &'static str, done: String) -> Plan<'_> {
        Plan::change(Outcome::pending(format!("Service is set to be {done}")), move |cx| {
            if action == "start" {
                // This clears what a crash left, such as a pid file.
                cx.call("service.stop", Args::new().arg(&self.name))?;
            }
            let outcome = match self.control(cx, action)? {
                true => Outcome::success(format!("Service {done}")),
                false => Outcome::failure(format!("Failed to {verb} the service")),
            };
            let changes = map! { &self.name => !outcome.failed() };
            Ok(outcome.with_changes(changes))
        })
    }
}

/// Makes sure that a service runs, and restarts it when a state that it watches has changed.
#[derive(Args)]
#[args(state = "service.running", open)]
pub struct Running {
    #[flatten]
    service: Service,
    /// A watched change reloads it and does not restart it.
    reload: bool,
    /// With `reload`, restarts it if it cannot reload.
    force: bool,
    /// A watched change uses `service.full_restart`, where there is one.
    full_restart: bool,
    /// systemd: unmasks it first.
    unmask: bool,
    /// systemd: removes a runtime mask first.
    unmask_runtime: bool,
}

impl State for Running {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if let Some(outcome) = self.service.obstacle(cx, true)? {
            return Ok(Plan::Done(outcome));
        }
        let plan = self.plan_start(cx)?;
        if !(self.unmask || self.unmask_runtime) || !has_function(cx, "service.masked") {
            return Ok(plan);
        }
        let unmasking = mask::plan(cx, &self.service.name, self.unmask_runtime, false)?;
        Ok(Plan::delegate(move |cx| {
            let unmasked = unmasking.carry_out(cx);
            if unmasked.failed() {
                return Ok(unmasked);
            }
            let mut outcome = plan.carry_out(cx);
            if !outcome.changed() && outcome.result == Some(true) {
                (outcome.result, outcome.changes) = (unmasked.result, unmasked.changes);
            }
            outcome.comment += &format!("\n{}", unmasked.comment);
            Ok(outcome)
        }))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        if let Some(outcome) = self.service.obstacle(cx, true)?.filter(|it| it.result.is_some()) {
            return Ok(Some(Plan::Done(outcome)));
        }
        let (action, verb) = if !self.service.is_running(cx)? {
            ("start", "start")
        } else if self.reload && self.force {
            ("force_reload", "forcefully reload")
        } else if self.reload {
            ("reload", "reload")
        } else if self.full_restart && has_function(cx, "service.full_restart") {
            ("full_restart", "fully restart")
        } else {
            ("restart", "restart")
        };
        Ok(Some(self.service.plan_reaction(action, verb, format!("{verb}ed"))))
    }
}

impl Running {
    fn plan_start(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Service { name, init_delay, .. } = &self.service;
        if self.service.is_running(cx)? {
            return self.service.plan_boot(cx, format!("The service {name} is already running"));
        }
        Ok(Plan::change(Outcome::pending(format!("Service {name} is set to start")), move |cx| {
            let mut outcome = self.service.switch(cx, true)?;
            if init_delay.is_truthy() {
                outcome.comment += &format!("\nDelayed return for {init_delay} seconds");
            }
            Ok(outcome)
        }))
    }
}

/// Makes sure that a service does not run.
#[derive(Args)]
#[args(state = "service.dead", open, inert("reload", "force", "full_restart"))]
pub struct Dead {
    #[flatten]
    service: Service,
}

impl State for Dead {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.service.name;
        if let Some(outcome) = self.service.obstacle(cx, false)? {
            return Ok(Plan::Done(outcome));
        }
        if !self.service.is_running(cx)? {
            return self.service.plan_boot(cx, format!("The service {name} is already dead"));
        }
        let preview = Outcome::pending(format!("Service {name} is set to be killed"));
        Ok(Plan::change(preview, |cx| self.service.switch(cx, false)))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        Ok(Some(match self.service.is_running(cx)? {
            true => self.service.plan_reaction("stop", "stop", "stopped".into()),
            false => Plan::satisfied("Service is already stopped"),
        }))
    }
}
