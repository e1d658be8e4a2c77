//! `pillar.*`: reading the minion's pillar.
//!
//! As in Salt 3008, values are masked unless a template or a state asks, or `unmask=True` is given.

use api::{Args, Context, Files, Module, PillarRequest, Probe, Result, bail, function};
use value::{Map, Value};

use crate::keys::{self, Table};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("pillar", &[
    FILE_EXISTS, FILTER_BY, GET, GET.alias("pillar.fetch"), ITEM, ITEMS, ITEMS.alias("pillar.data"),
    KEYS, LS, OBFUSCATE, RAW,
]);

const MASK: &str = "**********";

/// Which pillar to read, and how to show it.
#[derive(Args)]
struct View {
    /// Compile the pillar afresh from this environment alone.
    pillarenv: Option<String>,
    /// Stands for `pillarenv` under `pillarenv_from_saltenv`.
    saltenv: Option<String>,
    /// Show real values.
    unmask: Option<bool>,
}

impl View {
    fn pillar(&self, cx: &Probe) -> Result<Map> {
        match (&self.pillarenv, &self.saltenv) {
            (None, None) => cx.pillar(),
            _ => self.compile(cx, Map::new()),
        }
    }

    fn compile(&self, cx: &Probe, overrides: Map) -> Result<Map> {
        let (saltenv, pillarenv) = (self.saltenv.clone(), self.pillarenv.clone());
        cx.compile_pillar(&PillarRequest { saltenv, pillarenv, overrides })
    }

    fn show(&self, cx: &Probe, value: Value) -> Value {
        let reveal = cx.scope.reveal_pillar || !cx.config().pillar.pillar_mask_output;
        if self.unmask.unwrap_or(reveal) { value } else { masked(&value) }
    }
}

fn masked(value: &Value) -> Value {
    map_leaves(value, &|leaf| if leaf.is_truthy() { MASK.into() } else { leaf.clone() })
}

fn map_leaves(value: &Value, change: &dyn Fn(&Value) -> Value) -> Value {
    match value {
        Value::Map(map) => {
            Value::Map(map.iter().map(|(key, it)| (key, map_leaves(it, change))).collect())
        }
        Value::List(items) | Value::Tuple(items) => {
            items.iter().map(|it| map_leaves(it, change)).collect()
        }
        leaf => change(leaf),
    }
}

/// Tells a missing argument from an explicit `None`.
const NOT_GIVEN: &str = "<not given>";

/// Returns the pillar at `key`, such as `app:ports:0`, or `default` when there is none. With
/// `merge`, a dictionary or list that is found is merged over `default`.
#[function("pillar.get")]
fn get(
    cx: &Probe,
    key: Value,
    #[default(NOT_GIVEN)] default: Value,
    merge: bool,
    merge_nested_lists: Option<bool>,
    #[default(":")] delimiter: String,
    #[flatten] view: View,
) -> Result<Value> {
    let settings = &cx.config().pillar;
    let value = match (keys::find(&view.pillar(cx)?, &key, &delimiter), default) {
        (Some(Value::Map(found)), Value::Map(mut default)) if merge => {
            let merge_lists = merge_nested_lists.unwrap_or(settings.pillar_merge_lists);
            value::merge::update_map(&mut default, &found, merge_lists);
            default.into()
        }
        (Some(Value::List(found)), Value::List(default)) if merge => {
            default.iter().chain(found.iter().filter(|item| !default.contains(item))).collect()
        }
        (Some(found), _) => found,
        (None, default) if default != NOT_GIVEN => default,
        (None, _) if settings.pillar_raise_on_missing => bail!("Pillar key not found: {key}"),
        (None, _) => "".into(),
    };
    Ok(view.show(cx, value))
}

/// Returns the pillar at each of the keys.
#[function("pillar.item")]
fn item(
    cx: &Probe,
    #[rest] keys: Vec<Value>,
    default: Option<Value>,
    #[default(":")] delimiter: String,
    #[flatten] view: View,
) -> Result<Value> {
    let selected = select(&view.pillar(cx)?, &keys, &default.unwrap_or("".into()), &delimiter);
    Ok(view.show(cx, selected.into()))
}

fn select(pillar: &Map, wanted: &[Value], default: &Value, delimiter: &str) -> Map {
    let entry = |key| (key, keys::find(pillar, key, delimiter).unwrap_or_else(|| default.clone()));
    wanted.iter().map(entry).collect()
}

/// The whole pillar, compiled afresh, or some keys of the present one.
#[derive(Args)]
#[args(unsupported("pillar_enc"))]
struct Selection {
    #[rest]
    keys: Vec<Value>,
    /// Pillar to merge over the compiled one.
    #[default]
    pillar: Map,
    #[flatten]
    view: View,
}

impl Selection {
    fn read(&self, cx: &Probe) -> Result<Map> {
        match self.keys.is_empty() {
            true => self.view.compile(cx, self.pillar.clone()),
            false => Ok(select(&self.view.pillar(cx)?, &self.keys, &"".into(), ":")),
        }
    }
}

/// Compiles the pillar afresh and returns it.
#[function("pillar.items")]
fn items(cx: &Probe, #[flatten] selection: Selection) -> Result<Value> {
    let pillar = selection.read(cx)?;
    let mut shown = selection.view.show(cx, pillar.clone().into());
    // Masked errors would help nobody, and hold no secrets: `pillar_safe_render_error` sees to that.
    if let (Some(errors), Some(shown)) = (pillar.get("_errors"), shown.as_map_mut()) {
        shown.insert("_errors", errors);
        if cx.is_called_directly() {
            cx.job().set_retcode(api::PILLAR_FAILURE);
        }
    }
    Ok(shown)
}

/// Like `pillar.items`, with each value replaced by its type.
#[function("pillar.obfuscate")]
fn obfuscate(cx: &Probe, #[flatten] selection: Selection) -> Result<Value> {
    Ok(map_leaves(&items(cx, selection)?, &|leaf| format!("<{}>", leaf.type_name()).into()))
}

/// Returns the top-level keys of the pillar.
#[function("pillar.ls")]
fn ls(cx: &Probe, #[flatten] selection: Selection) -> Result<Value> {
    Ok(selection.read(cx)?.keys().collect())
}

/// Returns the pillar that the minion holds, or one top-level key of it.
#[function("pillar.raw")]
fn raw(cx: &Probe, key: Option<Value>, #[default(true)] unmask: Option<bool>) -> Result<Value> {
    let pillar = cx.pillar()?;
    let value = match key.filter(Value::is_truthy) {
        Some(key) => pillar.get(&key).cloned().unwrap_or(Map::new().into()),
        None => pillar.into(),
    };
    Ok(if unmask == Some(false) { masked(&value) } else { value })
}

/// Returns the keys of the dictionary at `key`.
#[function("pillar.keys", inert("unmask"))]
fn keys(cx: &Probe, key: Value, #[default(":")] delimiter: String) -> Result<Value> {
    let found = keys::find(&cx.pillar()?, &key, &delimiter)
        .context(|| format!("Pillar key not found: {key}"))?;
    let map = found.as_map().context(|| format!("Pillar value in key {key} is not a dict"))?;
    Ok(map.keys().collect())
}

/// Returns whether this host's pillar roots have the file `path`.
#[function("pillar.file_exists")]
fn file_exists(cx: &Probe, path: String, saltenv: Option<String>) -> Result<bool> {
    let roots = fileserver::LocalRoots::pillar(cx.config())?;
    let envs = saltenv.map_or_else(|| roots.envs(), |saltenv| Ok(vec![saltenv]))?;
    Ok(envs.iter().any(|saltenv| roots.find(saltenv, &path).is_some()))
}

/// Like `grains.filter_by`, choosing by the pillar at the key `pillar`.
#[function("pillar.filter_by")]
fn filter_by(
    cx: &Probe,
    lookup_dict: Map,
    pillar: Value,
    #[flatten] table: Table,
) -> Result<Value> {
    table.choose(&lookup_dict, keys::find(&cx.pillar()?, &pillar, ":"))
}
