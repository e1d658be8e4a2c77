//! Gets the agent running on a host: the other end of `bootstrap.sh`.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::sync::OnceLock;

use api::{Context, Result};
use digest::HashType;

use crate::agent::AGENT_COMMAND;
use crate::connection::Connection;
use crate::host::Host;

/// Starts the lines that are meant for us, among whatever a login script prints.
pub const MARK: &str = "#sylvite-ssh#";
pub const SUDO_PROMPT: &str = "#sylvite-ssh# password";

/// It leads to this very program, even after an upgrade has replaced it.
const OWN_BINARY: &str = "/proc/self/exe";
const DEFAULT_PARENT: &str = "/var/tmp";

/// How much a login may print before the host is given up.
const MOST_CHATTER: u64 = 1 << 20;

/// When a host is sent the binary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copying {
    IfAbsent,
    Always,
    /// To a folder with a random name, which the agent then removes.
    Throwaway,
}

pub enum Start {
    /// The agent waits for its order.
    Ready,
    /// The script has found that it cannot go on: the exit code, and why.
    Refused(i32, String),
    /// The connection ended, after this output.
    Ended(String),
}

struct Binary {
    hash: String,
    size: u64,
    /// As `uname -sm` gives it.
    system: String,
}

impl Binary {
    fn own() -> Result<&'static Self> {
        static OWN: OnceLock<Result<Binary>> = OnceLock::new();
        let own = OWN.get_or_init(|| Self::read().context(|| "Cannot read this program's binary"));
        own.as_ref().map_err(Clone::clone)
    }

    fn read() -> Result<Self> {
        let (file, system) = (File::open(OWN_BINARY)?, nix::sys::utsname::uname()?);
        Ok(Self {
            size: file.metadata()?.len(),
            hash: HashType::Sha256.hex_of_stream(file)?,
            system: format!("{} {}", system.sysname().display(), system.machine().display()),
        })
    }
}

pub fn start(connection: &mut Connection, host: &Host, copying: Copying) -> Result<Start> {
    // The shell may read ahead, so nothing more is written until the script asks for it. Where a
    // write fails the connection has ended, and what is left to read says why.
    let _ = connection.input.write_all(command(host, Binary::own()?, copying).as_bytes());
    let (mut output, mut chatter) = (connection.output.by_ref().take(MOST_CHATTER), Vec::new());
    let mut is_sent = false;
    loop {
        let mut line = Vec::new();
        if output.read_until(b'\n', &mut line)? == 0 {
            return Ok(Start::Ended(String::from_utf8_lossy(&chatter).trim().into()));
        }
        let text = String::from_utf8_lossy(&line);
        let words = text.strip_prefix(MARK).unwrap_or_default().trim().splitn(3, ' ');
        match words.collect::<Vec<_>>()[..] {
            ["ready"] => return Ok(Start::Ready),
            ["refused", code, why] => {
                return Ok(Start::Refused(code.parse().unwrap_or(1).max(1), why.into()));
            }
            ["send"] if !is_sent => {
                is_sent = true;
                tracing::info!("{}: copying the binary", host.id);
                let _ = io::copy(&mut File::open(OWN_BINARY)?, &mut connection.input);
            }
            _ => chatter.extend(&line),
        }
    }
}

/// One command for a POSIX shell, which leaves the rest of its input to the script.
fn command(host: &Host, binary: &Binary, copying: Copying) -> String {
    let suffix = (copying == Copying::Throwaway).then(|| format!("-{:x}", fastrand::u64(..)));
    let variables = [
        ("mark", MARK),
        ("parent", host.thin_dir.as_deref().unwrap_or(DEFAULT_PARENT)),
        ("suffix", suffix.as_deref().unwrap_or_default()),
        ("hash", &binary.hash),
        ("size", &binary.size.to_string()),
        ("system", &binary.system),
        ("afresh", &(copying == Copying::Always).to_string()),
        ("agent", AGENT_COMMAND),
    ];
    let mut script: String = variables.map(|(name, it)| format!("{name}={}\n", quote(it))).concat();
    if let Some(path) = &host.set_path {
        let parts: Vec<_> = path.split("$PATH").map(quote).collect();
        script += &format!("export PATH={}\n", parts.join("\"$PATH\""));
    }
    script.extend(host.umask.map(|mask| format!("umask {mask:03o}\n")));
    let lines = include_str!("bootstrap.sh").lines().map(str::trim);
    // sudo logs the command, so it is kept short.
    script.extend(lines.filter(|line| !line.starts_with('#')).map(|line| format!("{line}\n")));
    format!("exec {}/bin/sh -c {}\n", sudo(host), quote(&script))
}

fn sudo(host: &Host) -> String {
    if !host.sudo {
        return String::new();
    }
    let user = host.sudo_user.as_deref().unwrap_or("root");
    format!("sudo -H -S -p {} -u {} -- ", quote(&format!("{SUDO_PROMPT}\n")), quote(user))
}

/// Makes text one word of a POSIX shell.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
