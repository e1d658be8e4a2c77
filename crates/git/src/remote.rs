//! One entry of `gitfs_remotes`, or of the external pillar `git`.

use std::time::Duration;

use api::{Context, Result, bail};
use config::Config;
use digest::HashType;
use host::url::redact;
use value::{FromValue, Map, OneOrMany, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Files,
    Pillar,
}

#[rustfmt::skip]
const OF_BOTH: &[&str] = &[
    "all_saltenvs", "base", "fallback", "insecure_auth", "mountpoint", "name", "passphrase",
    "password", "privkey", "proxy", "pubkey", "ref_types", "refspecs", "root", "ssl_verify",
    "update_interval", "user", "depth", "disable_saltenv_mapping",
];

impl Purpose {
    /// What its settings start with.
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "gitfs",
            Self::Pillar => "git_pillar",
        }
    }

    fn takes(self, setting: &str) -> bool {
        let own: &[&str] = match self {
            Self::Files => &["saltenv", "saltenv_blacklist", "saltenv_whitelist"],
            Self::Pillar => &["env"],
        };
        OF_BOTH.contains(&setting) || own.contains(&setting)
    }
}

/// It has no `Debug`, since it holds passwords.
#[derive(Clone)]
pub struct Remote {
    pub purpose: Purpose,
    /// For pillar. It may be `__env__`.
    pub branch: String,
    pub base: String,
    pub interval: Duration,
    pub(crate) url: String,
    pub(crate) refspecs: Vec<String>,
    pub(crate) ref_types: Vec<String>,
    /// Names its mirror. Entries that fetch the same things share one.
    pub(crate) key: String,
    /// Its own over the general ones, without their prefix.
    settings: Map,
}

impl Remote {
    pub fn for_files(config: &Config) -> Result<Vec<Self>> {
        let is_on = config.files.fileserver_backend.iter().any(|it| it == "gitfs" || it == "git");
        let entries = config.gitfs.gitfs_remotes.iter().filter(|_| is_on);
        entries.map(|entry| Self::read(config, Purpose::Files, entry)).collect()
    }

    /// `entries` are what one `- git:` in `ext_pillar` lists.
    pub fn for_pillar(config: &Config, entries: &Value) -> Result<Vec<Self>> {
        let entries: OneOrMany<Value> = entries.to()?;
        entries.iter().map(|entry| Self::read(config, Purpose::Pillar, entry)).collect()
    }

    pub fn all(config: &Config) -> Result<Vec<Self>> {
        let mut remotes = Self::for_files(config)?;
        for entries in config.pillar.ext_pillar.iter().filter_map(|source| source.get("git")) {
            remotes.extend(Self::for_pillar(config, entries)?);
        }
        Ok(remotes)
    }

    fn read(config: &Config, purpose: Purpose, entry: &Value) -> Result<Self> {
        let (id, own) =
            entry.as_map().and_then(|it| it.get_index(0)).unwrap_or((entry, &Value::Null));
        let id = id.to_string();
        let split = id.split_once(char::is_whitespace).filter(|_| purpose == Purpose::Pillar);
        let (branch, url) = split.unwrap_or((&config.git_pillar.git_pillar_branch, &id));
        let remote = || -> Result<Self> {
            let settings = settings(config, purpose, own)?;
            let list = |name| field::<OneOrMany<String>>(&settings, name).map(|it| it.0);
            let (url, refspecs) = (url.trim().to_owned(), list("refspecs")?);
            let ref_types = Vec::from_iter(list("ref_types")?.iter().map(|it| it.to_lowercase()));
            if let Some(stray) =
                ref_types.iter().find(|it| !["branch", "tag", "sha"].contains(&&***it))
            {
                bail!("'{stray}' is not one of the ref_types branch, tag and sha");
            }
            let fetched = format!("{} {}", redact(&url), refspecs.join(" "));
            let key = HashType::Sha256.hex(fetched.as_bytes())[..32].into();
            let (base, interval) =
                (field(&settings, "base")?, field(&settings, "update_interval")?);
            Ok(Self {
                purpose,
                branch: branch.into(),
                base,
                interval,
                url,
                refspecs,
                ref_types,
                key,
                settings,
            })
        };
        remote().context(|| format!("The {} remote '{}'", purpose.name(), redact(url.trim())))
    }

    /// Its URL, without any password.
    pub fn shown(&self) -> String {
        redact(&self.url).into()
    }

    /// Whether `wanted` is its URL or its `name`.
    pub fn is_called(&self, wanted: &str) -> bool {
        self.url == wanted || self.text("name").as_deref() == Some(wanted)
    }

    pub fn shares_mirror_with(&self, other: &Self) -> bool {
        self.key == other.key
    }

    /// A setting, unless it is empty.
    pub fn text(&self, name: &str) -> Option<String> {
        self.settings.get(name).filter(|it| it.is_truthy()).map(Value::to_string)
    }

    pub fn setting<T: FromValue>(&self, name: &str) -> Result<T> {
        field(&self.settings, name)
            .context(|| format!("The {} remote '{}'", self.purpose.name(), self.shown()))
    }

    /// The `ref`, `root` and `mountpoint` that environments have of their own.
    pub fn per_saltenv(&self) -> Option<&Map> {
        self.settings.get("saltenv")?.as_map()
    }
}

fn field<T: FromValue>(settings: &Map, name: &str) -> Result<T> {
    Value::from(settings.get(name)).to().context(|| format!("'{name}'"))
}

fn settings(config: &Config, purpose: Purpose, own: &Value) -> Result<Map> {
    let general = config.opts().iter().filter_map(|(name, value)| {
        let name = name.as_str()?.strip_prefix(purpose.name())?.strip_prefix('_')?;
        purpose.takes(name).then_some((name, value))
    });
    let (mut settings, own): (Map, _) = (general.collect(), joined(own)?);
    if let Some(stray) = own.keys().find(|name| !purpose.takes(&name.to_string())) {
        bail!("'{stray}' is not a setting of a remote");
    }
    let mut environments = Map::new();
    for listed in [&settings, &own].into_iter().filter_map(|it| it.get("saltenv")) {
        for (name, details) in joined(listed).context(|| "'saltenv'")? {
            let details = value::map! { name.to_string() => joined(&details).context(|| &name)? };
            value::merge::update_map(&mut environments, &details, false);
        }
    }
    settings.extend(own);
    settings.insert("saltenv", environments);
    Ok(settings)
}

/// Salt writes these as lists of dictionaries with one key each.
fn joined(listed: &Value) -> Result<Map> {
    Ok(listed.to::<OneOrMany<Map>>()?.0.into_iter().flatten().collect())
}
