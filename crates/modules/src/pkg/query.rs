//! The `pkg` functions that install nothing.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use api::{Probe, Result, bail, function};
use host::arguments::CommaList;
use host::package::without_epoch;
use host::source::{Download, Source};
use pattern::glob;
use value::{Map, Value, map};

use super::database::{self, Database};
use super::options::Repositories;
use super::provider::{self, Versions};

/// Salt gives the answer itself for one name, and a map for several.
fn one_or_all(mut answers: Map, names: &[String]) -> Value {
    match names {
        [name] if !name.contains('*') => answers.remove(name).unwrap_or("".into()),
        _ => answers.into(),
    }
}

fn listing(versions: &Versions, as_lists: bool) -> Map {
    match as_lists {
        true => database::as_lists(versions),
        false => versions.iter().map(|(name, versions)| (name, versions.join(","))).collect(),
    }
}

/// Returns the installed packages with their versions. With `removed`, those whose configuration
/// is left; with `purge_desired`, those that are selected for purging.
#[function("pkg.list_pkgs", open, unsupported("attr"), inert("use_context"))]
pub fn list_pkgs(
    cx: &Probe,
    versions_as_list: bool,
    removed: bool,
    purge_desired: bool,
) -> Result<Map> {
    let database = Database::current(cx)?;
    let records = &database.records;
    Ok(if removed {
        listing(&records.removed, versions_as_list)
    } else if purge_desired {
        let mut doomed = records.installed.clone();
        doomed.retain(|name, _| records.selections.get(name).is_some_and(|it| it == "purge"));
        listing(&doomed, versions_as_list)
    } else if versions_as_list {
        database.listing.clone()
    } else {
        listing(&records.installed, false)
    })
}

/// Returns a package's installed version, which is empty if there is none. Several names, or one
/// with a `*`, give a map.
#[function("pkg.version", open)]
pub fn version(cx: &Probe, #[rest] names: Vec<String>, versions_as_list: bool) -> Result<Value> {
    let database = Database::current(cx)?;
    let mut found = Versions::new();
    for name in &names {
        if name.contains('*') {
            let matching = database.records.installed.iter().filter(|it| glob::matches(name, it.0));
            found.extend(matching.map(|(name, versions)| (name.clone(), versions.clone())));
        } else {
            found.insert(name.clone(), database.versions(name).to_vec());
        }
    }
    Ok(one_or_all(listing(&found, versions_as_list), &names))
}

/// Returns -1, 0 or 1 as the first version is older than, the same as or newer than the second.
#[function("pkg.version_cmp", open)]
pub fn version_cmp(cx: &Probe, pkg1: String, pkg2: String, ignore_epoch: bool) -> Result<i32> {
    let (left, right) = match ignore_epoch {
        true => (without_epoch(&pkg1), without_epoch(&pkg2)),
        false => (pkg1.as_str(), pkg2.as_str()),
    };
    Ok(provider::of(cx)?.compare(cx, left, right)? as i32)
}

/// Returns a name without its architecture, if that is the host's own.
#[function("pkg.normalize_name")]
pub fn normalize_name(cx: &Probe, name: String) -> Result<String> {
    provider::of(cx)?.normalize(cx, &name).map(Into::into)
}

/// Fetches the repositories' indexes.
#[function("pkg.refresh_db", open)]
pub fn refresh_db(cx: &Probe, #[flatten] from: Repositories) -> Result<Value> {
    provider::of(cx)?.refresh(cx, &from)
}

/// Returns the version that installing a package would bring, which is empty if that is no newer
/// than the installed one, unless `show_installed` is set. Several names give a map.
#[function("pkg.latest_version", open)]
pub fn latest_version(
    cx: &Probe,
    #[rest] names: Vec<String>,
    #[default(true)] refresh: bool,
    show_installed: bool,
    #[flatten] from: Repositories,
) -> Result<Value> {
    let provider = provider::for_names(cx, &names)?;
    if names.is_empty() {
        return Ok("".into());
    }
    if refresh {
        provider.refresh(cx, &from)?;
    }
    let (database, candidates) = (Database::current(cx)?, provider.candidates(cx, &names, &from)?);
    let mut latest = Map::new();
    for name in &names {
        let normal = provider.normalize(cx, name)?;
        let mut candidate = candidates.get(normal).map_or("", String::as_str);
        for installed in database.versions(normal).iter().filter(|_| !show_installed) {
            if provider.compare(cx, installed, candidate)?.is_ge() {
                candidate = "";
                break;
            }
        }
        latest.insert(name, candidate);
    }
    Ok(one_or_all(latest, &names))
}

/// Returns whether there is a newer version of a package.
#[function("pkg.upgrade_available", open)]
pub fn upgrade_available(cx: &Probe, name: String, #[flatten] from: Repositories) -> Result<bool> {
    Ok(latest_version(cx, vec![name], true, false, from)?.is_truthy())
}

/// Returns the packages that an upgrade would bring, with their versions.
#[function("pkg.list_upgrades", open)]
pub fn list_upgrades(
    cx: &Probe,
    #[default(true)] refresh: bool,
    #[default(true)] dist_upgrade: bool,
    #[flatten] from: Repositories,
) -> Result<Value> {
    let provider = provider::of(cx)?;
    if refresh {
        provider.refresh(cx, &from)?;
    }
    Ok(provider.upgrades(cx, dist_upgrade, &from)?.into())
}

/// Returns every version on offer of these packages, or of all, newest first.
#[function("pkg.list_repo_pkgs", open, unsupported("byrepo"))]
pub fn list_repo_pkgs(
    cx: &Probe,
    #[rest] names: Vec<String>,
    #[flatten] from: Repositories,
) -> Result<Map> {
    let provider = provider::for_names(cx, &names)?;
    let offered = provider.versions(cx, &names, &from)?.into_iter();
    Ok(offered.map(|(name, versions)| (name, provider.newest_first(cx, versions))).collect())
}

/// Returns what the package database says of these packages, or of all. `attr` picks the fields.
#[function("pkg.info_installed")]
pub fn info_installed(
    cx: &Probe,
    #[rest] names: Vec<String>,
    #[default(true)] failhard: bool,
    #[default] attr: CommaList,
) -> Result<Map> {
    let mut described = provider::for_names(cx, &names)?.describe(cx, &names)?;
    let found = |name: &str| described.keys().any(|it| glob::matches(name, &it.to_string()));
    let bare = |name: &'_ String| name.split(':').next().unwrap_or_default().to_owned();
    if let Some(missing) = names.iter().map(bare).find(|name| failhard && !found(name)) {
        bail!("Error getting packages information: no package matching {missing} is installed");
    }
    for fields in described.iter_mut().filter_map(|entry| entry.1.as_map_mut()) {
        fields.retain(|field, _| attr.is_empty() || attr.contains(&field.to_string()));
    }
    Ok(described)
}

fn files_by_package(cx: &Probe, names: Vec<String>) -> Result<Versions> {
    let (provider, database) = (provider::for_names(cx, &names)?, Database::current(cx)?);
    let installed = &database.records.installed;
    if let Some(name) = names.iter().find(|it| !it.contains('*') && !installed.contains_key(*it)) {
        bail!("The package {name} is not installed");
    }
    let asked = |name: &&String| names.is_empty() || names.iter().any(|it| glob::matches(it, name));
    installed.keys().filter(asked).map(|it| Ok((it.clone(), provider.files(cx, it)?))).collect()
}

/// Returns the files of these packages, or of all, as one list.
#[function("pkg.file_list", open)]
pub fn file_list(cx: &Probe, #[rest] packages: Vec<String>) -> Result<Map> {
    let files: BTreeSet<_> = files_by_package(cx, packages)?.into_values().flatten().collect();
    Ok(map! { "errors" => value::list![], "files" => files })
}

/// Returns the files of these packages, or of all, by package.
#[function("pkg.file_dict", open)]
pub fn file_dict(cx: &Probe, #[rest] packages: Vec<String>) -> Result<Map> {
    Ok(map! { "errors" => value::list![], "packages" => files_by_package(cx, packages)? })
}

/// Returns the package that a file belongs to, which is empty if there is none. Several paths give
/// a map.
#[function("pkg.owner", open)]
pub fn owner(cx: &Probe, #[rest] paths: Vec<String>) -> Result<Value> {
    let provider = provider::of(cx)?;
    let mut owners = Map::new();
    for path in &paths {
        let owner = provider.owner(cx, host::process::operand("path", path)?)?;
        owners.insert(path, owner.unwrap_or_default());
    }
    Ok(if paths.is_empty() { "".into() } else { one_or_all(owners, &paths) })
}

/// Returns the package files in the package manager's cache, by name and version.
#[function("pkg.list_downloaded", open, unsupported("root"))]
pub fn list_downloaded(cx: &Probe) -> Result<Map> {
    let provider = provider::of(cx)?;
    let mut downloaded = std::collections::BTreeMap::<String, Map>::new();
    for path in provider.download_globs().iter().flat_map(|pattern| glob::expand(pattern)) {
        let (package, status) = (provider.inspect(cx, &path)?, host::file::status(&path)?);
        let created = jiff::Timestamp::from_second(status.ctime())?;
        let file = map! {
            "path" => path,
            "size" => status.len(),
            "creation_date_time_t" => status.ctime(),
            "creation_date_time" => created.strftime("%Y-%m-%dT%H:%M:%S").to_string(),
        };
        downloaded.entry(package.name).or_default().insert(package.version, file);
    }
    Ok(downloaded.into_iter().collect())
}

/// Returns the `name`, `version` and `arch` of a package file, which may be a URL.
#[function("lowpkg.bin_pkg_info")]
pub fn bin_pkg_info(
    cx: &Probe,
    path: String,
    saltenv: Option<String>,
    #[default(true)] verify_ssl: bool,
) -> Result<Map> {
    let file = fetch(cx, &path, saltenv.as_deref(), verify_ssl)?;
    Ok(provider::of(cx)?.inspect(cx, &file)?.into())
}

pub fn fetch(cx: &Probe, url: &str, saltenv: Option<&str>, verify_ssl: bool) -> Result<PathBuf> {
    let how = Download { use_etag: true, insecure: !verify_ssl, ..Download::default() };
    Source::parse(url, saltenv.unwrap_or(cx.saltenv()))?.require(cx, how)
}
