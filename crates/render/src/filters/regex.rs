//! Filters and the test that take regular expressions.

use std::sync::Arc;

use pattern::{Flags, Match, Regex, Template};

use super::{Table, plain};
use crate::call::{Arg, Call};
use crate::eval::Vm;
use crate::fault::{self, Res};
use crate::limits;
use crate::obj::Obj;

pub const FILTERS: Table = &[
    ("regex_replace", replace),
    ("regex_search", |vm, value, call| {
        Ok(groups(bind(vm, call)?.search(value.expect_str()?).map_err(fault::plain)?))
    }),
    ("regex_match", |vm, value, call| {
        Ok(groups(bind(vm, call)?.match_start(value.expect_str()?).map_err(fault::plain)?))
    }),
    ("regex_escape", plain!(|value| value.expect_str().map(pattern::escape))),
    ("check_whitelist_blacklist", is_allowed),
];

fn compile(vm: &Vm, pattern: &str, ignore_case: &Arg<'_>, multiline: &Arg<'_>) -> Res<Arc<Regex>> {
    let flags =
        Flags::IGNORECASE.when(ignore_case.flag()?) | Flags::MULTILINE.when(multiline.flag()?);
    vm.renderer.regex(pattern, flags).map_err(fault::plain)
}

fn bind(vm: &Vm, call: Call<'_>) -> Res<Arc<Regex>> {
    let [pattern, ignore_case, multiline] = call.bind(["rgx", "ignorecase", "multiline"])?;
    compile(vm, pattern.str()?, &ignore_case, &multiline)
}

/// The groups, or the whole match if there are none.
fn groups(found: Option<Match<'_>>) -> Obj {
    let Some(found) = found else { return Obj::None };
    match found.groups() {
        groups if groups.is_empty() => Obj::tuple(vec![found.as_str().into()]),
        groups => Obj::tuple(groups.into_iter().map(Obj::from).collect()),
    }
}

pub fn is_match(vm: &Vm, value: &Obj, call: Call<'_>) -> Res<bool> {
    Ok(bind(vm, call)?.match_start(value.expect_str()?).map_err(fault::plain)?.is_some())
}

fn replace(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [pattern, new, ignore_case, multiline] =
        call.bind(["rgx", "val", "ignorecase", "multiline"])?;
    let regex = compile(vm, pattern.str()?, &ignore_case, &multiline)?;
    let (template, mut added) = (Template::new(&regex, new.str()?).map_err(fault::plain)?, 0);
    let expand = |found: &Match<'_>| {
        let text = if limits::text(added).is_ok() { template.expand(found) } else { String::new() };
        added += text.len();
        text
    };
    let (text, _) = regex.sub_with(expand, value.expect_str()?, 0).map_err(fault::plain)?;
    limits::text(added).map(|()| text.into())
}

/// Each entry of the lists is a glob or a regular expression.
fn is_allowed(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let text = value.expect_str()?;
    let matches = |pattern: &str| {
        let whole = || Regex::new(pattern).and_then(|regex| Ok(regex.fullmatch(text)?.is_some()));
        pattern::glob::matches(pattern, text) || whole().unwrap_or(false)
    };
    let is_listed = |list: Arg<'_>| {
        let list = list.or(());
        let Some(list) = list.is_true()?.then_some(list) else { return Res::Ok(None) };
        let patterns = if list.as_str().is_some() { vec![list] } else { list.to_vec()? };
        Ok(Some(patterns.iter().filter_map(Obj::as_str).any(matches)))
    };
    let [allowed, denied] = call.bind(["whitelist", "blacklist"])?;
    Ok((is_listed(allowed)?.unwrap_or(true) && !is_listed(denied)?.unwrap_or(false)).into())
}
