//! The mine: each minion writes its own entries, and reads those that it is allowed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use api::{Args, Result};
use pattern::Regex;
use proto::message::Request;
use store::{Change, MineEntry};
use value::{Map, Value};

use crate::master::Master;
use crate::pool::Pool;
use crate::roster::{self, Member};
use crate::tiers::Forward;

const PATIENCE_ABOVE: Duration = Duration::from_secs(20);

pub async fn save(master: &Master, member: &Member, entries: Map, replace: bool) -> Result<Value> {
    let settings = &master.config.master;
    if settings.minion_data_cache || settings.enforce_mine_cache {
        let minion = member.id.to_string();
        master.writer.apply([Change::SaveMine { minion, entries, replace }]).await?;
        share(master, member);
    }
    Ok(true.into())
}

pub async fn forget(master: &Master, member: &Member, function: Option<String>) -> Result<Value> {
    master.writer.apply([Change::ForgetMine { minion: member.id.to_string(), function }]).await?;
    share(master, member);
    Ok(true.into())
}

fn share(master: &Master, member: &Member) {
    master.census_changed(master.forwards(Forward::Mine).then_some(&member.id));
}

/// Values by minion; or for several functions, those by function.
pub async fn get(
    master: &Arc<Master>,
    reader: &Arc<Member>,
    (tgt, tgt_type, fun): (Value, Option<String>, Value),
) -> Result<Value> {
    let (mut names, several) = functions(&fun);
    names.retain(|function| is_listed(master, reader, function));
    let question = Request::MineGet {
        tgt: tgt.clone(),
        tgt_type: tgt_type.clone(),
        fun: names.clone().into(),
    };
    let mut found = match master.forwards(Forward::Mine) && !names.is_empty() {
        true => from_above(master, reader, &question).await,
        false => Map::new(),
    };
    let reader = reader.clone();
    let read = move |it: &Master| read(it, &reader, &tgt, tgt_type.as_deref(), &names);
    // What is here may be newer than the upper master's copy of it.
    for (function, here) in master.work(Pool::Disk, read).await? {
        let values = found.get_or_insert(function, Map::new()).as_map_mut();
        values.into_iter().for_each(|values| values.extend(here.as_map().into_iter().flatten()));
    }
    found.iter_mut().filter_map(|(_, values)| values.as_map_mut()).for_each(Map::sort_keys);
    Ok(match several {
        true => found.into(),
        false => found.into_iter().next().map_or_else(|| Map::new().into(), |(_, values)| values),
    })
}

async fn from_above(master: &Master, reader: &Member, question: &Request) -> Map {
    let found = master.ask_above(reader, question, Default::default(), PATIENCE_ABOVE).await;
    found.map_err(api::Error::from).and_then(|found| Ok(found.to()?)).unwrap_or_else(|error| {
        tracing::warn!("{} reads only this master's part of the mine: {error}", reader.id);
        Map::new()
    })
}

/// It blocks.
fn read(
    master: &Master,
    reader: &Member,
    tgt: &Value,
    tgt_type: Option<&str>,
    functions: &[String],
) -> Result<Map> {
    let tgt_type = tgt_type.unwrap_or("glob").to_lowercase();
    let target =
        match roster::parse_target(&master.config, tgt, roster::exact_type(&tgt_type), None) {
            Ok(target) => target,
            Err(error) => {
                tracing::warn!("{} asked the mine in vain: {error}", reader.id);
                return Ok(Map::new());
            }
        };
    let members = master.matching(&target)?;
    let wanted: HashSet<&str> = members.iter().map(|member| member.id.as_str()).collect();
    let mut found = Map::new();
    for function in functions {
        let mut entries = master.store.mine(function)?;
        entries.retain(|it| wanted.contains(&*it.minion) && admits(master, it, reader));
        let values: Map = entries.into_iter().map(|entry| (entry.minion, entry.data)).collect();
        found.extend((!values.is_empty()).then_some((function, values)));
    }
    Ok(found)
}

/// The names without repeats, and whether the answer is to be by function.
fn functions(fun: &Value) -> (Vec<String>, bool) {
    let mut names: Vec<String> = match fun.as_list() {
        Some(listed) => listed.iter().map(Value::to_string).collect(),
        None => fun.to_string().split(',').map(String::from).collect(),
    };
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    let several = names.len() > 1 || fun.as_list().is_some();
    (names, several)
}

fn is_listed(master: &Master, reader: &Member, function: &str) -> bool {
    let Some(table) = &master.access.mine_get else { return true };
    let listed = table.for_minion(&reader.id).lists(function, &Args::new());
    if !listed {
        tracing::warn!("No rule in mine_get lets {} read {function:.200?}", reader.id);
    }
    listed
}

/// The writer chose this target, so it too may match pillar only in full. One that cannot be read
/// admits nobody.
fn admits(master: &Master, entry: &MineEntry, reader: &Member) -> bool {
    let names = |ids: &String| {
        Regex::new(ids).is_ok_and(|ids| matches!(ids.match_start(&reader.id), Ok(Some(_))))
    };
    entry.gates.iter().all(|gate| gate.iter().any(names))
        && entry.readers.as_ref().is_none_or(|(tgt, tgt_type)| {
            let target =
                roster::parse_target(&master.config, tgt, roster::exact_type(tgt_type), None);
            target.is_ok_and(|target| master.is_matched(reader, &target))
        })
}
