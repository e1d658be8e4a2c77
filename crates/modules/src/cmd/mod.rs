//! `cmd.*`: runs commands.

mod chroot;
mod invocation;
mod policy;
mod script;

use std::path::PathBuf;

use api::{Ctx, Error, Module, Probe, Result, function};
use host::process::Environment;
use invocation::{Invocation, Streams};
use value::{Map, OneOrMany, Value, map};

pub const MODULE: Module = Module::new(
    "cmd",
    &[
        chroot::RUN_CHROOT,
        script::EXEC_CODE,
        script::EXEC_CODE_ALL,
        script::SCRIPT,
        script::SCRIPT_RETCODE,
        HAS_EXEC,
        RETCODE,
        RUN,
        RUN_ALL,
        RUN_BG,
        RUN_STDERR,
        RUN_STDOUT,
        SHELL,
        SHELLS,
        WHICH,
        WHICH_BIN,
    ],
);

/// Runs a command and returns what it printed on both streams. With `raise_err`, a failure is an
/// error.
#[function("cmd.run", open)]
fn run(
    cx: &Ctx,
    cmd: Value,
    #[flatten] how: Invocation,
    #[default(true)] redirect_stderr: bool,
    raise_err: bool,
) -> Result<String> {
    let streams = if redirect_stderr { Streams::Merged } else { Streams::Apart };
    let finished = how.execute(cx, &cmd, streams)?;
    match raise_err && finished.failed() && !how.ignore_retcode {
        true => Err(Error::new(finished.stdout)),
        false => Ok(finished.stdout),
    }
}

/// Like `cmd.run`, through a shell wherever it is called from.
#[function("cmd.shell", open)]
fn shell(
    cx: &Ctx,
    cmd: Value,
    #[flatten] how: Invocation,
    #[default(true)] redirect_stderr: bool,
    raise_err: bool,
) -> Result<String> {
    let how = Invocation { python_shell: how.python_shell.or(Some(true)), ..how };
    run(cx, cmd, how, redirect_stderr, raise_err)
}

/// Runs a command and returns its standard output.
#[function("cmd.run_stdout", open)]
fn run_stdout(cx: &Ctx, cmd: Value, #[flatten] how: Invocation) -> Result<String> {
    Ok(how.execute(cx, &cmd, Streams::Apart)?.stdout)
}

/// Runs a command and returns its standard error.
#[function("cmd.run_stderr", open)]
fn run_stderr(cx: &Ctx, cmd: Value, #[flatten] how: Invocation) -> Result<String> {
    Ok(how.execute(cx, &cmd, Streams::Apart)?.stderr)
}

/// Runs a command and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function("cmd.run_all", open)]
fn run_all(cx: &Ctx, cmd: Value, #[flatten] how: Invocation, redirect_stderr: bool) -> Result<Map> {
    let streams = if redirect_stderr { Streams::Merged } else { Streams::Apart };
    Ok(how.execute(cx, &cmd, streams)?.into())
}

/// Runs a command and returns its exit code.
#[function("cmd.retcode", open, inert("root"))]
fn retcode(cx: &Ctx, cmd: Value, #[flatten] how: Invocation) -> Result<Option<i32>> {
    Ok(how.execute(cx, &cmd, Streams::Merged)?.retcode)
}

/// Starts a command and returns its `pid` without waiting for it.
#[function("cmd.run_bg", open)]
fn run_bg(cx: &Ctx, cmd: Value, #[flatten] how: Invocation) -> Result<Map> {
    let started = Invocation { bg: true, ..how }.execute(cx, &cmd, Streams::Apart)?;
    Ok(map! { "pid" => started.pid })
}

/// Returns the path of a program, or `None`.
#[function("cmd.which")]
fn which(cx: &Probe, cmd: Option<String>) -> Result<Option<PathBuf>> {
    Ok(cmd.and_then(|program| Environment::of(cx).which(&program)))
}

/// Returns the path of the first of these programs that is installed, or `None`.
#[function("cmd.which_bin")]
fn which_bin(cx: &Probe, cmds: OneOrMany<String>) -> Result<Option<PathBuf>> {
    Ok(cmds.iter().find_map(|program| Environment::of(cx).which(program)))
}

/// Returns whether a program is installed.
#[function("cmd.has_exec")]
fn has_exec(cx: &Probe, cmd: Option<String>) -> Result<bool> {
    Ok(which(cx, cmd)?.is_some())
}

/// Lists the login shells in `/etc/shells`.
#[function("cmd.shells")]
fn shells(_: &Probe) -> Result<Value> {
    let listing = std::fs::read_to_string("/etc/shells").unwrap_or_default();
    Ok(listing.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')).collect())
}
