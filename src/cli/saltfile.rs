//! `Saltfile`: default flags for each command, kept beside a project.

use std::ffi::OsString;
use std::path::PathBuf;

use api::{Context, Result, bail};
use value::{Map, Value};

/// The flags that the Saltfile holds for `program`, to go before those that were typed.
pub fn flags(program: &str, typed: &[OsString], parser: &clap::Command) -> Result<Vec<OsString>> {
    let Some(path) = find(typed) else { return Ok(Vec::new()) };
    let section = config::read_file(&path)?.remove(program).unwrap_or_default();
    let place = || format!("{}: '{program}'", path.display());
    let mut flags = Vec::new();
    for (name, value) in section.to::<Map>().context(place)? {
        flags.extend(as_flags(parser, &name.to_string(), &value).context(place)?);
    }
    Ok(flags.into_iter().map(OsString::from).collect())
}

fn find(typed: &[OsString]) -> Option<PathBuf> {
    let after_flag =
        typed.iter().skip_while(|word| *word != "--saltfile").nth(1).map(PathBuf::from);
    let joined = || typed.iter().find_map(|word| word.to_str()?.strip_prefix("--saltfile="));
    let named = after_flag.or_else(|| joined().map(PathBuf::from));
    named.or_else(|| std::env::var_os("SALT_SALTFILE").map(PathBuf::from)).or_else(|| {
        let in_home = std::env::home_dir().map(|home| home.join(".salt/Saltfile"));
        [PathBuf::from("Saltfile")].into_iter().chain(in_home).find(|path| path.is_file())
    })
}

fn as_flags(parser: &clap::Command, name: &str, value: &Value) -> Result<Vec<String>> {
    let dashed = name.replace('_', "-");
    let named = |arg: &&clap::Arg| arg.get_id() == name || arg.get_long() == Some(&dashed);
    let Some((arg, long)) =
        parser.get_arguments().find(named).and_then(|arg| Some((arg, arg.get_long()?)))
    else {
        bail!("there is no flag for '{name}'");
    };
    if !arg.get_action().takes_values() {
        return Ok(value.is_truthy().then(|| format!("--{long}")).into_iter().collect());
    }
    let values = value.as_list().unwrap_or(std::slice::from_ref(value));
    Ok(values.iter().map(|value| format!("--{long}={value}")).collect())
}
