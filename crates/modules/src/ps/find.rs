//! Finding, describing and signalling processes.

use std::cmp::Reverse;
use std::time::Duration;

use api::{Context, Ctx, Error, Probe, Result, function};
use host::process::Command;
use pattern::Regex;
use sys::process::Signal;
use value::{Map, Value, list, map};

use super::process::{ATTRIBUTES, Process};

/// Returns the id of every process.
#[function("ps.get_pid_list")]
pub fn get_pid_list(_: &Probe) -> Result<Value> {
    Ok(Process::all().iter().map(|process| process.pid).collect())
}

/// Returns details of a process, or just those in `attrs`.
#[function("ps.proc_info")]
pub fn proc_info(_: &Probe, pid: u32, #[default] attrs: Vec<String>) -> Result<Map> {
    let process = Process::find(pid).context(|| format!("process PID not found (pid={pid})"))?;
    let names = if attrs.is_empty() { ATTRIBUTES.map(String::from).into() } else { attrs };
    let unknown = |name| format!("invalid attr name '{name}'; there are {}", ATTRIBUTES.join(", "));
    names
        .iter()
        .map(|name| Ok((name, process.attribute(name).context(|| unknown(name))?)))
        .collect()
}

/// Returns the processes that use the most processor time over `interval` seconds.
#[function("ps.top")]
pub fn top(
    _: &Probe,
    #[default(5)] num_processes: usize,
    #[default(3)] interval: Duration,
) -> Result<Vec<Map>> {
    let before = Process::all();
    std::thread::sleep(interval);
    let since = |old: &Process| {
        Process::find(old.pid).map(|new| (new.ticks_used() - old.ticks_used(), new))
    };
    let mut used: Vec<_> = before.iter().filter_map(since).collect();
    used.sort_by_key(|(ticks, _)| Reverse(*ticks));
    let describe = |(_, process): &(i64, Process)| {
        map! {
            "cmd" => process.attribute("cmdline").filter(Value::is_truthy).or_else(|| process.attribute("name")),
            "user" => process.user(),
            "status" => process.status(),
            "pid" => process.pid,
            "create_time" => process.attribute("create_time"),
            "cpu" => process.cpu_times(),
            "mem" => process.memory(),
        }
    };
    Ok(used.iter().take(num_processes).map(describe).collect())
}

/// Returns the id and name of each process with a status, such as `running` or `zombie`.
#[function("ps.status")]
pub fn status(_: &Probe, status: String) -> Result<Vec<Map>> {
    if status.is_empty() {
        return Err(Error::invocation("Filter is required for ps.status"));
    }
    Ok(Process::all()
        .into_iter()
        .filter(|it| it.status() == status)
        .map(|it| map! { "pid" => it.pid, "name" => it.name })
        .collect())
}

/// Returns the ids of the processes whose name, or with `full` whose command, holds some text.
#[function("ps.pgrep")]
pub fn pgrep(
    _: &Probe,
    pattern: String,
    user: Option<String>,
    full: bool,
    pattern_is_regex: bool,
) -> Result<Option<Vec<u32>>> {
    let (regex, mut ids) =
        (pattern_is_regex.then(|| Regex::new(&pattern)).transpose()?, Vec::new());
    // This process's own command may hold the pattern.
    for process in Process::all().iter().filter(|process| process.pid != std::process::id()) {
        let text = if full { process.command_line().join(" ") } else { process.name.clone() };
        let found = regex
            .as_ref()
            .map_or_else(|| Ok(text.contains(&pattern)), |regex| regex.is_found(&text))?;
        ids.extend(
            (found && user.as_ref().is_none_or(|user| *user == process.user()))
                .then_some(process.pid),
        );
    }
    Ok((!ids.is_empty()).then_some(ids))
}

/// Sends a signal to a process. Returns `False` if there is none with that id.
#[function("ps.kill_pid")]
pub fn kill_pid(_: &Ctx, pid: u32, #[default(15)] signal: i32) -> Result<bool> {
    let exists = Process::find(pid).is_some();
    if !exists || signal == 0 {
        return Ok(exists);
    }
    let signal =
        Signal::try_from(signal).ok().context(|| format!("There is no signal {signal}"))?;
    match sys::process::signal(pid, signal) {
        Err(error) if error.raw_os_error() == Some(nix::libc::ESRCH) => Ok(false),
        sent => sent.map(|()| true).context(|| format!("Cannot signal process {pid}")),
    }
}

/// Sends a signal to the processes that `ps.pgrep` finds.
#[function("ps.pkill")]
pub fn pkill(
    cx: &Ctx,
    pattern: String,
    user: Option<String>,
    #[default(15)] signal: i32,
    full: bool,
) -> Result<Option<Map>> {
    if pattern.is_empty() && user.is_none() {
        return Err(Error::invocation("An empty pattern would signal every process"));
    }
    let mut killed = Vec::new();
    for pid in pgrep(cx, pattern, user, full, false)?.unwrap_or_default() {
        killed.extend(kill_pid(cx, pid, signal)?.then_some(pid));
    }
    Ok((!killed.is_empty()).then(|| map! { "killed" => killed }))
}

fn lines_with(cx: &Probe, program: &str, flags: &str, name: &str) -> Result<Value> {
    let text = Command::new(program).arg(flags).query(cx)?.text();
    Ok(list![name, text.lines().filter(|line| line.contains(name)).collect::<Value>()])
}

/// Returns a name, and what `lsof` prints for the processes of that name.
#[function("ps.lsof")]
pub fn lsof(cx: &Probe, name: String) -> Result<Value> {
    Ok(list![&name, Command::new("lsof").args(["-c", &name]).merge_stderr(true).query(cx)?.text()])
}

/// Returns a name, and the lines of `netstat -nap` that hold it.
#[function("ps.netstat")]
pub fn netstat(cx: &Probe, name: String) -> Result<Value> {
    lines_with(cx, "netstat", "-nap", &name)
}

/// Returns a name, and the lines of `ss -neap` that hold it.
#[function("ps.ss")]
pub fn ss(cx: &Probe, name: String) -> Result<Value> {
    lines_with(cx, "ss", "-neap", &name)
}

/// Returns a regular expression, the lines of `ps aux` that match it, and their count.
#[function("ps.psaux")]
pub fn psaux(cx: &Probe, name: String) -> Result<Value> {
    let (regex, mut lines) = (Regex::new(&name)?, Vec::new());
    for line in Command::new("ps")
        .arg("aux")
        .query(cx)?
        .text()
        .lines()
        .filter(|line| !line.contains("ps.psaux"))
    {
        lines.extend(regex.is_found(line)?.then(|| line.to_string()));
    }
    let count = format!("{} occurrence(s).", lines.len());
    Ok(list![name, lines, count])
}
