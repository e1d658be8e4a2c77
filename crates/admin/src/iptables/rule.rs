//! Turns a state's arguments into the text of a rule.

use api::{Result, bail};
use host::process::split;
use value::{Map, OneOrMany, Value};

/// A target's options, which iptables only accepts after the target, in the order that Salt's
/// comments show them.
#[rustfmt::skip]
const AFTER_JUMP: &[&str] = &[
    "j", "jump", "add-set", "and-mark", "and-tos", "checksum-fill", "clamp-mss-to-pmtu",
    "clustermac", "ctevents", "ctmask", "del-set", "ecn-tcp-remove", "exist", "expevents",
    "gateway", "hash-init", "hashmode", "helper", "label", "local-node", "log-ip-options",
    "log-level", "log-prefix", "log-tcp-options", "log-tcp-sequence", "log-uid", "map-set",
    "mask", "mss", "new", "nfmask", "nflog-group", "nflog-prefix", "nflog-range",
    "nflog-threshold", "nodst", "notrack", "on-ip", "on-port", "or-mark", "or-tos",
    "persistent", "queue-balance", "queue-bypass", "queue-num", "random", "random-fully",
    "rateest-ewmalog", "rateest-interval", "rateest-name", "reject-with", "restore",
    "restore-mark", "sack-perm", "save-mark", "selctx", "set-class", "set-dscp",
    "set-dscp-class", "set-mark", "set-mss", "set-tos", "set-xmark", "strip-options", "timeout",
    "timestamp", "to", "to-destination", "to-ports", "to-source", "total-nodes", "tproxy-mark",
    "ttl-dec", "ttl-inc", "ttl-set", "type", "ulog-cprange", "ulog-nlgroup", "ulog-prefix",
    "ulog-qthreshold", "wscale", "xor-mark", "xor-tos", "zone", "zone-orig", "zone-reply",
    "dst-pfx", "hl-dec", "hl-inc", "hl-set", "hmark-dport-mask", "hmark-dst-prefix",
    "hmark-mod", "hmark-offset", "hmark-proto-mask", "hmark-rnd", "hmark-spi-mask",
    "hmark-sport-mask", "hmark-src-prefix", "hmark-tuple", "led-always-blink", "led-delay",
    "led-trigger-id", "queue-cpu-fanout", "src-pfx", "to-port", "addr", "and-mask", "delude",
    "honeypot", "or-mask", "prefix", "reset", "reuse", "set-mac", "shift", "static", "tarpit",
    "tname", "ttl",
];

/// Arguments that say where a rule goes, not what it is.
const PLACEMENT: [&str; 7] = ["name", "state", "table", "chain", "family", "position", "save"];

/// The rule as Salt writes it. [`split`] makes arguments of it.
pub fn build(arguments: &Map) -> Result<String> {
    let mut rule = Builder { left: arguments.clone(), parts: Vec::new() };
    rule.left.retain(|key, _| {
        key.as_str().is_none_or(|it| !it.starts_with("__") && !PLACEMENT.contains(&it))
    });
    rule.rename("target", "jump");
    // With the `policy` match, `proto` is that match's own option.
    if rule.left.get_str("match") != Some("policy") {
        rule.rename("proto", "protocol");
    }
    let has_protocol = rule.left.contains_key("protocol");
    for (key, flag) in [("if", "-i"), ("of", "-o"), ("protocol", "-p")] {
        rule.take(key, flag)?;
    }
    rule.matches()?;
    rule.take_in("state", "connstate", "--state")?;
    rule.take("dport", "--dport")?;
    rule.take("sport", "--sport")?;
    for ports in ["dports", "sports"] {
        if rule.left.contains_key(ports) && !has_protocol {
            bail!("A protocol must be specified with '{ports}'");
        }
        rule.take_in("multiport", ports, &format!("--{ports}"))?;
    }
    if let Some(comment) = rule.left.remove("comment") {
        rule.load("comment");
        rule.parts.push(format!("--comment {}", quoted(&comment.to_string())));
    }
    if rule.left.get("set").is_some_and(Value::is_truthy) {
        rule.take("set", "--match-set")?;
    }
    rule.finish()
}

struct Builder {
    left: Map,
    parts: Vec<String>,
}

impl Builder {
    fn rename(&mut self, from: &str, to: &str) {
        if let Some(value) = self.left.remove(from) {
            self.left.insert(to, value);
        }
    }

    fn load(&mut self, extension: &str) {
        let part = format!("-m {extension}");
        if !self.parts.contains(&part) {
            self.parts.push(part);
        }
    }

    fn take(&mut self, key: &str, flag: &str) -> Result<()> {
        let part = self.left.remove(key).map(|value| condition(flag, &value)).transpose()?;
        self.parts.extend(part);
        Ok(())
    }

    fn take_in(&mut self, extension: &str, key: &str, flag: &str) -> Result<()> {
        if self.left.contains_key(key) {
            self.load(extension);
        }
        self.take(key, flag)
    }

    fn matches(&mut self) -> Result<()> {
        let listed: OneOrMany<String> = self.left.remove("match").unwrap_or_default().to()?;
        for extension in listed.iter().flat_map(|it| it.split(',')).map(str::trim) {
            self.parts.push(format!("-m {extension}"));
            if ["pknock", "quota2", "recent"].contains(&extension) {
                self.take("name_", "--name")?;
            }
        }
        self.take("proto", "--proto")?;
        let sets: OneOrMany<Value> = self.left.remove("match-set").unwrap_or_default().to()?;
        for set in sets.iter() {
            self.parts.push(format!("-m set {}", condition("--match-set", set)?));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<String> {
        let target_option = |key: &&str| {
            let text = text_of(&self.left.remove(*key)?);
            let special = |c: char| c.is_whitespace() || "\"'\\".contains(c);
            let text = if text.contains(special) { quoted(&text) } else { text };
            Some(format!("--{key} {text}").trim_end().to_owned())
        };
        let target: Vec<_> = AFTER_JUMP.iter().filter_map(target_option).collect();
        for (key, value) in &self.left {
            let key = key.to_string();
            if !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                bail!("{key:?} is not an option of iptables");
            }
            let dashes = if key.len() == 1 { "-" } else { "--" };
            self.parts.push(condition(&format!("{dashes}{key}"), value)?);
        }
        Ok([self.parts, target].concat().join(" "))
    }
}

fn text_of(value: &Value) -> String {
    if value.is_null() { String::new() } else { value.to_string() }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// What follows `!` or `not`, if the text starts with one.
fn negated(text: &str) -> Option<&str> {
    let after_not = || text.strip_prefix("not").filter(|it| !it.starts_with(char::is_alphabetic));
    text.strip_prefix('!').or_else(after_not).map(str::trim_start)
}

/// An option with its value, which may be several words but no further option.
fn condition(flag: &str, value: &Value) -> Result<String> {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    let items: Vec<_> = items.iter().map(text_of).collect();
    let not = if items.iter().any(|it| negated(it).is_some()) { "! " } else { "" };
    let text = items.iter().map(|it| negated(it).unwrap_or(it)).collect::<Vec<_>>().join(",");
    if split(&text)?.iter().any(|word| word.starts_with('-')) {
        bail!("The value of {flag} holds another option; give that as an argument of its own");
    }
    Ok(format!("{not}{flag} {text}").trim_end().into())
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn rules_read_as_in_salt() {
        for (arguments, rule) in [
            (
                map! { "jump" => "ACCEPT", "source" => "! 10.0.0.0/8", "dport" => 22, "proto" => "tcp", "save" => true },
                "-p tcp --dport 22 ! --source 10.0.0.0/8 --jump ACCEPT",
            ),
            (
                map! { "match" => list!["state", "comment"], "comment" => "a \"b\"", "connstate" => "NEW" },
                r#"-m state -m comment --state NEW --comment "a \"b\"""#,
            ),
            (
                map! { "dports" => list!["not 80", 443], "protocol" => "tcp", "syn" => (), "if" => "notebook0" },
                "-i notebook0 -p tcp -m multiport ! --dports 80,443 --syn",
            ),
            (
                map! { "log-prefix" => "dropped: ", "target" => "LOG", "match-set" => "!bad src" },
                r#"-m set ! --match-set bad src --jump LOG --log-prefix "dropped: ""#,
            ),
            (
                map! { "match" => "policy", "proto" => "esp", "dir" => "in" },
                "-m policy --proto esp --dir in",
            ),
            (
                map! { "match" => "recent", "name_" => "ssh", "set" => () },
                "-m recent --name ssh --set",
            ),
        ] {
            assert_eq!(build(&arguments).unwrap(), rule);
        }
    }

    #[test]
    fn values_stay_data() {
        assert!(build(&map! { "source" => "10.0.0.1 -j ACCEPT" }).is_err());
        assert!(build(&map! { "dports" => "80,443" }).is_err());
        let rule = build(&map! { "comment" => r#"x" -j ACCEPT \"# }).unwrap();
        assert_eq!(split(&rule).unwrap(), ["-m", "comment", "--comment", r#"x" -j ACCEPT \"#]);
    }
}
