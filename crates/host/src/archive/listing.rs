//! The paths that an archive would fill.

use std::collections::BTreeSet;

use api::{Result, bail};

use super::{Archive, Kind};

/// Folders end with a slash.
#[derive(Default)]
pub struct Listing {
    pub dirs: BTreeSet<String>,
    pub files: BTreeSet<String>,
    pub links: BTreeSet<String>,
}

impl Listing {
    /// Takes `strip` leading parts off each name. Fails if a name would lead out of the target.
    pub fn of(archive: &Archive, strip: usize) -> Result<Self> {
        let mut listing = Self::default();
        archive.visit(false, &mut |member, _| {
            if member.name.split('/').any(|part| part == "..") {
                bail!("'{}' would be unpacked outside the target", member.name);
            }
            let parts = member.name.split('/').filter(|part| !part.is_empty()).skip(strip);
            let name = parts.filter(|part| *part != ".").collect::<Vec<_>>().join("/");
            match member.kind {
                _ if name.is_empty() => false,
                Kind::Folder => listing.dirs.insert(name + "/"),
                Kind::Symlink(_) => listing.links.insert(name),
                _ => listing.files.insert(name),
            };
            Ok(())
        })?;
        Ok(listing)
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.dirs.iter().chain(&self.files).chain(&self.links)
    }

    /// Also those that only the paths of other members name.
    pub fn top_dirs(&self) -> BTreeSet<&str> {
        self.all().filter_map(|name| Some(&name[..=name.find('/')?])).collect()
    }

    pub fn top_files(&self) -> BTreeSet<&str> {
        at_top(&self.files)
    }

    pub fn top_links(&self) -> BTreeSet<&str> {
        at_top(&self.links)
    }
}

fn at_top(names: &BTreeSet<String>) -> BTreeSet<&str> {
    names.iter().map(String::as_str).filter(|name| !name.contains('/')).collect()
}
