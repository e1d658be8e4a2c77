//! `onlyif`, `unless` and `creates`, which decide whether a state runs, and `check_cmd`, which
//! decides whether it worked.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use api::{Args, Context, Ctx, ErrorKind, Outcome, Result};
use value::{Map, OneOrMany, Value, lookup};

use super::slots;
use crate::Chunk;

/// The state's own arguments that its guard commands run with.
const COMMAND_OPTIONS: [&str; 8] =
    ["cwd", "root", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"];

/// What a guard says, and whether that stops the state.
type Finding = (String, bool);

/// The state's outcome, if a guard says that it need not run. All three guards have their say.
pub fn objection(cx: &Ctx, chunk: &Chunk) -> Result<Option<Outcome>> {
    let mut findings = Vec::new();
    if let Some(tests) = chunk.low.get("onlyif") {
        let holds = all_hold(cx, chunk, "onlyif", tests)?;
        findings.extend(holds.map(|holds| (format!("onlyif condition is {holds}"), !holds)));
    }
    if let Some(tests) = chunk.low.get("unless") {
        let holds = all_hold(cx, chunk, "unless", tests)?;
        findings.extend(holds.map(|holds| (format!("unless condition is {holds}"), holds)));
    }
    findings.extend(chunk.low.get("creates").map(creates));
    Ok(findings.iter().any(|(_, stops)| *stops).then(|| {
        let comments: Vec<_> = findings.into_iter().map(|(comment, _)| comment).collect();
        Outcome::success(comments.join("\n")).with_extra("skip_watch", true)
    }))
}

/// Lets `check_cmd` overrule the state's own result.
pub fn check_cmd(cx: &Ctx, chunk: &Chunk, outcome: Outcome) -> Outcome {
    let commands = chunk.low.get("check_cmd").and_then(|it| it.to::<OneOrMany<Value>>().ok());
    let Some(commands) = commands.filter(|commands| !commands.is_empty()) else { return outcome };
    let options = shell_option(cx);
    let failure =
        commands.iter().map(|it| succeeds(cx, it, &options)).find(|it| !matches!(it, Ok(true)));
    let (result, comment) = match failure {
        None => (true, "check_cmd determined the state succeeded".into()),
        Some(Ok(_)) => (false, "check_cmd determined the state failed".into()),
        Some(Err(error)) => (false, format!("Cannot run check_cmd: {error}")),
    };
    Outcome { result: Some(result), comment, ..outcome }
}

fn creates(paths: &Value) -> Finding {
    let exists = |path: &Value| path.as_str().is_some_and(|path| Path::new(path).exists());
    match paths.as_list() {
        None if exists(paths) => (format!("{paths} exists"), true),
        Some(paths) if paths.iter().all(exists) => ("All files in creates exist".into(), true),
        _ => ("Creates files not found".into(), false),
    }
}

/// `None` when the guard has no say: it is empty, or it cannot be understood.
fn all_hold(cx: &Ctx, chunk: &Chunk, guard: &str, tests: &Value) -> Result<Option<bool>> {
    let tests = tests.as_list().unwrap_or(std::slice::from_ref(tests));
    for test in tests {
        let holds = match test {
            Value::Str(_) => command_holds(cx, chunk, guard, test)?,
            Value::Map(call) if call.contains_key("fun") => {
                function_holds(cx, call.clone()).context(|| format!("Cannot evaluate {guard}"))?
            }
            _ => {
                tracing::warn!(
                    "The {guard} of state '{}' is neither a command nor a call with 'fun', and has \
                     no effect. YAML does not read an unquoted true or false as text.",
                    chunk.id
                );
                return Ok(None);
            }
        };
        if !holds {
            return Ok(Some(false));
        }
    }
    Ok((!tests.is_empty()).then_some(true))
}

fn command_holds(cx: &Ctx, chunk: &Chunk, guard: &str, command: &Value) -> Result<bool> {
    let mut options = command_options(cx, chunk);
    // Nothing exists in a folder that does not, so an empty one gives the command's true answer.
    let mut stand_in = None;
    if guard == "unless" && options.get_str("cwd").is_some_and(|cwd| !Path::new(cwd).exists()) {
        let empty =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir()?;
        options.insert("cwd", stand_in.insert(empty).path());
    }
    match succeeds(cx, command, &options) {
        // Its folder or its user may be one that an earlier state has yet to make.
        Err(error)
            if error.kind() == ErrorKind::Execution && (guard == "onlyif" || cx.scope.test) =>
        {
            tracing::info!("The {guard} of state '{}' counts as false: {error}", chunk.id);
            Ok(false)
        }
        answer => answer.context(|| format!("Cannot run the {guard} command")),
    }
}

fn command_options(cx: &Ctx, chunk: &Chunk) -> Map {
    let excluded =
        chunk.low.get("cmd_opts_exclude").and_then(|it| it.to::<OneOrMany<String>>().ok());
    let excluded = excluded.unwrap_or_default();
    let inherited =
        COMMAND_OPTIONS.into_iter().filter(|name| !excluded.iter().any(|it| it == name));
    let mut options = shell_option(cx);
    options.extend(
        inherited.filter_map(|name| Some((name, chunk.low.get(name).filter(|it| !it.is_null())?))),
    );
    options
}

fn shell_option(cx: &Ctx) -> Map {
    cx.grain("shell").map(|shell| ("shell", shell)).into_iter().collect()
}

fn succeeds(cx: &Ctx, command: &Value, options: &Map) -> Result<bool> {
    let args = Args::from(options.clone()).arg(command);
    let code =
        cx.call("cmd.retcode", args.with("ignore_retcode", true).with("python_shell", true))?;
    Ok(code == Value::Int(0))
}

/// A call holds when it returns something true and the last command that it ran did not fail.
fn function_holds(cx: &Ctx, mut named: Map) -> Result<bool> {
    let function = named.remove("fun").unwrap_or_default().to_string();
    let path = named.remove("get_return").filter(Value::is_truthy);
    let positional = named.remove("args").unwrap_or_default().to::<OneOrMany<Value>>()?.0;
    let args = slots::fill(cx, Args { positional, named })?;
    let code = Arc::new(AtomicI32::new(0));
    let returned =
        cx.scoped(|scope| scope.command_code = Some(code.clone())).call(&function, args)?;
    let answer = match path {
        Some(path) => lookup::traverse(&returned, &path.to_string(), ":").unwrap_or_default(),
        None => returned,
    };
    Ok(code.load(Ordering::Relaxed) == 0 && answer.is_truthy())
}
