//! `pkg.*`: each function is declared once, over the [`Provider`] for this host.

mod apk;
mod apt;
mod change;
mod database;
mod hold;
mod options;
mod pacman;
mod provider;
mod query;
mod repo;
mod rpm;
mod version;

use api::{Module, Probe, Result};
use provider::Provider;

pub const MODULE: Module = Module::new(
    "pkg",
    &[
        change::INSTALL,
        change::PURGE,
        change::REMOVE,
        change::UPGRADE,
        hold::HOLD,
        hold::LIST_HOLDS,
        hold::UNHOLD,
        query::FILE_DICT,
        query::FILE_LIST,
        query::INFO_INSTALLED,
        query::LATEST_VERSION,
        query::LATEST_VERSION.alias("pkg.available_version"),
        query::LIST_DOWNLOADED,
        query::LIST_PKGS,
        query::LIST_REPO_PKGS,
        query::LIST_UPGRADES,
        query::NORMALIZE_NAME,
        query::OWNER,
        query::REFRESH_DB,
        query::UPGRADE_AVAILABLE,
        query::VERSION,
        query::VERSION_CMP,
    ],
)
.available_if(|cx| provider::of(cx).map(drop));

pub const LOW_LEVEL: Module =
    Module::new("lowpkg", &[query::BIN_PKG_INFO]).available_if(MODULE.available);

pub use apt::MODULE as APT;
pub use repo::{APT as APT_KEYS, MODULE as REPOSITORIES};
pub use rpm::{DNF, ZYPPER};

pub(crate) fn provider_name(cx: &Probe) -> Result<&'static str> {
    Ok(provider::of(cx)?.name())
}
