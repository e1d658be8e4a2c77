//! Ruby's gems: `gem.*` and the states.

use std::collections::BTreeMap;
use std::path::PathBuf;

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State, bail, function};
use host::process::{Command, operand};
use host::survey::found;
use host::url::redact;
use value::{Map, OneOrMany, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("gem", &[
    INSTALL, LIST, LIST_UPGRADES, SOURCES_ADD, SOURCES_LIST, SOURCES_REMOVE, UNINSTALL, UPDATE,
    UPDATE_SYSTEM, VERSION,
]);

pub const STATES: Module = Module::new(
    "gem",
    &[Installed::STATE, Removed::STATE, SourceAdded::STATE, SourceRemoved::STATE],
);

/// Which `gem` runs, and how.
#[derive(Args)]
struct Gem {
    /// The version of Ruby, under RVM or rbenv.
    ruby: Option<String>,
    /// The account to run as.
    #[name("runas")]
    user: Option<String>,
    /// The `gem` program, in place of RVM's, rbenv's or the one on the path.
    gem_bin: Option<String>,
}

/// The same, as states name it.
#[derive(Args)]
struct Ruby {
    /// The version of Ruby, under RVM or rbenv.
    ruby: Option<String>,
    /// The `gem` program, in place of RVM's, rbenv's or the one on the path.
    gem_bin: Option<String>,
    /// The account to run as.
    user: Option<String>,
}

impl Ruby {
    fn gem(&self) -> Gem {
        Gem { ruby: self.ruby.clone(), user: self.user.clone(), gem_bin: self.gem_bin.clone() }
    }
}

impl Gem {
    /// A version manager's folder, if it is installed for this account.
    fn manager(&self, name: &str) -> Option<PathBuf> {
        let root = match self.user.as_deref().filter(|user| *user != "root") {
            Some(user) => host::account::expand_home(&format!("~{user}/.{name}")),
            None => PathBuf::from(format!("/usr/local/{name}")),
        };
        root.join("bin").join(name).is_file().then_some(root)
    }

    fn command(&self, words: &[&str]) -> Result<Command> {
        let ruby = self.ruby.as_deref().map(|it| operand("Ruby version", it)).transpose()?;
        let command = match (&self.gem_bin, self.manager("rvm"), self.manager("rbenv")) {
            (Some(program), ..) => Command::new(program),
            (_, Some(rvm), _) => {
                Command::new(rvm.join("bin/rvm")).args([ruby.unwrap_or("default"), "do", "gem"])
            }
            (_, _, Some(rbenv)) => Command::new(rbenv.join("bin/rbenv"))
                .args(["exec", "gem"])
                .env("RBENV_ROOT", &rbenv)
                .envs(ruby.map(|it| ("RBENV_VERSION", it))),
            _ => {
                if ruby.is_some() {
                    tracing::warn!(
                        "'ruby' has no effect, since neither RVM nor rbenv is installed"
                    );
                }
                Command::new("gem")
            }
        };
        Ok(command.args(words).runas(self.user.as_deref()))
    }

    fn look(&self, cx: &Probe, words: &[&str]) -> Result<String> {
        Ok(self.command(words)?.query(cx)?.check()?.text())
    }

    fn change(&self, cx: &Ctx, words: &[&str], gems: &[String]) -> Result<String> {
        Ok(self.command(words)?.args(names(gems)?).run(cx)?.check()?.text())
    }

    fn installed(&self, cx: &Probe, pattern: &str) -> Result<BTreeMap<String, Vec<String>>> {
        Ok(parse_list(&self.look(
            cx,
            &["list", if pattern.is_empty() { "." } else { operand("gem", pattern)? }],
        )?))
    }

    fn has(&self, cx: &Probe, name: &str, versions: Option<&str>) -> Result<bool> {
        let Some(versions) = versions else {
            return Ok(self.installed(cx, "")?.contains_key(name));
        };
        let words =
            ["list", "--installed", "--exact", operand("gem", name)?, "--version", versions];
        let output = self.command(&words)?.query(cx)?;
        Ok(output.text() != "false" && output.check().map(|_| true)?)
    }

    fn sources(&self, cx: &Probe) -> Result<Vec<String>> {
        Ok(self.look(cx, &["sources"])?.lines().skip(2).map(Into::into).collect())
    }

    /// The source as it is listed, which may be with a slash at the end.
    fn source(&self, cx: &Probe, url: &str) -> Result<Option<String>> {
        let same = |it: &String| it.trim_end_matches('/') == url.trim_end_matches('/');
        Ok(self.sources(cx)?.into_iter().find(same))
    }
}

fn names(gems: &[String]) -> Result<Vec<&str>> {
    let names: Vec<_> = gems.iter().flat_map(|it| it.split_whitespace()).collect();
    // Given none, `gem update` would take them all.
    if names.is_empty() {
        bail!("No gem was named");
    }
    names.into_iter().map(|name| operand("gem", name)).collect()
}

fn parse_list(text: &str) -> BTreeMap<String, Vec<String>> {
    let entry = |line: &str| {
        let (name, versions) = line.strip_suffix(')')?.split_once(" (")?;
        Some((name.to_owned(), versions.split(", ").map(String::from).collect()))
    };
    text.lines().filter_map(entry).collect()
}

#[derive(Args)]
struct Options {
    /// A version, or a condition such as `~> 1.2`.
    version: Option<String>,
    /// Generates RDoc documentation.
    rdoc: bool,
    /// Generates ri documentation.
    ri: bool,
    /// Allows pre-releases.
    pre_releases: bool,
    /// A proxy's URL.
    proxy: Option<String>,
    /// A further server to take gems from.
    source: Option<String>,
}

impl Options {
    fn install(&self, cx: &Ctx, gem: &Gem, gems: &[String]) -> Result<String> {
        let documents = match (self.rdoc, self.ri) {
            (true, true) => "--document=rdoc,ri",
            (true, false) => "--document=rdoc",
            (false, true) => "--document=ri",
            (false, false) => "--no-document",
        };
        let proxy = self.proxy.iter().flat_map(|url| [("http_proxy", url), ("https_proxy", url)]);
        let command = gem
            .command(&["install", documents])?
            .args(names(gems)?)
            .envs(proxy)
            .option("--version", self.version.as_ref())
            .option("--source", self.source.as_ref())
            .flag("--prerelease", self.pre_releases);
        Ok(command.run(cx)?.check()?.text())
    }
}

const REMOVAL: &[&str] = &["uninstall", "--all", "--executables"];

/// Installs gems, and returns what `gem` said.
#[function("gem.install")]
fn install(
    cx: &Ctx,
    gems: OneOrMany<String>,
    ruby: Option<String>,
    gem_bin: Option<String>,
    runas: Option<String>,
    #[flatten] options: Options,
) -> Result<String> {
    options.install(cx, &Gem { ruby, gem_bin, user: runas }, &gems)
}

/// Removes every version of gems.
#[function("gem.uninstall")]
fn uninstall(cx: &Ctx, gems: OneOrMany<String>, #[flatten] gem: Gem) -> Result<String> {
    gem.change(cx, REMOVAL, &gems)
}

/// Installs the newest version of gems.
#[function("gem.update")]
fn update(cx: &Ctx, gems: OneOrMany<String>, #[flatten] gem: Gem) -> Result<String> {
    gem.change(cx, &["update"], &gems)
}

/// Updates RubyGems itself.
#[function("gem.update_system")]
fn update_system(cx: &Ctx, version: Option<String>, #[flatten] gem: Gem) -> Result<String> {
    let version = version.as_deref().filter(|it| !it.is_empty()).map(|it| operand("version", it));
    Ok(gem.command(&["update", "--system"])?.args(version.transpose()?).run(cx)?.check()?.text())
}

/// Returns the version of RubyGems.
#[function("gem.version")]
fn version(cx: &Probe, #[flatten] gem: Gem) -> Result<String> {
    gem.look(cx, &["--version"])
}

/// Returns the versions of each gem whose name matches `prefix`.
#[function("gem.list")]
fn list(
    cx: &Probe,
    #[default("")] prefix: String,
    #[flatten] gem: Gem,
) -> Result<BTreeMap<String, Vec<String>>> {
    gem.installed(cx, &prefix)
}

/// Returns the newest version of each gem that is out of date.
#[function("gem.list_upgrades")]
fn list_upgrades(cx: &Probe, #[flatten] gem: Gem) -> Result<Map> {
    let newest = |(name, versions): (String, Vec<String>)| {
        Some((name, versions.first()?.split_once(" < ")?.1.to_owned()))
    };
    Ok(parse_list(&gem.look(cx, &["outdated"])?).into_iter().filter_map(newest).collect())
}

/// Adds a server to take gems from.
#[function("gem.sources_add")]
fn sources_add(cx: &Ctx, source_uri: String, #[flatten] gem: Gem) -> Result<String> {
    gem.change(cx, &["sources", "--add"], &[source_uri])
}

/// Stops taking gems from a server.
#[function("gem.sources_remove")]
fn sources_remove(cx: &Ctx, source_uri: String, #[flatten] gem: Gem) -> Result<String> {
    gem.change(cx, &["sources", "--remove"], &[source_uri])
}

/// Returns the servers that gems are taken from.
#[function("gem.sources_list")]
fn sources_list(cx: &Probe, #[flatten] gem: Gem) -> Result<Vec<String>> {
    gem.sources(cx)
}

/// Installs a gem.
#[derive(Args)]
#[args(state = "gem.installed")]
struct Installed {
    /// The gem.
    name: String,
    #[flatten]
    ruby: Ruby,
    #[flatten]
    options: Options,
}

impl State for Installed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, gem, versions) = (&self.name, self.ruby.gem(), self.options.version.as_deref());
        if found(cx, gem.has(cx, name, versions))? {
            return Ok(Plan::satisfied(
                match versions.is_some_and(|it| it.starts_with(['<', '>', '~'])) {
                    true => "Installed Gem meets version requirements.",
                    false => "Gem is already installed.",
                },
            ));
        }
        Ok(Plan::change(
            Outcome::pending(format!("The gem {name} would have been installed")),
            move |cx| {
                self.options
                    .install(cx, &gem, std::slice::from_ref(name))
                    .context(|| "Could not install gem")?;
                Ok(Outcome::success("Gem was successfully installed")
                    .with_changes(map! { name => "Installed" }))
            },
        ))
    }
}

/// Removes every version of a gem.
#[derive(Args)]
#[args(state = "gem.removed")]
struct Removed {
    /// The gem.
    name: String,
    #[flatten]
    ruby: Ruby,
}

impl State for Removed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, gem) = (&self.name, self.ruby.gem());
        if !found(cx, gem.has(cx, name, None))? {
            return Ok(Plan::satisfied("Gem is not installed."));
        }
        Ok(Plan::change(
            Outcome::pending(format!("The gem {name} would have been removed")),
            move |cx| {
                let said = gem
                    .change(cx, REMOVAL, std::slice::from_ref(name))
                    .context(|| "Could not remove gem")?;
                // It succeeds without removing a gem that is part of Ruby.
                if gem.has(cx, name, None)? {
                    bail!("Could not remove gem: {said}");
                }
                Ok(Outcome::success("Gem was successfully removed.")
                    .with_changes(map! { name => "Removed" }))
            },
        ))
    }
}

/// Adds a server to take gems from.
#[derive(Args)]
#[args(state = "gem.sources_add")]
struct SourceAdded {
    /// Its URL.
    name: String,
    #[flatten]
    ruby: Ruby,
}

impl State for SourceAdded {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (shown, gem) = (redact(&self.name), self.ruby.gem());
        if found(cx, gem.source(cx, &self.name))?.is_some() {
            return Ok(Plan::satisfied("Gem source is already added."));
        }
        Ok(Plan::change(
            Outcome::pending(format!("The gem source {shown} would have been added.")),
            move |cx| {
                gem.change(cx, &["sources", "--add"], std::slice::from_ref(&self.name))
                    .context(|| "Could not add gem source")?;
                Ok(Outcome::success("Gem source was successfully added.")
                    .with_changes(map! { shown => "Installed" }))
            },
        ))
    }
}

/// Stops taking gems from a server.
#[derive(Args)]
#[args(state = "gem.sources_remove")]
struct SourceRemoved {
    /// Its URL.
    name: String,
    #[flatten]
    ruby: Ruby,
}

impl State for SourceRemoved {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let gem = self.ruby.gem();
        let Some(listed) = found(cx, gem.source(cx, &self.name))? else {
            return Ok(Plan::satisfied("Gem source is already removed."));
        };
        Ok(Plan::change(Outcome::pending("The gem source would have been removed."), move |cx| {
            gem.change(cx, &["sources", "--remove"], &[listed])
                .context(|| "Could not remove gem source")?;
            let changes = map! { redact(&self.name) => "Removed" };
            Ok(Outcome::success("Gem source was successfully removed.").with_changes(changes))
        }))
    }
}
