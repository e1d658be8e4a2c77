//! OpenSSH's files of known hosts.

use api::{Context, Ctx, Probe, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use digest::HashType;
use value::{Map, map};

use crate::file::Mode;
use crate::process::{Command, operand};
use crate::ssh::{Key, UserFile};

/// A host's key. The line has the host's names where an authorized key has its options.
pub fn describe(entry: &Key, kind: HashType) -> Map {
    map! { "hostname" => &entry.options, "enc" => &entry.kind, "key" => &entry.data, "fingerprint" => entry.fingerprint(kind) }
}

/// As the file knows a host.
pub fn host_name(host: &str, port: Option<u16>) -> Result<String> {
    if operand("host name", host)?.contains(char::is_whitespace) {
        bail!("A host name cannot hold white space: {host:?}");
    }
    Ok(port.filter(|port| *port != 22).map_or(host.into(), |port| format!("[{host}]:{port}")))
}

/// Asks a host for its keys.
pub fn scan(
    cx: &Probe,
    host: &str,
    port: Option<u16>,
    kind: Option<&str>,
    hashed: bool,
    timeout: u32,
) -> Result<Vec<Key>> {
    let command =
        Command::new("ssh-keyscan").option("-p", port).option("-t", kind).flag("-H", hashed);
    let output = command.option("-T", Some(timeout)).arg(operand("host name", host)?).query(cx)?;
    Ok(output.text().lines().filter_map(parse).collect())
}

pub struct KnownHosts {
    file: UserFile,
    /// As it was given, for messages.
    pub config: String,
}

impl KnownHosts {
    pub fn read(user: Option<&str>, config: Option<&str>) -> Result<Self> {
        let config = config.unwrap_or(if user.is_some() {
            ".ssh/known_hosts"
        } else {
            "/etc/ssh/ssh_known_hosts"
        });
        Ok(Self { file: UserFile::read(user, config)?, config: config.into() })
    }

    pub fn path(&self) -> &std::path::Path {
        self.file.file.path()
    }

    pub fn entries(&self, name: &str) -> Vec<Key> {
        self.file
            .file
            .text()
            .lines()
            .filter_map(parse)
            .filter(|entry| is_for(entry, name))
            .collect()
    }

    /// Removes the `old` entries and adds the `new`.
    pub fn exchange(&self, cx: &Ctx, old: &[Key], new: &[Key]) -> Result<()> {
        let kept = self
            .file
            .file
            .text()
            .lines()
            .filter(|line| parse(line).is_none_or(|it| !old.contains(&it)));
        let lines = kept.map(String::from).chain(new.iter().map(Key::line));
        self.file.save(
            cx,
            &lines.map(|line| line + self.file.file.line_end()).collect::<String>(),
            Mode(0o600),
        )
    }
}

/// The name as `ssh-keygen -H` hides it.
pub fn hashed(name: &str) -> Result<String> {
    let mut salt = [0; 20];
    std::io::Read::read_exact(&mut crate::file::open("/dev/urandom".as_ref())?, &mut salt)
        .context(|| "No random bytes")?;
    Ok(hashed_with(name, &salt))
}

fn hashed_with(name: &str, salt: &[u8]) -> String {
    format!(
        "|1|{}|{}",
        BASE64_STANDARD.encode(salt),
        BASE64_STANDARD.encode(HashType::Sha1.hmac(salt, name.as_bytes()))
    )
}

fn is_for(entry: &Key, name: &str) -> bool {
    match entry
        .options
        .strip_prefix("|1|")
        .and_then(|rest| BASE64_STANDARD.decode(rest.split('|').next()?).ok())
    {
        Some(salt) => hashed_with(name, &salt) == entry.options,
        None => entry.options.split(',').any(|it| it.eq_ignore_ascii_case(name)),
    }
}

fn parse(line: &str) -> Option<Key> {
    let (names, rest) =
        line.trim().split_once(char::is_whitespace).filter(|_| !line.starts_with(['#', '@']))?;
    Some(Key { options: names.into(), ..Key::parse(rest)? })
}
