//! The options of `pip install`.

use std::path::PathBuf;

use api::{Args, Context, Probe, Result, bail};
use host::arguments::CommaList;
use host::file::{Content, Scratch};
use host::process::Command;
use host::source::{Download, Source};
use host::survey::setting;
use value::{OneOrMany, Value};

use crate::with_url;

/// How pip reaches the network.
#[derive(Args)]
pub struct Network {
    /// A file for pip's own log.
    pub log: Option<String>,
    /// A proxy's URL, or `False` to do without the minion's `proxy_host`.
    #[default]
    pub proxy: Value,
    /// Seconds to wait for a server.
    pub timeout: Option<u32>,
}

impl Network {
    pub fn add_to(&self, cx: &Probe, command: Command) -> Result<Command> {
        let proxy = match &self.proxy {
            Value::Bool(false) => None,
            proxy if proxy.is_truthy() => Some(proxy.to_string()),
            _ => minion_proxy(cx)?,
        };
        let command = command.option("--timeout", self.timeout);
        let command = command.option("--log", self.log.as_ref().filter(|_| !cx.scope.test));
        Ok(with_url(command, "--proxy", "PIP_PROXY", proxy.as_deref()))
    }
}

fn minion_proxy(cx: &Probe) -> Result<Option<String>> {
    let (Some(host), Some(port)) = (setting(cx, "proxy_host")?, setting(cx, "proxy_port")?) else {
        return Ok(None);
    };
    let login = setting(cx, "proxy_username")?.zip(setting(cx, "proxy_password")?);
    let login = login.map(|(user, password)| format!("{user}:{password}@")).unwrap_or_default();
    Ok(Some(format!("http://{login}{host}:{port}")))
}

#[derive(Args)]
#[args(
    unsupported(
        "use_wheel",
        "no_use_wheel",
        "mirrors",
        "build",
        "download",
        "no_install",
        "no_download",
        "allow_all_external",
        "allow_external",
        "allow_unverified",
        "process_dependency_links"
    ),
    inert("repo", "disable_version_check")
)]
pub struct Options {
    #[flatten]
    pub network: Network,
    /// Folders or checkouts to install in development mode.
    #[default]
    pub editable: CommaList,
    /// Further folders or pages that hold packages.
    #[default]
    pub find_links: CommaList,
    /// The package index.
    pub index_url: Option<String>,
    /// A second index.
    pub extra_index_url: Option<String>,
    /// Uses no index, only `find_links`.
    pub no_index: bool,
    /// A folder to install into.
    pub target: Option<String>,
    /// Where editable checkouts go.
    pub source: Option<String>,
    /// Takes the newest version that is allowed.
    pub upgrade: bool,
    /// Installs again what is there.
    pub force_reinstall: bool,
    /// Installs over what is there.
    pub ignore_installed: bool,
    /// What to do when a path exists: `s`witch, `i`gnore, `w`ipe or `b`ack up.
    pub exists_action: Option<String>,
    /// Leaves out dependencies.
    pub no_deps: bool,
    /// Options for `setup.py`.
    #[default]
    pub global_options: CommaList,
    /// Options for `setup.py install`.
    #[default]
    pub install_options: CommaList,
    /// Allows pre-releases.
    pub pre_releases: bool,
    /// A bundle of certificate authorities.
    pub cert: Option<String>,
    /// Hosts to trust without a valid certificate.
    #[default]
    pub trusted_host: CommaList,
    /// Uses no cache.
    pub no_cache_dir: bool,
    /// The cache's folder.
    pub cache_dir: Option<String>,
    /// An older name for `cache_dir`.
    pub download_cache: Option<String>,
    /// Packages to build from source, or `:all:`.
    #[default]
    pub no_binary: CommaList,
    /// Further arguments for pip: words, or maps from an option to its value.
    #[default]
    pub extra_args: OneOrMany<Value>,
}

impl Options {
    pub fn reinstalls(&self) -> bool {
        self.force_reinstall || self.ignore_installed
    }

    pub fn add_to(&self, cx: &Probe, command: Command) -> Result<Command> {
        let (index, extra) = (self.index_url.as_deref(), self.extra_index_url.as_deref());
        if self.no_index && index.or(extra).is_some() {
            bail!("'no_index' and ('index_url' or 'extra_index_url') are mutually exclusive.");
        }
        let command = with_url(command, "--index-url", "PIP_INDEX_URL", index);
        let command = with_url(command, "--extra-index-url", "PIP_EXTRA_INDEX_URL", extra);
        let each = |flag: &str, items: &[String]| -> Vec<String> {
            items.iter().map(|item| format!("{flag}={item}")).collect()
        };
        let command = self
            .network
            .add_to(cx, command)?
            .args(each("--editable", &self.editable))
            .args(each("--find-links", &self.find_links))
            .args(each("--global-option", &self.global_options))
            .args(each("--install-option", &self.install_options))
            .args(each("--trusted-host", &self.trusted_host))
            .args(each("--no-binary", &self.no_binary))
            .option("--target", self.target.as_ref())
            .option("--source", self.source.as_ref())
            .option("--exists-action", self.exists_action.as_ref())
            .option("--cert", self.cert.as_ref())
            .option("--cache-dir", self.download_cache.as_ref().or(self.cache_dir.as_ref()))
            .flag("--no-index", self.no_index)
            .flag("--upgrade", self.upgrade)
            .flag("--force-reinstall", self.force_reinstall)
            .flag("--ignore-installed", self.ignore_installed)
            .flag("--no-deps", self.no_deps)
            .flag("--pre", self.pre_releases)
            .flag("--no-cache-dir", self.no_cache_dir);
        Ok(command.args(extra_words(&self.extra_args)?))
    }
}

pub fn extra_words(arguments: &[Value]) -> Result<Vec<String>> {
    let words = arguments.iter().flat_map(|argument| match argument.as_map() {
        Some(options) => options.iter().flat_map(|(flag, value)| [flag, value]).collect(),
        None => vec![argument],
    });
    words.map(|word| word.to().context(|| "In 'extra_args'")).collect()
}

/// Requirements files where pip can read them, for as long as this lives.
#[derive(Default)]
pub struct RequirementFiles {
    paths: Vec<PathBuf>,
    copies: Vec<Scratch>,
}

impl RequirementFiles {
    pub fn fetch(cx: &Probe, files: &[String], user: Option<&str>) -> Result<Self> {
        let mut all = Self::default();
        for file in files {
            if !file.starts_with("salt://") {
                all.paths.push(file.into());
                continue;
            }
            let cached = Source::parse(file, cx.saltenv())?.fetch(cx, Download::default())?;
            let cached = cached.context(|| format!("pip requirements file '{file}' not found"))?;
            let Some(uid) = user.and_then(host::account::uid) else {
                all.paths.push(cached);
                continue;
            };
            // The minion's cache is closed to other users.
            let copy = Scratch::new(cx, &Content::File(cached), None, ".txt")?;
            std::os::unix::fs::chown(copy.path(), Some(uid), None)
                .context(host::file::cannot("change the owner of", copy.path()))?;
            all.paths.push(copy.path().into());
            all.copies.push(copy);
        }
        Ok(all)
    }

    pub fn add_to(&self, command: Command) -> Command {
        self.paths.iter().fold(command, |command, path| command.arg("--requirement").arg(path))
    }
}
