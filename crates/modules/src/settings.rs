//! `config.*`: one lookup over settings, grains and pillar.

use api::{Args, Module, Probe, Result, function};
use value::{Map, Value, map};

use crate::keys;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("config", &[
    BACKUP_MODE, DOT_VALS, GET, ITEMS, MANAGE_MODE, MERGE, OPTION, VALID_FILEPROTO,
]);

/// Where a key is looked for, strongest first.
#[derive(Clone, Copy)]
enum Layer {
    Settings,
    Grains,
    Pillar,
    /// The master's settings, which `pillar_opts` puts in the pillar.
    Master,
    Defaults,
}

impl Layer {
    fn all(self, cx: &Probe) -> Result<Map> {
        Ok(match self {
            Self::Settings => cx.config().opts().clone(),
            Self::Grains => cx.grains(),
            Self::Pillar => cx.pillar()?,
            Self::Master => {
                cx.pillar()?.get("master").and_then(Value::as_map).cloned().unwrap_or_default()
            }
            Self::Defaults => map! {
                "aliases.file" => "/etc/aliases",
                "ca.cert_base_path" => "/etc/pki",
                "hosts.file" => "/etc/hosts",
                "test.foo" => "unconfigured",
            },
        })
    }

    fn top_level(self, cx: &Probe, key: &str) -> Result<Option<Value>> {
        match self {
            Self::Grains => Ok(cx.grain(key)),
            _ => Ok(self.all(cx)?.get(key).cloned()),
        }
    }

    fn nested(self, cx: &Probe, key: &Value, delimiter: &str) -> Result<Option<Value>> {
        match self {
            Self::Grains => Ok(crate::grains::find(cx, key, delimiter)),
            _ => Ok(keys::find(&self.all(cx)?, key, delimiter)),
        }
    }
}

/// The layers to leave out.
#[derive(Args)]
struct Omit {
    omit_opts: bool,
    omit_pillar: bool,
    omit_master: bool,
    omit_grains: bool,
    omit_all: bool,
}

impl Omit {
    fn layers(&self) -> impl DoubleEndedIterator<Item = Layer> {
        let omitted = [
            (Layer::Settings, self.omit_opts),
            (Layer::Grains, self.omit_grains),
            (Layer::Pillar, self.omit_pillar),
            (Layer::Master, self.omit_master),
        ];
        let kept = omitted.into_iter().filter(|(_, omit)| !(*omit || self.omit_all));
        kept.map(|(layer, _)| layer).chain([Layer::Defaults])
    }
}

/// Returns the value at `a:b:c` from the first of the settings, the grains and the pillar that has
/// it. With `merge` (`recurse` or `overwrite`), it is looked up in all three merged.
#[function("config.get")]
fn get(
    cx: &Probe,
    key: Value,
    #[default("")] default: Value,
    #[default(":")] delimiter: String,
    merge: Option<String>,
    #[flatten] omit: Omit,
) -> Result<Value> {
    let found = match merge {
        None => {
            omit.layers().find_map(|it| it.nested(cx, &key, &delimiter).transpose()).transpose()?
        }
        Some(strategy) => {
            let top = key.to_string();
            let top = top.split(&delimiter).next().unwrap_or_default();
            keys::find(&merged(cx, top, &strategy, &omit)?, &key, &delimiter)
        }
    };
    match found {
        Some(Value::Str(uri)) if uri.starts_with("sdb://") => {
            cx.query("sdb.get", Args::new().arg(&*uri))
        }
        found => Ok(found.unwrap_or(default)),
    }
}

fn merged(cx: &Probe, top: &str, strategy: &str, omit: &Omit) -> Result<Map> {
    let mut merged = Map::new();
    for layer in omit.layers().rev() {
        let Some(value) = layer.top_level(cx, top)? else { continue };
        match strategy {
            "overwrite" => drop(merged.insert(top, value)),
            _ => value::merge::update_map(
                &mut merged,
                &map! { top => value },
                cx.config().pillar.pillar_merge_lists,
            ),
        }
    }
    Ok(merged)
}

/// Like `config.get` for a top-level key. With `wildcard`, `value` is a glob and every match is
/// returned.
#[function("config.option")]
fn option(
    cx: &Probe,
    value: String,
    default: Option<Value>,
    #[flatten] omit: Omit,
    wildcard: bool,
) -> Result<Value> {
    if !wildcard {
        let found = omit.layers().find_map(|layer| layer.top_level(cx, &value).transpose());
        return Ok(found.transpose()?.or(default).unwrap_or("".into()));
    }
    let mut matches = Map::new();
    for layer in omit.layers().rev() {
        let all = layer.all(cx)?.into_iter();
        matches.extend(all.filter(|(key, _)| pattern::glob::matches(&value, &key.to_string())));
    }
    Ok(default.filter(|_| matches.is_empty()).unwrap_or(matches.into()))
}

/// Returns a top-level key from the settings and the pillar, with lists joined and dictionaries
/// combined.
#[function("config.merge")]
fn merge(
    cx: &Probe,
    value: String,
    #[default("")] default: Value,
    omit_opts: bool,
    omit_master: bool,
    omit_pillar: bool,
) -> Result<Value> {
    let layers =
        [(Layer::Settings, omit_opts), (Layer::Master, omit_master), (Layer::Pillar, omit_pillar)];
    let mut combined = Value::Null;
    for (layer, _) in layers.into_iter().filter(|(_, omit)| !omit) {
        combined = match (combined, layer.top_level(cx, &value)?.unwrap_or_default()) {
            (Value::Null, weaker) => weaker,
            (Value::Map(stronger), Value::Map(weaker)) => {
                Value::Map(weaker.iter().chain(&stronger).collect())
            }
            (Value::List(stronger), Value::List(weaker)) => {
                stronger.iter().chain(&*weaker).collect()
            }
            (stronger, _) => stronger,
        };
    }
    match combined {
        Value::Null => Ok(Layer::Defaults.top_level(cx, &value)?.unwrap_or(default)),
        combined => Ok(combined),
    }
}

/// Returns the settings whose names start with `value` and a dot.
#[function("config.dot_vals")]
fn dot_vals(cx: &Probe, value: String) -> Result<Map> {
    let prefix = format!("{value}.");
    let all = Layer::Master.all(cx)?.into_iter().chain(Layer::Settings.all(cx)?);
    Ok(all.filter(|(key, _)| key.to_string().starts_with(&prefix)).collect())
}

/// Returns all settings.
#[function("config.items")]
fn items(cx: &Probe) -> Result<Map> {
    Layer::Settings.all(cx)
}

/// Returns `backup`, or else the setting `backup_mode`.
#[function("config.backup_mode")]
fn backup_mode(cx: &Probe, #[default("")] backup: Value) -> Result<Value> {
    match backup.is_truthy() {
        true => Ok(backup),
        false => cx.query("config.option", Args::new().arg("backup_mode")),
    }
}

/// Returns a file mode as four digits.
#[function("config.manage_mode")]
fn manage_mode(_: &Probe, mode: Option<String>) -> Result<Option<String>> {
    let digits = |mode: &str| mode.trim_matches(['"', '\'']).replace("0o", "0");
    Ok(mode.map(|mode| format!("{:0>4}", digits(&mode).trim_start_matches('0'))))
}

/// Returns whether `uri` has a scheme that Salt takes files from.
#[function("config.valid_fileproto")]
fn valid_fileproto(_: &Probe, uri: String) -> Result<bool> {
    const SCHEMES: [&str; 7] = ["salt", "file", "http", "https", "ftp", "swift", "s3"];
    Ok(uri.split_once(':').is_some_and(|(scheme, _)| SCHEMES.contains(&&*scheme.to_lowercase())))
}
