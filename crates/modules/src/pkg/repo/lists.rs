//! The files that hold apt's sources. An edit touches only the entries that it is about.

use std::path::{Path, PathBuf};

use api::{Ctx, Result};
use host::file::TextFile;

use super::entry::Entry;

pub const MAIN_LIST: &str = "/etc/apt/sources.list";

pub struct SourceList {
    file: TextFile,
    /// The lines of a `.list` file, or the paragraphs of a `.sources` file.
    blocks: Vec<String>,
}

impl SourceList {
    pub fn all() -> Result<Vec<Self>> {
        let parts = ["list", "sources"]
            .map(|kind| pattern::glob::expand(&format!("{MAIN_LIST}.d/*.{kind}")))
            .concat();
        let paths = [PathBuf::from(MAIN_LIST)].into_iter().chain(parts);
        paths.filter(|path| path.is_file()).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut list = Self { file: TextFile::read_or_empty(path)?, blocks: Vec::new() };
        let separator = if list.has_paragraphs() { "\n\n" } else { "\n" };
        list.blocks = list.file.text().split_inclusive(separator).map(Into::into).collect();
        Ok(list)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn has_paragraphs(&self) -> bool {
        self.path().extension().is_some_and(|extension| extension == "sources")
    }

    fn parse(&self, block: &str) -> Vec<Entry> {
        match self.has_paragraphs() {
            true => Entry::parse_paragraph(block),
            false => Vec::from_iter(Entry::parse(block)),
        }
    }

    fn render(&self, entry: &Entry, original: &str) -> String {
        if self.has_paragraphs() { entry.paragraph(original) } else { format!("{entry}\n") }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.blocks.iter().flat_map(|block| self.parse(block))
    }

    /// Replaces each entry with what `edit` makes of it, and returns whether any changed.
    pub fn edit(&mut self, mut edit: impl FnMut(&Entry) -> Option<Entry>) -> bool {
        let mut changed = false;
        for index in 0..self.blocks.len() {
            let block = &self.blocks[index];
            let old = self.parse(block);
            let new: Vec<_> = old.iter().filter_map(&mut edit).collect();
            if new != old {
                // A paragraph for several entries becomes one for each.
                let texts: Vec<_> = new.iter().map(|entry| self.render(entry, block)).collect();
                let gap = if block.ends_with("\n\n") && !new.is_empty() { "\n" } else { "" };
                self.blocks[index] = texts.join("\n") + gap;
                changed = true;
            }
        }
        changed
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    pub fn push(&mut self, entry: &Entry) {
        let ending = if self.has_paragraphs() { "\n\n" } else { "\n" };
        while let Some(last) = self.blocks.last_mut().filter(|last| !last.ends_with(ending)) {
            last.push('\n');
        }
        self.blocks.push(self.render(entry, ""));
    }

    pub fn save(&self, cx: &Ctx) -> Result<()> {
        self.file.save(cx, &self.blocks.concat())
    }
}
