//! What is mounted, and what `fstab` says should be.

use std::collections::BTreeSet;
use std::path::Path;

use api::{Args, Context, Ctx, Result, bail};
use value::{Map, map};

use crate::arguments::CommaList;
use crate::file::{self, TextFile};

/// Both tables write these characters as octal escapes.
const ESCAPES: [(&str, &str); 4] =
    [(" ", "\\040"), ("\t", "\\011"), ("\n", "\\012"), ("\\", "\\134")];

/// File systems whose device does not tell one mount from another.
const KNOWN_BY_PLACE: &str = "none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs ceph";

pub fn unescape(field: &str) -> String {
    ESCAPES.iter().fold(field.into(), |text: String, (plain, escape)| text.replace(escape, plain))
}

/// Leaves backslashes alone, since trees write `\040` and `\ ` themselves.
pub fn escape(field: &str) -> String {
    ESCAPES[..3].iter().fold(field.replace("\\ ", " "), |text, (plain, it)| text.replace(plain, it))
}

/// One line of `/proc/self/mountinfo`, with its escapes.
pub struct Mount {
    pub id: String,
    pub parent_id: String,
    pub device_number: String,
    pub root: String,
    pub place: String,
    pub options: Vec<String>,
    pub fstype: String,
    pub device: String,
    pub super_options: Vec<String>,
}

impl Mount {
    /// In the order in which they were mounted.
    pub fn all() -> Result<Vec<Self>> {
        let table = file::read(Path::new("/proc/self/mountinfo"))?;
        Ok(String::from_utf8_lossy(&table).lines().filter_map(Self::parse).collect())
    }

    /// The mount that is on top at `place`.
    pub fn at(place: &str) -> Result<Option<Self>> {
        let place = escape(&file::real_path(Path::new(place)).to_string_lossy());
        Ok(Self::all()?.into_iter().rfind(|mount| mount.place == place))
    }

    fn parse(line: &str) -> Option<Self> {
        let (own, file_system) = line.split_once(" - ")?;
        let mut fields = own.split(' ').take(6).chain(file_system.split(' '));
        let mut next = || fields.next().map(String::from);
        let list = |options: String| options.split(',').map(Into::into).collect();
        Some(Self {
            id: next()?,
            parent_id: next()?,
            device_number: next()?,
            root: next()?,
            place: next()?,
            options: list(next()?),
            fstype: next()?,
            device: next()?,
            super_options: list(next()?),
        })
    }
}

/// One line of `fstab`.
#[derive(Args, Clone)]
pub struct Entry {
    /// The mount point.
    pub name: String,
    /// What is mounted: a device, `UUID=…`, `LABEL=…`, a share or a directory to bind.
    pub device: String,
    /// The type of file system.
    pub fstype: String,
    /// The mount options.
    #[default("defaults")]
    pub opts: CommaList,
    /// The `dump` field of `fstab`.
    #[default(0)]
    pub dump: String,
    /// The order in which `fsck` checks it.
    #[default(0)]
    pub pass_num: String,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut fields =
            line.split_whitespace().take_while(|it| !it.starts_with('#')).map(String::from);
        Some(Self {
            device: fields.next()?,
            name: fields.next()?,
            fstype: fields.next()?,
            opts: CommaList(fields.next()?.split(',').map(Into::into).collect()),
            dump: fields.next().unwrap_or("0".into()),
            pass_num: fields.next().unwrap_or("0".into()),
        })
    }

    fn line(&self) -> String {
        let Self { name, device, fstype, opts, dump, pass_num } = self;
        let [name, device, fstype, opts, dump, pass] =
            [name, device, fstype, &opts.join(","), dump, pass_num].map(|field| escape(field));
        format!("{device}\t\t{name}\t{fstype}\t{opts}\t{dump} {pass}\n")
    }

    /// A field in the form in which it is compared.
    fn field(&self, name: &str) -> Result<String> {
        Ok(escape(&match name {
            "name" => self.name.trim_end_matches('/').into(),
            "device" => self.device.clone(),
            "fstype" => self.fstype.clone(),
            "opts" => Vec::from_iter(BTreeSet::from_iter(self.opts.iter().cloned())).join(","),
            "dump" => self.dump.clone(),
            "pass_num" => self.pass_num.clone(),
            _ => bail!("Unrecognized keys in match_on: \"{name}\""),
        }))
    }

    fn agrees(&self, other: &Self, fields: &[&str]) -> bool {
        fields.iter().all(|name| self.field(name).ok() == other.field(name).ok())
    }

    pub fn is_at(&self, place: &str) -> bool {
        escape(self.name.trim_end_matches('/')) == escape(place.trim_end_matches('/'))
    }

    pub fn describe(&self) -> Map {
        map! {
            "device" => &self.device,
            "fstype" => &self.fstype,
            "opts" => &self.opts[..],
            "dump" => &self.dump,
            "pass" => &self.pass_num,
        }
    }
}

/// What setting an entry came to.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Present,
    New,
    Changed,
}

/// An `fstab` file with edits that have yet to be saved.
pub struct Fstab {
    file: TextFile,
    lines: Vec<String>,
}

impl Fstab {
    pub fn read(path: &Path) -> Result<Self> {
        let file = TextFile::read_or_empty(path)?;
        let lines = file.text().split_inclusive('\n').map(Into::into).collect();
        Ok(Self { file, lines })
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.lines.iter().filter_map(|line| Entry::parse(line))
    }

    /// Adds `entry`, or replaces those that have the same `match_on` fields unless `keep` is set.
    pub fn set(&mut self, entry: &Entry, match_on: &[String], keep: bool) -> Result<Edit> {
        const ALL: [&str; 6] = ["name", "device", "fstype", "opts", "dump", "pass_num"];
        let keys = match match_on {
            [auto] if auto != "auto" => vec![auto.as_str()],
            [] | [_] if KNOWN_BY_PLACE.split(' ').any(|it| it == entry.fstype) => vec!["name"],
            [] | [_] => vec!["device"],
            keys => keys.iter().map(String::as_str).collect(),
        };
        keys.iter().try_for_each(|key| entry.field(key).map(drop))?;
        Entry::parse(&entry.line()).filter(|it| it.agrees(entry, &ALL)).context(|| {
            format!(
                "The fstab entry for '{}' has a field that is empty or starts with '#'",
                entry.name
            )
        })?;
        let mut edit = Edit::New;
        for line in &mut self.lines {
            match Entry::parse(line).filter(|old| old.agrees(entry, &keys)) {
                Some(old) if !keep && !old.agrees(entry, &ALL) => {
                    (*line, edit) = (entry.line(), Edit::Changed)
                }
                Some(_) if edit == Edit::New => edit = Edit::Present,
                _ => {}
            }
        }
        if edit == Edit::New {
            self.lines
                .last_mut()
                .filter(|it| !it.ends_with('\n'))
                .into_iter()
                .for_each(|it| it.push('\n'));
            self.lines.push(entry.line());
        }
        Ok(edit)
    }

    /// Removes the entries for `place`, or only that of `device`, and returns whether there were any.
    pub fn remove(&mut self, place: &str, device: Option<&str>) -> bool {
        let is_it =
            |it: Entry| it.is_at(place) && device.is_none_or(|device| escape(device) == it.device);
        self.lines.extract_if(.., |line| Entry::parse(line).is_some_and(is_it)).count() > 0
    }

    pub fn save(&self, cx: &Ctx) -> Result<()> {
        self.file.save(cx, &self.lines.concat())
    }
}
