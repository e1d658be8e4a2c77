//! `iptables.*`: the packet filter's rules, for IPv4 and IPv6.

mod rule;
mod saved;
pub mod states;

use api::{Args, Context, Ctx, Function, Module, Probe, Result, bail, function};
use host::process::{Command, Environment, Output, operand, split};
use saved::RulesFile;
use value::{ConvertError, FromValue, Map, Value};

#[rustfmt::skip]
pub const MODULE: Module = module(&[
    APPEND, BUILD_RULE, CHECK, CHECK_CHAIN, DELETE, DELETE_CHAIN, FLUSH, GET_POLICY, GET_RULES,
    GET_SAVED_POLICY, GET_SAVED_RULES, INSERT, NEW_CHAIN, SAVE, SET_POLICY, VERSION,
]);

const fn module(functions: &'static [Function]) -> Module {
    Module::new("iptables", functions).available_if(|cx| host::survey::needs(cx, "iptables"))
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    V4,
    V6,
}

impl Family {
    fn program(self) -> &'static str {
        if self == Self::V6 { "ip6tables" } else { "iptables" }
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::V6 { "ipv6" } else { "ipv4" })
    }
}

impl FromValue for Family {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value.as_str() {
            Some("ipv4") => Ok(Self::V4),
            Some("ipv6") => Ok(Self::V6),
            _ => Err(ConvertError::new("'ipv4' or 'ipv6'", &value)),
        }
    }
}

#[derive(Args)]
struct Place {
    /// The table.
    #[default("filter")]
    table: String,
    /// The chain.
    chain: Option<String>,
}

impl Place {
    fn of(self, family: Family) -> Result<Chain> {
        Ok(Chain {
            table: self.table,
            name: self.chain.context(|| "Chain needs to be specified")?,
            family,
        })
    }
}

#[derive(Clone)]
struct Chain {
    table: String,
    /// Empty for all the chains of the table.
    name: String,
    family: Family,
}

impl Chain {
    fn command(&self, action: &str, rest: &str) -> Result<Command> {
        let name = (!self.name.is_empty()).then(|| operand("chain", &self.name)).transpose()?;
        let command =
            Command::new(self.family.program()).args(["--wait", "-t", &self.table, action]);
        Ok(command.args(name).args(split(rest)?))
    }

    fn change(&self, cx: &Ctx, action: &str, rest: &str) -> Result<String> {
        Ok(self.command(action, rest)?.run(cx)?.check()?.error_text())
    }

    /// The command as comments show it.
    fn describe(&self, cx: &Probe, action: &str, position: &str, rule: &str) -> String {
        let (Self { table, name, .. }, program) = (self, self.family.program());
        let path = Environment::of(cx).which(program).unwrap_or(program.into());
        format!("{} --wait -t {table} {action} {name} {position} {rule}", path.display())
    }

    /// The lines that would make it, or `None` if there is no such chain.
    fn listing(&self, cx: &Probe) -> Result<Option<String>> {
        let output = self.command("-S", "")?.query(cx)?;
        if output.code == 1 { Ok(None) } else { Ok(Some(output.check()?.text())) }
    }

    fn length(&self, cx: &Probe) -> Result<usize> {
        Ok(self.listing(cx)?.unwrap_or_default().lines().filter(|it| it.starts_with("-A ")).count())
    }

    fn policy(&self, cx: &Probe) -> Result<Option<String>> {
        let of = |listing: String| {
            let first = listing.lines().next().unwrap_or_default();
            first.strip_prefix("-P ").and_then(|it| it.rsplit(' ').next()).unwrap_or("-").into()
        };
        Ok(self.listing(cx)?.map(of))
    }

    fn has(&self, cx: &Probe, rule: &str) -> Result<bool> {
        let output = self.command("-C", rule)?.query(cx)?;
        // A rule that jumps to a chain which is not there cannot be there either.
        let no_target = ["does not exist", "Couldn't load target", "doesn't exist"];
        if output.code == 1 || no_target.iter().any(|it| output.error_text().contains(it)) {
            return Ok(false);
        }
        Output::check(output).map(|_| true)
    }

    /// A negative position counts from the end.
    fn insert(&self, cx: &Ctx, position: i64, rule: &str) -> Result<String> {
        let position = match position {
            ..0 => (self.length(cx)? as i64 + position + 1).max(1),
            _ => position,
        };
        self.change(cx, "-I", &format!("{position} {rule}"))
    }
}

/// Returns the version of iptables.
#[function("iptables.version")]
fn version(cx: &Probe, #[default("ipv4")] family: Family) -> Result<Option<String>> {
    let text = Command::new(family.program()).arg("--version").query(cx)?.check()?.text();
    Ok(text.split_whitespace().nth(1).map(String::from))
}

/// Returns the rule that the keyword arguments describe, or with `full` the whole command.
#[function("iptables.build_rule")]
fn build_rule(
    cx: &Probe,
    #[flatten] place: Place,
    command: Option<String>,
    #[default("")] position: String,
    full: bool,
    #[default("ipv4")] family: Family,
    #[keywords] arguments: Map,
) -> Result<String> {
    let rule = rule::build(&arguments)?;
    if !full {
        return Ok(rule);
    }
    let command = command.context(|| "Command needs to be specified")?;
    let dashes = if command.len() == 1 { "-" } else { "--" };
    Ok(place.of(family)?.describe(cx, &format!("{dashes}{command}"), &position, &rule))
}

/// Returns the rules in force, by table and chain.
#[function("iptables.get_rules")]
fn get_rules(cx: &Probe, #[default("ipv4")] family: Family) -> Result<Map> {
    saved::parse(&saved::current(cx, family)?)
}

/// Returns the rules in a file, by table and chain.
#[function("iptables.get_saved_rules")]
fn get_saved_rules(
    cx: &Probe,
    conf_file: Option<String>,
    #[default("ipv4")] family: Family,
) -> Result<Map> {
    saved::parse(&RulesFile::new(cx, conf_file.as_deref(), family)?.read()?)
}

/// Returns a chain's policy.
#[function("iptables.get_policy")]
fn get_policy(
    cx: &Probe,
    #[flatten] place: Place,
    #[default("ipv4")] family: Family,
) -> Result<Option<String>> {
    place.of(family)?.policy(cx)
}

/// Returns a chain's policy in a file.
#[function("iptables.get_saved_policy")]
fn get_saved_policy(
    cx: &Probe,
    #[flatten] place: Place,
    conf_file: Option<String>,
    #[default("ipv4")] family: Family,
) -> Result<Option<Value>> {
    let tables = saved::parse(&RulesFile::new(cx, conf_file.as_deref(), family)?.read()?)?;
    let chain = place.of(family)?;
    Ok(tables.get(&chain.table).and_then(|it| it.get(&chain.name)?.get("policy")).cloned())
}

/// Sets a chain's policy.
#[function("iptables.set_policy")]
fn set_policy(
    cx: &Ctx,
    #[flatten] place: Place,
    policy: String,
    #[default("ipv4")] family: Family,
) -> Result<String> {
    place.of(family)?.change(cx, "-P", &host::process::quote(operand("policy", &policy)?))
}

/// Writes the rules in force to a file, by default the one that the system loads at boot.
#[function("iptables.save")]
fn save(cx: &Ctx, filename: Option<String>, #[default("ipv4")] family: Family) -> Result<String> {
    RulesFile::new(cx, filename.as_deref(), family)?.write(cx)
}

/// Returns whether a chain has a rule.
#[function("iptables.check")]
fn check(
    cx: &Probe,
    #[flatten] place: Place,
    rule: String,
    #[default("ipv4")] family: Family,
) -> Result<bool> {
    place.of(family)?.has(cx, &rule)
}

/// Returns whether a chain exists.
#[function("iptables.check_chain")]
fn check_chain(
    cx: &Probe,
    #[flatten] place: Place,
    #[default("ipv4")] family: Family,
) -> Result<bool> {
    Ok(place.of(family)?.listing(cx)?.is_some())
}

/// Creates a chain.
#[function("iptables.new_chain")]
fn new_chain(cx: &Ctx, #[flatten] place: Place, #[default("ipv4")] family: Family) -> Result<bool> {
    place.of(family)?.change(cx, "-N", "").map(|_| true)
}

/// Removes an empty chain.
#[function("iptables.delete_chain")]
fn delete_chain(
    cx: &Ctx,
    #[flatten] place: Place,
    #[default("ipv4")] family: Family,
) -> Result<bool> {
    let chain = place.of(family)?;
    operand("chain", &chain.name)?;
    chain.change(cx, "-X", "").map(|_| true)
}

/// Adds a rule at the end of a chain. Returns `False` if the chain has it.
#[function("iptables.append")]
fn append(
    cx: &Ctx,
    #[flatten] place: Place,
    rule: String,
    #[default("ipv4")] family: Family,
) -> Result<bool> {
    let chain = place.of(family)?;
    Ok(!chain.has(cx, &rule)? && chain.change(cx, "-A", &rule).map(|_| true)?)
}

/// Adds a rule at a position. Returns `False` if the chain has it.
#[function("iptables.insert")]
fn insert(
    cx: &Ctx,
    #[flatten] place: Place,
    position: i64,
    rule: String,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    let chain = place.of(family)?;
    Ok(if chain.has(cx, &rule)? { false.into() } else { chain.insert(cx, position, &rule)?.into() })
}

/// Removes a rule, given by its position or its text.
#[function("iptables.delete")]
fn delete(
    cx: &Ctx,
    #[flatten] place: Place,
    position: Option<u32>,
    rule: Option<String>,
    #[default("ipv4")] family: Family,
) -> Result<String> {
    match position.map(|it| it.to_string()).xor(rule) {
        Some(which) => place.of(family)?.change(cx, "-D", &which),
        None => bail!("Only specify a position or a rule, not both"),
    }
}

/// Removes the rules of a chain, or of a whole table.
#[function("iptables.flush")]
fn flush(cx: &Ctx, #[flatten] place: Place, #[default("ipv4")] family: Family) -> Result<String> {
    Chain { table: place.table, name: place.chain.unwrap_or_default(), family }.change(cx, "-F", "")
}
