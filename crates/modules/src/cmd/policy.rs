//! The operator's lists of commands that jobs may and may not run.

use api::{Context, Probe, Result, bail};
use value::OneOrMany;

/// As in Salt, the lists bind what is asked for directly, not what states and templates run.
pub fn check_permitted(cx: &Probe, command: &str) -> Result<()> {
    if !cx.is_called_directly() {
        return Ok(());
    }
    let settings = &cx.config().system;
    let forbidden = globs(cx, "cmd_blacklist_glob", &settings.cmd_blacklist_glob)?;
    let allowed = globs(cx, "cmd_whitelist_glob", &settings.cmd_whitelist_glob)?;
    let listed = |globs: &[String]| globs.iter().any(|glob| pattern::glob::matches(glob, command));
    if listed(&forbidden) || !(allowed.is_empty() || listed(&allowed)) {
        bail!("The shell command \"{command}\" is not permitted");
    }
    Ok(())
}

fn globs(cx: &Probe, name: &str, configured: &[String]) -> Result<Vec<String>> {
    if !configured.is_empty() {
        return Ok(configured.to_vec());
    }
    let listed = match cx.grain(name) {
        Some(listed) => listed,
        None => cx.pillar()?.get(name).cloned().unwrap_or_default(),
    };
    Ok(listed.to::<OneOrMany<String>>().context(|| format!("'{name}'"))?.0)
}
