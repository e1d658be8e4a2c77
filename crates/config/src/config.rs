//! One daemon's whole configuration.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use value::{Map, Value};

use crate::groups::*;
use crate::{Error, Group, Setting};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Minion,
    Master,
}

impl Role {
    /// Also the name of its configuration file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Minion => "minion",
            Self::Master => "master",
        }
    }
}

/// Settings whose paths are under `root_dir`, even when they are written as absolute.
const ROOTED: &[&str] =
    &["pki_dir", "cachedir", "sock_dir", "pidfile", "log_file", "extension_modules"];

/// Settings that only their typed fields hold, so that no function, template or job is given them.
const SECRETS: [&str; 2] = ["join_token", "store_url"];

macro_rules! config {
    ($($field:ident: $group:ident,)+) => {
        /// It has no `Debug`, since configuration files hold passwords.
        #[derive(Clone)]
        pub struct Config {
            pub role: Role,
            /// The main file, which need not exist.
            pub file: PathBuf,
            $(pub $field: $group,)+
            given: Map,
            files_read: Vec<PathBuf>,
            opts: OnceLock<Map>,
        }

        impl Config {
            pub const GROUPS: &[Group] = &[$($group::GROUP),+];

            /// Types the settings in `given`. Keys that are no setting are kept for `opts`.
            pub fn new(role: Role, file: PathBuf, mut given: Map) -> Result<Self, Error> {
                let rooted = under_root_dir(role, &given);
                $(let $field = $group::read(&rooted, role)?;)+
                for secret in SECRETS {
                    given.remove(secret);
                }
                Ok(Self { role, file, $($field,)+ given, files_read: Vec::new(), opts: OnceLock::new() })
            }
        }
    };
}

config! {
    common: Common,
    logging: Logging,
    output: Output,
    files: FileServer,
    gitfs: Gitfs,
    git_pillar: GitPillar,
    secrets: Secrets,
    http: Http,
    managed_files: ManagedFiles,
    render: Render,
    states: States,
    grains: Grains,
    pillar: Pillar,
    system: System,
    python: Python,
    minion: Minion,
    link: Link,
    native: Native,
    minion_jobs: MinionJobs,
    master: Master,
    keys: Keys,
    access: Access,
    reactor: Reactor,
    rest: Rest,
    tiers: Tiers,
    ssh: Ssh,
    client: Client,
}

impl Config {
    /// What an empty `/etc/salt` gives.
    pub fn defaults(role: Role) -> Self {
        let file = Path::new("/etc/salt").join(role.name());
        Self::new(role, file, Map::new()).expect("every default fits its setting's type")
    }

    /// A copy in which these settings replace the present ones.
    pub fn with(&self, overrides: &Map) -> Result<Self, Error> {
        let mut given = self.given.clone();
        let secrets = SECRETS.into_iter().zip([&self.link.join_token, &self.master.store_url]);
        given.extend(secrets.filter_map(|(name, secret)| Some((name, secret.as_ref()?))));
        given.extend(overrides);
        Ok(Self::new(self.role, self.file.clone(), given)?.read_from(self.files_read.clone()))
    }

    pub(crate) fn read_from(self, files_read: Vec<PathBuf>) -> Self {
        Self { files_read, ..self }
    }

    pub(crate) fn files_read(&self) -> &[PathBuf] {
        &self.files_read
    }

    /// The folder of the configuration files.
    pub fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new("/"))
    }

    /// What files and flags have set, without defaults.
    pub fn given(&self) -> &Map {
        &self.given
    }

    /// Salt's `opts`: every setting with its value, and whatever else the files hold.
    pub fn opts(&self) -> &Map {
        self.opts.get_or_init(|| {
            let defaults = Self::settings(self.role).map(|it| (it.name, (it.default)(self.role)));
            let mut opts: Map = defaults.collect();
            opts.insert("conf_file", &self.file);
            opts.insert("config_dir", self.dir());
            opts.insert("__role", self.role.name());
            opts.extend(under_root_dir(self.role, &self.given));
            opts
        })
    }

    /// The settings that this daemon honours.
    pub fn settings(role: Role) -> impl Iterator<Item = &'static Setting> {
        let groups = Self::GROUPS.iter().filter(move |group| group.roles.contains(&role));
        groups.flat_map(|group| group.settings)
    }
}

fn under_root_dir(role: Role, given: &Map) -> Map {
    let Some(root) = given.get_str("root_dir") else { return given.clone() };
    let root = std::path::absolute(root).unwrap_or_else(|_| root.into());
    let mut rooted = given.clone();
    for setting in Config::settings(role).filter(|setting| ROOTED.contains(&setting.name)) {
        let value = given.get(setting.name).cloned().unwrap_or_else(|| (setting.default)(role));
        // A log can be a URL, such as a syslog socket's.
        if let Value::Str(path) = value
            && !path.contains("://")
            && !Path::new(&*path).starts_with(&root)
        {
            rooted.insert(setting.name, root.join(path.trim_start_matches('/')));
        }
    }
    rooted
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[test]
    fn folders_move_under_root_dir_once() {
        let given = map! { "root_dir" => "/lab", "pki_dir" => "/keys", "sock_dir" => "/lab/run" };
        let config = Config::defaults(Role::Master).with(&given).unwrap();
        assert_eq!(config.common.cachedir, Path::new("/lab/var/cache/salt/master"));
        assert_eq!(config.common.pki_dir, Path::new("/lab/keys"));
        assert_eq!(config.opts().get_str("sock_dir"), Some("/lab/run"));
    }

    #[test]
    fn a_value_of_the_wrong_type_names_its_setting() {
        let error = Config::defaults(Role::Minion).with(&map! { "master_port" => "high" }).err();
        let expected = "setting 'master_port': expected a whole number, got text";
        assert_eq!(error.unwrap().to_string(), expected);
    }
}
