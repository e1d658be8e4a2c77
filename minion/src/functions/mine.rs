//! `mine`: results that minions leave with the master for each other.

use std::path::PathBuf;

use api::{Args, Context, Ctx, Kind, MineChange, Module, Probe, Result, bail, function};
use target::{Known, Options, Target};
use value::msgpack::{self, Strings};
use value::{Map, Value, map, merge};

pub const MODULE: Module = Module::new("mine", &[UPDATE, SEND, GET, DELETE, FLUSH, VALID]);

/// Marks an entry that only some minions may read, and holds the version of that wrapping.
const RESTRICTED: &str = "__saltmine_acl__";
const RESTRICTED_DATA: &str = "__data__";
const LOCAL_VERSION: u32 = 1;

/// One entry of `mine_functions`.
struct Definition {
    function: Option<String>,
    args: Args,
    allow_tgt: Value,
    allow_tgt_type: Value,
}

impl Definition {
    fn new(mut args: Args) -> Self {
        let mut take = |name| args.named.remove(name).unwrap_or_default();
        let function =
            Some(take("mine_function")).filter(Value::is_truthy).map(|it| it.to_string());
        Self {
            function,
            allow_tgt: take("allow_tgt"),
            allow_tgt_type: take("allow_tgt_type"),
            args,
        }
    }

    fn parse(definition: &Value) -> Self {
        let items = definition.as_list().unwrap_or(std::slice::from_ref(definition));
        let mut args = Args::new();
        for item in items {
            match item {
                Value::Map(named) => args.named.extend(named),
                _ if definition.as_list().is_some() => args.positional.push(item.clone()),
                _ => {}
            }
        }
        Self::new(args)
    }

    /// `None`, with the reason in the log, if the function fails.
    fn evaluate(self, cx: &Ctx, alias: &str) -> Option<Value> {
        let result = cx.call(self.function.as_deref().unwrap_or(alias), self.args);
        let value = result
            .inspect_err(|error| tracing::error!("The mine function '{alias}' failed: {error}"))
            .ok()?;
        if !self.allow_tgt.is_truthy() {
            return Some(value);
        }
        let mut entry =
            map! { RESTRICTED_DATA => value, RESTRICTED => 1, "allow_tgt" => self.allow_tgt };
        entry.extend(
            Some(self.allow_tgt_type).filter(Value::is_truthy).map(|it| ("allow_tgt_type", it)),
        );
        Some(entry.into())
    }
}

/// `mine_functions` from pillar, with those of the configuration over them.
pub fn configured(config: &config::Config, pillar: &Map) -> Map {
    let mut all = pillar.get("mine_functions").and_then(Value::as_map).cloned().unwrap_or_default();
    merge::update_map(&mut all, &config.minion_jobs.mine_functions, false);
    all
}

/// Runs the configured `mine_functions`, or those given, and stores their results. With `clear`,
/// they replace all of this minion's entries.
#[function("mine.update")]
fn update(cx: &Ctx, clear: bool, #[default] mine_functions: Value) -> Result<Option<bool>> {
    let definitions = match mine_functions {
        _ if !mine_functions.is_truthy() => configured(cx.config(), &cx.pillar()?),
        Value::Map(definitions) => definitions,
        names => names
            .to::<Vec<String>>()
            .context(|| "mine_functions")?
            .into_iter()
            .map(|name| (name, ()))
            .collect(),
    };
    if definitions.is_empty() {
        return Ok(None);
    }
    let cx = cx.scoped(|scope| scope.reveal_pillar = true);
    let evaluate = |(alias, definition): (&Value, &Value)| {
        Some((alias.clone(), Definition::parse(definition).evaluate(&cx, &alias.to_string())?))
    };
    let data = definitions.iter().filter_map(evaluate).collect();
    change(&cx, if clear { MineChange::Replace(data) } else { MineChange::Update(data) }).map(Some)
}

/// Runs one function and stores its result under `name`. `mine_function` names the function if
/// `name` is an alias, and `allow_tgt` and `allow_tgt_type` choose who may read it.
#[function("mine.send")]
fn send(cx: &Ctx, name: String, #[rest] args: Vec<Value>, #[keywords] named: Map) -> Result<bool> {
    let cx = cx.scoped(|scope| scope.reveal_pillar = true);
    let value = Definition::new(Args { positional: args, named }).evaluate(&cx, &name);
    value.map_or(Ok(false), |value| change(&cx, MineChange::Update(map! { name => value })))
}

/// Reads the entries named `fun` of the minions that `tgt` matches.
#[function("mine.get")]
fn get(
    cx: &Probe,
    tgt: Value,
    fun: Value,
    #[default("glob")] tgt_type: String,
    exclude_minion: bool,
) -> Result<Map> {
    let Some(uplink) = cx.uplink() else { return get_local(cx, &tgt, &tgt_type, &fun) };
    let mut found = uplink.read_mine(&tgt, &tgt_type, &fun)?;
    if exclude_minion {
        found.remove(&cx.config().common.id);
    }
    Ok(found)
}

/// Removes one of this minion's entries.
#[function("mine.delete")]
fn delete(cx: &Ctx, fun: String) -> Result<bool> {
    change(cx, MineChange::Delete(fun))
}

/// Removes all of this minion's entries.
#[function("mine.flush")]
fn flush(cx: &Ctx) -> Result<bool> {
    change(cx, MineChange::Flush)
}

/// Lists the configured `mine_functions` that this host can run.
#[function("mine.valid")]
fn valid(cx: &Probe) -> Result<Option<Map>> {
    let definitions = configured(cx.config(), &cx.pillar()?);
    let describe = |(alias, written): (&Value, &Value)| {
        let Definition { function, args, .. } = Definition::parse(written);
        cx.registry()
            .find(cx, Kind::Module, function.as_ref().unwrap_or(&alias.to_string()))
            .ok()?;
        let named = args.named.into_iter().map(|(name, value)| Value::from(map! { name => value }));
        let arguments: Value = args.positional.into_iter().chain(named).collect();
        Some((
            alias.clone(),
            function.map_or(written.clone(), |name| map! { name => arguments }.into()),
        ))
    };
    Ok((!definitions.is_empty()).then(|| definitions.iter().filter_map(describe).collect()))
}

fn change(cx: &Ctx, change: MineChange) -> Result<bool> {
    if let Some(uplink) = cx.uplink() {
        return uplink.change_mine(change).map(|()| true);
    }
    let mut entries = read_local(cx)?;
    match change {
        MineChange::Update(data) => entries.extend(data),
        MineChange::Replace(data) => entries = data,
        MineChange::Delete(name) => drop(entries.remove(&name)),
        MineChange::Flush => entries = Map::new(),
    }
    let (file, stored) =
        (local_file(cx), map! { "version" => LOCAL_VERSION, "entries" => entries });
    std::fs::create_dir_all(&cx.config().common.cachedir)
        .and_then(|()| sys::atomic::write(&file, &msgpack::encode(&stored.into()), 0o600))
        .context(|| format!("Cannot write {}", file.display()))?;
    Ok(true)
}

/// A host without a master keeps its own entries here.
fn local_file(cx: &Probe) -> PathBuf {
    cx.config().common.cachedir.join("local_mine")
}

fn read_local(cx: &Probe) -> Result<Map> {
    let file = local_file(cx);
    let Ok(bytes) = std::fs::read(&file) else { return Ok(Map::new()) };
    let stored = msgpack::decode(&bytes, Strings::Strict).context(|| file.display())?;
    match (stored.get("version"), stored.get("entries")) {
        (Some(version), Some(Value::Map(entries))) if *version == Value::from(LOCAL_VERSION) => {
            Ok(entries.clone())
        }
        _ => bail!("{} is in a format from a later release", file.display()),
    }
}

fn get_local(cx: &Probe, tgt: &Value, tgt_type: &str, fun: &Value) -> Result<Map> {
    let (entries, id) = (read_local(cx)?, &cx.config().common.id);
    if entries.is_empty() {
        return Ok(entries);
    }
    let target = Target::parse(tgt, tgt_type, &Options::default())?;
    // Pillar may be what is asking.
    let pillar = if target.needs_pillar() { cx.pillar()? } else { Map::new() };
    if !target.matches(&Known { id, grains: &cx.grains(), pillar: &pillar }) {
        return Ok(Map::new());
    }
    let own = |name: &String| {
        let entry = entries.get(name)?;
        Some(map! { id => entry.get(RESTRICTED).and(entry.get(RESTRICTED_DATA)).unwrap_or(entry) })
    };
    let names: Vec<String> = match fun.as_str() {
        Some(name) if !name.contains(',') => return Ok(own(&name.into()).unwrap_or_default()),
        Some(names) => names.split(',').map(Into::into).collect(),
        None => fun.to().context(|| "fun")?,
    };
    Ok(names.iter().filter_map(|name| Some((name, own(name)?))).collect())
}
