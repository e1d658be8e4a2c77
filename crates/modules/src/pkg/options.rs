//! Arguments that many `pkg` functions share. Each package manager uses those that it has.

use api::Args;
use host::arguments::{CommaList, Pairs};

#[derive(Args)]
pub struct Repositories {
    /// The only repository to use; for apt, the release.
    pub fromrepo: Option<String>,
    /// An older name for `fromrepo`.
    pub repo: Option<String>,
    /// dnf: repositories to use although they are disabled.
    #[default]
    pub enablerepo: CommaList,
    /// dnf: repositories to leave out.
    #[default]
    pub disablerepo: CommaList,
    /// dnf: `all`, `main` or the repository whose excludes do not apply.
    pub disableexcludes: Option<String>,
    /// dnf: settings as `name=value`.
    #[default]
    pub setopt: CommaList,
    /// apt: an index younger than this many seconds is not fetched again.
    #[default(0)]
    pub cache_valid_time: u64,
    /// apt: a repository that cannot be reached fails the refresh.
    pub failhard: bool,
}

impl Repositories {
    /// Whichever the host is configured with.
    pub fn configured() -> Self {
        Self {
            fromrepo: None,
            repo: None,
            enablerepo: CommaList::default(),
            disablerepo: CommaList::default(),
            disableexcludes: None,
            setopt: CommaList::default(),
            cache_valid_time: 0,
            failhard: false,
        }
    }

    pub fn only(&self) -> Option<&str> {
        self.fromrepo.as_deref().or(self.repo.as_deref()).filter(|name| !name.is_empty())
    }
}

#[derive(Args)]
#[args(unsupported("root", "advisory_ids", "downloaddir"))]
pub struct Settings {
    #[flatten]
    pub from: Repositories,
    /// Accepts packages without a valid signature.
    pub skip_verify: bool,
    /// apt: allows downgrades, changes to held packages and the removal of essential ones.
    pub force_yes: bool,
    /// apt: takes the package's version of a changed configuration file.
    pub force_conf_new: bool,
    /// apt: whether recommended packages come too. The default is apt's own.
    pub install_recommends: Option<bool>,
    /// zypper: leaves recommended packages out.
    pub no_recommends: bool,
    /// apt: installs nothing that is not installed already.
    pub only_upgrade: bool,
    /// apt: lets an upgrade take older versions.
    pub allow_downgrades: bool,
    /// Downloads the packages and does not install them.
    pub downloadonly: bool,
    /// dnf: installs held packages too, and holds them at the new version.
    pub update_holds: bool,
    /// pacman: upgrades everything else as well. The default is to do so after a refresh.
    pub sysupgrade: Option<bool>,
    /// Environment variables for the package manager.
    #[default]
    pub env: Pairs,
}
