//! `manage.*`: which minions answer, and which release they run.

use std::cmp::Ordering;
use std::time::Duration;

use api::{Args, Ctx, Gathered, Kind, Module, Order, Result, function};
use value::{Map, Value, map};

pub const MODULE: Module = Module::new("manage", &[DOWN, STATUS, UP, VERSIONS]);

#[derive(Args)]
struct Ping {
    /// The minions to ping.
    #[default("*")]
    tgt: Value,
    /// How `tgt` is read.
    #[default("glob")]
    tgt_type: String,
    /// Seconds to wait for answers.
    timeout: Option<Duration>,
    /// Seconds to wait after that for those that are still silent.
    gather_job_timeout: Option<Duration>,
}

impl Ping {
    fn send(self, cx: &Ctx) -> Result<Gathered> {
        let given = |time: Option<Duration>| time.filter(|time| !time.is_zero());
        cx.fleet()?.gather(&Order {
            timeout: given(self.timeout),
            gather_job_timeout: given(self.gather_job_timeout),
            ..Order::new(self.tgt, &self.tgt_type, "test.ping", &Args::new())
        })
    }
}

/// Pings minions, and lists those that are `up` and those that are `down`.
#[function("manage.status")]
fn status(
    cx: &Ctx,
    #[name("output")]
    #[default(true)]
    _output: bool,
    #[flatten] ping: Ping,
) -> Result<Map> {
    let gathered = ping.send(cx)?;
    Ok(map! { "up" => gathered.answers.into_keys().collect::<Value>(), "down" => gathered.absent })
}

/// Lists the minions that answer a ping.
#[function("manage.up")]
fn up(cx: &Ctx, #[flatten] ping: Ping) -> Result<Value> {
    Ok(ping.send(cx)?.answers.into_keys().collect())
}

/// Lists the minions that do not answer a ping. `removekeys` also deletes their keys.
#[function("manage.down")]
fn down(cx: &Ctx, removekeys: bool, #[flatten] ping: Ping) -> Result<Vec<String>> {
    let absent = ping.send(cx)?.absent;
    if removekeys && !absent.is_empty() {
        // By exact name: as a glob, an id such as `*` would stand for the others.
        let keys = map! { "minions" => absent.clone() };
        cx.call_kind(Kind::Wheel, "key.delete_dict", Args::new().arg(keys))?;
    }
    Ok(absent)
}

/// Groups the minions by how their release of Salt compares with the one that the master follows.
#[function("manage.versions")]
fn versions(cx: &Ctx) -> Result<Map> {
    let gathered = cx.fleet()?.gather(&Order::new("*", "glob", "test.version", &Args::new()))?;
    let answers = gathered
        .answers
        .iter()
        .map(|(minion, it)| (minion, it.value.as_str().filter(|_| it.code() == 0)));
    let mut groups = Map::new();
    for (minion, version) in answers.chain(gathered.absent.iter().map(|minion| (minion, None))) {
        let label =
            match version.map(|version| numbers(version).cmp(&numbers(config::SALT_VERSION))) {
                None => "Minion offline",
                Some(Ordering::Less) => "Minion requires update",
                Some(Ordering::Equal) => "Up to date",
                Some(Ordering::Greater) => "Minion newer than master",
            };
        if let Some(group) = groups.get_or_insert(label, Map::new()).as_map_mut() {
            group.insert(minion, version.map_or(false.into(), Value::from));
        }
    }
    groups.insert("Master", config::SALT_VERSION);
    Ok(groups)
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
}
