//! Load, processes, users and the link to the master.

use api::{Context, Probe, Result, function};
use host::net::names;
use host::process::{Command, which};
use jiff::Timestamp;
use pattern::Regex;
use value::{Map, map};

use crate::kernel::{number, read, rows};
use crate::network::sockets;
use crate::ps::process::Process;

/// Returns the load averages.
#[function("status.loadavg")]
pub fn loadavg(_: &Probe) -> Result<Map> {
    Ok(["1-min", "5-min", "15-min"]
        .into_iter()
        .zip(read("/proc/loadavg")?.split(' ').map(number))
        .collect())
}

/// Returns how many processors this process may use.
#[function("status.nproc")]
pub fn nproc(_: &Probe) -> Result<usize> {
    Ok(std::thread::available_parallelism()?.get())
}

/// Returns when this host started, how long ago that was, and how many users are logged in.
#[function("status.uptime")]
pub fn uptime(cx: &Probe) -> Result<Map> {
    let seconds: i64 = read("/proc/uptime")?
        .split('.')
        .next()
        .unwrap_or_default()
        .parse()
        .context(|| "/proc/uptime")?;
    let since = Timestamp::now() - jiff::SignedDuration::from_secs(seconds);
    let mut uptime = map! {
        "seconds" => seconds,
        "since_iso" => since.strftime("%Y-%m-%dT%H:%M:%S.%6f").to_string(),
        "since_t" => since.as_second(),
        "days" => seconds / 86400,
        "time" => format!("{}:{}", seconds % 86400 / 3600, seconds % 3600 / 60),
    };
    if which("who").is_some() {
        uptime.insert("users", Command::new("who").arg("-s").query(cx)?.text().lines().count());
    }
    Ok(uptime)
}

/// Returns who is logged in, and what they are running.
#[function("status.w")]
pub fn w(cx: &Probe) -> Result<Vec<Map>> {
    let session = |row: Vec<&str>| match &row[..] {
        [user, tty, login, idle, jcpu, pcpu, what @ ..] => Some(map! {
            "idle" => *idle, "jcpu" => *jcpu, "login" => *login, "pcpu" => *pcpu, "tty" => *tty,
            "user" => *user, "what" => what.join(" "),
        }),
        _ => None,
    };
    Ok(rows(&Command::new("w").arg("-fh").query(cx)?.text()).filter_map(session).collect())
}

fn command(process: &Process) -> String {
    let words = process.command_line();
    if words.is_empty() { format!("[{}]", process.name) } else { words.join(" ") }
}

/// Returns the user and the command of every process, by id.
#[function("status.procs")]
pub fn procs(_: &Probe) -> Result<Map> {
    Ok(Process::all()
        .iter()
        .map(|it| (it.pid.to_string(), map! { "user" => it.user(), "cmd" => command(it) }))
        .collect())
}

/// Returns the ids of the processes whose user and command match a regular expression, one a line.
#[function("status.pid")]
pub fn pid(_: &Probe, sig: String) -> Result<String> {
    let (regex, mut ids) = (Regex::new(&sig)?, Vec::new());
    for process in Process::all().iter().filter(|process| process.pid != std::process::id()) {
        if regex.is_found(&format!("{} {}", process.user(), command(process)))? {
            ids.push(process.pid.to_string());
        }
    }
    Ok(ids.join("\n"))
}

/// Whether this host has a connection to a master's publishing port, or in native mode to
/// `master_port`; `None` if the name is unknown.
#[function("status.master", inert("connected"))]
pub fn master(cx: &Probe, master: Option<String>) -> Result<Option<bool>> {
    let port = cx.config().link.publish_port.unwrap_or(4505);
    let addresses: Vec<_> = master
        .iter()
        .flat_map(|name| [false, true].map(|ipv6| names::resolve(name, ipv6)))
        .flatten()
        .collect();
    let native_port = cx.config().native.native.then_some(cx.config().minion.master_port);
    // The call that asks has a connection of its own to that port, which says nothing.
    let takes_jobs = |it: &sockets::Socket| {
        it.remote.port() == port || (Some(it.remote.port()) == native_port && !it.is_ours())
    };
    let connected =
        || sockets::established().any(|it| addresses.contains(&it.remote.ip()) && takes_jobs(&it));
    Ok((!addresses.is_empty()).then(connected))
}
