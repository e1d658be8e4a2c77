//! dnf's groups of packages.

use std::collections::{BTreeMap, BTreeSet};

use api::{Args, Ctx, Module, Probe, Result, bail, function};
use host::arguments::CommaList;
use host::process::operand;
use value::{Map, Value, map};

use super::dnf::dnf;
use crate::pkg::database::Database;
use crate::pkg::options::Repositories;
use crate::pkg::provider;

pub const MODULE: Module = Module::new("pkg", &[GROUP_DIFF, GROUP_INFO, GROUP_INSTALL])
    .available_if(|cx| provider::require(cx, &["yumpkg"]));

const KINDS: [&str; 4] = ["mandatory", "optional", "default", "conditional"];

#[derive(Default)]
struct Group {
    /// The lines that list no members, with their labels in lower case.
    facts: BTreeMap<String, String>,
    members: BTreeMap<&'static str, BTreeSet<String>>,
    has_subgroups: bool,
}

impl Group {
    fn parse(text: &str) -> Self {
        let (mut group, mut kind) = (Self::default(), None);
        for line in text.lines() {
            let (label, value) = line.split_once(':').unwrap_or(("", line));
            let (label, value) = (label.trim().to_lowercase(), value.trim());
            if !label.is_empty() {
                kind = KINDS.into_iter().find(|kind| label.starts_with(kind));
                group.has_subgroups |= kind.is_some() && label.ends_with("groups");
            }
            // yum marks each member with how it was installed.
            let member = value.trim_start_matches(['=', '+', '-']);
            match kind {
                Some(_) if member.is_empty() => {}
                Some(kind) => drop(group.members.entry(kind).or_default().insert(member.into())),
                None => drop(group.facts.insert(label, value.into())),
            }
        }
        group
    }

    fn read(cx: &Probe, name: &str, expand: bool, from: &Repositories) -> Result<Self> {
        let info = dnf(from).args(["group", "info", operand("group name", name)?]).query(cx)?;
        let mut group = Self::parse(&info.text());
        if group.fact(&["environment group", "group", "name"]).is_none() {
            bail!("Group '{name}' not found");
        }
        if expand && group.has_subgroups {
            for subgroup in std::mem::take(&mut group.members).into_values().flatten() {
                for (kind, members) in Self::read(cx, &subgroup, false, from)?.members {
                    group.members.entry(kind).or_default().extend(members);
                }
            }
        }
        Ok(group)
    }

    fn fact(&self, labels: &[&str]) -> Option<&String> {
        labels.iter().find_map(|label| self.facts.get(*label))
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &String> {
        self.members.get(kind).into_iter().flatten()
    }
}

/// Returns a group's members by kind. `expand` gives an environment's packages, not its groups.
#[function("pkg.group_info", open)]
fn group_info(
    cx: &Probe,
    name: String,
    expand: bool,
    #[flatten] from: Repositories,
) -> Result<Map> {
    let group = Group::read(cx, &name, expand, &from)?;
    let mut info: Map = KINDS.iter().map(|it| (*it, Value::from_iter(group.of_kind(it)))).collect();
    info.extend(map! {
        "type" => if group.has_subgroups { "environment group" } else { "package group" },
        "group" => group.fact(&["environment group", "group", "name"]),
        "id" => group.fact(&["environment-id", "group-id", "id"]),
        "description" => group.fact(&["description"]).map_or("", String::as_str),
    });
    Ok(info)
}

/// Returns which of a group's packages are `installed` and `not installed`, by kind.
#[function("pkg.group_diff", open)]
fn group_diff(cx: &Probe, name: String, #[flatten] from: Repositories) -> Result<Map> {
    let (group, database) = (Group::read(cx, &name, true, &from)?, Database::current(cx)?);
    let diff = |kind| {
        let (missing, installed): (Vec<_>, Vec<_>) =
            group.of_kind(kind).partition(|name| database.versions(name).is_empty());
        (kind, map! { "installed" => installed, "not installed" => missing })
    };
    Ok(KINDS.into_iter().map(diff).collect())
}

/// Installs the mandatory and default packages of groups, less `skip` and with `include`.
#[function("pkg.group_install")]
fn group_install(
    cx: &Ctx,
    name: CommaList,
    #[default] skip: CommaList,
    #[default] include: CommaList,
    #[keywords] for_install: Map,
) -> Result<Value> {
    let mut pkgs = BTreeSet::from_iter(include.0);
    for name in name.iter() {
        let group = Group::read(cx, name, true, &Repositories::configured())?;
        let defaults = group.of_kind("default").filter(|name| !skip.contains(name));
        pkgs.extend(group.of_kind("mandatory").chain(defaults).cloned());
    }
    let database = Database::current(cx)?;
    pkgs.retain(|name| database.versions(name).is_empty());
    cx.call("pkg.install", Args::from(for_install).with("pkgs", pkgs))
}
