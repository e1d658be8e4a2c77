//! `file.tidied`, `file.pruned` and `file.retention_schedule`: removal by age, size or emptiness.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use api::{Args, Context, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, Entry, FilePath, Pruning};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, fmt::strtime};
use pattern::Regex;
use value::{Map, OneOrMany, Value, map};

fn local_time(seconds: i64, zone: &TimeZone) -> Result<DateTime> {
    Ok(Timestamp::from_second(seconds)?.to_zoned_datetime(zone.clone()).datetime())
}

/// Removes old or large files under a folder.
#[derive(Args)]
#[args(state = "file.tidied", open, unsupported("followlinks"))]
pub struct Tidied {
    /// The folder's absolute path.
    name: FilePath,
    /// Removes what is at least this many days old.
    #[default(0)]
    age: i64,
    /// Removes only names that start with a match of one of these expressions.
    matches: Option<OneOrMany<String>>,
    /// Also removes folders, with all that they hold.
    rmdirs: bool,
    /// Removes what is at least this large: bytes, or such as `10M` or `1GB`.
    #[default(0)]
    size: String,
    /// Spares names that start with a match of one of these expressions.
    #[default]
    exclude: OneOrMany<String>,
    /// Matches whole paths, and not names.
    full_path_match: bool,
    /// The time that counts: `atime`, `mtime` or `ctime`.
    #[default("atime")]
    time_comparison: String,
    /// Whether age `OR` size is enough, or it takes age `AND` size.
    #[default("OR")]
    age_size_logical_operator: String,
    /// Looks at `age` alone, or at `size` alone.
    age_size_only: Option<String>,
    /// Whether symlinks are removed.
    #[default(true)]
    rmlinks: bool,
}

impl State for Tidied {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if !name.absolute()?.is_dir() {
            bail!("{name} does not exist or is not a directory.");
        }
        let doomed = self.doomed()?;
        if doomed.is_empty() {
            return Ok(Plan::satisfied(format!("Nothing to remove from directory {name}")));
        }
        let changes = map! { "removed" => doomed.clone() };
        Ok(Plan::change(
            Outcome::pending(format!("{name} is set for tidy")).with_changes(changes.clone()),
            move |cx| {
                doomed.iter().try_for_each(|path| file::remove(cx, path).map(drop))?;
                let comment =
                    format!("Removed {} files or directories from directory {name}", doomed.len());
                Ok(Outcome::success(comment).with_changes(changes))
            },
        ))
    }
}

impl Tidied {
    /// From the bottom up.
    fn doomed(&self) -> Result<Vec<PathBuf>> {
        let compile = |patterns: &[String]| {
            patterns.iter().map(|it| Regex::new(it)).collect::<Result<Vec<_>, _>>()
        };
        let (matches, exclude) = (
            compile(self.matches.as_deref().unwrap_or(&[String::new()]))?,
            compile(&self.exclude)?,
        );
        let size = bytes_in(&self.size).context(|| format!("'{}' is not a size", self.size))?;
        let (mut entries, zone, mut doomed) =
            (file::walk(&self.name, None)?, TimeZone::system(), Vec::new());
        entries.sort_by_key(|it| {
            (std::cmp::Reverse(it.path.components().count()), it.status.is_dir())
        });
        for entry in entries {
            let path = entry.path.to_string_lossy();
            let text = if self.full_path_match { &path } else { file::base_name(&path) };
            let any = |regexes: &[Regex]| {
                regexes.iter().try_fold(false, |found, it| {
                    it.match_start(text).map(|it| found || it.is_some())
                })
            };
            let allowed = (self.rmdirs || !entry.status.is_dir())
                && (self.rmlinks || !entry.status.is_symlink());
            if allowed && any(&matches)? && !any(&exclude)? && self.is_due(&entry, size, &zone)? {
                doomed.push(entry.path);
            }
        }
        Ok(doomed)
    }

    fn is_due(&self, Entry { status, .. }: &Entry, size: u64, zone: &TimeZone) -> Result<bool> {
        let time = match &*self.time_comparison.to_lowercase() {
            "atime" => status.atime(),
            "mtime" => status.mtime(),
            "ctime" => status.ctime(),
            other => bail!("Unknown time_comparison '{other}'"),
        };
        let (today, day) = (
            local_time(Timestamp::now().as_second(), zone)?.date(),
            local_time(time, zone)?.date(),
        );
        let old = today.duration_since(day).as_hours().abs() / 24 >= self.age;
        let large = (if status.is_file() { status.len() } else { 0 }) >= size;
        match &*self
            .age_size_only
            .as_ref()
            .unwrap_or(&self.age_size_logical_operator)
            .to_lowercase()
        {
            "age" => Ok(old),
            "size" => Ok(large),
            "and" => Ok(old && large),
            "or" => Ok(old || large),
            other => bail!("'{other}' is not one of age, size, AND and OR"),
        }
    }
}

/// `K` and `KiB` count in 1024s, and `KB` in 1000s.
fn bytes_in(size: &str) -> Option<u64> {
    let (number, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let (number, unit) = (number.trim().parse::<f64>().ok()?, unit.to_uppercase());
    let power = unit.chars().next().map_or(Some(0), |letter| "BKMGTPE".find(letter))?;
    let base: f64 = if unit.len() == 2 && unit.ends_with('B') { 1000.0 } else { 1024.0 };
    Some((number * base.powi(power as i32)) as u64)
}

/// Removes a folder if it is empty.
#[derive(Args)]
#[args(state = "file.pruned")]
pub struct Pruned {
    /// The folder's absolute path.
    name: FilePath,
    /// First removes the empty folders below it.
    recurse: bool,
    /// Does so, and succeeds although some folders hold files.
    ignore_errors: bool,
    /// Spares folders that changed within this many days.
    older_than: Option<u32>,
}

impl State for Pruned {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (name, recurse) = (&self.name, self.recurse || self.ignore_errors);
        if !name.absolute()?.is_dir() {
            return Ok(Plan::satisfied(format!("Directory {name} is not present")));
        }
        let pruning = Pruning::plan(name, recurse, self.older_than)?;
        let blocked = pruning.blocked.first().filter(|_| !self.ignore_errors);
        let failure = blocked
            .map(|it| format!("Failed to remove directory {name}: {} is not empty", it.display()));
        if pruning.empty.is_empty() {
            return Ok(Plan::Done(failure.map_or_else(|| Outcome::success(""), Outcome::failure)));
        }
        let preview = Outcome::pending(format!("Directory {name} is set for removal"));
        Ok(Plan::change(preview.with_changes(map! { "deleted" => name }), move |cx| {
            pruning.apply(cx)?;
            let (comment, deleted) = match recurse {
                true => (
                    format!("Recursively removed empty directories under {name}"),
                    BTreeSet::from_iter(pruning.empty).into(),
                ),
                false => (format!("Removed directory {name}"), Value::from(name)),
            };
            Ok(failure
                .map_or_else(|| Outcome::success(comment), Outcome::failure)
                .with_changes(map! { "deleted" => deleted }))
        }))
    }
}

/// Thins out a folder of backups, keeping the newest and the first of each period.
#[derive(Args)]
#[args(state = "file.retention_schedule")]
pub struct RetentionSchedule {
    /// The folder.
    name: FilePath,
    /// How many to keep, or `all`, for each of `most_recent` and `first_of_hour`, `_day`, `_week`,
    /// `_month` and `_year`.
    retain: Map,
    /// The format of the time in the names, where the time of modification is not to be used.
    strptime_format: Option<String>,
    /// The time zone in which periods begin, if not the host's.
    timezone: Option<String>,
}

impl State for RetentionSchedule {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if !name.is_dir() {
            bail!("Name provided to file.retention must be a directory");
        }
        let (dated, mut ignored) = self.dated()?;
        let kept = self.retained(&dated)?;
        let mut names: Vec<_> = dated.iter().map(|(_, name)| name.clone()).collect();
        names.sort_by(|left, right| right.cmp(left));
        ignored.sort_by(|left, right| right.cmp(left));
        let (retained, deleted): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|it| kept.contains(&**it));
        let count = deleted.len();
        let comment = move |test| {
            format!(
                "{count} backups {} removed from {name}.\n",
                if test { "would have been" } else { "were" }
            )
        };
        if deleted.is_empty() {
            return Ok(Plan::satisfied(comment(cx.scope.test)));
        }
        let changes =
            map! { "retained" => retained, "deleted" => deleted.clone(), "ignored" => ignored };
        Ok(Plan::change(Outcome::pending(comment(true)).with_changes(changes.clone()), move |cx| {
            deleted.iter().try_for_each(|it| file::remove(cx, &Path::join(name, it)).map(drop))?;
            Ok(Outcome::success(comment(false)).with_changes(changes))
        }))
    }
}

/// A backup's time and name.
type Dated = (DateTime, String);

impl RetentionSchedule {
    /// The backups, oldest first, and the names that carry no time.
    fn dated(&self) -> Result<(Vec<Dated>, Vec<String>)> {
        let zone =
            self.timezone.as_deref().map_or_else(|| Ok(TimeZone::system()), TimeZone::get)?;
        let (mut dated, mut ignored) = (Vec::new(), vec![".".into(), "..".into()]);
        for Entry { path, status } in file::entries(&self.name)? {
            let name = file::base_name(&path.to_string_lossy()).to_owned();
            match &self.strptime_format {
                None => dated.push((local_time(status.mtime(), &zone)?, name)),
                Some(format) => match strtime::parse(format, &name).and_then(|it| it.to_datetime())
                {
                    Ok(time) => dated.push((time, name)),
                    Err(_) => ignored.push(name),
                },
            }
        }
        dated.sort();
        Ok((dated, ignored))
    }

    fn retained<'a>(&self, dated: &'a [Dated]) -> Result<HashSet<&'a str>> {
        let mut kept = HashSet::new();
        for (rule, count) in &self.retain {
            let count = if *count == "all" { usize::MAX } else { count.to().context(|| rule)? };
            let (period, count) = match &*rule.to_string() {
                "most_recent" => ("%F %T", count),
                "first_of_hour" => ("%F %H", count),
                "first_of_day" => ("%F", count),
                // Salt keeps one more, for the week that spans two years.
                "first_of_week" => ("%G %V", count.saturating_add(1)),
                "first_of_month" => ("%Y %m", count),
                "first_of_year" => ("%Y", count),
                _ => bail!("Unknown retention rule '{rule}'"),
            };
            let periods =
                dated.iter().rev().map(|(time, name)| (time.strftime(period).to_string(), &**name));
            kept.extend(periods.collect::<BTreeMap<_, _>>().into_values().rev().take(count));
        }
        Ok(kept)
    }
}
