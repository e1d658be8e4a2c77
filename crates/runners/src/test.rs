//! `test.*` and `error.error`: for trying out runners, orchestrations and what calls them.

use std::io::Write;
use std::time::Duration;

use api::{Module, Probe, Result, bail, function};
use value::{Map, Value, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("test", &[
    ARG, ARG.alias("test.raw_arg"), GET_OPTS, METASYNTACTIC, SLEEP, STDOUT_PRINT, STREAM,
]);
pub const ERROR_MODULE: Module = Module::new("error", &[ERROR]);

/// Returns the arguments that it was given.
#[function("test.arg")]
fn arg(_: &Probe, #[rest] args: Vec<Value>, #[keywords] kwargs: Map) -> Result<Map> {
    Ok(map! { "args" => Value::tuple(args), "kwargs" => kwargs })
}

/// Returns the master's settings.
#[function("test.get_opts")]
fn get_opts(cx: &Probe) -> Result<Map> {
    Ok(cx.config().opts().clone())
}

/// Lists the placeholder names that programmers use in the `us` or the `uk`.
#[function("test.metasyntactic")]
fn metasyntactic(_: &Probe, #[default("us")] locality: String) -> Result<Option<Value>> {
    let names = match locality.as_str() {
        "us" => "foo bar baz qux quux quuz corge grault garply waldo fred plugh xyzzy thud",
        "uk" => "wibble wobble wubble flob",
        _ => return Ok(None),
    };
    Ok(Some(names.split(' ').collect()))
}

/// Prints a number of seconds, waits that long and returns `True`.
#[function("test.sleep")]
fn sleep(_: &Probe, #[default(10)] s_time: Value) -> Result<bool> {
    let time = s_time.to()?;
    writeln!(std::io::stdout(), "{s_time}")?;
    std::thread::sleep(time);
    Ok(true)
}

/// Prints `foo` and returns `bar`.
#[function("test.stdout_print")]
fn stdout_print(_: &Probe) -> Result<&'static str> {
    writeln!(std::io::stdout(), "foo")?;
    Ok("bar")
}

/// Fires a progress event every tenth of a second, for ten seconds.
#[function("test.stream")]
fn stream(cx: &Probe) -> Result<bool> {
    for percent in 1..100 {
        crate::job::progress(cx, map! { "message" => format!("Runner is {percent}% done") });
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(true)
}

/// Fails with `name: message`. Without a name it returns an empty map.
#[function("error.error")]
fn error(_: &Probe, name: Option<String>, #[default("")] message: String) -> Result<Map> {
    match name {
        Some(name) => bail!("{name}: {message}"),
        None => Ok(Map::new()),
    }
}
