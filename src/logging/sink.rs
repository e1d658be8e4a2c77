//! Where log lines go.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::net::{TcpStream, UdpSocket};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use api::{Result, bail};
use config::groups::Logging;
use tracing::Level;

const FACILITY_USER: u8 = 1;

pub enum Sink {
    Console,
    File { path: PathBuf, max_bytes: u64, backups: u32 },
    Syslog { server: Server, facility: u8 },
}

pub enum Server {
    Socket(PathBuf),
    Udp(String),
    Tcp(String),
}

impl Sink {
    /// `log_file` is a path, or a `file://`, `udp://` or `tcp://` URL of a syslog server, which may
    /// end in a facility such as `/LOG_LOCAL0`.
    pub fn from_settings(settings: &Logging) -> Result<Self> {
        let text = settings.log_file.to_string_lossy();
        let Some((scheme, rest)) = text.split_once("://") else {
            let (max_bytes, backups) =
                (settings.log_rotate_max_bytes, settings.log_rotate_backup_count);
            return Ok(Self::File { path: settings.log_file.clone(), max_bytes, backups });
        };
        let (address, facility) = match rest.rsplit_once("/LOG_") {
            Some((address, name)) => (address, facility(name)?),
            None => (rest, FACILITY_USER),
        };
        let server = match scheme {
            "file" => Server::Socket(address.into()),
            "udp" => Server::Udp(address.trim_end_matches('/').into()),
            "tcp" => Server::Tcp(address.trim_end_matches('/').into()),
            _ => bail!("a log cannot be sent to '{scheme}://'"),
        };
        Ok(Self::Syslog { server, facility })
    }

    /// A line that cannot be written is dropped: users who may run a command need not be allowed
    /// to write the daemon's log, and a full disk must not stop a job.
    pub fn write(&self, level: Level, line: &str) {
        let _ = match self {
            Self::Console => {
                let _room = progress::make_room();
                io::stderr().write_all(line.as_bytes())
            }
            Self::File { path, max_bytes, backups } => {
                rotate(path, *max_bytes, *backups).and_then(|()| append(path, line))
            }
            Self::Syslog { server, facility } => {
                server.send(&format!("<{}>{line}", facility * 8 + severity(level)))
            }
        };
    }
}

/// Opens the file for each line, so that logrotate needs no signal and jobs can share it.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let open = || OpenOptions::new().append(true).create(true).mode(0o640).open(path);
    let mut file = open().or_else(|_| {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        open()
    })?;
    file.write_all(line.as_bytes())
}

fn rotate(path: &Path, max_bytes: u64, backups: u32) -> io::Result<()> {
    if max_bytes == 0 || backups == 0 || fs::metadata(path).is_ok_and(|it| it.len() < max_bytes) {
        return Ok(());
    }
    let numbered = |n| if n == 0 { path.into() } else { path.with_added_extension(format!("{n}")) };
    let existing = (0..backups).rev().filter(|&number| numbered(number).exists());
    existing.into_iter().try_for_each(|number| fs::rename(numbered(number), numbered(number + 1)))
}

impl Server {
    fn send(&self, line: &str) -> io::Result<()> {
        let bytes = line.as_bytes();
        match self {
            Self::Socket(path) => UnixDatagram::unbound()?.send_to(bytes, path).map(drop),
            Self::Udp(address) => UdpSocket::bind("0.0.0.0:0")?.send_to(bytes, address).map(drop),
            Self::Tcp(address) => TcpStream::connect(address)?.write_all(bytes),
        }
    }
}

fn severity(level: Level) -> u8 {
    match level {
        Level::ERROR => 3,
        Level::WARN => 4,
        Level::INFO => 6,
        _ => 7,
    }
}

fn facility(name: &str) -> Result<u8> {
    const NAMES: [&str; 12] = [
        "KERN", "USER", "MAIL", "DAEMON", "AUTH", "SYSLOG", "LPR", "NEWS", "UUCP", "CRON",
        "AUTHPRIV", "FTP",
    ];
    const FIRST_LOCAL: u8 = 16;
    let local = name.strip_prefix("LOCAL").and_then(|n| n.parse::<u8>().ok()).filter(|n| *n < 8);
    let named = || (0..).zip(NAMES).find(|(_, known)| *known == name).map(|(code, _)| code);
    match local.map(|number| FIRST_LOCAL + number).or_else(named) {
        Some(code) => Ok(code),
        None => bail!("'LOG_{name}' is not a syslog facility"),
    }
}
