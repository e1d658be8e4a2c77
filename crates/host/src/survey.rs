//! How states that drive another program learn its settings and its present condition.

use api::{Args, Probe, Result, bail};

use crate::process::Environment;

/// A setting such as `postgres.host`, from the configuration, the grains or the pillar.
pub fn setting(cx: &Probe, name: &str) -> Result<Option<String>> {
    let value = cx.query("config.option", Args::new().arg(name))?;
    Ok(value.is_truthy().then(|| value.to_string()))
}

/// What a state found. In a dry run, whatever cannot be reached counts as empty, since an earlier
/// state may be about to install, start or create it.
pub fn found<T: Default>(cx: &Probe, lookup: Result<T>) -> Result<T> {
    match lookup {
        Err(error) if cx.scope.test => {
            tracing::warn!("{error}");
            Ok(T::default())
        }
        other => other,
    }
}

/// For a module that is of no use without `program`.
pub fn needs(cx: &Probe, program: &str) -> Result<()> {
    match Environment::of(cx).which(program) {
        Some(_) => Ok(()),
        None => bail!("{program} is not installed"),
    }
}
