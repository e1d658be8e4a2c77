//! Lists, accepts, rejects and deletes minions' keys.

use std::fs;

use api::{Context, Ctx, Module, Probe, Result, function};
use digest::HashType;
use proto::keyfile::fingerprint;
use store::KeyState::{self, Accepted, Denied, Pending, Rejected};
use value::{ConvertError, FromValue, Map, OneOrMany, Value, map};

use crate::keys::{KeyAdmin, Selection};

pub const MODULE: Module = Module::new(
    "key",
    &[
        ACCEPT,
        ACCEPT_DICT,
        DELETE,
        DELETE_DICT,
        FINGER,
        FINGER_MASTER,
        GLOB_MATCH,
        GLOB_MATCH.alias("key.name_match"),
        LIST,
        LIST_ALL,
        MASTER_KEY_STR,
        PRINT,
        PRINT.alias("key.key_str"),
        REJECT,
        REJECT_DICT,
    ],
);

/// Globs for ids: a list, or separated by commas.
struct Globs(Vec<String>);

impl FromValue for Globs {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let listed = OneOrMany::<String>::from_value(value)?;
        Ok(Self(listed.iter().flat_map(|it| it.split(',')).map(String::from).collect()))
    }
}

impl Globs {
    fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|glob| pattern::glob::matches(glob, name))
    }

    fn select(&self, cx: &Probe) -> Result<Selection> {
        KeyAdmin::new(cx.config()).select(|id| self.matches(id))
    }
}

/// Lists the keys in one state: `accepted`, `unaccepted`, `rejected`, `denied` or `all`.
#[function("key.list")]
fn list(cx: &Probe, r#match: String) -> Result<Map> {
    let starts =
        [("acc", Accepted), ("pre", Pending), ("un", Pending), ("rej", Rejected), ("den", Denied)];
    match starts.into_iter().find(|(start, _)| r#match.starts_with(start)) {
        Some((_, state)) => Ok(KeyAdmin::new(cx.config()).list(&[state])?.listing()),
        None if r#match.starts_with("all") => list_all(cx),
        None => Ok(Map::new()),
    }
}

/// Lists every key by its state, and the master's own under `local`.
#[function("key.list_all")]
fn list_all(cx: &Probe) -> Result<Map> {
    let mut listing = KeyAdmin::new(cx.config()).list(&KeyState::ALL)?.listing();
    listing.insert("local", own_keys(cx));
    Ok(listing)
}

fn own_keys(cx: &Probe) -> Vec<String> {
    let entries = fs::read_dir(&cx.config().common.pki_dir).into_iter().flatten().flatten();
    let names =
        entries.filter(|it| it.path().is_file()).filter_map(|it| it.file_name().into_string().ok());
    let mut names: Vec<_> =
        names.filter(|it| it.ends_with(".pem") || it.ends_with(".pub")).collect();
    names.sort_by_key(|name| name.to_lowercase());
    names
}

/// Lists the keys that match, by their state.
#[function("key.glob_match")]
fn glob_match(cx: &Probe, r#match: Globs) -> Result<Map> {
    Ok(r#match.select(cx)?.listing())
}

/// Accepts the pending keys that match, and tells where the matching keys are then.
#[function("key.accept")]
fn accept(cx: &Ctx, r#match: Globs, include_rejected: bool, include_denied: bool) -> Result<Map> {
    accept_dict(cx, r#match.select(cx)?.listing(), include_rejected, include_denied)
}

/// Like `key.accept`, for ids by state, such as `{minions_pre: [web1]}`.
#[function("key.accept_dict")]
fn accept_dict(
    cx: &Ctx,
    r#match: Map,
    include_rejected: bool,
    include_denied: bool,
) -> Result<Map> {
    let states = pending_and([(Rejected, include_rejected), (Denied, include_denied)]);
    change(cx, &r#match, |admin, keys| admin.accept(&keys.within(&states)))
}

/// Rejects the pending keys that match, and tells where the matching keys are then.
#[function("key.reject")]
fn reject(cx: &Ctx, r#match: Globs, include_accepted: bool, include_denied: bool) -> Result<Map> {
    reject_dict(cx, r#match.select(cx)?.listing(), include_accepted, include_denied)
}

/// Like `key.reject`, for ids by state.
#[function("key.reject_dict")]
fn reject_dict(
    cx: &Ctx,
    r#match: Map,
    include_accepted: bool,
    include_denied: bool,
) -> Result<Map> {
    let states = pending_and([(Denied, include_denied), (Accepted, include_accepted)]);
    change(cx, &r#match, |admin, keys| admin.reject(&keys.within(&states)))
}

/// Deletes the keys that match, in any state, with their minions' grains, pillar and mine.
#[function("key.delete")]
fn delete(cx: &Ctx, r#match: Globs) -> Result<Map> {
    delete_dict(cx, r#match.select(cx)?.listing())
}

/// Like `key.delete`, for ids by state.
#[function("key.delete_dict")]
fn delete_dict(cx: &Ctx, r#match: Map) -> Result<Map> {
    change(cx, &r#match, |admin, keys| admin.delete(keys))
}

fn pending_and(others: [(KeyState, bool); 2]) -> Vec<KeyState> {
    let included = others.into_iter().filter_map(|(state, included)| included.then_some(state));
    std::iter::once(Pending).chain(included).collect()
}

fn change(
    cx: &Ctx,
    listing: &Map,
    change: impl FnOnce(&KeyAdmin<'_>, &Selection) -> Result<()>,
) -> Result<Map> {
    let (admin, keys) = (KeyAdmin::new(cx.config()), Selection::from_listing(listing)?);
    change(&admin, &keys)?;
    Ok(admin.select_again(&keys)?.listing())
}

/// Returns the keys that match, by state and id.
#[function("key.print")]
fn print(cx: &Probe, r#match: Globs) -> Result<Map> {
    show(cx, &r#match, |pem| pem.into())
}

/// Returns the fingerprints of the keys that match, the master's own among them.
#[function("key.finger")]
fn finger(cx: &Probe, r#match: Globs, hash_type: Option<HashType>) -> Result<Map> {
    let hash_type = hash_type.map_or_else(|| cx.config().common.hash_type.parse(), Ok)?;
    let mut fingers = show(cx, &r#match, |pem| fingerprint(pem, hash_type))?;
    let of = |name: String| Ok((fingerprint(&own_key(cx, &name)?, hash_type), name));
    let own = own_keys(cx).into_iter().filter(|name| r#match.matches(name)).map(of);
    let own: Map = own.map(|it| it.map(|(finger, name)| (name, finger))).collect::<Result<_>>()?;
    fingers.extend((!own.is_empty()).then_some(("local", own)));
    Ok(fingers)
}

/// Returns the fingerprint that minions take as `master_finger`.
#[function("key.finger_master")]
fn finger_master(cx: &Probe, hash_type: Option<HashType>) -> Result<Map> {
    let hash_type = hash_type.map_or_else(|| cx.config().common.hash_type.parse(), Ok)?;
    let finger = fingerprint(&own_key(cx, "master.pub")?, hash_type);
    Ok(map! { "local" => map! { "master.pub" => finger } })
}

/// Returns the master's public key.
#[function("key.master_key_str")]
fn master_key_str(cx: &Probe) -> Result<Map> {
    Ok(map! { "local" => map! { "master.pub" => own_key(cx, "master.pub")?.trim() } })
}

fn own_key(cx: &Probe, name: &str) -> Result<String> {
    let path = cx.config().common.pki_dir.join(name);
    fs::read_to_string(&path).context(|| path.display())
}

fn show(cx: &Probe, globs: &Globs, form: impl Fn(&str) -> String) -> Result<Map> {
    let (admin, mut shown) = (KeyAdmin::new(cx.config()), Map::new());
    for (state, ids) in globs.select(cx)?.0 {
        let mut keys = Map::new();
        for id in ids {
            keys.extend(admin.keys.read(state, &id)?.map(|pem| (id, form(&pem))));
        }
        shown.insert(state.folder(), keys);
    }
    Ok(shown)
}
