//! `alternatives.*`: which of several programs a generic name leads to.

use std::path::Path;

use api::{Ctx, Module, Probe, Result, bail, function};
use host::process::{Command, Output, operand};
use value::Value;

const LINKS: &str = "/etc/alternatives";

#[rustfmt::skip]
pub const MODULE: Module = Module::new("alternatives", &[
    AUTO, CHECK_EXISTS, CHECK_INSTALLED, DISPLAY, INSTALL, REMOVE, SET, SHOW_CURRENT, SHOW_LINK,
]).available_if(|_| if Path::new(LINKS).is_dir() { Ok(()) } else { bail!("There is no {LINKS}.") });

fn is_family(cx: &Probe, family: &str) -> bool {
    cx.grain("os_family").is_some_and(|grain| grain == family)
}

fn tool(cx: &Probe, action: &str, operands: &[&str]) -> Result<Command> {
    let program = if is_family(cx, "RedHat") { "alternatives" } else { "update-alternatives" };
    let operands =
        operands.iter().map(|it| operand("alternative", it)).collect::<Result<Vec<_>>>()?;
    Ok(Command::new(program).arg(action).args(operands))
}

/// As in Salt, a failure's text is the result.
fn said(output: Output) -> String {
    if output.success() { output.text() } else { output.complaint() }
}

/// Returns the tool's description of an alternative.
#[function("alternatives.display", outputter = "txt")]
fn display(cx: &Probe, name: String) -> Result<String> {
    tool(cx, "--display", &[&name])?.query(cx).map(said)
}

/// Returns the path that an alternative leads to, or `False`.
#[function("alternatives.show_current")]
fn show_current(_: &Probe, name: String) -> Result<Value> {
    Ok(std::fs::read_link(format!("{LINKS}/{name}")).map_or(false.into(), Value::from))
}

/// Returns an alternative's generic path, or `False`.
#[function("alternatives.show_link")]
fn show_link(cx: &Probe, name: String) -> Result<Value> {
    let databases = [("RedHat", "/var/lib/alternatives"), ("Suse", "/var/lib/rpm/alternatives")];
    let link = match databases.into_iter().find(|(family, _)| is_family(cx, family)) {
        Some((_, folder)) => {
            let record = std::fs::read_to_string(format!("{folder}/{name}")).unwrap_or_default();
            record.lines().nth(1).map(Value::from)
        }
        None => {
            let record = tool(cx, "--query", &[&name])?.query(cx)?.text();
            record.lines().find_map(|line| line.strip_prefix("Link:")).map(|it| it.trim().into())
        }
    };
    Ok(link.unwrap_or(false.into()))
}

/// Returns whether `path` is one of the choices.
#[function("alternatives.check_exists")]
fn check_exists(cx: &Probe, name: String, path: String) -> Result<bool> {
    let description = tool(cx, "--display", &[&name])?.query(cx)?.text();
    Ok(description
        .lines()
        .any(|line| line.strip_prefix(&path).is_some_and(|it| it.starts_with(' '))))
}

/// Returns whether `path` is the current choice.
#[function("alternatives.check_installed")]
fn check_installed(cx: &Probe, name: String, path: String) -> Result<bool> {
    Ok(show_current(cx, name)? == *path)
}

/// Adds `path` as a choice for the generic path `link`.
#[function("alternatives.install", outputter = "txt")]
fn install(cx: &Ctx, name: String, link: String, path: String, priority: i32) -> Result<String> {
    tool(cx, "--install", &[&link, &name, &path])?.arg(priority.to_string()).run(cx).map(said)
}

/// Removes a choice.
#[function("alternatives.remove", outputter = "txt")]
fn remove(cx: &Ctx, name: String, path: String) -> Result<String> {
    tool(cx, "--remove", &[&name, &path])?.run(cx).map(said)
}

/// Lets the choice with the highest priority win.
#[function("alternatives.auto")]
fn auto(cx: &Ctx, name: String) -> Result<String> {
    tool(cx, "--auto", &[&name])?.run(cx).map(said)
}

/// Makes `path` the choice, whatever its priority.
#[function("alternatives.set")]
fn set(cx: &Ctx, name: String, path: String) -> Result<String> {
    tool(cx, "--set", &[&name, &path])?.run(cx).map(said)
}
