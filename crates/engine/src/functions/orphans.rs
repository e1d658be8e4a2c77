//! The functions about what earlier highstates have done.

use api::{Ctx, Function, Outcome, Probe, Result, bail, function};
use value::{Map, Value, map};

use super::exit;
use super::options::{Inputs, Options};
use super::session::{Session, Stopping, looking, running};
use crate::inventory::{Declared, Inventory, Pruner, Resource, Verdict, last_run};
use crate::lock::Queue;
use crate::{disabled, top};

pub static FUNCTIONS: &[Function] = &[LAST_APPLIED, ORPHANS, PRUNE];

/// Returns the `jid`, `time`, `result` and `commits` of the last highstate that was no dry run.
#[function("state.last_applied")]
fn last_applied(cx: &Probe) -> Result<Option<Map>> {
    last_run::read(cx)
}

/// Lists the files, services, users, groups and packages that a highstate has created and that no
/// state declares any more, newest first. One that `state.prune` would leave says why under `stays`.
#[function("state.orphans")]
fn orphans(cx: &Ctx, #[flatten] inputs: Inputs) -> Result<Value> {
    looking(cx, Options { inputs: as_last_time(cx, inputs)?, ..Options::default() }, |session| {
        let orphans = find(session, &Inventory::read(cx)?)?;
        let (mut pruner, mut listed) = (Pruner::new(&session.cx, &orphans), Vec::new());
        for orphan in &orphans {
            let mut shown = orphan.shown();
            match pruner.judge(orphan)? {
                Verdict::Gone => continue,
                Verdict::Stays(why) => drop(shown.insert("stays", why)),
                Verdict::MayGo => {}
            }
            listed.push(shown);
        }
        Ok(listed.into())
    })
}

/// Removes what `state.orphans` lists, in that order, unless it has been changed since.
#[function("state.prune", outputter = "highstate")]
fn prune(
    cx: &Ctx,
    test: Option<bool>,
    queue: Option<Queue>,
    #[flatten] inputs: Inputs,
) -> Result<Value> {
    let options = Options { test, queue, inputs: as_last_time(cx, inputs)?, ..Options::default() };
    running(cx, options, |session| {
        let mut inventory = Inventory::read(cx)?;
        let (orphans, cx) = (find(session, &inventory)?, &session.cx);
        let (mut pruner, mut results, mut code) = (Pruner::new(cx, &orphans), Map::new(), 0);
        for orphan in &orphans {
            let outcome = prune_one(cx, &mut pruner, orphan).unwrap_or_else(|it| Some(it.into()));
            if outcome.as_ref().is_none_or(Outcome::changed) {
                inventory.0.retain(|it| (it.kind, &it.name) != (orphan.kind, &orphan.name));
            }
            if let Some(outcome) = outcome {
                code = if outcome.failed() { exit::STATE_FAILURE } else { code };
                let (tag, result) = result(orphan, outcome, results.len());
                results.insert(tag, result);
            }
        }
        if !cx.scope.test && !orphans.is_empty() {
            inventory.write(cx)?;
        }
        cx.job().set_retcode(code);
        Ok(results.into())
    })
}

/// `None` if it has gone already.
fn prune_one(cx: &Ctx, pruner: &mut Pruner<'_>, orphan: &Resource) -> Result<Option<Outcome>> {
    let (name, changes) = (&orphan.name, map! { "removed" => &orphan.name });
    Ok(Some(match pruner.judge(orphan)? {
        Verdict::Gone => return Ok(None),
        Verdict::Stays(why) => Outcome::success(format!("{name} stays: {why}")),
        Verdict::MayGo if cx.scope.test => {
            Outcome::pending(format!("{name} is set for removal")).with_changes(changes)
        }
        Verdict::MayGo => {
            pruner.remove(orphan)?;
            Outcome::success(format!("Removed {name}")).with_changes(changes)
        }
    }))
}

fn result(orphan: &Resource, outcome: Outcome, number: usize) -> (String, Map) {
    let Resource { kind, name, id, sls, .. } = orphan;
    let mut result = outcome.into_map(name.into());
    result.extend(map! { "__id__" => id, "__sls__" => sls, "__run_num__" => number });
    (format!("{}_|-{id}_|-{name}_|-pruned", kind.name()), result)
}

/// Another environment or pillar would declare other things, and make orphans of the rest.
fn as_last_time(cx: &Probe, mut inputs: Inputs) -> Result<Inputs> {
    let last = last_run::read(cx)?.unwrap_or_default();
    if last.get("pillar_given").is_some_and(Value::is_truthy) && inputs.pillar.is_none() {
        bail!("The last highstate was given pillar=…: give the same here, or pillar={{}} for none");
    }
    if inputs.force || !disabled::list(cx).is_empty() {
        bail!("With force=True, or while states are disabled, it cannot be told what is declared");
    }
    inputs.saltenv = inputs.saltenv.or(last.get_str("saltenv").map(String::from));
    inputs.pillarenv = inputs.pillarenv.or(last.get_str("pillarenv").map(String::from));
    Ok(inputs)
}

/// Newest first.
fn find(session: &mut Session, inventory: &Inventory) -> Stopping<Vec<Resource>> {
    let matches = session.top_matches()?;
    if matches.is_empty() {
        require_top_file(&session.cx)?;
    }
    let high = session.load(&matches)?;
    let declared = Declared::by(&session.resolve_and_compile(high)?.chunks);
    Ok(inventory.0.iter().rev().filter(|it| !declared.has(it)).cloned().collect())
}

/// A tree that has not been mounted declares nothing either.
fn require_top_file(cx: &Probe) -> Result<()> {
    for saltenv in top::environments(cx)? {
        if cx.files().fetch(&saltenv, sls::top_path(cx))?.is_some() {
            return Ok(());
        }
    }
    bail!("There is no top file, so it cannot be told what is declared")
}
