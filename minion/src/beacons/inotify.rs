//! The `inotify` beacon: changes to files and folders.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Result, bail};
use nix::errno::Errno;
use nix::sys::inotify::{
    AddWatchFlags as Flags, InitFlags, Inotify, InotifyEvent, WatchDescriptor,
};
use pattern::Regex;
use value::{Map, OneOrMany, Value, map};

use super::{Beacon, setting, warn_of_unknown};

/// The kernel's own queue holds as many.
const MOST_PER_LOOK: usize = 16_384;

struct Files {
    inotify: Inotify,
    rules: Vec<Rule>,
    /// Each watched path, with the index of its rule.
    watches: HashMap<WatchDescriptor, (PathBuf, usize)>,
    coalesces: bool,
}

/// One entry of `files`.
struct Rule {
    path: PathBuf,
    mask: Flags,
    recurses: bool,
    adds_new_folders: bool,
    excluded: Vec<Exclusion>,
    is_watched: bool,
}

enum Exclusion {
    Regex(Box<Regex>),
    GlobOrPrefix(String),
}

pub fn build(settings: &Map) -> Result<Box<dyn Beacon>> {
    let files: Map = setting(settings, "files")?;
    if files.is_empty() {
        bail!("'files' names nothing to watch");
    }
    let rule = |(path, written): (&Value, &Value)| {
        Rule::new(path, written).context(|| format!("'{path}'"))
    };
    let mut beacon = Files {
        inotify: Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?,
        rules: files.iter().map(rule).collect::<Result<_>>()?,
        watches: HashMap::new(),
        coalesces: setting(settings, "coalesce")?,
    };
    beacon.watch_roots();
    Ok(Box::new(beacon))
}

fn flag_named(name: &String) -> Result<Flags> {
    Flags::from_name(&format!("IN_{}", name.to_uppercase()))
        .context(|| format!("'{name}' is not an inotify mask"))
}

impl Rule {
    fn new(path: &Value, written: &Value) -> Result<Self> {
        let settings: Map = written.to()?;
        warn_of_unknown(
            &path.to_string(),
            &settings,
            Some(&["mask", "recurse", "auto_add", "exclude"]),
        );
        let mask: Flags = setting::<OneOrMany<String>>(&settings, "mask")?
            .iter()
            .map(flag_named)
            .collect::<Result<_>>()?;
        let excluded = setting::<Vec<Value>>(&settings, "exclude")?;
        Ok(Self {
            path: path.to()?,
            mask: if mask.is_empty() {
                Flags::IN_CREATE | Flags::IN_DELETE | Flags::IN_MODIFY
            } else {
                mask
            },
            recurses: setting(&settings, "recurse")?,
            adds_new_folders: setting(&settings, "auto_add")?,
            excluded: excluded.iter().map(Exclusion::new).collect::<Result<_>>()?,
            is_watched: false,
        })
    }

    fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.excluded.iter().any(|exclusion| match exclusion {
            Exclusion::Regex(regex) => regex.is_found(&path).unwrap_or(false),
            Exclusion::GlobOrPrefix(text) if text.contains('*') => {
                pattern::glob::matches(text, &path)
            }
            Exclusion::GlobOrPrefix(text) => path.starts_with(text),
        })
    }
}

impl Exclusion {
    fn new(written: &Value) -> Result<Self> {
        Ok(match written.as_map().and_then(|map| map.get_index(0)) {
            Some((text, options)) if options.get("regex").is_some_and(Value::is_truthy) => {
                Self::Regex(Regex::new(&text.to_string())?.into())
            }
            Some((text, _)) => Self::GlobOrPrefix(text.to()?),
            None => Self::GlobOrPrefix(written.to()?),
        })
    }
}

impl Files {
    /// A path may not exist yet, or may have been replaced.
    fn watch_roots(&mut self) {
        for index in 0..self.rules.len() {
            let Rule { path, recurses, is_watched, .. } = &self.rules[index];
            if !is_watched && path.exists() {
                self.watch(path.clone(), index, *recurses);
                self.rules[index].is_watched = true;
            }
        }
    }

    fn watch(&mut self, top: PathBuf, index: usize, recurses: bool) {
        let (rule, mut pending) = (&self.rules[index], vec![top]);
        let mut mask = rule.mask | Flags::IN_MOVE_SELF;
        mask.set(Flags::IN_CREATE, rule.adds_new_folders || rule.mask.contains(Flags::IN_CREATE));
        mask.set(
            Flags::IN_MOVED_TO,
            rule.adds_new_folders || rule.mask.contains(Flags::IN_MOVED_TO),
        );
        while let Some(path) = pending.pop() {
            let entries =
                recurses.then(|| path.read_dir()).into_iter().flatten().flatten().flatten();
            let folders = entries
                .filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|it| it.path());
            pending.extend(folders.filter(|folder| !rule.excludes(folder)));
            match self.inotify.add_watch(&path, mask) {
                Ok(descriptor) => drop(self.watches.insert(descriptor, (path, index))),
                Err(error) => {
                    tracing::error!("The inotify beacon cannot watch {}: {error}", path.display())
                }
            }
        }
    }

    fn describe(&mut self, event: InotifyEvent) -> Option<Map> {
        if event.mask.contains(Flags::IN_Q_OVERFLOW) {
            tracing::warn!("The inotify beacon has missed changes: they came faster than it looks");
        }
        let (watched, index) = self.watches.get(&event.wd)?.clone();
        let path = event.name.as_ref().map_or_else(|| watched.clone(), |name| watched.join(name));
        let rule = &mut self.rules[index];
        let is_root = watched == rule.path;
        if event.mask.contains(Flags::IN_IGNORED) {
            self.watches.remove(&event.wd);
            rule.is_watched &= !is_root;
        } else if is_root && event.mask.contains(Flags::IN_MOVE_SELF) {
            // The watch would follow the old file, but it is the name that matters.
            let _ = self.inotify.rm_watch(event.wd);
        }
        if rule.excludes(&path) {
            return None;
        }
        // Replacing a watched file by renaming, as editors do, shows only as the end of its watch.
        let is_wanted = event.mask.intersects(rule.mask | Flags::IN_IGNORED);
        let is_new_folder = event.mask.contains(Flags::IN_ISDIR)
            && event.mask.intersects(Flags::IN_CREATE | Flags::IN_MOVED_TO);
        if is_new_folder && rule.adds_new_folders {
            self.watch(path.clone(), index, true);
        }
        let change: Vec<_> = event.mask.iter_names().map(|(name, _)| name).collect();
        is_wanted.then(|| map! { "tag" => watched, "path" => path, "change" => change.join("|") })
    }
}

impl Beacon for Files {
    fn look(&mut self, _: &Ctx) -> Result<Vec<Map>> {
        let (mut events, mut read) = (Vec::new(), 0);
        while read < MOST_PER_LOOK {
            let batch = match self.inotify.read_events() {
                Err(Errno::EAGAIN) => break,
                batch => batch?,
            };
            read += batch.len();
            events.extend(batch.into_iter().filter_map(|event| self.describe(event)));
        }
        if self.coalesces {
            let mut seen = HashSet::new();
            events.retain(|event| seen.insert(format!("{event:?}")));
        }
        self.watch_roots();
        Ok(events)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use config::{Config, Role};
    use value::list;

    use super::*;

    #[test]
    fn new_folders_are_watched_and_excluded_paths_are_not_reported() {
        let dir = tempfile::tempdir().unwrap();
        let rule = map! { "mask" => list!["create", "close_write"], "auto_add" => true, "exclude" => list!["*.tmp"] };
        let mut beacon = build(&map! { "files" => map! { dir.path() => rule } }).unwrap();
        let cx =
            Ctx::new(Arc::new(Config::defaults(Role::Minion)), Arc::default(), api::Job::default());
        let mut look = || {
            let shown = Value::from(beacon.look(&cx).unwrap()).to_string();
            shown.replace(dir.path().to_str().unwrap(), "")
        };
        fs::create_dir(dir.path().join("d")).unwrap();
        assert_eq!(look(), "[{'tag': '', 'path': '/d', 'change': 'IN_CREATE|IN_ISDIR'}]");
        fs::write(dir.path().join("d/x.tmp"), "").unwrap();
        fs::write(dir.path().join("d/f"), "").unwrap();
        assert_eq!(
            look(),
            "[{'tag': '/d', 'path': '/d/f', 'change': 'IN_CREATE'}, \
             {'tag': '/d', 'path': '/d/f', 'change': 'IN_CLOSE_WRITE'}]"
        );
    }
}
