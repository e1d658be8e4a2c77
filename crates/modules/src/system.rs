//! `system.*`: stopping and restarting this host, its clock and its description.

use std::path::Path;

use api::{Ctx, Module, Probe, Result, function};
use host::file::TextFile;
use host::process::{Command, operand};
use value::Value;

use crate::{clock, network};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("system", &[
    GET_COMPUTER_DESC, HALT, INIT, POWEROFF, REBOOT, SET_COMPUTER_DESC, SHUTDOWN,
    clock::GET_SYSTEM_DATE, clock::GET_SYSTEM_DATE_TIME, clock::GET_SYSTEM_TIME,
    clock::HAS_SETTABLE_HWCLOCK, clock::SET_SYSTEM_DATE, clock::SET_SYSTEM_DATE_TIME,
    clock::SET_SYSTEM_TIME,
    network::hostname::GET_HOSTNAME.alias("system.get_computer_name"),
    network::hostname::MOD_HOSTNAME.alias("system.set_computer_name"),
]);

const MACHINE_INFO: &str = "/etc/machine-info";
const DESCRIPTION: &str = "PRETTY_HOSTNAME=";

fn run(cx: &Ctx, program: &str, arguments: &[&str]) -> Result<String> {
    Ok(Command::new(program).args(arguments).merge_stderr(true).run(cx)?.check()?.text())
}

fn schedule(cx: &Ctx, action: &str, at_time: &Value) -> Result<String> {
    let when = if at_time.is_truthy() { at_time.to_string() } else { "now".into() };
    run(cx, "shutdown", &[action, operand("time", &when)?])
}

/// Halts this host.
#[function("system.halt")]
fn halt(cx: &Ctx) -> Result<String> {
    run(cx, "halt", &[])
}

/// Changes the runlevel.
#[function("system.init")]
fn init(cx: &Ctx, runlevel: String) -> Result<String> {
    run(cx, "init", &[operand("runlevel", &runlevel)?])
}

/// Powers this host off.
#[function("system.poweroff")]
fn poweroff(cx: &Ctx) -> Result<String> {
    run(cx, "poweroff", &[])
}

/// Restarts this host, now or in `at_time` minutes.
#[function("system.reboot")]
fn reboot(cx: &Ctx, #[default] at_time: Value) -> Result<String> {
    schedule(cx, "-r", &at_time)
}

/// Shuts this host down, now or in `at_time` minutes.
#[function("system.shutdown")]
fn shutdown(cx: &Ctx, #[default] at_time: Value) -> Result<String> {
    schedule(cx, "-h", &at_time)
}

/// Returns this host's description from `/etc/machine-info`, or `False`.
#[function("system.get_computer_desc")]
fn get_computer_desc(_: &Probe) -> Result<Value> {
    let file = TextFile::read_or_empty(Path::new(MACHINE_INFO))?;
    let quoted = file.text().lines().rev().find_map(|line| line.trim().strip_prefix(DESCRIPTION));
    Ok(quoted.map_or(false.into(), |quoted| unquote(quoted).into()))
}

fn unquote(quoted: &str) -> String {
    let inside = |mark| quoted.strip_prefix(mark)?.strip_suffix(mark);
    let mut characters = inside('"').or(inside('\'')).unwrap_or(quoted).chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            't' => '\t',
            other => other,
        }),
        other => Some(other),
    };
    std::iter::from_fn(next).collect()
}

/// Sets this host's description in `/etc/machine-info`.
#[function("system.set_computer_desc")]
fn set_computer_desc(cx: &Ctx, desc: String) -> Result<bool> {
    let file = TextFile::read_or_empty(Path::new(MACHINE_INFO))?;
    let escape = |c: char| match c {
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        '"' | '\\' | '$' | '`' => format!("\\{c}"),
        _ => c.to_string(),
    };
    let others = file.text().lines().filter(|line| !line.trim().starts_with(DESCRIPTION));
    let own = format!("{DESCRIPTION}\"{}\"", desc.chars().map(escape).collect::<String>());
    file.save(cx, &others.chain([own.as_str()]).flat_map(|line| [line, "\n"]).collect::<String>())?;
    Ok(true)
}
