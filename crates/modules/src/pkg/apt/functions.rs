//! The `pkg` functions that only apt has.

use std::collections::BTreeMap;

use api::{Ctx, Error, Module, Probe, Result, function};
use host::arguments::CommaList;
use host::process::Command;
use value::{Map, Value, map};

use super::{Apt, Stanza, patiently, select, tool};
use crate::pkg::database::Database;
use crate::pkg::options::Repositories;
use crate::pkg::provider::{self, Provider};
use crate::pkg::{change, query};

pub const MODULE: Module = Module::new("pkg", &[AUTOREMOVE, GET_SELECTIONS, SET_SELECTIONS, SHOW])
    .available_if(|cx| provider::require(cx, &["aptpkg"]));

type Selections = BTreeMap<String, Vec<String>>;

/// Removes the packages that nothing needs any more, or with `list_only` names them.
#[function("pkg.autoremove")]
fn autoremove(cx: &Ctx, list_only: bool, purge: bool) -> Result<Value> {
    let command = tool("apt-get").flag("--purge", purge).arg("autoremove");
    if list_only {
        let rehearsal = command.arg("--just-print").query(cx)?.check()?.text();
        let steps =
            rehearsal.lines().filter(|it| it.starts_with("Remv ") || it.starts_with("Purg "));
        let mut names: Vec<_> = steps.filter_map(|step| step.split(' ').nth(1)).collect();
        names.sort_unstable();
        return Ok(names.into());
    }
    let command = command.arg("-y");
    Ok(change::tracking(cx, "removing", || patiently(|| command.run(cx)).map(drop))?.into())
}

/// Returns the packages by what is to become of them: `install`, `hold`, `deinstall` or `purge`.
#[function("pkg.get_selections")]
fn get_selections(
    cx: &Probe,
    pattern: Option<String>,
    state: Option<String>,
) -> Result<Selections> {
    let mut by_state: Selections = state.iter().map(|it| (it.clone(), Vec::new())).collect();
    for (name, selection) in &Database::current(cx)?.records.selections {
        let named = pattern.as_ref().is_none_or(|it| ::pattern::glob::matches(it, name));
        if named && state.as_ref().is_none_or(|state| state == selection) {
            by_state.entry(selection.clone()).or_default().push(name.clone());
        }
    }
    Ok(by_state)
}

/// Sets what is to become of packages, from `selection` or from a file as `dpkg --get-selections`
/// prints it. `clear` first deselects all that is not essential.
#[function("pkg.set_selections")]
fn set_selections(
    cx: &Ctx,
    path: Option<String>,
    #[default] selection: Selections,
    clear: bool,
    saltenv: Option<String>,
) -> Result<Map> {
    let mut wanted = Vec::new();
    for (state, names) in selection {
        wanted.extend(names.into_iter().map(|name| (name, state.clone())));
    }
    if let Some(url) = path {
        let listing = host::file::read(&query::fetch(cx, &url, saltenv.as_deref(), true)?)?;
        let listing = String::from_utf8_lossy(&listing);
        let pairs = listing.lines().filter_map(|line| line.split_once(char::is_whitespace));
        wanted.extend(pairs.map(|(name, state)| (name.to_owned(), state.trim().to_owned())));
    }
    for (name, state) in &wanted {
        Apt.check_name(name)?;
        if !["install", "hold", "deinstall", "purge"].contains(&state.as_str()) {
            return Err(Error::invocation(format!("Invalid state(s): {state}")));
        }
    }
    if cx.scope.test || wanted.is_empty() {
        return Ok(Map::new());
    }
    if clear {
        Command::new("dpkg").arg("--clear-selections").run(cx)?.check()?;
    }
    let (before, mut changes) = (Database::reread(cx)?, Map::new());
    for (name, state) in &wanted {
        let old = before.records.selections.get(Apt.normalize(cx, name)?);
        if old != Some(state) {
            select(cx, name, state)?;
            changes.insert(name, map! { "old" => old, "new" => state });
        }
    }
    Ok(changes)
}

/// Returns what the index says of each version of these packages. `filter` picks the fields.
#[function("pkg.show")]
fn show(
    cx: &Probe,
    #[rest] names: Vec<String>,
    refresh: bool,
    #[default] filter: CommaList,
) -> Result<Value> {
    let provider = provider::for_names(cx, &names)?;
    if refresh {
        provider.refresh(cx, &Repositories::configured())?;
    }
    let shown = tool("apt-cache").arg("show").args(&names).query(cx)?.text();
    let wanted = |field: &str| {
        !(field.starts_with(' ') || ["Package", "Version"].contains(&field))
            && (filter.is_empty() || filter.iter().any(|it| it.eq_ignore_ascii_case(field)))
    };
    let mut packages = BTreeMap::<&str, Map>::new();
    for stanza in Stanza::all(&shown).filter(|it| !it.get("Version").is_empty()) {
        let fields = stanza.0.lines().filter_map(|line| line.split_once(':'));
        let fields: Map = fields.filter(|it| wanted(it.0)).map(|it| (it.0, it.1.trim())).collect();
        packages.entry(stanza.get("Package")).or_default().insert(stanza.get("Version"), fields);
    }
    Ok(packages.into())
}
