//! One thing that a highstate has created.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use api::{Args, Context, Ctx, Result};
use digest::HashType;
use value::{Map, Value, list, map};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    Package,
    Service,
    User,
    Group,
}

impl Kind {
    const ALL: [Self; 5] = [Self::File, Self::Package, Self::Service, Self::User, Self::Group];

    /// The module of its states.
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Package => "pkg",
            Self::Service => "service",
            Self::User => "user",
            Self::Group => "group",
        }
    }

    pub fn named(module: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == module)
    }

    /// All that counts about the thing as it is now. `None` if it is not there.
    pub fn condition(self, cx: &Ctx, name: &str) -> Result<Option<Value>> {
        let ask = |function| cx.call(function, Args::new().arg(name));
        let found = match self {
            Self::File => return file_condition(Path::new(name)).context(|| name),
            Self::Package => ask("pkg.version")?,
            Self::User => ask("user.info")?,
            // Its members are their own states' business.
            Self::Group => ask("group.info")?.get("gid").map(|gid| list![gid]).into(),
            Self::Service => {
                let (running, enabled) = (ask("service.status")?, ask("service.enabled")?);
                let is_there = running.is_truthy() || enabled.is_truthy();
                is_there.then(|| map! { "running" => running, "enabled" => enabled }).into()
            }
        };
        Ok(Some(found).filter(Value::is_truthy))
    }
}

#[derive(Clone)]
pub struct Resource {
    pub kind: Kind,
    pub name: String,
    /// Of the state that made it.
    pub id: String,
    pub sls: Value,
    /// As a highstate last left it.
    pub condition: Value,
    /// For a file, its [`stamp`] at that time.
    pub stamp: Value,
    /// For a service, the functions that undo what was done to it.
    pub undo: Vec<String>,
}

impl Resource {
    pub(super) fn read(kept: &Map) -> Option<Self> {
        let field = |name| Value::from(kept.get(name));
        Some(Self {
            kind: Kind::named(kept.get_str("kind")?)?,
            name: kept.get_str("name")?.into(),
            id: kept.get_str("id")?.into(),
            sls: field("sls"),
            condition: field("condition"),
            stamp: field("stamp"),
            undo: field("undo").to().ok()?,
        })
    }

    pub(super) fn to_map(&self) -> Map {
        let mut kept = self.shown();
        kept.extend(map! { "condition" => &self.condition, "stamp" => &self.stamp, "undo" => &self.undo[..] });
        kept
    }

    pub fn shown(&self) -> Map {
        map! { "kind" => self.kind.name(), "name" => &self.name, "id" => &self.id, "sls" => &self.sls }
    }
}

/// Any change to a file changes this, and it costs no reading.
pub fn stamp(status: &Metadata) -> Value {
    list![status.ino(), status.len(), status.ctime(), status.ctime_nsec()]
}

fn file_condition(path: &Path) -> std::io::Result<Option<Value>> {
    let status = match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        status => status?,
    };
    let content = match status.file_type() {
        kind if kind.is_symlink() => Value::from(fs::read_link(path)?),
        kind if kind.is_file() => HashType::Sha256.hex_of_file(path)?.into(),
        _ => Value::Null,
    };
    Ok(Some(list![status.mode(), status.uid(), status.gid(), content]))
}
