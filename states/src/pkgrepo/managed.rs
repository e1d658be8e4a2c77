//! `pkgrepo.managed`.

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::is_true;
use value::{Map, OneOrMany, Value, map};

use super::{CAVEAT, Repository, is_apt, words};
use crate::forward::{forwarded, has_function, look_up};

forwarded! {
    #[args(unsupported("consolidate", "uris", "suites", "types"))]
    struct Line {
        /// apt: the file for a new source, ending in `.list` or `.sources`.
        file,
        /// apt: the components, in place of those in `name`.
        comps,
        /// apt: the architectures, in place of those in `name`.
        architectures,
        /// apt: the suite, in place of that in `name`.
        dist,
        /// apt: the path of the key that signs it, in place of that in `name`.
        signedby,
        /// apt: its signature is not checked.
        trusted,
        /// Comments to keep with it.
        comments,
    }
}

forwarded! {
    struct Key {
        /// apt: the URL of the key that signs it.
        key_url,
        /// apt: that key itself.
        key_text,
        /// apt: its id, or several, to ask `keyserver` for.
        keyid,
        /// apt: where to ask for `keyid`.
        keyserver,
        /// apt: off, the key goes to the `signed-by` path even where there is an `apt-key`.
        aptkey,
    }
}

/// Makes sure that a repository is configured.
#[derive(Args)]
#[args(state = "pkgrepo.managed")]
pub struct Managed {
    #[flatten]
    repository: Repository,
    /// dnf and zypper: the name that people see.
    humanname: Option<String>,
    /// Whether it is in use. The default is that it is.
    enabled: Option<bool>,
    /// The opposite of `enabled`.
    disabled: Option<bool>,
    /// apt: nothing else stays in `file`.
    clean_file: bool,
    /// apt: off, a `key_url` with plain HTTP is refused.
    #[default(true)]
    allow_insecure_key: bool,
    /// zypper: trusts the repository's key without asking.
    gpgautoimport: bool,
    #[flatten]
    line: Line,
    #[flatten]
    key: Key,
    /// dnf and zypper: any other setting of a `.repo` file, such as `baseurl` and `gpgkey`.
    #[keywords]
    settings: Map,
}

/// A repository as it is and as it should be.
struct Comparison {
    /// What `pkg.get_repo` finds it by.
    id: String,
    now: Option<Map>,
    wanted: Map,
    is_right: bool,
}

impl State for Managed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.repository.name;
        self.check()?;
        if !has_function(cx, "pkg.get_repo") {
            bail!("Repo management not implemented on this platform");
        }
        let comparison =
            if is_apt(cx) { self.compare_source(cx) } else { self.compare_settings(cx) };
        let comparison = comparison.context(|| format!("Failed to examine repo '{name}'"))?;
        if comparison.is_right {
            return Ok(Plan::satisfied(match self.has_rare_options() && !cx.scope.test {
                true => format!("Configured package repo '{name}'"),
                false => format!("Package repo '{name}' already configured"),
            }));
        }
        let preview =
            Outcome::pending(format!("Package repo '{name}' would be configured. {CAVEAT}"))
                .with_changes(comparison.changes(&comparison.wanted, name));
        Ok(Plan::change(preview, move |cx| self.configure(cx, &comparison)))
    }
}

impl Comparison {
    fn changes(&self, new: &Map, name: &str) -> Map {
        let Some(old) = &self.now else { return map! { "repo" => name } };
        let differing = self.wanted.keys().filter(|key| new.get(*key) != old.get(*key));
        differing.map(|key| (key, map! { "new" => new.get(key), "old" => old.get(key) })).collect()
    }
}

impl Managed {
    fn check(&self) -> Result<()> {
        let Key { key_url, key_text, keyid, .. } = &self.key;
        if [key_url, key_text, keyid].iter().filter(|way| way.is_truthy()).count() > 1 {
            bail!("You may use only one of \"key_url\", \"key_text\" and \"keyid\".");
        }
        if self.enabled.is_some() && self.disabled.is_some() {
            bail!("Only one of enabled/disabled is allowed");
        }
        if self.settings.contains_key("repo") {
            bail!(
                "'repo' is not a supported argument for this state. The 'name' argument is \
                 probably what was intended."
            );
        }
        if !self.allow_insecure_key && key_url.to_string().trim().starts_with("http:") {
            bail!("'key_url' uses plain HTTP, and 'allow_insecure_key' is off");
        }
        Ok(())
    }

    /// Salt writes such a line afresh in every run, and its comment says so with no changes.
    fn has_rare_options(&self) -> bool {
        let options = self.repository.name.split(['[', ']']).nth(1).unwrap_or_default();
        let mut names = options.split_whitespace().filter_map(|option| option.split_once('='));
        names.any(|(name, _)| !["arch", "signed-by"].contains(&name))
    }

    fn is_enabled(&self) -> bool {
        self.enabled.or(self.disabled.map(|disabled| !disabled)).unwrap_or(true)
    }

    fn line_args(&self, cx: &Probe) -> Args {
        self.line
            .forward(Args::new().arg(self.repository.id(cx)).with("disabled", !self.is_enabled()))
    }

    fn compare_source(&self, cx: &Probe) -> Result<Comparison> {
        for unused in self.settings.keys() {
            tracing::warn!("'pkgrepo.managed' makes no use of '{unused}' with apt");
        }
        let id = self.repository.id(cx);
        if id.starts_with("ppa:") {
            let (now, wanted) =
                (look_up(cx, "pkg.get_repo", &id)?, map! { "disabled" => !self.is_enabled() });
            let is_right =
                now.as_ref().is_some_and(|now| now.get("disabled") == wanted.get("disabled"));
            return Ok(Comparison { id, now, wanted, is_right });
        }
        let mut wanted: Map = cx.query("pkg.expand_repo_def", self.line_args(cx))?.to()?;
        wanted.retain(|key, _| *key != "file" && *key != "enabled");
        let id = wanted.get_str("line").unwrap_or_default().to_owned();
        let now = look_up(cx, "pkg.get_repo", &id)?;
        let is_right = match &now {
            Some(now) => self.is_same_source(now, &wanted) && !self.has_clutter(cx, now)?,
            None => false,
        };
        Ok(Comparison { id, now, wanted, is_right })
    }

    fn is_same_source(&self, now: &Map, wanted: &Map) -> bool {
        let comment = |source: &Map| {
            let line = source.get_str("line").unwrap_or_default().trim_start_matches('#');
            line.split_once('#').map(|(_, comment)| comment.trim().to_owned())
        };
        // A paragraph of a `.sources` file has no comment at the end of its line.
        let keeps_comments = now.get_str("file").is_some_and(|file| file.ends_with(".list"));
        now.get("disabled") == wanted.get("disabled")
            && words(now.get("line")) == words(wanted.get("line"))
            && (self.line.comments.is_null() || !keeps_comments || comment(now) == comment(wanted))
    }

    /// Whether `clean_file` has something to remove.
    fn has_clutter(&self, cx: &Probe, ours: &Map) -> Result<bool> {
        if !self.clean_file {
            return Ok(false);
        }
        let by_uri: Map = cx.query("pkg.list_repos", Args::new())?.to()?;
        let mut all =
            by_uri.values().filter_map(Value::as_list).flatten().filter_map(Value::as_map);
        let is_in_use = |source: &Map| source.get("enabled").is_some_and(Value::is_truthy);
        Ok(all.any(|it| it.get("file") == Some(&self.line.file) && is_in_use(it) && it != ours))
    }

    fn compare_settings(&self, cx: &Probe) -> Result<Comparison> {
        let id = self.repository.id(cx);
        let mut wanted = self.settings.clone();
        if let Some(url) = wanted.remove("url") {
            wanted.insert("baseurl", url);
        }
        wanted.insert("name", self.humanname.as_ref().unwrap_or(&self.repository.name));
        wanted.insert("enabled", self.is_enabled());
        wanted.extend(Some(("comments", &self.line.comments)).filter(|it| !it.1.is_null()));
        if has_function(cx, "pkg.resolve_capabilities") {
            wanted.extend(self.repository.refresh.map(|refresh| ("autorefresh", refresh)));
        }
        let now = look_up(cx, "pkg.get_repo", &id)?;
        let is_right = now.as_ref().is_some_and(|now| {
            let on_by_default = |key: &Value| (*key == "enabled").then_some(&Value::Bool(true));
            wanted.iter().all(|(key, it)| is_same_setting(now.get(key).or(on_by_default(key)), it))
        });
        Ok(Comparison { id, now, wanted, is_right })
    }

    fn configure(&self, cx: &Ctx, comparison: &Comparison) -> Result<Outcome> {
        let (name, id) = (&self.repository.name, self.repository.id(cx));
        let args = match is_apt(cx) {
            true => (self.key.forward(self.line_args(cx)))
                .with("clean_file", self.clean_file)
                .with("refresh", self.repository.refreshes()),
            false => Args::from(comparison.wanted.clone())
                .arg(&id)
                .with("gpgautoimport", self.gpgautoimport),
        };
        let configured = cx.call("pkg.mod_repo", args);
        // The source may have been written even if fetching its index failed.
        let now = look_up(cx, "pkg.get_repo", &comparison.id)?;
        let changes = now.map(|now| comparison.changes(&now, &id)).unwrap_or_default();
        let outcome = match configured {
            Ok(_) => Outcome::success(format!("Configured package repo '{name}'")),
            Err(error) => Outcome::failure(format!("Failed to configure repo '{name}': {error}")),
        };
        self.repository.note_change(cx);
        Ok(outcome.with_changes(changes))
    }
}

/// Compares what a `.repo` file has with what a state gives, which may be a switch or a list.
fn is_same_setting(now: Option<&Value>, wanted: &Value) -> bool {
    let lines = |value: &Value| -> Vec<String> {
        let texts = value.to::<OneOrMany<String>>().unwrap_or_default();
        let lines = texts.iter().flat_map(|text| text.lines());
        lines.map(|line| line.trim_start_matches('#').trim().to_owned()).collect()
    };
    match (now, wanted) {
        (None, _) => lines(wanted).is_empty(),
        (Some(now @ Value::Bool(_)), _) | (Some(now), Value::Bool(_)) => {
            is_true(now) == is_true(wanted)
        }
        (Some(now), _) => lines(now) == lines(wanted),
    }
}
