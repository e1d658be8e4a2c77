//! The key that hosts are logged in to with, unless the roster names another.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use api::{Context, Result, bail};
use config::Config;

use crate::bootstrap::quote;
use crate::host::{Host, Key};

/// Gives the master's own key to the hosts that name none, and makes it if need be.
pub fn hand_out(config: &Config, hosts: &mut [Host]) -> Result<()> {
    let mut keyless = hosts.iter_mut().filter(|host| host.key == Key::Own).peekable();
    if keyless.peek().is_some() {
        let key = own_key(config)?;
        keyless.for_each(|host| host.key = Key::File(key.clone()));
    }
    Ok(())
}

fn own_key(config: &Config) -> Result<PathBuf> {
    let in_home = std::env::home_dir().map(|home| home.join(".ssh/id_rsa"));
    if let Some(key) = in_home.filter(|key| config.ssh.ssh_use_home_key && key.is_file()) {
        return Ok(key);
    }
    // Parallel steps of an orchestration would each make their own.
    static MAKING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let (key, _alone) = (config.common.pki_dir.join("ssh/salt-ssh.rsa"), MAKING.lock());
    if !key.is_file() {
        let advice = "name a key with --priv, or a configuration of your own with -c";
        generate(&key).context(|| format!("Cannot make the key {} ({advice})", key.display()))?;
    }
    Ok(key)
}

fn generate(key: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(key.parent().unwrap_or(key))?;
    let mut keygen = Command::new("ssh-keygen");
    keygen.args(["-q", "-t", "rsa", "-P", "", "-f"]).arg(key).stdin(Stdio::null());
    let output = keygen.output().context(|| "ssh-keygen")?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(())
}

/// A script that lets the host's key in from now on.
pub fn deployment(host: &Host) -> Result<String> {
    let Key::File(key) = &host.key else { bail!("--key-deploy needs a key file, not an agent") };
    let file = format!("{}.pub", key.display());
    let public = std::fs::read_to_string(&file).context(|| format!("Cannot read {file}"))?;
    let script = r#"
        umask 077; file=$HOME/.ssh/authorized_keys
        mkdir -p "$HOME/.ssh" && touch "$file" || exit
        grep -qF -- "$key" "$file" && exit
        [ -z "$(tail -c 1 "$file")" ] || echo >>"$file"
        printf '%s\n' "$key" >>"$file"
    "#;
    Ok(format!("key={}{script}", quote(public.trim())))
}
