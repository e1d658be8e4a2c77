//! The text that `iptables-save` prints, and the file that keeps it over a reboot.

use std::path::PathBuf;

use api::{Args, Context, Ctx, Probe, Result, bail};
use host::file::{self, Permissions};
use host::process::{Command, split};
use pattern::Regex;
use value::{Map, OneOrMany, Value, list, map};

use super::Family;

pub fn current(cx: &Probe, family: Family) -> Result<String> {
    Ok(Command::new(format!("{}-save", family.program())).query(cx)?.check()?.text())
}

pub struct RulesFile {
    pub path: PathBuf,
    family: Family,
}

impl RulesFile {
    /// The file at `path`, or else the one that this system loads at boot.
    pub fn new(cx: &Probe, path: Option<&str>, family: Family) -> Result<Self> {
        if let Some(path) = path.filter(|path| !path.is_empty()) {
            return Ok(Self { path: path.into(), family });
        }
        let system = cx.grain("os_family").unwrap_or_default().to_string();
        let (v4, v6) = match system.as_str() {
            "Debian" => ("/etc/iptables/rules.v4", "/etc/iptables/rules.v6"),
            "RedHat" => ("/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"),
            "Arch" | "Void" => ("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"),
            "Gentoo" => ("/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"),
            "Alpine" => ("/etc/iptables/rules-save", "/etc/iptables/rules6-save"),
            _ => bail!("{system} has no usual file for iptables rules; name one"),
        };
        Ok(Self { path: if family == Family::V6 { v6 } else { v4 }.into(), family })
    }

    pub fn read(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&file::read(&self.path)?).into())
    }

    fn wanted(&self, cx: &Probe) -> Result<String> {
        let filters = cx.query("config.option", Args::new().arg("iptables.save_filters"))?;
        let filters: OneOrMany<String> =
            if filters.is_truthy() { filters.to()? } else { OneOrMany::default() };
        let compile = |it: &String| Regex::new(it).context(|| "In iptables.save_filters");
        let filters = filters.iter().map(compile).collect::<Result<Vec<_>>>()?;
        let kept = |line: &&str| !filters.iter().any(|it| it.is_found(line).unwrap_or(false));
        Ok(current(cx, self.family)?.lines().filter(kept).flat_map(|line| [line, "\n"]).collect())
    }

    pub fn is_current(&self, cx: &Probe) -> Result<bool> {
        Ok(self.path.exists() && essence(&self.read()?) == essence(&self.wanted(cx)?))
    }

    pub fn write(&self, cx: &Ctx) -> Result<String> {
        let text = self.wanted(cx)?;
        file::make_parents(cx, &self.path, &Permissions::default())?;
        file::write(cx, &self.path, text)?;
        Ok(format!("Wrote 1 lines to \"{}\"", self.path.display()))
    }
}

/// Without dates and counters.
fn essence(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(
            |line| {
                if line.starts_with(':') { line.split(" [").next().unwrap_or(line) } else { line }
            },
        )
        .collect()
}

/// Each table's chains, with their policies, counters and rules.
pub fn parse(text: &str) -> Result<Map> {
    let (mut tables, mut table) = (Map::new(), "");
    for (number, line) in text.lines().enumerate() {
        let place = || format!("Line {} of the rules is not understood", number + 1);
        if let Some(name) = line.strip_prefix('*') {
            table = name;
            tables.insert(table, Map::new());
        } else if line.starts_with(':') || line.starts_with("-A ") {
            let chains = tables.get_mut(table).and_then(Value::as_map_mut).context(place)?;
            add_line(chains, line).context(place)?;
        }
    }
    Ok(tables)
}

fn add_line(chains: &mut Map, line: &str) -> Option<()> {
    if let Some(header) = line.strip_prefix(':') {
        let mut words = header.split_whitespace();
        let (name, policy) = (words.next()?, words.next()?);
        let (packets, bytes) =
            words.next().unwrap_or("0:0").trim_matches(['[', ']']).split_once(':')?;
        chains.insert(
            name,
            map! {
                "policy" => policy, "packet count" => packets, "byte count" => bytes,
                "rules" => list![], "rules_comment" => Map::new(),
            },
        );
        return Some(());
    }
    let words = split(line).ok()?;
    let (chain, rule) = (chains.get_mut(words.get(1)?)?.as_map_mut()?, parse_rule(&words[2..]));
    if let Some(comment) = rule.get("comment").and_then(|it| it.as_list()?.first()) {
        chain.get_mut("rules_comment")?.as_map_mut()?.insert(comment, &rule);
    }
    chain.get_mut("rules")?.as_list_mut()?.push(rule.into());
    Some(())
}

fn parse_rule(words: &[String]) -> Map {
    let (mut rule, mut words) = (Map::new(), words.iter().peekable());
    while let Some(word) = words.next() {
        let not = word == "!";
        let Some(flag) = (if not { words.next() } else { Some(word) }) else { break };
        let values = std::iter::from_fn(|| words.next_if(|it| *it != "!" && !it.starts_with('-')));
        let text: Vec<_> =
            not.then_some("!").into_iter().chain(values.map(String::as_str)).collect();
        if let Some(values) = rule.get_or_insert(key_of(flag), list![]).as_list_mut() {
            values.push(text.join(" ").into());
        }
    }
    rule
}

fn key_of(flag: &str) -> &str {
    match flag {
        "-p" => "protocol",
        "-s" => "source",
        "-d" => "destination",
        "-j" => "jump",
        "-g" => "goto",
        "-i" => "in-interface",
        "-o" => "out-interface",
        "-f" => "fragment",
        "-m" => "match",
        "--sport" => "source_port",
        "--dport" => "destination_port",
        "--sports" => "source-ports",
        "--dports" => "destination-ports",
        _ => flag.trim_start_matches('-'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: &str = "# today\n*filter\n:INPUT DROP [3:120]\n\
        -A INPUT ! -s 10.0.0.0/8 -m tcp --dport 22 -m comment --comment \"a b\" -j ACCEPT\nCOMMIT\n";

    #[test]
    fn rules_are_listed_by_table_and_chain() {
        let rule = map! {
            "source" => list!["! 10.0.0.0/8"], "match" => list!["tcp", "comment"],
            "destination_port" => list!["22"], "comment" => list!["a b"], "jump" => list!["ACCEPT"],
        };
        let chain = map! {
            "policy" => "DROP", "packet count" => "3", "byte count" => "120",
            "rules" => list![&rule], "rules_comment" => map! { "a b" => &rule },
        };
        assert_eq!(parse(SAVED).unwrap(), map! { "filter" => map! { "INPUT" => chain } });
        assert!(parse("*filter\n-A NOWHERE -j DROP").is_err());
    }

    #[test]
    fn dates_and_counters_are_no_change() {
        assert_eq!(essence(SAVED), essence(&SAVED.replace("today", "now").replace("3:120", "0:0")));
        assert_ne!(essence(SAVED), essence(&SAVED.replace("DROP", "ACCEPT")));
    }
}
