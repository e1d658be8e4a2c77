//! `file.find`.

use std::fs::Metadata;
use std::ops::RangeInclusive;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use api::{Context, Ctx, Result, bail, function};
use host::account;
use host::file::{self, FilePath, group_name, user_name};
use host::process::{self, Command};
use pattern::{Flags, Regex, glob};
use value::{Map, Value};

/// Finds the paths at and under those that match a glob, and returns them sorted.
///
/// Tests: `name`, `iname`, `regex`, `iregex`, `type`, `owner`, `group`, `size`, `mtime`, `grep`,
/// `mindepth` and `maxdepth`. Actions: `print` (any of path, name, size, type, mode, mtime, user,
/// group and md5), `delete` (of which types) and `exec`. With `test=True`, nothing is deleted.
#[function("file.find")]
pub(super) fn find(
    cx: &Ctx,
    path: FilePath,
    #[rest] args: Vec<String>,
    #[keywords] mut options: Map,
) -> Result<Value> {
    if args.iter().any(|word| word == "delete") {
        options.insert("delete", "f");
    } else if args.iter().any(|word| word == "print") {
        options.insert("print", "path");
    }
    let search = match Search::new(&options) {
        Ok(search) => search,
        Err(error) => return Ok(format!("error: {error}").into()),
    };
    let mut results = Vec::new();
    for top in glob::expand(path.as_str()) {
        let below = if top.is_dir() { file::walk(&top, search.maxdepth)? } else { Vec::new() };
        for path in [&top].into_iter().chain(below.iter().map(|entry| &entry.path)) {
            if path.components().count() - top.components().count() >= search.mindepth {
                results.extend(search.visit(cx, path)?);
            }
        }
    }
    results.sort_by(Value::total_cmp);
    Ok(results.into())
}

#[derive(Default)]
struct Search {
    tests: Vec<Test>,
    actions: Vec<Action>,
    mindepth: usize,
    maxdepth: Option<usize>,
    dry_run: bool,
}

enum Test {
    Glob { pattern: String, fold_case: bool },
    Name(Regex),
    Types(String),
    Owners(Vec<u32>),
    Groups(Vec<u32>),
    Size(RangeInclusive<u64>),
    Modified(RangeInclusive<f64>),
    Holds(Regex),
}

enum Action {
    Print(Vec<String>),
    Delete,
    Run(Vec<String>),
}

impl Search {
    fn new(options: &Map) -> Result<Self> {
        let mut search = Self::default();
        for (key, value) in options {
            match &*key.to_string() {
                "mindepth" => search.mindepth = value.to()?,
                "maxdepth" => search.maxdepth = value.to()?,
                "test" => search.dry_run = value.to()?,
                key if key.starts_with('_') => {}
                key if !value.is_truthy() && value.as_int().is_none() => {
                    bail!("missing value for \"{key}\" option")
                }
                key => search.add(key, &value.to_string())?,
            }
        }
        if search.actions.is_empty() {
            search.actions.push(Action::Print(vec!["path".into()]));
        }
        // Reading a file costs the most, so it comes last.
        search.tests.sort_by_key(|test| matches!(test, Test::Holds(_)));
        Ok(search)
    }

    fn add(&mut self, key: &str, text: &str) -> Result<()> {
        let words = || text.split([',', ' ']).filter(|word| !word.is_empty());
        let ids = |kind: &str, id: fn(&str) -> Option<u32>| -> Result<_> {
            words().map(|name| id(name).context(|| format!("no such {kind} \"{name}\""))).collect()
        };
        match key {
            "name" => self.tests.push(Test::Glob { pattern: text.into(), fold_case: false }),
            "iname" => {
                self.tests.push(Test::Glob { pattern: text.to_lowercase(), fold_case: true })
            }
            "regex" => self.tests.push(Test::Name(Regex::new(text)?)),
            "iregex" => self.tests.push(Test::Name(Regex::with_flags(text, Flags::IGNORECASE)?)),
            "type" => self.tests.push(types(text)?),
            "owner" => self.tests.push(Test::Owners(ids("user", account::uid)?)),
            "group" => self.tests.push(Test::Groups(ids("group", account::gid)?)),
            "size" => self
                .tests
                .push(Test::Size(sizes(text).context(|| format!("invalid size: \"{text}\""))?)),
            "mtime" => self.tests.push(Test::Modified(
                times(text).context(|| format!("invalid time interval: '{text}'"))?,
            )),
            "grep" => self.tests.push(Test::Holds(Regex::new(text)?)),
            "print" => self.actions.push(Action::Print(words().map(Into::into).collect())),
            "exec" => self.actions.push(Action::Run(process::split(text)?)),
            "delete" => {
                self.tests.push(types(if text.contains('a') { TYPES } else { text })?);
                self.actions.push(Action::Delete);
            }
            _ => bail!("invalid option \"{key}\""),
        }
        Ok(())
    }

    fn visit(&self, cx: &Ctx, path: &Path) -> Result<Vec<Value>> {
        // It may have gone with a folder that was deleted.
        let Ok(status) = path.metadata().or_else(|_| path.symlink_metadata()) else {
            return Ok(Vec::new());
        };
        for test in &self.tests {
            if !test.passes(path, &status)? {
                return Ok(Vec::new());
            }
        }
        let act = |action: &Action| match action {
            Action::Print(fields) if fields.len() == 1 => field(&fields[0], path, &status),
            Action::Print(fields) => fields.iter().map(|name| field(name, path, &status)).collect(),
            Action::Delete if self.dry_run => Ok(path.into()),
            Action::Delete => file::remove(cx, path).map(|_| path.into()),
            Action::Run(words) => run(cx, words, &path.to_string_lossy()),
        };
        self.actions.iter().map(act).collect()
    }
}

impl Test {
    fn passes(&self, path: &Path, status: &Metadata) -> Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(match self {
            Self::Glob { pattern, fold_case: true } => glob::matches(pattern, &name.to_lowercase()),
            Self::Glob { pattern, .. } => glob::matches(pattern, &name),
            Self::Name(regex) => regex.match_start(&name)?.is_some(),
            Self::Types(types) => {
                types.contains(type_letter(status)) || types.contains('l') && path.is_symlink()
            }
            Self::Owners(uids) => uids.contains(&status.uid()),
            Self::Groups(gids) => gids.contains(&status.gid()),
            Self::Size(sizes) => sizes.contains(&status.len()),
            Self::Modified(times) => times.contains(&(status.mtime() as f64)),
            Self::Holds(regex) => {
                status.is_file() && regex.is_found(&String::from_utf8_lossy(&file::read(path)?))?
            }
        })
    }
}

const TYPES: &str = "bcdflps";

fn types(letters: &str) -> Result<Test> {
    match letters.chars().find(|letter| !TYPES.contains(*letter) && !", ".contains(*letter)) {
        Some(letter) => bail!("invalid file type \"{letter}\""),
        None => Ok(Test::Types(letters.into())),
    }
}

fn type_letter(status: &Metadata) -> char {
    match status.file_type() {
        kind if kind.is_dir() => 'd',
        kind if kind.is_symlink() => 'l',
        kind if kind.is_block_device() => 'b',
        kind if kind.is_char_device() => 'c',
        kind if kind.is_fifo() => 'p',
        kind if kind.is_socket() => 's',
        _ => 'f',
    }
}

/// `+2k` is at least that, `-2k` at most, and `2k` anything that rounds down to it.
fn sizes(text: &str) -> Option<RangeInclusive<u64>> {
    let amount = text.trim().trim_start_matches(['+', '-']).to_lowercase();
    let power = amount.chars().last().and_then(|unit| "bkmgt".find(unit));
    let unit = 1_u64 << (10 * power.unwrap_or(0));
    let number: f64 = amount[..amount.len() - usize::from(power.is_some())].trim().parse().ok()?;
    let size = (number * unit as f64) as u64;
    Some(match text.trim().chars().next() {
        Some('+') => size..=u64::MAX,
        Some('-') => 0..=size,
        _ => size..=size.saturating_add(unit - 1),
    })
}

/// `1w2d` or `+1w2d` is at least that long ago, and `-1w2d` at most.
fn times(text: &str) -> Option<RangeInclusive<f64>> {
    let units = [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
    let amount = text.trim().trim_start_matches(['+', '-']).to_lowercase();
    let mut moment = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
    for part in amount.split_inclusive(char::is_alphabetic) {
        let (letter, seconds) = units.iter().find(|(letter, _)| part.ends_with(*letter))?;
        moment -= part.trim_end_matches(*letter).trim().parse::<f64>().ok()? * seconds;
    }
    Some(if text.trim().starts_with('-') { moment..=f64::MAX } else { f64::MIN..=moment })
}

fn field(name: &str, path: &Path, status: &Metadata) -> Result<Value> {
    Ok(match name {
        "path" => path.into(),
        "name" => file::base_name(&path.to_string_lossy()).into(),
        "size" => status.len().into(),
        "type" => type_letter(status).to_string().into(),
        "mode" => (status.mode() & 0o777).into(),
        "mtime" => status.mtime().into(),
        "user" => user_name(status.uid()),
        "group" => group_name(status.gid()),
        "md5" if status.is_file() => digest::HashType::Md5.hex_of_file(path)?.into(),
        "md5" => "".into(),
        _ => bail!("'{name}' is not something that file.find can print"),
    })
}

/// The path goes in after the command is split into words, so it stays one argument.
fn run(cx: &Ctx, words: &[String], path: &str) -> Result<Value> {
    let words: Vec<_> = words.iter().map(|word| word.replace("{}", path)).collect();
    let (program, arguments) =
        words.split_first().context(|| "The exec option names no command")?;
    Ok(Value::from(match Command::new(program).args(arguments).run(cx) {
        Ok(output) => {
            format!("{}:\n{}\n", words.join(" "), String::from_utf8_lossy(&output.stdout))
        }
        Err(_) => format!("{path}: Failed"),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_signs_and_units() {
        assert_eq!(sizes("+1.5k"), Some(1536..=u64::MAX));
        assert_eq!(sizes("-10"), Some(0..=10));
        assert_eq!(sizes("2M"), Some(2 << 20..=(3 << 20) - 1));
        assert_eq!(sizes("big"), None);
    }
}
