//! The `.repo` files of dnf and zypper. An edit touches only the settings that it is about.

use std::ops::Range;
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Error, Result, bail};
use host::file::TextFile;
use host::process::{Command, operand};
use value::{Map, OneOrMany, Value, map};

use crate::pkg::options::Repositories;
use crate::pkg::rpm;

/// A repository has exactly one of these.
const LINKS: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

pub struct RepoFiles {
    is_zypper: bool,
    directories: Vec<String>,
}

/// The lines from one `[id]` to the next. What comes before the first has an empty id.
struct Section {
    id: String,
    lines: Vec<String>,
}

fn sections(text: &str) -> Vec<Section> {
    let mut sections = vec![Section { id: String::new(), lines: Vec::new() }];
    for line in text.lines() {
        if let Some(id) = line.trim_end().strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            sections.push(Section { id: id.into(), lines: Vec::new() });
        }
        sections.last_mut().into_iter().for_each(|section| section.lines.push(line.into()));
    }
    sections
}

fn joined(sections: &[Section]) -> String {
    sections.iter().flat_map(|section| &section.lines).flat_map(|line| [line, "\n"]).collect()
}

impl Section {
    /// Each setting's name, with its line and the indented ones that continue it.
    fn spans(&self) -> impl Iterator<Item = (String, Range<usize>)> {
        let continues = |line: &&String| line.starts_with([' ', '\t']) && !line.trim().is_empty();
        self.lines.iter().enumerate().filter_map(move |(at, line)| {
            let (name, _) =
                line.split_once('=').filter(|_| !line.starts_with(['#', ';', ' ', '\t']))?;
            let more = self.lines[at + 1..].iter().take_while(continues).count();
            Some((name.trim().to_lowercase(), at..at + 1 + more))
        })
    }

    fn settings(&self) -> Map {
        let value = |span: Range<usize>| {
            let text = Vec::from_iter(self.lines[span].iter().map(|line| line.trim())).join("\n");
            text.split_once('=').map(|(_, value)| value.trim().to_owned())
        };
        let mut settings: Map = self.spans().map(|(name, span)| (name, value(span))).collect();
        let comments = self.lines.iter().filter_map(|line| line.strip_prefix('#'));
        let comments = Value::from_iter(comments.map(str::trim_start));
        settings.extend(comments.is_truthy().then_some(("comments", comments)));
        settings
    }

    fn end(&self) -> usize {
        self.lines.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// Nothing, or empty text, removes the setting.
    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let texts = match value {
            Value::Bool(flag) => vec![u8::from(*flag).to_string()],
            _ => value.to::<OneOrMany<String>>().context(|| format!("'{name}'"))?.0,
        };
        let texts: Vec<_> = texts.iter().flat_map(|text| text.lines()).collect();
        if name == "comments" {
            self.lines.retain(|line| !line.starts_with('#'));
            let comments =
                texts.iter().map(|text| format!("# {}", text.trim_start_matches(['#', ' '])));
            self.lines.splice(self.end()..self.end(), comments);
            return Ok(());
        }
        if !name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it)) {
            bail!("{name:?} is not a valid setting for a repository");
        }
        let old = self.spans().find(|span| span.0 == name).map(|span| span.1);
        let line = (!texts.is_empty()).then(|| format!("{name}={}", texts.join("\n ")));
        let lines = line.iter().flat_map(|line| line.lines()).map(String::from);
        self.lines.splice(old.unwrap_or(self.end()..self.end()), lines);
        Ok(())
    }
}

/// The id that dnf gives to `copr:owner/project`.
fn id_of(repo: &str) -> String {
    match repo.strip_prefix("copr:").and_then(|name| name.split_once('/')) {
        Some((owner, project)) => format!("copr:copr.fedorainfracloud.org:{owner}:{project}"),
        None => repo.into(),
    }
}

impl RepoFiles {
    pub fn new(is_zypper: bool, directories: &[String]) -> Self {
        let usual = if is_zypper { "/etc/zypp/repos.d" } else { "/etc/yum.repos.d" };
        let directories =
            if directories.is_empty() { vec![usual.into()] } else { directories.into() };
        Self { is_zypper, directories }
    }

    fn all(&self) -> Result<Vec<(PathBuf, Section)>> {
        let mut all = Vec::new();
        for path in
            self.directories.iter().flat_map(|it| pattern::glob::expand(&format!("{it}/*.repo")))
        {
            let found = sections(TextFile::read(&path)?.text()).into_iter().skip(1);
            all.extend(found.map(|section| (path.clone(), section)));
        }
        Ok(all)
    }

    fn find(&self, repo: &str) -> Result<Option<(PathBuf, Section)>> {
        Ok(self.all()?.into_iter().find(|(_, section)| section.id == id_of(repo)))
    }

    fn describe(&self, section: &Section) -> Map {
        let mut settings = section.settings();
        if self.is_zypper {
            for (_, value) in settings.iter_mut().filter(|it| *it.1 == "0" || *it.1 == "1") {
                *value = (*value == "1").into();
            }
            settings.insert("alias", &section.id);
        }
        settings
    }

    pub fn list(&self) -> Result<Map> {
        let entry = |(path, section): (PathBuf, Section)| {
            let mut settings = self.describe(&section);
            settings.extend((!self.is_zypper).then_some(("file", path)));
            (section.id, settings)
        };
        Ok(self.all()?.into_iter().map(entry).collect())
    }

    pub fn get(&self, repo: &str) -> Result<Map> {
        Ok(self.find(repo)?.map(|(_, section)| self.describe(&section)).unwrap_or_default())
    }

    pub fn modify(&self, cx: &Ctx, repo: &str, mut settings: Map) -> Result<Map> {
        let id = id_of(operand("repository id", repo)?);
        let import_keys = settings.remove("gpgautoimport").is_some_and(|it| it.is_truthy());
        if let (Some(project), None) = (repo.strip_prefix("copr:"), self.find(repo)?) {
            let enable = ["copr", "enable", operand("COPR project", project)?];
            rpm::dnf(&Repositories::configured()).args(enable).run(cx)?.check()?;
        }
        let path = match self.find(repo)? {
            Some((path, _)) => path,
            None => self.place_for(&id, &settings)?,
        };
        let file = TextFile::read_or_empty(&path)?;
        let mut all = sections(file.text());
        if all.iter().all(|section| section.id != id) {
            all.push(Section { id: id.clone(), lines: vec![format!("[{id}]"), String::new()] });
        }
        let changes = with_one_link(settings)?;
        for section in all.iter_mut().filter(|section| section.id == id) {
            changes.iter().try_for_each(|(name, value)| section.set(&name.to_string(), value))?;
        }
        host::file::make_parents(cx, &path, &Default::default())?;
        file.save(cx, &joined(&all))?;
        if import_keys && self.is_zypper {
            let refresh = ["--non-interactive", "--gpg-auto-import-keys", "refresh", &id];
            Command::new("zypper").args(refresh).run(cx)?.check()?;
        }
        Ok(map! { path => Map::from_iter(all[1..].iter().map(|it| (&it.id, it.settings()))) })
    }

    fn place_for(&self, id: &str, settings: &Map) -> Result<PathBuf> {
        if id.contains(['/', '[', ']']) {
            bail!("{id:?} is not a valid repository id");
        }
        if !LINKS.iter().any(|link| settings.get(*link).is_some_and(Value::is_truthy)) {
            let links = LINKS.join(", ");
            bail!("The repo does not exist and needs to be created, but none of {links} was given");
        }
        Ok(Path::new(&self.directories[0]).join(format!("{id}.repo")))
    }

    pub fn delete(&self, cx: &Ctx, repo: &str) -> Result<String> {
        let (path, unwanted) =
            self.find(repo)?.context(|| format!("The repo {repo} does not exist"))?;
        let file = TextFile::read(&path)?;
        let mut all = sections(file.text());
        all.retain(|section| section.id != unwanted.id);
        if all.len() > 1 {
            file.save(cx, &joined(&all))?;
            return Ok(format!("Repo {repo} has been removed from {}", path.display()));
        }
        host::file::remove(cx, &path)?;
        Ok(format!("File {} containing repo {repo} has been removed", path.display()))
    }
}

/// Setting one of [`LINKS`] removes the others.
fn with_one_link(mut settings: Map) -> Result<Map> {
    let (given, others): (Vec<_>, Vec<_>) =
        LINKS.into_iter().partition(|link| settings.get(*link).is_some_and(Value::is_truthy));
    if given.len() > 1 {
        let links = LINKS.join(", ");
        return Err(Error::invocation(format!("One and only one of {links} can be used")));
    }
    settings.extend(others.into_iter().filter(|_| !given.is_empty()).map(|link| (link, ())));
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_rest() {
        let mut all = sections("# top\n[a]\ngpgkey = one\n  two\nname = A\n\n[b]\nname=B\n");
        assert_eq!(all[1].settings(), map! { "gpgkey" => "one\ntwo", "name" => "A" });
        all[1].set("gpgkey", &"x\n[evil]".into()).unwrap();
        all[1].set("enabled", &false.into()).unwrap();
        assert_eq!(
            joined(&all),
            "# top\n[a]\ngpgkey=x\n [evil]\nname = A\nenabled=0\n\n[b]\nname=B\n"
        );
    }
}
