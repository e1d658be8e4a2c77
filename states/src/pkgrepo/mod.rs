//! `pkgrepo.*`: states for repositories, through the `pkg` functions.

mod managed;

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value, map};

use crate::forward::{has_function, look_up};
use crate::pkg::Index;

pub const MODULE: Module = Module::new("pkgrepo", &[Absent::STATE, managed::Managed::STATE]);

const CAVEAT: &str = "This may cause pkg states to behave differently than stated if this action \
    is repeated without test=True, due to the differences in the configured repositories.";

fn is_apt(cx: &Probe) -> bool {
    has_function(cx, "pkg.expand_repo_def")
}

/// Which repository a state is about.
#[derive(Args)]
#[args(unsupported("ppa_auth"))]
struct Repository {
    /// For apt, the source's line as in `sources.list`. Otherwise the repository's id.
    name: String,
    /// apt: a Launchpad archive as `owner/name`, in place of `name`.
    ppa: Option<String>,
    /// dnf: a COPR project as `owner/name`, in place of `name`.
    copr: Option<String>,
    /// apt: fetches the indexes after a change. zypper: it refreshes by itself.
    refresh: Option<bool>,
    /// An older name for `refresh`.
    refresh_db: Option<bool>,
}

impl Repository {
    /// What the functions know it as.
    fn id(&self, cx: &Probe) -> String {
        let (prefix, name) = if is_apt(cx) { ("ppa:", &self.ppa) } else { ("copr:", &self.copr) };
        let prefixed = |name: &String| format!("{prefix}{}", name.trim_start_matches(prefix));
        name.as_ref().filter(|name| !name.is_empty()).map_or(self.name.clone(), prefixed)
    }

    fn refreshes(&self) -> bool {
        self.refresh_db.or(self.refresh).unwrap_or(true)
    }

    /// Unless the change came with a refresh, the next state that installs has to see to one.
    fn note_change(&self, cx: &Probe) {
        Index::set_fresh(cx, is_apt(cx) && self.refreshes());
    }
}

/// Makes sure that a repository is not configured.
#[derive(Args)]
#[args(state = "pkgrepo.absent", open, unsupported("keyid_ppa"), inert("file"))]
struct Absent {
    #[flatten]
    repository: Repository,
    /// apt: a key to remove with it.
    keyid: Option<String>,
    /// apt: off, that key is in `/etc/apt/keyrings` and not with `apt-key`.
    #[default(true)]
    aptkey: bool,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let id = self.repository.id(cx);
        let found = look_up(cx, "pkg.get_repo", &id)?;
        if found.is_none() || is_for_other_architectures(cx, &id, &found.unwrap_or_default())? {
            return Ok(Plan::satisfied(format!("Package repo {id} is absent")));
        }
        let preview = Outcome::pending(format!("Package repo '{id}' will be removed. {CAVEAT}"));
        Ok(Plan::change(preview, move |cx| {
            cx.call(
                "pkg.del_repo",
                Args::new().arg(&id).with("refresh", self.repository.refreshes()),
            )?;
            self.repository.note_change(cx);
            let mut outcome =
                Outcome::success(format!("Removed repo {id}")).with_changes(map! { "repo" => id });
            if let Some(keyid) = &self.keyid {
                let args = Args::new().with("keyid", keyid).with("aptkey", self.aptkey);
                let removed = cx.call("pkg.del_repo_key", args).map_err(|error| {
                    let error =
                        error.prefixed(format!("{}, but failed to remove key", outcome.comment));
                    error.with_changes(outcome.changes.clone())
                })?;
                outcome.comment += &format!(", and keyid {removed}");
                outcome.changes.insert("keyid", removed);
            }
            Ok(outcome)
        }))
    }
}

fn is_for_other_architectures(cx: &Probe, id: &str, found: &Map) -> Result<bool> {
    if !is_apt(cx) || id.starts_with("ppa:") {
        return Ok(false);
    }
    let asked = cx.query("pkg.expand_repo_def", Args::new().arg(id))?;
    Ok(words(asked.get("architectures")) != words(found.get("architectures")))
}

/// A list's items or a line's words, in no order and without brackets or a comment.
fn words(value: Option<&Value>) -> std::collections::BTreeSet<String> {
    let Some(line) = value.and_then(Value::as_str) else {
        return value
            .and_then(Value::as_list)
            .into_iter()
            .flatten()
            .map(Value::to_string)
            .collect();
    };
    let line = line.trim_start_matches('#').split('#').next().unwrap_or_default();
    line.split([' ', '[', ']', ',']).filter(|word| !word.is_empty()).map(Into::into).collect()
}
