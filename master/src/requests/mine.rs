//! The mine: each minion writes its own entries, and reads those that it is allowed.

use std::collections::HashSet;

use api::{Args, Result};
use store::{Change, MineEntry};
use value::{Map, Value};

use crate::master::Master;
use crate::roster::{self, Member};

pub async fn save(master: &Master, member: &Member, entries: Map, replace: bool) -> Result<Value> {
    let settings = &master.config.master;
    if settings.minion_data_cache || settings.enforce_mine_cache {
        let minion = member.id.to_string();
        master.writer.apply([Change::SaveMine { minion, entries, replace }]).await?;
    }
    Ok(true.into())
}

pub async fn forget(master: &Master, member: &Member, function: Option<String>) -> Result<Value> {
    master.writer.apply([Change::ForgetMine { minion: member.id.to_string(), function }]).await?;
    Ok(true.into())
}

/// Values by minion; or for several functions, those by function. It blocks.
pub fn get(
    master: &Master,
    reader: &Member,
    tgt: &Value,
    tgt_type: Option<&str>,
    fun: &Value,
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
    let (functions, several) = functions(fun);
    let mut found = Map::new();
    for function in functions.iter().filter(|function| is_listed(master, reader, function)) {
        let mut entries = master.store.mine(function)?;
        entries.retain(|it| wanted.contains(&*it.minion) && admits(master, it, reader));
        let values: Map = entries.into_iter().map(|entry| (entry.minion, entry.data)).collect();
        if !several {
            return Ok(values);
        }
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
    entry.readers.as_ref().is_none_or(|(tgt, tgt_type)| {
        let target = roster::parse_target(&master.config, tgt, roster::exact_type(tgt_type), None);
        target.is_ok_and(|target| reader.matches(&target))
    })
}
