//! The `iptables` states.

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::process::{operand, quote};
use value::{Map, Value, map};

use super::saved::RulesFile;
use super::{Chain, Family, rule};

#[rustfmt::skip]
pub const STATES: Module = super::module(&[
    Append::STATE, ChainAbsent::STATE, ChainPresent::STATE, Delete::STATE, Flush::STATE,
    Insert::STATE, SetPolicy::STATE,
]);

#[derive(Args)]
struct Subject {
    /// A label, or for `chain_present` and `chain_absent` the chain.
    name: String,
    /// The table.
    #[default("filter")]
    table: String,
    /// `ipv4` or `ipv6`.
    #[default("ipv4")]
    family: Family,
    /// `True` writes all rules to the system's file afterwards; a path, to that file.
    #[default]
    save: Value,
}

impl Subject {
    fn chain(&self, name: &str) -> Chain {
        Chain { table: self.table.clone(), name: name.into(), family: self.family }
    }

    fn file(&self, cx: &Probe) -> Result<Option<RulesFile>> {
        self.save
            .is_truthy()
            .then(|| RulesFile::new(cx, self.save.as_str(), self.family))
            .transpose()
    }

    /// Saves if that was asked for. A failure to do so still reports the change.
    fn finish(&self, cx: &Ctx, comment: impl FnOnce(Option<String>) -> String) -> Result<Outcome> {
        let changes = map! { "locale" => &self.name };
        let saved = self.file(cx).and_then(|file| file.map(|it| it.write(cx)).transpose());
        let saved = saved.map_err(|error| error.with_changes(changes.clone()))?;
        Ok(Outcome::success(comment(saved)).with_changes(changes))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Append,
    Insert,
    Delete,
}

#[derive(Args)]
struct Rule {
    #[flatten]
    subject: Subject,
    /// The chain.
    chain: Option<String>,
    /// The rule's place in the chain, from 1. `insert` counts a negative one from the end.
    position: Option<i64>,
    /// Several rules, each a map of these same arguments.
    #[default]
    rules: Vec<Map>,
    /// The rule's options, such as `protocol`, `dport` and `jump`.
    #[keywords]
    options: Map,
}

impl Rule {
    fn plan(&self, cx: &Probe, verb: Verb) -> Result<Plan<'_>> {
        if !self.rules.is_empty() {
            return Ok(Plan::delegate(move |cx| self.each(cx, verb)));
        }
        let name = self.chain.as_deref().context(|| "Chain needs to be specified")?;
        let (chain, text) =
            (self.subject.chain(operand("chain", name)?), rule::build(&self.options)?);
        let position = self.position.map(|it| it.to_string()).unwrap_or_default();
        let action = match verb {
            Verb::Append => "-A",
            Verb::Insert if self.position.is_none() => {
                bail!("Position needs to be specified or use append (-A)")
            }
            Verb::Insert => "-I",
            Verb::Delete => "-D",
        };
        let command = chain.describe(cx, action, &position, &text).trim().to_owned();
        match verb {
            Verb::Delete => self.plan_removal(cx, chain, text, command),
            _ => self.plan_addition(cx, verb, chain, text, command),
        }
    }

    fn plan_addition(
        &self,
        cx: &Probe,
        verb: Verb,
        chain: Chain,
        text: String,
        command: String,
    ) -> Result<Plan<'_>> {
        let Subject { name, family, .. } = &self.subject;
        let says = |what: &str| match verb {
            Verb::Append => format!("iptables rule for {name} {what} ({command}) for {family}"),
            _ => format!("iptables rule for {name} {what} for {family} ({command})"),
        };
        if chain.has(cx, &text)? {
            let already = says("already set");
            if self.subject.file(cx)?.map(|file| file.is_current(cx)).transpose()? != Some(false) {
                return Ok(Plan::satisfied(already));
            }
            return Ok(Plan::change(Outcome::pending(says("needs to be saved")), move |cx| {
                self.subject.finish(cx, |saved| {
                    format!(
                        "{already}\nSaved iptables rule {name} for {family}\n{command}\n{}",
                        saved.unwrap_or_default()
                    )
                })
            }));
        }
        Ok(Plan::change(Outcome::pending(says("needs to be set")), move |cx| {
            let added = match self.position.filter(|_| verb == Verb::Insert) {
                Some(position) => chain.insert(cx, position, &text),
                None => chain.change(cx, "-A", &text),
            };
            added.context(|| {
                format!("Failed to set iptables rule for {name}.\nAttempted rule was {command}")
            })?;
            self.subject.finish(cx, |saved| match saved {
                Some(saved) => {
                    format!("Set and saved iptables rule {name} for {family}\n{command}\n{saved}")
                }
                None => format!("Set iptables rule for {name} to: {command} for {family}"),
            })
        }))
    }

    fn plan_removal(
        &self,
        cx: &Probe,
        chain: Chain,
        text: String,
        command: String,
    ) -> Result<Plan<'_>> {
        let Subject { name, family, .. } = &self.subject;
        // A rule that is described must be there; otherwise each run would take whatever has moved up.
        let there = match self.position {
            Some(position) if text.is_empty() => position <= chain.length(cx)? as i64,
            _ => chain.has(cx, &text)?,
        };
        let says = |what| format!("iptables rule for {name} {what} for {family} ({command})");
        if !there {
            return Ok(Plan::satisfied(says("already absent")));
        }
        Ok(Plan::change(Outcome::pending(says("needs to be deleted")), move |cx| {
            let which = self.position.filter(|_| text.is_empty()).map_or(text, |it| it.to_string());
            let deleted = chain.change(cx, "-D", &which);
            deleted.context(|| {
                format!("Failed to delete iptables rule for {name}.\nAttempted rule was {command}")
            })?;
            self.subject.finish(cx, |saved| match saved {
                Some(saved) => format!(
                    "Deleted and saved iptables rule {name} for {family}\n{command}\n{saved}"
                ),
                None => format!("Delete iptables rule for {name} {command}"),
            })
        }))
    }

    /// Each of `rules` as a state of its own, up to the first that fails.
    fn each(&self, cx: &Ctx, verb: Verb) -> Result<Outcome> {
        let state = match verb {
            Verb::Append => Append::STATE,
            Verb::Insert => Insert::STATE,
            Verb::Delete => Delete::STATE,
        };
        let Subject { name, table, family, save } = &self.subject;
        let (mut result, mut comments, mut changed) = (Some(true), Vec::new(), Vec::new());
        for rule in &self.rules {
            let mut arguments = map! { "name" => name, "table" => table, "family" => family.to_string(), "save" => save };
            arguments.extend(rule);
            let mut outcome = match cx.invoke(&state, arguments.into()) {
                Ok(result) => Outcome::from_map(result.to()?),
                Err(error) => error.into(),
            };
            changed.extend(outcome.changes.remove("locale"));
            comments.push(outcome.comment);
            if outcome.result != Some(true) {
                result = outcome.result;
            }
            if result == Some(false) {
                break;
            }
        }
        let changes = if changed.is_empty() {
            Map::new()
        } else {
            map! { "locale" => changed }
        };
        Ok(Outcome::new(result, comments.join("\n")).with_changes(changes))
    }
}

macro_rules! rule_state {
    ($doc:literal, $state:ident = $name:literal) => {
        #[doc = $doc]
        #[derive(Args)]
        #[args(state = $name)]
        struct $state {
            #[flatten]
            rule: Rule,
        }

        impl State for $state {
            fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
                self.rule.plan(cx, Verb::$state)
            }
        }
    };
}

rule_state!(
    "Adds a rule at the end of a chain, unless the chain has it.",
    Append = "iptables.append"
);
rule_state!("Adds a rule at a position, unless the chain has it.", Insert = "iptables.insert");
rule_state!("Removes a rule from a chain.", Delete = "iptables.delete");

/// Creates a chain.
#[derive(Args)]
#[args(state = "iptables.chain_present")]
struct ChainPresent {
    #[flatten]
    subject: Subject,
}

impl State for ChainPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Subject { name, table, family, .. } = &self.subject;
        let chain = self.subject.chain(operand("chain", name)?);
        if chain.listing(cx)?.is_some() {
            return Ok(Plan::satisfied(format!(
                "iptables {name} chain is already exist in {table} table for {family}"
            )));
        }
        let says =
            move |what| format!("iptables {name} chain in {table} table {what} for {family}");
        Ok(Plan::change(Outcome::pending(says("needs to be set")), move |cx| {
            chain
                .change(cx, "-N", "")
                .context(|| format!("Failed to create {name} chain in {table} table"))?;
            self.subject.finish(cx, |_| says("create success"))
        }))
    }
}

/// Removes a chain with its rules.
#[derive(Args)]
#[args(state = "iptables.chain_absent")]
struct ChainAbsent {
    #[flatten]
    subject: Subject,
}

impl State for ChainAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Subject { name, table, family, .. } = &self.subject;
        let chain = self.subject.chain(operand("chain", name)?);
        match chain.policy(cx)?.as_deref() {
            None => {
                return Ok(Plan::satisfied(format!(
                    "iptables {name} chain is already absent in {table} table for {family}"
                )));
            }
            Some("-") => {}
            Some(_) => bail!("{name} is a built-in chain, which cannot be removed"),
        }
        let says = move |what| format!("iptables {name} chain in {table} table {what} {family}");
        Ok(Plan::change(Outcome::pending(says("needs to be removed")), move |cx| {
            let failed = || format!("Failed to delete {name} chain in {table} table");
            // Its rules must not be lost to a removal that is bound to fail.
            let all = self.subject.chain("").listing(cx)?.unwrap_or_default();
            if all
                .lines()
                .any(|it| ["-j", "-g"].iter().any(|flag| it.ends_with(&format!(" {flag} {name}"))))
            {
                bail!("{}: a rule still jumps to it", failed());
            }
            chain.change(cx, "-F", "").and_then(|_| chain.change(cx, "-X", "")).context(failed)?;
            self.subject.finish(cx, |_| says("delete success for"))
        }))
    }
}

/// Sets what becomes of packets that no rule of a built-in chain decides.
#[derive(Args)]
#[args(state = "iptables.set_policy", open)]
struct SetPolicy {
    #[flatten]
    subject: Subject,
    /// The chain.
    chain: String,
    /// `ACCEPT` or `DROP`.
    policy: String,
}

impl State for SetPolicy {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { subject: subject @ Subject { table, family, .. }, chain: name, policy } = self;
        let chain = subject.chain(operand("chain", name)?);
        let says = |what| {
            format!(
                "iptables default policy for chain {name} on table {table} for {family} {what} set to {policy}"
            )
        };
        if chain.policy(cx)?.as_ref() == Some(policy) {
            return Ok(Plan::satisfied(says("already")));
        }
        Ok(Plan::change(Outcome::pending(says("needs to be")), move |cx| {
            let set = chain.change(cx, "-P", &quote(operand("policy", policy)?));
            set.context(|| "Failed to set iptables default policy")?;
            subject.finish(cx, |saved| {
                let did = if saved.is_some() { "Set and saved" } else { "Set" };
                format!("{did} default policy for {name} to {policy} family {family}")
            })
        }))
    }
}

/// Removes the rules of a chain, or of a whole table.
#[derive(Args)]
#[args(state = "iptables.flush", open)]
struct Flush {
    #[flatten]
    subject: Subject,
    /// The chain. Without one, all of the table's.
    #[default("")]
    chain: String,
}

impl State for Flush {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Subject { name, table, family, .. } = &self.subject;
        let chain = self.subject.chain(&self.chain);
        let place = format!("{table} table {} chain {family} family", self.chain);
        if chain.length(cx)? == 0 {
            return Ok(Plan::satisfied(format!("There are no iptables rules in {place}")));
        }
        let would = format!(
            "iptables rules in {name} table {table} chain {family} family needs to be flushed"
        );
        Ok(Plan::change(Outcome::pending(would), move |cx| {
            chain.change(cx, "-F", "").context(|| "Failed to flush iptables rules")?;
            self.subject.finish(cx, |_| format!("Flush iptables rules in {place}"))
        }))
    }
}
