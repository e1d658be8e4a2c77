//! Finds, adds, changes and removes apt's sources.

use std::collections::BTreeMap;
use std::path::Path;

use api::{Args, Context, Ctx, Error, Probe, Result, bail, function};
use host::arguments::CommaList;
use host::process::{self, Command};
use value::{Map, OneOrMany, map};

use super::entry::Entry;
use super::keys::Key;
use super::lists::{MAIN_LIST, SourceList};
use crate::pkg::apt::Apt;
use crate::pkg::options::Repositories;
use crate::pkg::provider::Provider;

/// What overrides the parts of a source's line.
#[derive(Args)]
#[args(unsupported("consolidate", "uris", "suites", "types"), inert("name"))]
pub struct Overrides {
    /// The file for a new source.
    file: Option<String>,
    /// The components.
    comps: Option<CommaList>,
    /// The architectures.
    architectures: Option<CommaList>,
    /// The suite.
    dist: Option<String>,
    /// The archive's URI.
    uri: Option<String>,
    /// The path of the key that signs it.
    signedby: Option<String>,
    /// Its signature is not checked.
    trusted: bool,
    /// Whether it is commented out.
    disabled: Option<bool>,
    /// The opposite of `disabled`.
    enabled: Option<bool>,
    /// A comment for the end of the line.
    comments: Option<OneOrMany<String>>,
}

fn parse(repo: &str) -> Result<Entry> {
    let entry = Entry::parse(repo).filter(|_| !repo.trim().contains('\n'));
    entry.ok_or_else(|| {
        Error::invocation(format!(
            "Name {repo} is not valid. This must be the complete repo entry as seen in the \
             sources file"
        ))
    })
}

impl Overrides {
    fn applied_to(&self, repo: &str) -> Result<Entry> {
        let mut entry = parse(repo)?;
        entry.disabled = self.disabled.or(self.enabled.map(|it| !it)).unwrap_or(entry.disabled);
        entry.components = self.comps.clone().map_or(entry.components, |comps| comps.0);
        entry.suite = self.dist.clone().unwrap_or(entry.suite);
        entry.uri = self.uri.clone().unwrap_or(entry.uri);
        entry.comment =
            self.comments.as_ref().map_or(entry.comment, |it| it.join(" ").trim().into());
        let options = [
            ("arch", self.architectures.as_ref().map(|all| all.join(","))),
            ("signed-by", self.signedby.clone()),
            ("trusted", self.trusted.then(|| "yes".into())),
        ];
        for (name, value) in options {
            value.inspect(|value| entry.set_option(name, value));
        }
        // Reading it back refuses a line end that came in with one of the parts.
        parse(&entry.to_string())
    }

    fn file(&self) -> &str {
        self.file.as_deref().unwrap_or(MAIN_LIST)
    }
}

/// Returns what `pkg.get_repo` would once `pkg.mod_repo` had been given these arguments.
#[function("pkg.expand_repo_def", open)]
pub fn expand_repo_def(_: &Probe, repo: String, #[flatten] with: Overrides) -> Result<Map> {
    Ok(with.applied_to(&repo)?.describe(with.file()))
}

fn describe(list: &SourceList, entry: &Entry) -> Map {
    entry.describe(&list.path().to_string_lossy())
}

pub fn list() -> Result<Map> {
    let mut by_uri = BTreeMap::<_, Vec<_>>::new();
    for list in SourceList::all()? {
        for entry in list.entries() {
            by_uri.entry(entry.uri.clone()).or_default().push(describe(&list, &entry));
        }
    }
    Ok(by_uri.into_iter().collect())
}

fn is_from_ppa(entry: &Entry, ppa: &str) -> bool {
    entry.uri.contains("ppa.launchpad") && entry.uri.contains(&format!("/{ppa}/ubuntu"))
}

/// The list and the entry that come nearest to `wanted`.
fn nearest(lists: &[SourceList], wanted: &Entry) -> Option<(usize, Entry)> {
    let all =
        lists.iter().enumerate().flat_map(|(at, list)| list.entries().map(move |it| (at, it)));
    let distance = |it: &Entry| {
        (
            !it.has_architectures_of(wanted),
            it.disabled != wanted.disabled,
            it.components != wanted.components,
        )
    };
    all.filter(|(_, entry)| entry.overlaps(wanted)).min_by_key(|(_, entry)| distance(entry))
}

pub fn get(repo: &str) -> Result<Map> {
    let lists = SourceList::all()?;
    let found = match repo.strip_prefix("ppa:") {
        None => nearest(&lists, &parse(repo)?),
        Some(ppa) => lists.iter().enumerate().find_map(|(at, list)| {
            Some((at, list.entries().find(|it| it.kind == "deb" && is_from_ppa(it, ppa))?))
        }),
    };
    Ok(found.map(|(at, entry)| describe(&lists[at], &entry)).unwrap_or_default())
}

/// `pkg.mod_repo` on apt.
#[function("pkg.mod_repo", open)]
pub fn modify(
    cx: &Ctx,
    repo: String,
    #[flatten] with: Overrides,
    #[flatten] key: Key,
    clean_file: bool,
    #[default(true)] refresh: bool,
    refresh_db: Option<bool>,
) -> Result<Map> {
    let name = if repo.starts_with("ppa:") {
        add_ppa(cx, &repo, &with)?;
        repo.clone()
    } else {
        let wanted = with.applied_to(&repo)?;
        key.install(cx, wanted.option("signed-by"))?;
        write(cx, &wanted, &with, clean_file)?;
        wanted.to_string()
    };
    if refresh_db.unwrap_or(refresh) {
        Apt.refresh(cx, &Repositories::configured())?;
    }
    Ok(map! { repo => get(&name)? })
}

fn write(cx: &Ctx, wanted: &Entry, with: &Overrides, clean_file: bool) -> Result<()> {
    let mut home = SourceList::read(host::file::FilePath::new(with.file()).absolute()?)?;
    let mut lists = SourceList::all()?;
    if clean_file {
        with.file.as_ref().context(|| "'clean_file' needs 'file'")?;
        lists.retain(|list| list.path() != home.path());
        home.clear();
    }
    let Some((at, old)) = nearest(&lists, wanted) else {
        home.push(wanted);
        return home.save(cx);
    };
    let has_own_comment = with.comments.is_some() || !wanted.comment.is_empty();
    let comment = if has_own_comment { &wanted.comment } else { &old.comment };
    let mut new = Some(Entry { comment: comment.clone(), ..wanted.clone() });
    lists[at].edit(|entry| new.take_if(|_| *entry == old).or_else(|| Some(entry.clone())));
    lists[at].save(cx)?;
    if clean_file { home.save(cx) } else { Ok(()) }
}

fn add_ppa(cx: &Ctx, ppa: &str, with: &Overrides) -> Result<()> {
    if with.disabled == Some(true) || with.enabled == Some(false) {
        bail!("Sylvite cannot disable a PPA: remove it, or give its line in full");
    }
    let tool = process::which("apt-add-repository");
    let tool = tool.context(|| "Adding a PPA needs the package software-properties-common")?;
    Command::new(tool).args(["-y", ppa]).run(cx)?.check().map(drop)
}

pub fn delete(cx: &Ctx, repo: &str, refresh: bool) -> Result<String> {
    let ppa = repo.strip_prefix("ppa:");
    let unwanted = if ppa.is_some() { Entry::default() } else { parse(repo)? };
    let without = |entry: &Entry| {
        let mut entry = entry.clone();
        if !(entry.overlaps(&unwanted) && entry.has_architectures_of(&unwanted)) {
            return ppa.is_none_or(|ppa| !is_from_ppa(&entry, ppa)).then_some(entry);
        }
        entry
            .components
            .retain(|it| !unwanted.components.is_empty() && !unwanted.components.contains(it));
        (!entry.components.is_empty()).then_some(entry)
    };
    let mut report = String::new();
    for mut list in SourceList::all()? {
        if !list.edit(without) {
            continue;
        }
        let path = list.path().display();
        if list.entries().next().is_none() && list.path() != Path::new(MAIN_LIST) {
            host::file::remove(cx, list.path())?;
            report += &format!("File {path} containing repo '{repo}' has been removed.");
        } else {
            list.save(cx)?;
            report += &format!("Repo '{repo}' has been removed from {path}.\n");
        }
    }
    if report.is_empty() {
        bail!("Repo {repo} doesn't exist in the sources.list(s)");
    }
    if refresh {
        Apt.refresh(cx, &Repositories::configured())?;
    }
    Ok(report)
}
