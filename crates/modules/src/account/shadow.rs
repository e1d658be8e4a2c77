//! `shadow.*`: password hashes and their ageing.

use std::collections::BTreeSet;

use api::{Context, Ctx, Error, Module, Probe, Result, bail, function};
use value::{Map, Value};

use super::{Name, Root, attempt};

pub const MODULE: Module = Module::new(
    "shadow",
    &[
        DEFAULT_HASH,
        DEL_PASSWORD,
        GEN_PASSWORD,
        INFO,
        LIST_USERS,
        LOCK_PASSWORD,
        SET_DATE,
        SET_EXPIRE,
        SET_INACTDAYS,
        SET_MAXDAYS,
        SET_MINDAYS,
        SET_PASSWORD,
        SET_WARNDAYS,
        UNLOCK_PASSWORD,
    ],
);

const FIELDS: [&str; 8] = ["name", "passwd", "lstchg", "min", "max", "warn", "inact", "expire"];

/// Returns what stands in the shadow file for a password that was never set.
#[function("shadow.default_hash")]
fn default_hash(_: &Probe) -> Result<&'static str> {
    Ok("!")
}

/// Returns a user's hash and ageing. A number that is not set is -1; without such a user, every
/// field is empty.
#[function("shadow.info")]
fn info(_: &Probe, name: String, #[flatten] root: Root) -> Result<Map> {
    let Some(record) = root.records("etc/shadow").into_iter().find(|it| it[0] == name) else {
        return Ok(FIELDS.into_iter().map(|field| (field, "")).collect());
    };
    let value = |index: usize| -> Value {
        let text = record.get(index).map_or("", String::as_str);
        if index < 2 { text.into() } else { text.parse::<i64>().unwrap_or(-1).into() }
    };
    Ok(FIELDS.into_iter().zip((0..).map(value)).collect())
}

/// Lists the users in the shadow file.
#[function("shadow.list_users")]
fn list_users(_: &Probe, #[flatten] root: Root) -> Result<BTreeSet<String>> {
    Ok(root.records("etc/shadow").into_iter().map(|mut record| record.swap_remove(0)).collect())
}

/// Hashes a password with `sha512`, `sha256`, `yescrypt`, `blowfish`, `md5` or `crypt`. The default
/// salt is a random one.
#[function("shadow.gen_password")]
fn gen_password(
    _: &Probe,
    password: String,
    crypt_salt: Option<String>,
    #[default("sha512")] algorithm: String,
) -> Result<String> {
    let (scheme, cost, length) = match algorithm.as_str() {
        "sha512" => ("$6$", "", 16),
        "sha256" => ("$5$", "", 16),
        "yescrypt" => ("$y$", "j9T$", 24),
        "blowfish" => ("$2b$", "12$", 22),
        "md5" => ("$1$", "", 8),
        "crypt" => ("", "", 2),
        _ => {
            return Err(Error::invocation(format!(
                "Cannot hash using '{algorithm}' hash algorithm"
            )));
        }
    };
    let salt = match crypt_salt {
        Some(salt) => salt,
        None => format!("{cost}{}", random_salt(length)?),
    };
    sys::crypt::hash(&password, &format!("{scheme}{salt}")).context(|| "Cannot hash the password")
}

fn random_salt(length: usize) -> Result<String> {
    const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).map_err(|error| Error::new(error.to_string()))?;
    Ok(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 64)])).collect())
}

/// Sets a user's password to a hash.
#[function("shadow.set_password", inert("use_usermod"))]
fn set_password(cx: &Ctx, name: Name, password: String, #[flatten] root: Root) -> Result<bool> {
    if password.contains([':', '\n', '\0']) {
        bail!("The password hash for '{}' holds a colon or a line end", &*name);
    }
    let record = format!("{}:{password}\n", &*name);
    attempt(cx, root.tool("chpasswd").arg("--encrypted").stdin(record))
}

/// Lets a user log in without a password.
#[function("shadow.del_password")]
fn del_password(cx: &Ctx, name: Name, #[flatten] root: Root) -> Result<bool> {
    attempt(cx, root.tool("passwd").args(["-d", &name]))
}

/// Disables a user's password and keeps its hash.
#[function("shadow.lock_password")]
fn lock_password(cx: &Ctx, name: Name, #[flatten] root: Root) -> Result<bool> {
    attempt(cx, root.tool("passwd").args(["-l", &name]))
}

/// Enables a locked password again.
#[function("shadow.unlock_password")]
fn unlock_password(cx: &Ctx, name: Name, #[flatten] root: Root) -> Result<bool> {
    attempt(cx, root.tool("passwd").args(["-u", &name]))
}

fn set_age(cx: &Ctx, name: &str, root: &Root, option: &str, value: impl ToString) -> Result<bool> {
    attempt(cx, root.tool("chage").option(option, Some(value)).arg(name))
}

/// Sets when the password was last changed, as a date or in days since 1970.
#[function("shadow.set_date")]
fn set_date(cx: &Ctx, name: Name, date: String, #[flatten] root: Root) -> Result<bool> {
    set_age(cx, &name, &root, "--lastday", date)
}

/// Sets when the account expires, as a date or in days since 1970; -1 is never.
#[function("shadow.set_expire")]
fn set_expire(cx: &Ctx, name: Name, expire: String, #[flatten] root: Root) -> Result<bool> {
    set_age(cx, &name, &root, "--expiredate", expire)
}

/// Sets the least number of days between changes of password.
#[function("shadow.set_mindays")]
fn set_mindays(cx: &Ctx, name: Name, mindays: i64, #[flatten] root: Root) -> Result<bool> {
    set_age(cx, &name, &root, "--mindays", mindays)
}

/// Sets how many days a password lasts.
#[function("shadow.set_maxdays")]
fn set_maxdays(cx: &Ctx, name: Name, maxdays: i64, #[flatten] root: Root) -> Result<bool> {
    set_age(cx, &name, &root, "--maxdays", maxdays)
}

/// Sets how many days before a password expires its user is warned.
#[function("shadow.set_warndays")]
fn set_warndays(cx: &Ctx, name: Name, warndays: i64, #[flatten] root: Root) -> Result<bool> {
    set_age(cx, &name, &root, "--warndays", warndays)
}

/// Sets how many days after a password expires the account is locked.
#[function("shadow.set_inactdays")]
fn set_inactdays(cx: &Ctx, name: Name, inactdays: i64, #[flatten] root: Root) -> Result<bool> {
    set_age(cx, &name, &root, "--inactive", inactdays)
}
