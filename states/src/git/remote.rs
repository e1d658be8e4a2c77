//! What a revision means on a remote.

use api::{Probe, Result, bail};
use host::git::Git;

pub struct Wanted {
    /// Perhaps abbreviated, where the revision was given so.
    pub commit: String,
    /// Such as `origin/main`, where the revision is a branch.
    pub upstream: Option<String>,
    /// The branch or tag that a shallow clone must start from.
    pub reference: Option<String>,
    /// For messages.
    pub title: String,
}

impl Wanted {
    pub fn resolve(cx: &Probe, git: &Git<'_>, url: &str, remote: &str, rev: &str) -> Result<Self> {
        let text = git
            .query(cx, &["ls-remote", "--symref", "--", url])
            .map_err(|it| it.prefixed("Failed to check remote refs"))?;
        let references = || text.lines().filter_map(|line| line.split_once('\t'));
        let find = |name: &str| {
            references().find(|it| it.1 == name && !it.0.starts_with("ref: ")).map(|it| it.0)
        };
        let wanted =
            |commit: &str, branch: Option<&str>, reference: Option<&str>, title: &str| Self {
                commit: commit.into(),
                upstream: branch.map(|branch| format!("{remote}/{branch}")),
                reference: reference.map(Into::into),
                title: if title.is_empty() {
                    short(commit).into()
                } else {
                    format!("{title} ({})", short(commit))
                },
            };
        if let Some(commit) = find("HEAD").filter(|_| rev == "HEAD") {
            Ok(wanted(
                commit,
                references().find_map(|it| it.0.strip_prefix("ref: refs/heads/")),
                None,
                "remote HEAD",
            ))
        } else if let Some(commit) = find(&format!("refs/heads/{rev}")) {
            Ok(wanted(commit, Some(rev), Some(rev), &format!("{remote}/{rev}")))
        } else if let Some(commit) =
            find(&format!("refs/tags/{rev}^{{}}")).or(find(&format!("refs/tags/{rev}")))
        {
            Ok(wanted(commit, None, Some(rev), rev))
        } else if rev.len() >= 4 && rev.bytes().all(|it| it.is_ascii_hexdigit()) {
            Ok(wanted(&rev.to_lowercase(), None, None, ""))
        } else {
            bail!("No revision matching '{rev}' exists in the remote repository")
        }
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
