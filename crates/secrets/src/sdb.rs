//! `sdb://PROFILE/KEY`: a value that is kept elsewhere. A profile is a setting with a `driver`.

use api::{Args, Context, Ctx, Error, Module, Probe, Result, bail, function};
use value::{Map, OneOrMany, Value, lookup, merge, yaml};

use crate::vault;

pub const MODULE: Module = Module::new("sdb", &[DELETE, GET, GET_OR_SET_HASH, SET]);

const SCHEME: &str = "sdb://";

struct Address<'a> {
    driver: String,
    profile: Map,
    key: &'a str,
}

impl<'a> Address<'a> {
    /// `None` for what is no such URI. A profile that is missing is an error: Salt gives the URI
    /// back, and that ends up as somebody's password.
    fn parse(cx: &Probe, uri: &'a Value) -> Result<Option<Self>> {
        let Some(rest) = uri.as_str().and_then(|uri| uri.strip_prefix(SCHEME)) else {
            return Ok(None);
        };
        let (name, key) = rest.split_once('/').filter(|it| !it.1.is_empty()).context(
            || "SDB uri must have a profile name as a first part of the uri before the /",
        )?;
        let profile = match cx.config().opts().get(name) {
            Some(profile) => profile.clone(),
            None => cx.pillar()?.get(name).cloned().unwrap_or_default(),
        };
        let driver = profile.get("driver").map(Value::to_string);
        let driver =
            driver.context(|| format!("There is no SDB profile '{name}' with a driver"))?;
        Ok(Some(Self { driver, profile: profile.to()?, key }))
    }

    fn get(&self, cx: &Probe) -> Result<Value> {
        let found = match &*self.driver {
            "vault" => return self.get_from_vault(cx),
            "env" => std::env::var(self.key).ok().into(),
            "yaml" => self.get_from_yaml(cx)?,
            other => bail!("Sylvite has the SDB drivers vault, env and yaml, and not '{other}'"),
        };
        cx.note_secret(&self.driver, &found);
        Ok(found)
    }

    fn get_from_vault(&self, cx: &Probe) -> Result<Value> {
        let (path, key) = self.path_and_key()?;
        let whole = || vault::read(cx, self.key).map(Value::from);
        match vault::read(cx, path) {
            Ok(Some(secret)) => Ok(secret.get(key).into()),
            _ if self.key.contains('?') => vault::read(cx, path).map(|_| Value::Null),
            Ok(None) => whole(),
            // The key may name a whole secret, whose parent is closed to us.
            Err(error) => whole().ok().filter(|it| !it.is_null()).ok_or(error),
        }
    }

    fn get_from_yaml(&self, cx: &Probe) -> Result<Value> {
        let mut data = Map::new();
        for file in Value::from(self.profile.get("files")).to::<OneOrMany<String>>()?.iter() {
            let read = || -> Result<Map> { Ok(yaml::load(&std::fs::read_to_string(file)?)?.to()?) };
            merge::update_map(&mut data, &read().context(|| file)?, false);
        }
        let mut found = lookup::in_map(&data, self.key, ":").unwrap_or_default();
        if self.profile.get("gpg").is_some_and(Value::is_truthy) {
            decrypt::gpg::decrypt(cx, &mut found, &|_| None)?;
        }
        Ok(found)
    }

    /// Changes one key of a secret, and keeps its others.
    fn edit(&self, cx: &Ctx, change: impl FnOnce(&mut Map, &str)) -> Result<bool> {
        if self.driver != "vault" {
            bail!("Sylvite cannot write through the SDB driver '{}'", self.driver);
        }
        let (path, key) = self.path_and_key()?;
        let mut secret = vault::read(cx, path)?.unwrap_or_default();
        change(&mut secret, key);
        vault::write(cx, path, secret).map(|_| true)
    }

    fn path_and_key(&self) -> Result<(&str, &str)> {
        let split = self.key.rsplit_once('?').or_else(|| self.key.rsplit_once('/'));
        split.context(|| {
            format!("Invalid key '{}', must contain at least one path separator", self.key)
        })
    }
}

/// Returns the value at `sdb://PROFILE/KEY`, or `None`. Anything else is returned as it is, unless
/// `strict`. With `unmask`, `salt-call` and `salt-run` print a secret.
#[function("sdb.get", inert("unmask"))]
fn get(cx: &Probe, uri: Value, strict: bool) -> Result<Value> {
    match Address::parse(cx, &uri)? {
        Some(address) => address.get(cx),
        None if strict => Err(Error::invocation("SDB uri must start with \"sdb://\"")),
        None => Ok(uri),
    }
}

/// Stores a value in Vault.
#[function("sdb.set")]
fn set(cx: &Ctx, uri: Value, value: Value) -> Result<bool> {
    let Some(address) = Address::parse(cx, &uri)? else { return Ok(false) };
    address.edit(cx, |secret, key| drop(secret.insert(key, value)))
}

/// Removes a value from Vault.
#[function("sdb.delete")]
fn delete(cx: &Ctx, uri: Value) -> Result<bool> {
    let Some(address) = Address::parse(cx, &uri)? else { return Ok(false) };
    address.edit(cx, |secret, key| drop(secret.remove(key)))
}

/// Returns a value, after storing a random one of `length` of these `chars` if there is none.
#[function("sdb.get_or_set_hash", inert("unmask"))]
fn get_or_set_hash(
    cx: &Ctx,
    uri: Value,
    #[default(8)] length: u16,
    #[default("abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)")] chars: String,
) -> Result<Value> {
    let Some(address) = Address::parse(cx, &uri)? else { return Ok(false.into()) };
    let found = address.get(cx)?;
    if !found.is_null() {
        return Ok(found);
    }
    let chars = Vec::from_iter(chars.chars());
    let pick = |_| {
        let index =
            getrandom::u64()?.checked_rem(chars.len() as u64).context(|| "'chars' is empty")?;
        Ok(chars[index as usize])
    };
    let made = Value::from((0..length).map(pick).collect::<Result<String>>()?);
    address.edit(cx, |secret, key| drop(secret.insert(key, &made))).map(|_| made)
}

pub fn mentions_sdb(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with(SCHEME),
        Value::List(items) => items.iter().any(mentions_sdb),
        Value::Map(map) => map.values().any(mentions_sdb),
        _ => false,
    }
}

/// The settings that hold `sdb://` URIs, with the values in their place.
pub fn resolve_settings(cx: &Ctx) -> Result<Map> {
    let mut wanted = cx.config().given().clone();
    wanted.retain(|_, value| mentions_sdb(value));
    let resolve_all = |cx: &Ctx, settings: Map| -> Result<Map> {
        let one = |(name, value)| {
            Ok((name, resolved(cx, value).context(|| format!("setting '{name}'"))?))
        };
        settings.iter().map(one).collect()
    };
    // Vault's own token may be in the environment, and other settings in Vault.
    let mut settings =
        resolve_all(cx, wanted.remove("vault").map(|it| ("vault", it)).into_iter().collect())?;
    let cx = cx.with_config(cx.config().with(&settings)?.into());
    settings.extend(resolve_all(&cx, wanted)?);
    Ok(settings)
}

fn resolved(cx: &Ctx, value: &Value) -> Result<Value> {
    match value {
        Value::List(items) => items.iter().map(|item| resolved(cx, item)).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key, resolved(cx, value)?)));
            entries.collect::<Result<Map>>().map(Value::from)
        }
        _ if mentions_sdb(value) => cx.call("sdb.get", Args::new().arg(value)),
        _ => Ok(value.clone()),
    }
}
