//! Keeps packages at the version that they have.

use api::{Args, Ctx, Error, Outcome, Probe, Result, function};
use host::arguments::Pairs;
use value::{Map, Value};

use super::change::Selection;
use super::{Provider, provider};

#[derive(Args)]
pub struct Packages {
    #[flatten]
    which: Selection,
    /// Package files in place of `name`, of which only the names count.
    #[default]
    sources: Pairs,
}

/// Holds packages, and returns a state's result for each. A dry run only reports.
#[function("pkg.hold", open)]
pub fn hold(cx: &Ctx, #[flatten] packages: Packages) -> Result<Map> {
    packages.set_held(cx, true)
}

/// Lets held packages change again, and returns a state's result for each. A dry run only reports.
#[function("pkg.unhold", open)]
pub fn unhold(cx: &Ctx, #[flatten] packages: Packages) -> Result<Map> {
    packages.set_held(cx, false)
}

/// Returns the names of the held packages.
#[function("pkg.list_holds", inert("full"), unsupported("pattern"))]
pub fn list_holds(cx: &Probe) -> Result<Value> {
    Ok(provider::of(cx)?.holds(cx)?.into())
}

impl Packages {
    fn set_held(&self, cx: &Ctx, held: bool) -> Result<Map> {
        let names = match self.sources.0.is_empty() {
            true => self.which.names(cx)?,
            false => self.sources.0.keys().map(Value::to_string).collect(),
        };
        if names.is_empty() {
            return Err(Error::invocation("One of name, pkgs, or sources must be specified."));
        }
        let provider = provider::for_names(cx, &names)?;
        let holds = provider.holds(cx)?;
        let [already, pending, done] = wording(provider, held);
        let outcome = |name: &String| match holds.contains(name) == held {
            true => Ok(Outcome::success(format!("Package {name} {already}."))),
            false if cx.scope.test => Ok(Outcome::pending(format!("Package {name} {pending}."))),
            false => provider.set_hold(cx, name, held).map(|changes| {
                Outcome::success(format!("Package {name} {done}.")).with_changes(changes)
            }),
        };
        let result = |name| outcome(name).unwrap_or_else(Outcome::from).into_map(name.into());
        Ok(names.iter().map(|name| (name, result(name))).collect())
    }
}

/// What Salt says when there is nothing to do, in a dry run, and afterwards.
fn wording(provider: &dyn Provider, held: bool) -> [&'static str; 3] {
    match (held, provider.name()) {
        (true, _) => ["is already set to be held", "is set to be held", "is now being held"],
        (false, "aptpkg") => {
            ["is already set not to be held", "is set not to be held", "is no longer being held"]
        }
        (false, _) => ["is not being held", "is set to be unheld", "is no longer held"],
    }
}
