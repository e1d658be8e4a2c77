//! `git.config_set` and `git.config_unset`.

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use host::file::FilePath;
use host::git::{Access, Git};
use host::process::operand;
use value::{Map, Value, map};

#[derive(Args)]
struct Settings {
    /// The repository's absolute path.
    repo: Option<FilePath>,
    /// Means the user's own settings, and not a repository's.
    global: bool,
    #[flatten]
    access: Access,
}

impl Settings {
    /// With the option that names the settings.
    fn git(&self) -> Result<(Git<'_>, &'static str)> {
        match (&self.repo, self.global) {
            (_, true) => Ok((self.access.git(None), "--global")),
            (Some(repo), _) => Ok((self.access.git(Some(repo.absolute()?)), "--local")),
            (None, _) => bail!("Non-global config options require the 'repo' argument to be set"),
        }
    }
}

/// Keeps a git setting at a value.
#[derive(Args)]
#[args(state = "git.config_set")]
pub struct ConfigSet {
    /// The key.
    name: String,
    /// Its value.
    value: Option<String>,
    /// Its values, where it has several.
    multivar: Option<CommaList>,
    #[flatten]
    settings: Settings,
}

impl State for ConfigSet {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (key, (git, scope)) = (operand("key", &self.name)?, self.settings.git()?);
        let (wanted, shown) = match (&self.value, &self.multivar) {
            (Some(value), None) => (vec![value.clone()], format!("'{value}'")),
            (None, Some(values)) => (values.to_vec(), Value::from(values.to_vec()).to_string()),
            _ => bail!("Give either 'value' or 'multivar'"),
        };
        let held = git.ask(cx, &["config", scope, "--null", "--get-all", key])?;
        let held =
            held.map(|text| text.split_terminator('\0').map(String::from).collect::<Vec<_>>());
        let title = format!("{}'{key}'", if self.settings.global { "Global key " } else { "" });
        if held.as_ref() == Some(&wanted) {
            return Ok(Plan::satisfied(format!("{title} is already set to {shown}")));
        }
        let (verb, change) = (
            if held.is_none() { "added as" } else { "set to" },
            map! { "old" => held.clone(), "new" => wanted.clone() },
        );
        Ok(Plan::change(
            Outcome::pending(format!("{title} would be {verb} {shown}"))
                .with_changes(change.clone()),
            move |cx| {
                for (index, value) in wanted.iter().enumerate() {
                    git.run(
                        cx,
                        &[
                            "config",
                            scope,
                            if index == 0 { "--replace-all" } else { "--add" },
                            "--",
                            key,
                            value,
                        ],
                    )?;
                }
                Ok(Outcome::success(format!("{title} was {verb} {shown}"))
                    .with_changes(map! { key => change }))
            },
        ))
    }
}

/// Removes git settings.
#[derive(Args)]
#[args(state = "git.config_unset")]
pub struct ConfigUnset {
    /// A regular expression for the whole key.
    name: String,
    /// Removes only the values that match this expression.
    value_regex: Option<String>,
    /// Allows a key to lose more than one value.
    all: bool,
    #[flatten]
    settings: Settings,
}

impl State for ConfigUnset {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let ((git, scope), values) =
            (self.settings.git()?, self.value_regex.as_deref().unwrap_or(""));
        let keys = format!("^{}$", self.name.trim_start_matches('^').trim_end_matches('$'));
        let (text, mut found) = (
            git.ask(cx, &["config", scope, "--null", "--get-regexp", "--", &keys, values])?,
            Map::new(),
        );
        for (key, value) in text
            .iter()
            .flat_map(|it| it.split_terminator('\0'))
            .map(|it| it.split_once('\n').unwrap_or((it, "")))
        {
            found
                .get_or_insert(key, value::list![])
                .as_list_mut()
                .into_iter()
                .for_each(|it| it.push(value.into()));
        }
        if found.is_empty() {
            return Ok(Plan::satisfied("No matching keys are set"));
        }
        if !self.all && found.values().any(|it| it.as_list().is_some_and(|it| it.len() > 1)) {
            bail!("Multiple values are matched for a key (set all=True to force removal)");
        }
        Ok(Plan::change(
            Outcome::pending(format!("{} key(s) would have value(s) unset", found.len()))
                .with_changes(found.clone()),
            move |cx| {
                found.keys().try_for_each(|key| {
                    git.run(cx, &["config", scope, "--unset-all", "--", &key.to_string(), values])
                        .map(drop)
                })?;
                Ok(Outcome::success("Value(s) successfully unset").with_changes(found))
            },
        ))
    }
}
