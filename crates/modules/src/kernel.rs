//! Reading the kernel's tables under `/proc`.

use std::path::Path;

use api::Result;
use value::Value;

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    Ok(String::from_utf8_lossy(&host::file::read(path.as_ref())?).into())
}

/// The words of each line that has any.
pub fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| !row.is_empty())
}

/// A number if the word is one.
pub fn number(word: &str) -> Value {
    word.parse()
        .map(Value::Int)
        .or_else(|_| word.parse().map(Value::Float))
        .unwrap_or_else(|_| word.into())
}

/// The numbers in the row that starts with `name`, with or without a colon.
pub fn numbers(text: &str, name: &str) -> Vec<u64> {
    let row = rows(text).find(|row| row[0].trim_end_matches(':') == name);
    row.into_iter().flatten().filter_map(|word| word.parse().ok()).collect()
}

pub struct Mount {
    pub device: String,
    pub point: String,
    pub kind: String,
    pub options: String,
}

pub fn mounts() -> Result<Vec<Mount>> {
    let unescape = |word: &str| {
        word.replace("\\040", " ")
            .replace("\\011", "\t")
            .replace("\\012", "\n")
            .replace("\\134", "\\")
    };
    let mount = |row: Vec<&str>| match row[..] {
        [device, point, kind, options, ..] => Some(Mount {
            device: unescape(device),
            point: unescape(point),
            kind: kind.into(),
            options: options.into(),
        }),
        _ => None,
    };
    Ok(rows(&read("/proc/self/mounts")?).filter_map(mount).collect())
}

/// The counters of each network interface, in the order of `/proc/net/dev`.
pub fn interface_counters() -> Result<Vec<(String, [u64; 16])>> {
    let parse = |line: &str| {
        let (name, counters) = line.rsplit_once(':')?;
        let counters: Vec<u64> =
            counters.split_whitespace().filter_map(|word| word.parse().ok()).collect();
        Some((name.trim().into(), counters.try_into().ok()?))
    };
    Ok(read("/proc/net/dev")?.lines().filter_map(parse).collect())
}
