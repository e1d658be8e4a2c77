//! The part of an account that is in the shadow file.

use api::{Args, Ctx, Probe, Result};
use value::{Map, Value};

use crate::forward::change;

pub const REDACTED: &str = "XXX-REDACTED-XXX";

#[derive(Args)]
pub struct Password {
    /// The password's hash.
    password: Option<String>,
    /// `password` is the password itself, and is hashed on the minion.
    hash_password: bool,
    /// Off, a password that the user has already is left alone.
    #[default(true)]
    enforce_password: bool,
    /// Lets the user log in without a password.
    empty_password: bool,
    /// Whether the password is locked. The default is to leave that as it is.
    password_lock: Option<bool>,
    /// When the password was last changed, in days since 1970.
    date: Option<i64>,
    /// The least number of days between changes of password.
    mindays: Option<i64>,
    /// How many days a password lasts.
    maxdays: Option<i64>,
    /// How many days after the password expires the account is locked.
    inactdays: Option<i64>,
    /// How many days before the password expires the user is warned.
    warndays: Option<i64>,
    /// When the account expires, in days since 1970; -1 is never.
    expire: Option<i64>,
}

pub fn entry(cx: &Probe, user: &str) -> Result<Map> {
    Ok(cx.query("shadow.info", Args::new().arg(user))?.to()?)
}

impl Password {
    /// Each ageing argument that was given, with its field in `shadow.info`.
    fn ageing(&self) -> impl Iterator<Item = (&'static str, &'static str, i64)> {
        let all = [
            ("date", "lstchg", self.date),
            ("mindays", "min", self.mindays),
            ("maxdays", "max", self.maxdays),
            ("inactdays", "inact", self.inactdays),
            ("warndays", "warn", self.warndays),
            ("expire", "expire", self.expire.filter(|day| *day != 0)),
        ];
        all.into_iter().filter_map(|(argument, field, days)| Some((argument, field, days?)))
    }

    /// The hash to have. Hashing with the present one's salt shows whether that is still right.
    fn hash(&self, cx: &Probe, present: &str) -> Result<Option<String>> {
        let password = self.password.clone().filter(|it| !it.is_empty() && !self.empty_password);
        let Some(password) = password.as_ref().filter(|_| self.hash_password) else {
            return Ok(password);
        };
        let schemes =
            [("$6$", "sha512"), ("$y$", "yescrypt"), ("$5$", "sha256"), ("$2b$", "blowfish")];
        let known = |(mark, algorithm)| Some((present.strip_prefix::<&str>(mark)?, algorithm));
        let args = match schemes.into_iter().find_map(known) {
            Some((salt, algorithm)) => Args::new().arg(password).arg(salt).arg(algorithm),
            None => Args::new().arg(password),
        };
        Ok(cx.query("shadow.gen_password", args)?.to()?)
    }

    /// What has to change, in the order in which it has to be done.
    pub fn drift(&self, cx: &Probe, entry: &Map) -> Result<Map> {
        let stored = entry.get_str("passwd").unwrap_or_default();
        let is_locked = stored.starts_with('!');
        let unlocked = stored.trim_start_matches('!');
        // Unless the lock is managed too, a locked password is a wrong one.
        let present = if self.password_lock == Some(true) { unlocked } else { stored };
        let may_set = self.enforce_password || (is_locked && unlocked.is_empty());
        let hash = self.hash(cx, unlocked)?.filter(|it| may_set && it != present && it != stored);
        let is_reset = hash.is_some();
        let mut drift = Map::from_iter(hash.map(|hash| ("passwd", hash)));
        drift.extend(
            (self.empty_password && !present.is_empty()).then_some(("empty_password", true)),
        );
        let stays_locked = is_locked && drift.is_empty();
        for (argument, field, days) in self.ageing() {
            // A new password moves the date.
            if entry.get(field) != Some(&days.into()) || (is_reset && argument == "date") {
                drift.insert(argument, days);
            }
        }
        let needs =
            |lock: &bool| if *lock { !stays_locked } else { stays_locked && !unlocked.is_empty() };
        drift.extend(self.password_lock.filter(needs).map(|lock| ("password_lock", lock)));
        Ok(drift)
    }

    /// What Salt reports of these arguments for a new user.
    pub fn initial_changes(&self, drift: &Map) -> Map {
        let hash = drift.contains_key("passwd").then_some(REDACTED);
        let shown = hash.or(self.empty_password.then_some(""));
        let mut changes = Map::from_iter(shown.map(|shown| ("password", shown)));
        let reported =
            self.ageing().filter(|(argument, _, days)| *days != 0 || *argument == "date");
        changes.extend(reported.map(|(argument, _, days)| (argument, days)));
        changes
    }
}

pub fn apply(cx: &Ctx, user: &str, drift: &Map) -> Result<()> {
    for (key, value) in drift {
        let args = Args::new().arg(user);
        match (key.to_string().as_str(), value) {
            ("passwd", _) => change(cx, "shadow.set_password", args.arg(value)),
            ("empty_password", _) => change(cx, "shadow.del_password", args),
            ("password_lock", Value::Bool(true)) => change(cx, "shadow.lock_password", args),
            ("password_lock", _) => change(cx, "shadow.unlock_password", args),
            _ => change(cx, &format!("shadow.set_{key}"), args.arg(value)),
        }?;
    }
    Ok(())
}
