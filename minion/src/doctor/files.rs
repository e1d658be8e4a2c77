//! The minion's keys and folders.

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use config::Config;
use nix::unistd::{AccessFlags, access};
use proto::crypto::PrivateKey;
use proto::keyfile;
use sys::account::{self, User};

use super::{Finding, Listener, fingerprint, quoted};
use crate::identity::Identity;

const AS_ITS_USER: &str = "Run the doctor as root, or as the user that the minion runs as.";

pub fn check_folders(identity: &Identity, tell: Listener) {
    let common = &identity.config.common;
    // Once it holds both keys, the minion only reads there.
    let keys = (!identity.master_key_file().exists()).then_some(("pki_dir", &common.pki_dir));
    let folders = [("cachedir", &common.cachedir), ("sock_dir", &common.sock_dir)];
    for (setting, folder) in keys.into_iter().chain(folders) {
        if let Some(why) = unwritable(folder) {
            let remedy = if account::is_root() { "" } else { AS_ITS_USER };
            tell(Finding::problem(
                format!("The minion cannot write to {}: {why}.", folder.display()),
                format!("Make it writable, or set '{setting}' to another folder. {remedy}"),
            ));
        }
    }
}

/// A folder that is missing will be made, so the nearest that exists is what counts.
fn unwritable(folder: &Path) -> Option<String> {
    let nearest = folder.ancestors().find(|it| it.exists())?;
    if !nearest.is_dir() {
        return Some(format!("{} is not a folder", nearest.display()));
    }
    let refusal = access(nearest, AccessFlags::W_OK | AccessFlags::X_OK).err()?;
    Some(refusal.desc().into())
}

/// Returns the minion's key, if a sign-in can be tried with it.
pub fn check_keys(identity: &Identity, tell: Listener) -> Option<PrivateKey> {
    let config = &identity.config;
    let (own, masters) = (config.common.pki_dir.join("minion.pem"), identity.master_key_file());
    let key = read_own_key(&own).map_err(&mut *tell).ok()?;
    tell(Finding::fine(format!(
        "Its key has the fingerprint {}.",
        fingerprint(config, key.public())
    )));
    if own.metadata().is_ok_and(|it| it.mode() & 0o004 != 0) {
        tell(Finding::warning(
            format!("The mode of {} lets every user read it.", own.display()),
            format!("chmod 400 {}", quoted(own.display())),
        ));
    }
    [&own, &masters].into_iter().filter_map(|it| closed_to_daemon(config, it)).for_each(&mut *tell);
    if let Err(error) = keyfile::read_public(&masters) {
        let remedy = "Remove the file. The minion stores the master's key anew when it signs in.";
        tell(Finding::problem(format!("The master's stored key is unusable: {error}"), remedy));
        return None;
    }
    Some(key)
}

fn read_own_key(file: &Path) -> Result<PrivateKey, Finding> {
    if File::open(file).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
        let text = format!("This user may not read {}.", file.display());
        return Err(Finding::problem(text, AS_ITS_USER));
    }
    match keyfile::read_private(file) {
        Ok(Some(key)) => Ok(key),
        Ok(None) => Err(Finding::problem(
            format!("There is no key in {}, so no sign-in is tried.", file.display()),
            "Start the minion, which makes one.",
        )),
        Err(error) => Err(Finding::problem(
            format!("The minion's key is unusable: {error}"),
            "Restore it from a backup. Or else remove it, delete this minion's key on the master, \
             and restart the minion.",
        )),
    }
}

/// A daemon that gives up root takes its folder over once, and not what root puts there later.
fn closed_to_daemon(config: &Config, file: &Path) -> Option<Finding> {
    let user = User::by_name(config.minion_jobs.user.as_ref()?).filter(|user| user.uid != 0)?;
    let is_taken_over = config.common.pki_dir.metadata().ok()?.uid() == user.uid;
    (is_taken_over && !may_read(&user, &file.metadata().ok()?)).then(|| {
        Finding::problem(
            format!("The minion runs as {}, who may not read {}.", user.name, file.display()),
            format!("chown {} {1} && chmod u+r {1}", quoted(&user.name), quoted(file.display())),
        )
    })
}

fn may_read(user: &User, file: &Metadata) -> bool {
    let bit = match (file.uid() == user.uid, user.group_ids().contains(&file.gid())) {
        (true, _) => 0o400,
        (false, true) => 0o040,
        (false, false) => 0o004,
    };
    file.mode() & bit != 0
}
