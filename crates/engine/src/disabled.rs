//! What `state.disable` has switched off. As in Salt, the list is a grain.

use api::Probe;

pub const GRAIN: &str = "state_runs_disabled";

pub fn list(cx: &Probe) -> Vec<String> {
    cx.grain(GRAIN).and_then(|list| list.to().ok()).unwrap_or_default()
}

/// A sentence for each of these SLS names that may not run.
pub fn refusals(cx: &Probe, names: &[String]) -> Vec<String> {
    let disabled = list(cx);
    let pairs = names.iter().flat_map(|name| disabled.iter().map(move |entry| (name, entry)));
    pairs.filter_map(|(name, entry)| refusal(name, entry)).collect()
}

fn refusal(name: &str, entry: &str) -> Option<String> {
    let remedy = format!("to re-enable, run state.enable {entry}.");
    let package = entry.split('.').next().filter(|_| entry.contains(".*"));
    match package {
        Some(package) => name.starts_with(&format!("{package}.")).then(|| {
            format!("The state file \"{name}\" is currently disabled by \"{entry}\", {remedy}")
        }),
        None => (name == entry)
            .then(|| format!("The state file \"{name}\" is currently disabled, {remedy}")),
    }
}
