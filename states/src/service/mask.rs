//! systemd's masks, which keep a unit from being started at all.

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use value::map;

use crate::forward::has_function;

/// Masks a service. That does not stop it.
#[derive(Args)]
#[args(state = "service.masked")]
pub struct Masked {
    /// The service.
    name: String,
    /// The mask lasts only until the next boot.
    runtime: bool,
}

impl State for Masked {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        plan(cx, &self.name, self.runtime, true)
    }
}

/// Takes the mask off a service.
#[derive(Args)]
#[args(state = "service.unmasked")]
pub struct Unmasked {
    /// The service.
    name: String,
    /// Removes the mask that lasts until the next boot, and not the lasting one.
    runtime: bool,
}

impl State for Unmasked {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        plan(cx, &self.name, self.runtime, false)
    }
}

pub fn plan<'a>(cx: &Probe, name: &'a str, runtime: bool, masked: bool) -> Result<Plan<'a>> {
    if !has_function(cx, "service.masked") {
        bail!("Service masking not available on this minion");
    }
    let (verb, already) = if masked { ("mask", "is") } else { ("unmask", "was") };
    let kind = if runtime { "runtime " } else { "" };
    let args = Args::new().arg(name).arg(runtime);
    if cx.query("service.masked", args.clone())?.is_truthy() == masked {
        return Ok(Plan::satisfied(format!("Service {name} {already} already {kind}{verb}ed")));
    }
    let changes = map! { format!("{kind}masked") => map! { "old" => !masked, "new" => masked } };
    let preview = Outcome::pending(format!("Service {name} would be {kind}{verb}ed"));
    Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
        cx.call(&format!("service.{verb}"), args)?;
        Ok(Outcome::success(format!("Service {name} was {kind}{verb}ed")).with_changes(changes))
    }))
}
