//! The `alias` states.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use host::aliases::Aliases;
use value::{OneOrMany, map};

pub const MODULE: Module = Module::new("alias", &[Present::STATE, Absent::STATE]);

/// Keeps a mail alias pointing at its target.
#[derive(Args)]
#[args(state = "alias.present")]
struct Present {
    /// The alias.
    name: String,
    /// Where its mail goes, or a list of such places.
    target: OneOrMany<String>,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, target, aliases) = (&self.name, self.target.join(", "), Aliases::read(cx)?);
        if aliases.target(name) == Some(&target) {
            return Ok(Plan::satisfied(format!("Alias {name} already present")));
        }
        Ok(Plan::change(
            Outcome::pending(format!("Alias {name} -> {target} is set to be added")),
            move |cx| {
                aliases.set(cx, name, Some(&target))?;
                Ok(Outcome::success(format!("Set email alias {name} -> {target}"))
                    .with_changes(map! { "alias" => name }))
            },
        ))
    }
}

/// Removes a mail alias.
#[derive(Args)]
#[args(state = "alias.absent")]
struct Absent {
    /// The alias.
    name: String,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, aliases) = (&self.name, Aliases::read(cx)?);
        if aliases.target(name).is_none() {
            return Ok(Plan::satisfied(format!("Alias {name} already absent")));
        }
        Ok(Plan::change(
            Outcome::pending(format!("Alias {name} is set to be removed")),
            move |cx| {
                aliases.set(cx, name, None)?;
                Ok(Outcome::success(format!("Removed alias {name}"))
                    .with_changes(map! { "alias" => name }))
            },
        ))
    }
}
