//! The environment that children get, and finding programs in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use api::{Ctx, Probe};
use nix::unistd::{AccessFlags, access};

use super::Command;
use crate::account::{self, User};

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// Searched after `PATH`, which often lacks the `sbin` directories under cron or `sudo`.
const SYSTEM_DIRECTORIES: [&str; 6] =
    ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"];

/// `LANG` and `LC_ALL` are left alone, as in Salt, so that a command can still ask for a locale.
const LOCALE_VARIABLES: [&str; 13] = [
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

/// A login script that hangs must not hold up the command for good.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);

/// A job's environment: the process's, with the job's own changes on top. The process's is never
/// written, since other threads may be reading it.
#[derive(Default)]
pub struct Environment {
    changes: Mutex<BTreeMap<OsString, Option<OsString>>>,
}

impl Environment {
    pub fn of(cx: &Probe) -> Arc<Self> {
        cx.job().shared()
    }

    /// Sets a variable, or with `None` removes it, for the rest of the job.
    pub fn set(cx: &Ctx, name: &str, value: Option<&str>) {
        Self::of(cx).changes().insert(name.into(), value.map(Into::into));
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let changed = self.changes().get(OsStr::new(name)).cloned();
        Some(changed.unwrap_or_else(|| std::env::var_os(name))?.to_string_lossy().into_owned())
    }

    pub fn all(&self) -> BTreeMap<OsString, OsString> {
        let mut all: Variables = std::env::vars_os().collect();
        for (name, value) in self.changes().iter() {
            match value {
                Some(value) => all.insert(name.clone(), value.clone()),
                None => all.remove(name),
            };
        }
        all
    }

    /// What the job has set or, with `None`, removed.
    pub fn changed(&self) -> BTreeMap<OsString, Option<OsString>> {
        self.changes().clone()
    }

    /// Like [`which`], in this environment's `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        search(program.as_ref(), self.get("PATH").unwrap_or_default().as_ref())
    }

    fn changes(&self) -> MutexGuard<'_, BTreeMap<OsString, Option<OsString>>> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where a program is: in `PATH`, or else in the system's directories.
pub fn which(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    search(program.as_ref(), &std::env::var_os("PATH").unwrap_or_default())
}

pub(super) fn search(program: &OsStr, path: &OsStr) -> Option<PathBuf> {
    let runnable = |file: &PathBuf| file.is_file() && access(file, AccessFlags::X_OK).is_ok();
    if program.as_bytes().contains(&b'/') {
        return Some(program.into()).filter(runnable);
    }
    let listed = std::env::split_paths(path).filter(|directory| directory.is_absolute());
    let directories = listed.chain(SYSTEM_DIRECTORIES.map(PathBuf::from));
    directories.map(|directory| directory.join(program)).find(runnable)
}

impl Command {
    /// Everything that the child will find in its environment.
    pub(super) fn variables(&self, cx: Option<&Probe>, user: Option<&User>) -> Variables {
        let mut all = match self.clean_env {
            true => Variables::new(),
            false => cx.map(Environment::of).unwrap_or_default().all(),
        };
        // With it, a child could report to systemd in our name.
        all.remove(OsStr::new("NOTIFY_SOCKET"));
        if !self.keep_locale {
            all.extend(LOCALE_VARIABLES.map(|name| (name.into(), "C".into())));
        }
        if let Some(user) = user {
            all.insert("LOGNAME".into(), user.name.as_str().into());
            all.extend(self.login_shell.iter().flat_map(|shell| at_login(user, shell)));
            all.insert("USER".into(), user.name.as_str().into());
            all.insert("HOME".into(), user.home.clone().into());
        }
        all.extend(self.env.iter().cloned());
        if let Some(prefix) = &self.path_prefix {
            let rest = all.get(OsStr::new("PATH")).map(OsString::as_os_str);
            let parts: Vec<_> = [OsStr::new(prefix)].into_iter().chain(rest).collect();
            all.insert("PATH".into(), parts.join(OsStr::new(":")));
        }
        all
    }
}

/// What the user's profile sets. It is not cached, since an earlier state may have edited that.
fn at_login(user: &User, shell: &Path) -> Vec<(OsString, OsString)> {
    // Anyone else would be asked for a password.
    if !account::is_root() {
        return Vec::new();
    }
    // The zero byte parts the variables from whatever the profile prints.
    let su = Command::new("su").arg("-s").arg(shell).args(["-", &user.name, "-c"]);
    let su = su.arg(r"printf '\0'; exec env -0").timeout(Some(LOGIN_TIMEOUT));
    let output = su.query_without_context().and_then(super::Output::check);
    let listing = output.map(|output| output.stdout).unwrap_or_else(|error| {
        tracing::error!("Environment could not be retrieved for user '{}': {error}", user.name);
        Vec::new()
    });
    let variable = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    listing.split(|byte| *byte == 0).skip(1).filter_map(variable).collect()
}
