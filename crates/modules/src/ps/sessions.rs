//! Who is logged in.

use std::mem::offset_of;

use api::{Probe, Result, function};
use nix::libc::{USER_PROCESS, utmpx};
use value::{Map, map};

fn session(record: &[u8]) -> Option<Map> {
    let number = |at: usize| Some(i32::from_ne_bytes(*record[at..].first_chunk()?));
    let text = |at: usize, size: usize| {
        let field = String::from_utf8_lossy(&record[at..at + size]);
        field.split('\0').next().unwrap_or_default().to_string()
    };
    record.starts_with(&USER_PROCESS.to_ne_bytes()).then_some(())?;
    let host = text(offset_of!(utmpx, ut_host), 256);
    Some(map! {
        "name" => text(offset_of!(utmpx, ut_user), 32),
        "terminal" => Some(text(offset_of!(utmpx, ut_line), 32)).filter(|line| !line.is_empty()),
        "host" => if matches!(&*host, ":0" | ":0.0") { "localhost" } else { &host },
        "started" => f64::from(number(offset_of!(utmpx, ut_tv))?),
        "pid" => number(offset_of!(utmpx, ut_pid))?,
    })
}

/// Returns each login session's user, terminal, origin, start and process.
#[function("ps.get_users")]
pub fn get_users(_: &Probe) -> Result<Vec<Map>> {
    let records = std::fs::read("/var/run/utmp").unwrap_or_default();
    Ok(records
        .as_chunks::<{ size_of::<utmpx>() }>()
        .0
        .iter()
        .filter_map(|record| session(record))
        .collect())
}
