//! Where pillar and templates get secrets from: Vault, `sdb`, and the external pillars.

mod pillars;
mod places;
mod sdb;
mod vault;

use api::Module;
pub use sdb::{mentions_sdb, resolve_settings};
pub use vault::keep_alive;

/// The execution functions.
pub static MODULES: &[Module] = &[sdb::MODULE, vault::MODULE];

pub static RUNNERS: &[Module] = &[sdb::MODULE];

/// The sources for `ext_pillar`.
pub static PILLARS: &[Module] = &[
    pillars::command::JSON,
    pillars::command::YAML,
    pillars::encrypted::GPG,
    pillars::encrypted::SOPS,
    pillars::file_tree::MODULE,
    pillars::vault::MODULE,
];
