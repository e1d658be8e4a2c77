//! The rule lists that `publisher_acl`, `external_auth`, `peer`, `peer_run` and `mine_get` share.

use std::sync::Arc;

use api::{Args, Context, Kind, Result, bail};
use config::Config;
use pattern::Regex;
use target::{Options, Target};
use value::{Map, Value, map};

use super::{Reach, name_matches};
use crate::roster;

/// Cloning it is cheap.
#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<Rule>>);

struct Rule {
    /// As another master can read it, which is without node groups.
    portable: Value,
    scope: Scope,
    functions: Vec<Function>,
}

enum Scope {
    AnyMinion,
    Minions(Target),
    /// After an `@`: `runner`, `wheel`, or the name of one of their modules.
    Master(String),
}

struct Function {
    name: Regex,
    /// One must hold, if there are any.
    conditions: Option<Vec<Condition>>,
}

/// Arguments that must be given. Without a pattern, any value will do.
struct Condition {
    positional: Vec<Option<Regex>>,
    named: Vec<(String, Option<Regex>)>,
}

impl Rules {
    pub fn parse(config: &Config, place: &str, listed: &Value) -> Self {
        let parse = |entry| {
            let report = |error: &_| tracing::warn!("{place}: a rule is ignored: {error}");
            Rule::parse(config, entry).inspect_err(report).ok().map(Arc::new)
        };
        Self(items(listed).iter().filter_map(parse).collect())
    }

    /// The rules for minions, for a master that knows minions which this one does not.
    pub fn portable(&self) -> Value {
        let for_minions = self.0.iter().filter(|rule| !matches!(rule.scope, Scope::Master(_)));
        for_minions.map(|rule| &rule.portable).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How far the best rule for this call reaches. `covers` says whether a rule's target holds
    /// every minion of the job; as in Salt, one rule must.
    pub fn reach(&self, fun: &str, args: &Args, covers: impl Fn(&Target) -> bool) -> Option<Reach> {
        let reach = |rule: &Arc<Rule>| match &rule.scope {
            Scope::AnyMinion => Some(Reach::All),
            Scope::Minions(target) => covers(target).then_some(Reach::Some),
            Scope::Master(_) => None,
        };
        self.0.iter().filter(|rule| rule.lists(fun, args)).filter_map(reach).max()
    }

    /// Whether a rule without a target lists this call.
    pub fn lists(&self, fun: &str, args: &Args) -> bool {
        self.reach(fun, args, |_| false).is_some()
    }

    pub fn allow_on_master(&self, kind: Kind, fun: &str, args: &Args) -> bool {
        let area = if kind == Kind::Wheel { "wheel" } else { "runner" };
        let Some((module, function)) = fun.split_once('.') else { return false };
        self.0.iter().any(|rule| match &rule.scope {
            Scope::Master(name) if name.strip_suffix('s').unwrap_or(name) == area => {
                rule.lists(fun, args)
            }
            Scope::Master(name) => name == module && rule.lists(function, args),
            _ => false,
        })
    }
}

impl<'a> FromIterator<&'a Rules> for Rules {
    fn from_iter<I: IntoIterator<Item = &'a Rules>>(lists: I) -> Self {
        Self(lists.into_iter().flat_map(|rules| rules.0.iter().cloned()).collect())
    }
}

impl Rule {
    fn parse(config: &Config, entry: &Value) -> Result<Self> {
        let (scope, functions) = match entry.as_str() {
            Some(area) if area.starts_with('@') => (area.into(), "".into()),
            Some(_) => ("*".into(), entry.clone()),
            None => single_entry(entry)?,
        };
        let options = Options { delimiter: None, nodegroups: Some(&config.common.nodegroups) };
        let portable = match scope.contains("N@") {
            true => {
                let (tgt, _) = target::without_nodegroups(&(&scope).into(), "compound", &options)?;
                map! { tgt => &functions }.into()
            }
            false => entry.clone(),
        };
        let scope = match scope.strip_prefix('@') {
            Some(area) => Scope::Master(area.into()),
            None if scope == "*" => Scope::AnyMinion,
            None => Scope::Minions(roster::parse_target(config, &scope.into(), "compound", None)?),
        };
        let functions = items(&functions).iter().map(Function::parse).collect::<Result<_>>()?;
        Ok(Self { portable, scope, functions })
    }

    fn lists(&self, fun: &str, args: &Args) -> bool {
        self.functions.iter().any(|function| {
            let holds = |conditions: &Vec<Condition>| conditions.iter().any(|it| it.holds(args));
            starts(&function.name, fun) && function.conditions.as_ref().is_none_or(holds)
        })
    }
}

impl Function {
    fn parse(entry: &Value) -> Result<Self> {
        if let Some(name) = entry.as_str() {
            return Ok(Self { name: regex(name)?, conditions: None });
        }
        let (name, conditions) = single_entry(entry)?;
        let conditions = items(&conditions).iter().map(Condition::parse).collect::<Result<_>>()?;
        Ok(Self { name: regex(&name)?, conditions: Some(conditions) })
    }
}

impl Condition {
    fn parse(entry: &Value) -> Result<Self> {
        let mut entry: Map = entry.to()?;
        let positional: Vec<Value> = entry.remove("args").unwrap_or_default().to()?;
        let named: Map = entry.remove("kwargs").unwrap_or_default().to()?;
        if let Some(other) = entry.keys().next() {
            bail!("a function takes 'args' and 'kwargs', and not '{other}'");
        }
        let pattern = |it: &Value| (!it.is_null()).then(|| regex(&it.to_string())).transpose();
        let named = named.iter().map(|(name, value)| Ok((name.to_string(), pattern(value)?)));
        Ok(Self {
            positional: positional.iter().map(pattern).collect::<Result<_>>()?,
            named: named.collect::<Result<_>>()?,
        })
    }

    fn holds(&self, args: &Args) -> bool {
        let fits = |pattern: &Option<Regex>, given: Option<&Value>| {
            given.is_some_and(|it| {
                pattern.as_ref().is_none_or(|regex| starts(regex, &it.to_string()))
            })
        };
        self.positional.iter().enumerate().all(|(at, it)| fits(it, args.positional.get(at)))
            && self.named.iter().all(|(name, it)| fits(it, args.named.get(name)))
    }
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        _ => value.as_list().unwrap_or(std::slice::from_ref(value)),
    }
}

fn single_entry(value: &Value) -> Result<(String, Value)> {
    let entry = value.as_map().filter(|map| map.len() == 1).and_then(|map| map.get_index(0));
    let (key, value) =
        entry.context(|| format!("{value} is neither text nor a map with one key"))?;
    Ok((key.to_string(), value.clone()))
}

fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).context(|| format!("'{pattern}' is not a regular expression"))
}

/// As in Salt, a pattern need match only the start.
fn starts(regex: &Regex, text: &str) -> bool {
    matches!(regex.match_start(text), Ok(Some(_)))
}

/// Rules by user, or by group where the name ends in `%`.
pub struct UserTable(Vec<(String, Rules)>);

impl UserTable {
    pub fn parse(config: &Config, setting: &str, table: &Map) -> Self {
        let parse = |(name, listed): (&Value, _)| {
            (name.to_string(), Rules::parse(config, &format!("setting '{setting}:{name}'"), listed))
        };
        Self(table.iter().map(parse).collect())
    }

    pub fn for_user(&self, user: &str) -> Rules {
        self.select(|entry| name_matches(entry, user))
    }

    /// `*` counts only for a user whom no other entry names, unless `permissive`.
    pub fn for_login(&self, user: &str, groups: &[String], permissive: bool) -> Rules {
        let names =
            |entry: &str| entry != "*" && !entry.ends_with('%') && name_matches(entry, user);
        let gets_default = permissive || !self.0.iter().any(|(entry, _)| names(entry));
        self.select(|entry| match entry.strip_suffix('%') {
            Some(group) => groups.iter().any(|own| own == group),
            None => names(entry) || (entry == "*" && gets_default),
        })
    }

    fn select(&self, wanted: impl Fn(&str) -> bool) -> Rules {
        self.0.iter().filter(|(entry, _)| wanted(entry)).map(|(_, rules)| rules).collect()
    }
}

/// Rules by a regular expression for the id of the minion that asks.
pub struct MinionTable(Vec<(Regex, Rules)>);

impl MinionTable {
    pub fn parse(config: &Config, setting: &str, table: &Map) -> Self {
        let parse = |(ids, listed): (&Value, _)| {
            let place = format!("setting '{setting}:{ids}'");
            let report = |error: &_| tracing::warn!("{place} is ignored: {error}");
            let ids = regex(&ids.to_string()).inspect_err(report).ok()?;
            Some((ids, Rules::parse(config, &place, listed)))
        };
        Self(table.iter().filter_map(parse).collect())
    }

    /// The expressions for the ids that may call this without arguments.
    pub fn ids_that_list(&self, fun: &str) -> Vec<String> {
        let listing = self.0.iter().filter(|(_, rules)| rules.lists(fun, &Args::new()));
        listing.map(|(ids, _)| ids.as_str().into()).collect()
    }

    pub fn for_minion(&self, id: &str) -> Rules {
        self.0.iter().filter(|(ids, _)| starts(ids, id)).map(|(_, rules)| rules).collect()
    }
}

#[cfg(test)]
#[path = "rules_tests.rs"]
mod tests;
