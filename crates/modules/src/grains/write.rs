//! The functions that change the `grains` file.

use api::{Args, Context, Ctx, Outcome, Probe, Result, function};
use value::{Map, Value, list, map, yaml};

use super::find;

/// Sets top-level grains. With `destructive`, a value of `None` removes its grain.
#[function("grains.setvals")]
pub fn setvals(
    cx: &Ctx,
    grains: Map,
    destructive: bool,
    #[default(true)] refresh_pillar: bool,
) -> Result<Map> {
    let path = cx.config().dir().join("grains");
    let mut stored = match path.exists() {
        true => config::read_file(&path).context(|| "Unable to read existing grains file")?,
        false => Map::new(),
    };
    for (name, value) in &grains {
        match value.is_null() && destructive {
            true => stored.remove(name),
            false => stored.insert(name, value),
        };
    }
    host::file::write(cx, &path, yaml::dump(&Value::from(stored), &yaml::Style::BLOCK))?;
    cx.services().grains.reload();
    if cx.uplink().is_some() {
        cx.call("saltutil.refresh_grains", Args::new().with("refresh_pillar", refresh_pillar))?;
    }
    Ok(grains)
}

/// Sets one top-level grain.
#[function("grains.setval")]
pub fn setval(
    cx: &Ctx,
    key: Value,
    val: Value,
    destructive: bool,
    #[default(true)] refresh_pillar: bool,
) -> Result<Map> {
    setvals(cx, map! { key => val }, destructive, refresh_pillar)
}

/// Adds `val`, or each of its items, to the list at `key`. With `convert`, a grain that is no list
/// becomes one.
#[function("grains.append")]
pub fn append(
    cx: &Ctx,
    key: String,
    val: Value,
    convert: bool,
    #[default(":")] delimiter: String,
) -> Result<Value> {
    let mut items = match find(cx, &key.as_str().into(), &delimiter) {
        None => Vec::new(),
        Some(Value::List(items)) => items.to_vec(),
        Some(other) if convert => [other].into_iter().filter(|it| !it.is_null()).collect(),
        Some(_) => return Ok(format!("The key {key} is not a valid list").into()),
    };
    if items.contains(&val) {
        return Ok(format!("The val {val} was already in the list {key}").into());
    }
    items.extend_from_slice(val.as_list().unwrap_or(std::slice::from_ref(&val)));
    Place { key: &key, delimiter: &delimiter, force: false }.store_or_explain(cx, items.into())
}

/// Takes `val` out of the list at `key`.
#[function("grains.remove")]
pub fn remove(
    cx: &Ctx,
    key: String,
    val: Value,
    #[default(":")] delimiter: String,
) -> Result<Value> {
    let mut grain = find(cx, &key.as_str().into(), &delimiter).unwrap_or(list![]);
    let Some(items) = grain.as_list_mut() else {
        return Ok(format!("The key {key} is not a valid list").into());
    };
    let Some(index) = items.iter().position(|item| *item == val) else {
        return Ok(format!("The val {val} was not in the list {key}").into());
    };
    items.remove(index);
    Place { key: &key, delimiter: &delimiter, force: false }.store_or_explain(cx, grain)
}

/// Sets the grain at `key` to `None`, or with `destructive` removes it.
#[function("grains.delval")]
pub fn delval(cx: &Ctx, key: String, destructive: bool, force: bool) -> Result<Map> {
    set(cx, key, Value::Null, force, destructive, ":".into())
}

/// Removes the grain at `key`.
#[function("grains.delkey")]
pub fn delkey(cx: &Ctx, key: String, force: bool) -> Result<Map> {
    delval(cx, key, true, force)
}

/// Sets the grain at `a:b:c`. Replacing a list or dictionary, or replacing anything with one, needs
/// `force`.
#[function("grains.set")]
pub fn set(
    cx: &Ctx,
    key: String,
    #[default("")] val: Value,
    force: bool,
    destructive: bool,
    #[default(":")] delimiter: String,
) -> Result<Map> {
    const FORCE: &str = "Use 'force=True' to overwrite.";
    let nested = |value: &Value| matches!(value, Value::Map(_) | Value::List(_));
    let new = (!(val.is_null() && destructive)).then_some(val);
    let outcome = match find(cx, &key.as_str().into(), &delimiter) {
        Some(old) if Some(&old) == new.as_ref() => Outcome::success("Grain is already set"),
        Some(old) if !force && nested(&old) => {
            Outcome::failure(format!("The key '{key}' exists but is a dict or a list. {FORCE}"))
        }
        Some(old) if !force && !old.is_null() && new.as_ref().is_some_and(nested) => {
            Outcome::failure(format!(
                "The key '{key}' exists and the given value is a dict or a list. {FORCE}"
            ))
        }
        _ => match (Place { key: &key, delimiter: &delimiter, force }).top_level(cx, new) {
            Ok(grain) => Outcome::success("").with_changes(setvals(cx, grain, destructive, true)?),
            Err(conflict) => Outcome::failure(format!("{conflict} {FORCE}")),
        },
    };
    Ok(
        map! { "comment" => outcome.comment, "changes" => outcome.changes, "result" => outcome.result },
    )
}

/// Where in the grains a value goes.
struct Place<'a> {
    key: &'a str,
    delimiter: &'a str,
    force: bool,
}

impl Place<'_> {
    fn store_or_explain(&self, cx: &Ctx, value: Value) -> Result<Value> {
        match self.top_level(cx, Some(value)) {
            Ok(grain) => setvals(cx, grain, false, true).map(Value::from),
            Err(conflict) => Ok(conflict.into()),
        }
    }

    /// The top-level grain as it is with `value` here, or without this key if that is `None`.
    fn top_level(&self, cx: &Probe, value: Option<Value>) -> Result<Map, String> {
        let split = self.key.rsplit_once(self.delimiter).filter(|_| !self.delimiter.is_empty());
        let Some((above, last)) = split else { return Ok(map! { self.key => value }) };
        let mut parent = find(cx, &above.into(), self.delimiter).unwrap_or(Map::new().into());
        if let Some(entries) = parent.as_map_mut() {
            match value {
                Some(value) => entries.insert(last, value),
                None => entries.remove(last),
            };
        } else if let Some(items) = parent.as_list_mut() {
            set_in_list(items, last, value.into());
        } else if parent == last || self.force {
            parent = map! { last => value }.into();
        } else {
            return Err(format!(
                "The key '{above}' value is '{parent}', which is different from the provided key '{last}'."
            ));
        }
        Self { key: above, ..*self }.top_level(cx, Some(parent))
    }
}

/// In a list, a key is an item of its own or an entry of one.
fn set_in_list(items: &mut Vec<Value>, key: &str, value: Value) {
    match items.iter_mut().find(|item| **item == key || item.get(key).is_some()) {
        Some(Value::Map(entries)) => drop(entries.insert(key, value)),
        Some(item) => *item = map! { key => value }.into(),
        None => items.push(map! { key => value }.into()),
    }
}
