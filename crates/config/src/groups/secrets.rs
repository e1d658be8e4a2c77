use std::path::PathBuf;

use value::{Map, Value, list, map};

use crate::setting::settings;

settings! {
    /// Secrets
    pub struct Secrets for Minion, Master {
        /// The sources whose values are masked. It may also name `sdb` drivers and custom
        /// external pillars.
        secret_sources: Vec<String> = list!["gpg", "sops", "vault", "cmd_yaml", "cmd_json", "file_tree"],
        /// The age keys for SOPS files. Without it, `agekeys` in the configuration folder.
        sops_age_key_file: Option<PathBuf> = (),
        /// The Vault to use: `server` and `auth`.
        vault: Map = map! {},
        /// Groups of `minions`, each with its own `vault_paths`, `gpg_keydir` and `age_key_file`.
        tenants: Map = map! {},
        /// The keys of the compiled pillar to decrypt, each alone or with the name of its renderer.
        decrypt_pillar: Value = list![],
        /// Separates the parts of those keys.
        decrypt_pillar_delimiter: String = ":",
        /// The renderer for those that name none.
        decrypt_pillar_default: String = "gpg",
        /// The renderers that may be named. Sylvite has `gpg`.
        decrypt_pillar_renderers: Vec<String> = list!["gpg"],
    }
}
