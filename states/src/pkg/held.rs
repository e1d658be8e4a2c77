//! `pkg.held` and `pkg.unheld`.

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State};
use value::{Map, Value};

use super::Packages;

/// Keeps packages at the versions that they have.
#[derive(Args)]
#[args(state = "pkg.held", open)]
pub struct Held {
    #[flatten]
    packages: Packages,
    /// Releases every other package.
    replace: bool,
}

impl State for Held {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.packages.is_empty() && !self.replace {
            return Ok(Plan::satisfied("No packages to be held provided"));
        }
        let (wanted, held) = (names(cx, &self.packages)?, holds(cx)?);
        let to_hold = wanted.iter().filter(|name| !held.contains(name)).cloned().collect();
        let to_release = held.into_iter().filter(|name| self.replace && !wanted.contains(name));
        Ok(plan(to_hold, to_release.collect()))
    }
}

/// Lets held packages change again.
#[derive(Args)]
#[args(state = "pkg.unheld", open)]
pub struct Unheld {
    #[flatten]
    packages: Packages,
    /// Releases every package.
    all: bool,
}

impl State for Unheld {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.packages.is_empty() && !self.all {
            return Ok(Plan::satisfied("No packages to be unheld provided"));
        }
        let (unwanted, mut held) = (names(cx, &self.packages)?, holds(cx)?);
        held.retain(|name| self.all || unwanted.contains(name));
        Ok(plan(Vec::new(), held))
    }
}

fn names(cx: &Probe, packages: &Packages) -> Result<Vec<String>> {
    let wanted = if packages.is_empty() { Vec::new() } else { packages.wanted(cx)? };
    Ok(wanted.into_iter().map(|wanted| wanted.name).collect())
}

fn holds(cx: &Probe) -> Result<Vec<String>> {
    Ok(cx.query("pkg.list_holds", Args::new().with("full", false))?.to()?)
}

fn plan<'a>(to_hold: Vec<String>, to_release: Vec<String>) -> Plan<'a> {
    let holding = to_hold.iter().map(|it| format!("The following package would be held: {it}"));
    let releasing =
        to_release.iter().map(|it| format!("The following package would be unheld: {it}"));
    let lines: Vec<_> = holding.chain(releasing).collect();
    if lines.is_empty() {
        return Plan::satisfied("No changes made");
    }
    Plan::change(Outcome::pending(lines.join("\n")), move |cx| {
        let mut changes = set_held(cx, &Vec::from_iter(&to_hold), true)?;
        changes.extend(set_held(cx, &Vec::from_iter(&to_release), false)?);
        let (mut result, mut lines) = (Some(true), Vec::new());
        for (name, hold) in &changes {
            let hold = Outcome::from_map(hold.to()?);
            result = worse(result, hold.result);
            lines.push(match to_hold.contains(&name.to_string()) && !hold.failed() {
                true => format!("Package {name} is now being held"),
                false => hold.comment,
            });
        }
        Ok(Outcome::new(result, lines.join("\n")).with_changes(changes))
    })
}

/// A state's result for each package.
pub fn set_held(cx: &Ctx, names: &[&String], held: bool) -> Result<Map> {
    if names.is_empty() {
        return Ok(Map::new());
    }
    let args = Args::new().with("pkgs", Value::from(names));
    Ok(cx.call(if held { "pkg.hold" } else { "pkg.unhold" }, args)?.to()?)
}

/// A failure outweighs a pending change, which outweighs success.
pub fn worse(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(true) || right == Some(false) { right } else { left }
}
