//! Files of `name = value` lines, such as `sysctl.conf` and `/etc/default/locale`.

use std::path::Path;

use api::{Ctx, Result};
use host::file::{self, Permissions, TextFile};

pub fn parse(line: &str) -> Option<(&str, &str)> {
    let (name, value) =
        line.split_once('=').filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    Some((name.trim(), value.trim()))
}

/// The last value that a file gives to `name`, without its quotes.
pub fn get(path: &Path, name: &str) -> Result<Option<String>> {
    let file = TextFile::read_or_empty(path)?;
    let found = file.text().lines().filter_map(parse).rfind(|assignment| assignment.0 == name);
    Ok(found.map(|(_, value)| value.trim_matches(['"', '\'']).into()))
}

/// Puts `new_line` in place of each line that sets `name`, or else at the end.
pub fn set(cx: &Ctx, path: &Path, name: &str, new_line: &str) -> Result<()> {
    let file = TextFile::read_or_empty(path)?;
    let sets_it = |line: &str| parse(line).is_some_and(|assignment| assignment.0 == name);
    let replacement = format!("{new_line}{}", file.line_end());
    let lines = file.text().split_inclusive('\n');
    let text = match lines.clone().any(sets_it) {
        true => lines.map(|line| if sets_it(line) { &replacement } else { line }).collect(),
        false => file.with_lines_appended(&[new_line]),
    };
    file::make_parents(cx, path, &Permissions::default())?;
    file.save(cx, &text)
}
