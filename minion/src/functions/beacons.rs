//! `beacons`: changing what the running daemon watches.

use api::{Args, Ctx, Module, Probe, Result, function};
use value::{Map, Value, map};

use super::report::{Sources, done, failed, outcome, tell_daemon, with_changes};
use crate::{beacons, dropin};

pub const MODULE: Module = Module::new(
    "beacons",
    &[
        LIST,
        LIST_AVAILABLE,
        ADD,
        MODIFY,
        DELETE,
        SAVE,
        ENABLE,
        DISABLE,
        ENABLE_BEACON,
        DISABLE_BEACON,
        RESET,
    ],
);

const TAG: &str = "manage_beacons";

#[derive(Args)]
#[args(inert("timeout"))]
struct Mode {
    /// Only says what would be done.
    test: bool,
}

fn sources(cx: &Probe) -> Result<Sources> {
    Sources::read(cx, TAG, "beacons", &cx.config().minion_jobs.beacons)
}

fn shown(beacons: Value, return_yaml: bool) -> Value {
    if return_yaml { dropin::BEACONS.text(beacons).into() } else { beacons }
}

/// Lists the configured beacons, as YAML text unless `return_yaml` is false.
#[function("beacons.list", open)]
fn list(
    cx: &Probe,
    #[default(true)] return_yaml: bool,
    #[default(true)] include_pillar: bool,
    #[default(true)] include_opts: bool,
) -> Result<Value> {
    let Sources { opts, pillar } = sources(cx)?;
    let included =
        [(pillar, include_pillar), (opts, include_opts)].into_iter().filter(|(_, wanted)| *wanted);
    Ok(shown(included.flat_map(|(entries, _)| entries).collect::<Map>().into(), return_yaml))
}

/// Lists the kinds of beacon that there are.
#[function("beacons.list_available", open)]
fn list_available(cx: &Probe, #[default(true)] return_yaml: bool) -> Result<Value> {
    Ok(shown(beacons::available(cx).into_iter().collect(), return_yaml))
}

/// The reason that a beacon would not run, in the form of a result.
fn fault(cx: &Ctx, name: &str, data: &Value, doing: &str) -> Option<Map> {
    let settings = beacons::settings(data);
    let kind = settings.as_ref().map_or(name, |settings| beacons::kind(name, settings));
    if !beacons::available(cx).contains(kind) {
        return Some(failed(format!("Beacon \"{kind}\" is not available.")));
    }
    let error = settings.and_then(|settings| beacons::build(cx, name, &settings)).err()?;
    Some(failed(format!("Beacon {name} configuration invalid, not {doing}.\n{error}")))
}

fn store(cx: &Ctx, name: &str, data: Value) -> Result<()> {
    tell_daemon(cx, TAG, map! { "func" => "modify", "name" => name, "beacon_data" => data })
        .map(drop)
}

fn refuse_if_in_pillar(sources: &Sources, name: &str, verb: &str) -> Option<Map> {
    let refusal =
        || failed(format!("Cannot {verb} beacon item {name}, it is configured in pillar."));
    sources.pillar.contains_key(name).then(refusal)
}

/// Starts a beacon. `beacon_data` is its list of settings. Use `beacons.save` to keep it.
#[function("beacons.add", open)]
fn add(cx: &Ctx, name: String, beacon_data: Value, #[flatten] mode: Mode) -> Result<Map> {
    if sources(cx)?.merged().contains_key(&name) {
        return Ok(done(format!("Beacon {name} is already configured.")));
    }
    Ok(fault(cx, &name, &beacon_data, "adding").unwrap_or_else(|| match mode.test {
        true => done(format!("Beacon: {name} would be added.")),
        false => outcome(
            store(cx, &name, beacon_data),
            format!("Added beacon: {name}."),
            &format!("Failed to add beacon {name}."),
        ),
    }))
}

/// Replaces a beacon's settings.
#[function("beacons.modify", open)]
fn modify(cx: &Ctx, name: String, beacon_data: Value, #[flatten] mode: Mode) -> Result<Map> {
    let sources = sources(cx)?;
    let Some(current) = sources.merged().remove(&name) else {
        return Ok(done(format!("Beacon {name} is not configured.")));
    };
    if current == beacon_data {
        return Ok(done(format!("Job {name} in correct state")));
    }
    if let Some(refusal) = refuse_if_in_pillar(&sources, &name, "modify")
        .or_else(|| fault(cx, &name, &beacon_data, "modifying"))
    {
        return Ok(refusal);
    }
    if mode.test {
        return Ok(done(format!("Beacon: {name} would be modified.")));
    }
    let text = |data: &Value| -> String {
        beacons::settings(data)
            .unwrap_or_default()
            .iter()
            .map(|(key, value)| format!("{key}:{value}\n"))
            .collect()
    };
    let changes = map! { "diff" => host::diff::unified(&text(&current), &text(&beacon_data)) };
    store(cx, &name, beacon_data)?;
    Ok(with_changes(done(format!("Modified beacon: {name}.")), changes))
}

/// Stops a beacon and forgets it.
#[function("beacons.delete", open)]
fn delete(cx: &Ctx, name: String, #[flatten] mode: Mode) -> Result<Map> {
    Ok(refuse_if_in_pillar(&sources(cx)?, &name, "delete").unwrap_or_else(|| match mode.test {
        true => done(format!("Beacon: {name} would be deleted.")),
        false => {
            let deleted =
                tell_daemon(cx, TAG, map! { "func" => "delete", "name" => &name }).map(drop);
            outcome(
                deleted,
                format!("Deleted beacon: {name}."),
                &format!("Failed to delete beacon {name}."),
            )
        }
    }))
}

/// Writes the beacons that do not come from pillar to `minion.d/beacons.conf`.
#[function("beacons.save", open)]
fn save(cx: &Ctx) -> Result<Map> {
    let written = dropin::BEACONS.write(cx.config(), &sources(cx)?.opts);
    let comment = format!("Beacons saved to {}.", dropin::BEACONS.path(cx.config()).display());
    Ok(outcome(written, comment, "Unable to write to beacons file."))
}

/// Lets beacons run again.
#[function("beacons.enable", open)]
fn enable(cx: &Ctx, #[flatten] mode: Mode) -> Result<Map> {
    Ok(match mode.test {
        true => done("Beacons would be enabled."),
        false => outcome(
            store(cx, "enabled", true.into()),
            "Enabled beacons on minion.",
            "Failed to enable beacons on minion.",
        ),
    })
}

/// Stops all beacons, and keeps their settings.
#[function("beacons.disable", open)]
fn disable(cx: &Ctx, #[flatten] mode: Mode) -> Result<Map> {
    Ok(match mode.test {
        true => done("Beacons would be disabled."),
        false => outcome(
            store(cx, "enabled", false.into()),
            "Disabled beacons on minion.",
            "Failed to disable beacons on minion.",
        ),
    })
}

/// Lets one beacon run again.
#[function("beacons.enable_beacon", open)]
fn enable_beacon(cx: &Ctx, name: String, #[flatten] mode: Mode) -> Result<Map> {
    switch(cx, &name, true, mode.test)
}

/// Stops one beacon, and keeps its settings.
#[function("beacons.disable_beacon", open)]
fn disable_beacon(cx: &Ctx, name: String, #[flatten] mode: Mode) -> Result<Map> {
    switch(cx, &name, false, mode.test)
}

fn switch(cx: &Ctx, name: &str, enabled: bool, test: bool) -> Result<Map> {
    let (verb, past) = if enabled { ("enable", "Enabled") } else { ("disable", "Disabled") };
    let sources = sources(cx)?;
    if let Some(refusal) = refuse_if_in_pillar(&sources, name, verb) {
        return Ok(refusal);
    }
    let Some(written) = sources.opts.get(name) else {
        return Ok(failed(format!("Beacon {name} is not currently configured.")));
    };
    if test {
        return Ok(done(format!("Beacon {name} would be {verb}d.")));
    }
    let mut settings = beacons::settings(written)?;
    settings.insert("enabled", enabled);
    let stored =
        store(cx, name, settings.into_iter().map(|(key, value)| map! { key => value }).collect());
    Ok(outcome(
        stored,
        format!("{past} beacon {name} on minion."),
        &format!("Failed to {verb} beacon {name} on minion."),
    ))
}

/// Stops and forgets every beacon that does not come from pillar.
#[function("beacons.reset", open)]
fn reset(cx: &Ctx, #[flatten] mode: Mode) -> Result<Map> {
    if mode.test {
        return Ok(done("Beacons would be reset."));
    }
    let reset = tell_daemon(cx, TAG, map! { "func" => "reset" }).map(drop);
    Ok(outcome(reset, "Beacon configuration reset.", "Failed to reset beacons."))
}
