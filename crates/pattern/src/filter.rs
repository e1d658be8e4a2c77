//! Salt's `include_pat` and `exclude_pat`.

use crate::{Error, Regex, glob};

/// Whether `path` matches one of `include`, if there are any, and none of `exclude`. Each is a
/// glob, or a regular expression after `E@`.
pub fn selects(path: &str, include: &[String], exclude: &[String]) -> Result<bool, Error> {
    Ok((include.is_empty() || matches_any(path, include)?) && !matches_any(path, exclude)?)
}

fn matches_any(path: &str, patterns: &[String]) -> Result<bool, Error> {
    let matches = |pattern: &String| match pattern.strip_prefix("E@") {
        Some(regex) => Regex::new(regex)?.is_found(path),
        None => Ok(glob::matches(pattern, path)),
    };
    patterns.iter().map(matches).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}
