//! The keys that apt checks its sources against.

use std::path::{Path, PathBuf};

use api::{Args, Context, Ctx, Probe, Result, bail, function};
use host::file::{self, Content, Mode, Permissions};
use host::process::{self, Command, operand};
use value::{Map, OneOrMany, Value, map};

use crate::pkg::query;

const KEYRINGS: &str = "/etc/apt/keyrings";

#[derive(Args)]
pub struct Key {
    /// The URL of the key that signs the source.
    key_url: Option<String>,
    /// That key itself.
    key_text: Option<String>,
    /// Its id, or several, to ask `keyserver` for.
    #[default]
    keyid: OneOrMany<String>,
    /// Where to ask for `keyid`.
    keyserver: Option<String>,
    /// Has `apt-key`, where there is one, trust the key for every source.
    #[default(true)]
    aptkey: bool,
    /// The environment for `salt://`.
    saltenv: Option<String>,
}

fn has_apt_key() -> bool {
    process::which("apt-key").is_some()
}

impl Key {
    /// Puts it at `signed_by`, or with that empty, among the keys that are trusted for everything.
    pub fn install(&self, cx: &Ctx, signed_by: &str) -> Result<()> {
        let Some(key) = self.obtain(cx)? else { return Ok(()) };
        let use_apt_key = self.aptkey && has_apt_key();
        let path = Path::new(signed_by);
        if path.is_absolute() && !(use_apt_key && path.exists()) {
            return store(cx, path, key);
        }
        if !use_apt_key {
            bail!("missing 'signedby' option when apt-key is missing: the key has nowhere to go");
        }
        Command::new("apt-key").args(["add", "-"]).stdin(key).run(cx)?.check().map(drop)
    }

    fn obtain(&self, cx: &Ctx) -> Result<Option<Vec<u8>>> {
        Ok(Some(match (&self.key_url, &self.key_text, &self.keyid[..], &self.keyserver) {
            (Some(url), ..) => file::read(&query::fetch(cx, url, self.saltenv.as_deref(), true)?)?,
            (_, Some(text), ..) => text.clone().into(),
            (_, _, [], _) => return Ok(None),
            (_, _, ids, Some(server)) => receive(cx, server, ids)?,
            _ => bail!("both keyserver and keyid options required."),
        }))
    }
}

/// A `gpg` that keeps its state in `home`, and so leaves no trace.
fn gpg(home: &Path) -> Command {
    Command::new("gpg").args(["--batch", "--homedir"]).arg(home)
}

fn receive(cx: &Ctx, server: &str, ids: &[String]) -> Result<Vec<u8>> {
    let home = tempfile::tempdir()?;
    let ids = ids.iter().map(|id| operand("key id", id)).collect::<Result<Vec<_>>>()?;
    let received =
        gpg(home.path()).args(["--keyserver", server, "--recv-keys"]).args(ids).run(cx)?;
    received.check().context(|| "Error: key retrieval failed")?;
    Ok(gpg(home.path()).arg("--export").run(cx)?.check()?.stdout)
}

/// apt goes by the name: it wants text in an `.asc` file, and binary in any other.
fn store(cx: &Ctx, path: &Path, key: Vec<u8>) -> Result<()> {
    let binary = match str::from_utf8(&key) {
        Ok(text) => dearmor(text).context(|| "The key is not an OpenPGP key")?,
        Err(_) => key.clone(),
    };
    let key = if path.extension().is_some_and(|it| it == "asc") { key } else { binary };
    file::make_parents(cx, path, &Permissions::mode(Mode(0o755)))?;
    file::create(cx, path, &Content::Bytes(key), &Permissions::mode(Mode(0o644))).map(drop)
}

fn dearmor(text: &str) -> Option<Vec<u8>> {
    let mut key = Vec::new();
    for block in text.split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1) {
        // Headers have a colon, and the checksum starts with an equals sign.
        let lines = block.split("-----END").next()?.lines().map(str::trim);
        let encoded: String =
            lines.filter(|it| !it.contains(':') && !it.starts_with('=')).collect();
        key.extend(value::base64::decode(encoded.as_bytes())?);
    }
    (!key.is_empty()).then_some(key)
}

#[derive(Args)]
pub struct Keyring {
    /// Uses `apt-key`, where there is one, and not `keydir`.
    #[default(true)]
    aptkey: bool,
    /// The directory of key files.
    #[default(KEYRINGS)]
    keydir: PathBuf,
}

impl Keyring {
    fn is_apt_key(&self) -> bool {
        self.aptkey && has_apt_key()
    }

    /// Each file in `keydir` with its keys.
    fn files(&self, cx: &Probe) -> Result<Vec<(PathBuf, Map)>> {
        let home = tempfile::tempdir()?;
        let keys = |path: PathBuf| {
            let listing = gpg(home.path()).args(["--with-colons", "--show-keys"]).arg(&path);
            Ok((path, parse_listing(&listing.query(cx)?.text())))
        };
        self.keydir.read_dir().into_iter().flatten().flatten().map(|it| keys(it.path())).collect()
    }
}

/// Reads what `gpg --with-colons` prints.
fn parse_listing(listing: &str) -> Map {
    let mut keys = Vec::<(Map, Option<Map>)>::new();
    for line in listing.lines() {
        let fields: Vec<_> = line.split(':').collect();
        let text = |at: usize| Value::from(fields.get(at).copied().filter(|it| !it.is_empty()));
        let field = |at| text(at).to::<i64>().map_or(text(at), Value::from);
        let key = || {
            map! {
                "algorithm" => field(3), "bits" => field(2), "capability" => text(11),
                "date_creation" => field(5), "date_expiration" => field(6), "keyid" => text(4),
                "validity" => text(1),
            }
        };
        match (fields[0], keys.last_mut()) {
            ("pub", _) => keys.push((key(), None)),
            ("sub", Some((_, subkey))) => *subkey = Some(key()),
            ("fpr", Some((_, Some(key)) | (key, None))) => key.extend([("fingerprint", text(9))]),
            ("uid", Some((key, _))) => key.extend([("uid", text(9)), ("uid_hash", text(7))]),
            _ => {}
        }
    }
    let by_id = |(mut key, subkey): (Map, Option<Map>)| {
        key.extend(subkey.map(|subkey| ("subkey", subkey)));
        (key.get("keyid").cloned(), key)
    };
    keys.into_iter().map(by_id).collect()
}

/// Returns apt's keys by id.
#[function("pkg.get_repo_keys")]
pub fn get_repo_keys(cx: &Probe, #[flatten] keyring: Keyring) -> Result<Map> {
    if !keyring.is_apt_key() {
        return Ok(keyring.files(cx)?.into_iter().flat_map(|(_, keys)| keys).collect());
    }
    let list =
        ["adv", "--batch", "--list-public-keys", "--with-colons", "--with-subkey-fingerprints"];
    Ok(parse_listing(&Command::new("apt-key").args(list).query(cx)?.check()?.text()))
}

#[derive(Args)]
pub struct NewKey {
    /// The key's URL.
    path: Option<String>,
    /// The key itself.
    text: Option<String>,
    /// Where to ask for `keyid`.
    keyserver: Option<String>,
    /// The key's id.
    keyid: Option<String>,
    /// The environment for `salt://`.
    saltenv: Option<String>,
}

/// Adds a key. Without `apt-key` it goes in `keyfile`, or in a file named like `path`.
#[function("pkg.add_repo_key")]
pub fn add_repo_key(
    cx: &Ctx,
    #[flatten] new: NewKey,
    #[flatten] keyring: Keyring,
    keyfile: Option<String>,
) -> Result<bool> {
    let NewKey { path: key_url, text: key_text, keyserver, keyid, saltenv } = new;
    if key_url.is_none() && key_text.is_none() && keyid.is_none() {
        bail!("One of 'path', 'text' and 'keyid' is needed");
    }
    let name = keyfile.or_else(|| Some(file::base_name(key_url.as_ref()?).into()));
    let place = match keyring.is_apt_key() {
        true => PathBuf::new(),
        false => keyring.keydir.join(name.context(|| "The key needs a 'keyfile' to go in")?),
    };
    let keyid = OneOrMany(Vec::from_iter(keyid));
    let key = Key { key_url, key_text, keyid, keyserver, aptkey: keyring.aptkey, saltenv };
    key.install(cx, &place.to_string_lossy()).map(|()| true)
}

/// Removes a key and returns its id. Without `apt-key`, the whole file that has it goes.
#[function("pkg.del_repo_key", open, unsupported("keyid_ppa"), inert("name"))]
pub fn del_repo_key(cx: &Ctx, keyid: String, #[flatten] keyring: Keyring) -> Result<Value> {
    if keyring.is_apt_key() {
        Command::new("apt-key").args(["del", operand("key id", &keyid)?]).run(cx)?.check()?;
        return Ok(keyid.into());
    }
    let is_it = |key: &Value| {
        let fingerprint = key.get("fingerprint").and_then(Value::as_str).unwrap_or_default();
        keyid.len() >= 8 && fingerprint.ends_with(&keyid.to_uppercase())
    };
    match keyring.files(cx)?.into_iter().find(|(_, keys)| keys.values().any(is_it)) {
        Some((path, _)) => file::remove(cx, &path).map(|_| keyid.into()),
        None => Ok(false.into()),
    }
}
