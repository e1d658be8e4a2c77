//! Answers ssh's questions. ssh runs this binary as its `SSH_ASKPASS`, so it needs no terminal and
//! no password is ever on a command line or on the disk.

use std::io::Write;
use std::process::{Command, ExitCode};

use crate::host::Host;

const SUMMONED: &str = "SYLVITE_ASKPASS";
const PASSWORD: &str = "SYLVITE_ASKPASS_PASSWORD";
const PASSPHRASE: &str = "SYLVITE_ASKPASS_PASSPHRASE";

/// How ssh's question about an unknown host key ends.
pub(crate) const HOST_KEY_QUESTION: &str = "(yes/no";

pub(crate) fn offer_to(ssh: &mut Command, host: &Host) {
    // Through `/proc`, which still leads to this very program after an upgrade has replaced it.
    ssh.env("SSH_ASKPASS", format!("/proc/{}/exe", std::process::id()));
    ssh.env("SSH_ASKPASS_REQUIRE", "force").env(SUMMONED, "1");
    for (name, secret) in [(PASSWORD, &host.password), (PASSPHRASE, &host.passphrase)] {
        ssh.env(name, secret.as_deref().unwrap_or_default());
    }
}

/// If ssh has started this process to ask something, answers and gives the code to exit with.
pub fn answer() -> Option<ExitCode> {
    std::env::var_os(SUMMONED)?;
    // A `ProxyCommand` inherits the variables, and may be another command of this binary.
    let name = std::env::args_os().next()?;
    name.to_str().filter(|name| name.starts_with("/proc/"))?;
    let question = std::env::args_os().nth(1)?.to_string_lossy().into_owned();
    let secret = |name| std::env::var(name).ok().filter(|secret| !secret.is_empty());
    let answer = if question.contains(HOST_KEY_QUESTION) {
        Err(question.as_str())
    } else if question.starts_with("Enter passphrase") {
        secret(PASSPHRASE).ok_or("Private key file need passphrase")
    } else {
        secret(PASSWORD).ok_or("Permission denied, no authentication information")
    };
    let written = match &answer {
        Ok(secret) => writeln!(std::io::stdout(), "{secret}"),
        Err(why) => writeln!(std::io::stderr(), "{}", why.trim_end()),
    };
    Some(if answer.is_ok() && written.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
