//! Whether a service starts at boot.

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State};
use value::map;

use super::{is, not_yet_present, unavailable};
use crate::forward::forwarded;

forwarded! {
    #[args(inert("start_type", "start_delayed"))]
    pub struct BootOptions {
        /// OpenRC: the runlevels to add it to or take it from.
        runlevels,
        /// systemd: acts on the installation under this directory.
        root,
    }
}

/// Makes a service start at boot, or not.
pub struct Boot<'a> {
    pub name: &'a str,
    pub enable: bool,
    pub options: &'a BootOptions,
}

impl<'a> Boot<'a> {
    fn verb(&self) -> &'static str {
        if self.enable { "enable" } else { "disable" }
    }

    fn call_args(&self) -> Args {
        self.options.forward(Args::new().arg(self.name))
    }

    pub fn is_done(&self, cx: &Probe) -> Result<bool> {
        Ok(cx.query("service.enabled", self.call_args())?.is_truthy() == self.enable)
    }

    /// `running` is what the state has just made of the service, if it did anything.
    pub fn plan(self, cx: &Probe, running: Option<bool>) -> Result<Plan<'a>> {
        let (name, verb) = (self.name, self.verb());
        let and_is = match running {
            Some(true) => "and is running",
            Some(false) => "and is dead",
            None => "and is in the desired state",
        };
        if self.is_done(cx)? {
            return Ok(Plan::satisfied(format!("Service {name} is already {verb}d, {and_is}")));
        }
        let preview = Outcome::pending(format!("Service {name} set to be {verb}d"));
        Ok(Plan::change(preview, move |cx| self.apply(cx, and_is)))
    }

    fn apply(&self, cx: &Ctx, and_is: &str) -> Result<Outcome> {
        let (name, verb) = (self.name, self.verb());
        let to = if self.enable { "to start" } else { "to not start" };
        let failure = format!("Failed when setting service {name} {to} at boot");
        let answer = cx.call(&format!("service.{verb}"), self.call_args());
        if !answer.map_err(|error| error.prefixed(&failure))?.is_truthy() {
            return Ok(Outcome::failure(failure));
        }
        // A unit without an `[Install]` section stays as it is.
        let changes = if self.is_done(cx)? {
            map! { name => true }
        } else {
            map! {}
        };
        Ok(Outcome::success(format!("Service {name} has been {verb}d, {and_is}"))
            .with_changes(changes))
    }
}

/// Makes a service start at boot, without starting it now.
#[derive(Args)]
#[args(state = "service.enabled", open, inert("no_block"))]
pub struct Enabled {
    /// The service.
    name: String,
    /// Unmasks it first.
    unmask: bool,
    /// Removes a runtime mask first.
    unmask_runtime: bool,
    #[flatten]
    options: BootOptions,
}

impl State for Enabled {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if !is(cx, "available", &self.name)? {
            return Ok(Plan::Done(match cx.scope.test {
                true => Outcome::pending(not_yet_present(&self.name, "enabled")),
                false => Outcome::failure(unavailable(&self.name)),
            }));
        }
        let boot = Boot { name: &self.name, enable: true, options: &self.options };
        let plan = boot.plan(cx, None)?;
        let Plan::Change { preview, apply } = plan else { return Ok(plan) };
        Ok(Plan::change(preview, move |cx| {
            for (asked, runtime) in [(self.unmask, false), (self.unmask_runtime, true)] {
                if asked {
                    cx.call("service.unmask", Args::new().arg(&self.name).arg(runtime))?;
                }
            }
            apply(cx)
        }))
    }
}

/// Keeps a service from starting at boot, without stopping it now.
#[derive(Args)]
#[args(state = "service.disabled", open, inert("no_block"))]
pub struct Disabled {
    /// The service.
    name: String,
    #[flatten]
    options: BootOptions,
}

impl State for Disabled {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if !is(cx, "available", &self.name)? {
            return Ok(Plan::satisfied(unavailable(&self.name)));
        }
        Boot { name: &self.name, enable: false, options: &self.options }.plan(cx, None)
    }
}
