//! `file.cached` and `file.not_cached`.

use std::path::PathBuf;

use api::{Args, Outcome, Plan, Probe, Result, State};
use digest::HashType;
use host::file;
use host::source::{Checksum, Source};
use host::url::redact;
use value::map;

use super::origin::{Origin, Verification};

/// Keeps a remote file in the cache.
#[derive(Args)]
#[args(state = "file.cached")]
pub struct Cached {
    /// The URL, or a local path that is only checked.
    name: String,
    #[flatten]
    verification: Verification,
}

impl State for Cached {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let origin = Origin::choose(cx, &self.name.as_str().into(), &self.verification, "")?;
        let hash = origin.checksum.as_ref().map(|it| it.hex.clone());
        if let Source::Local(_) = origin.source()? {
            let (path, hash) =
                (file::real_path(&origin.fetch(cx)?), hash.map(|it| format!(" and has hash {it}")));
            return Ok(Plan::satisfied(format!(
                "File {} is present on the minion{}",
                path.display(),
                hash.unwrap_or_default()
            )));
        }
        let kind = origin.checksum.as_ref().map_or(HashType::default(), |it| it.kind);
        let old = cached_copy(cx, &self.name)?
            .map(|path| Checksum::of_file(kind, &path).map(|it| it.hex))
            .transpose()?;
        let current = hash.is_some() && old == hash;
        let verb = if current { "already cached" } else { "will be cached" };
        let preview =
            Outcome::new(current.then_some(true), format!("File {verb}: {}", redact(&self.name)));
        Ok(Plan::change(preview, move |cx| {
            let path = origin.fetch(cx)?;
            let new = Checksum::of_file(kind, &path)?.hex;
            let outcome = Outcome::success(match hash {
                Some(hash) => {
                    format!("File is already cached to {} with hash {hash}", path.display())
                }
                None => format!("File is cached to {}", path.display()),
            });
            let changed = old.as_ref() != Some(&new);
            Ok(if changed {
                outcome.with_changes(map! { "hash" => map! { "old" => old, "new" => new } })
            } else {
                outcome
            })
        }))
    }
}

/// Removes a download from the cache.
#[derive(Args)]
#[args(state = "file.not_cached")]
pub struct NotCached {
    /// The URL.
    name: String,
}

impl State for NotCached {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let source = Source::parse(&self.name, cx.saltenv())?;
        if let Source::Local(path) = source {
            return Ok(Plan::satisfied(format!(
                "File {} is a local path, no action taken",
                file::real_path(path).display()
            )));
        }
        // A masterless host reads `salt://` files where they are, and those are not ours to remove.
        let copy = cached_copy(cx, &self.name)?
            .filter(|path| path.starts_with(&cx.config().common.cachedir));
        let Some(path) = copy else {
            return Ok(Plan::satisfied(format!("{} is not cached", redact(&self.name))));
        };
        let report = |result, verb| {
            Outcome::new(result, format!("{} {verb} deleted", path.display()))
                .with_changes(map! { "deleted" => true })
        };
        let (preview, done) = (report(None, "would be"), report(Some(true), "was"));
        Ok(Plan::change(preview, move |cx| file::remove(cx, &path).map(|_| done)))
    }
}

fn cached_copy(cx: &Probe, url: &str) -> Result<Option<PathBuf>> {
    let path = cx.query("cp.is_cached", Args::new().arg(url).with("saltenv", cx.saltenv()))?;
    Ok(path.as_str().filter(|path| !path.is_empty()).map(PathBuf::from))
}
