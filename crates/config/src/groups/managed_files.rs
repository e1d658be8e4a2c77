use crate::setting::settings;

settings! {
    /// Managed files
    pub struct ManagedFiles for Minion, Master {
        /// With `minion`, a file that a state replaces is first copied to `file_backup` in the cache.
        backup_mode: String = "",
        /// Hides the diffs of managed files.
        obfuscate_templates: bool = false,
    }
}
