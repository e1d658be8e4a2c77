use value::Map;

use crate::setting::settings;

settings! {
    /// Commands, packages and services
    pub struct System for Minion, Master {
        /// Off, `cmd.run` and its kin use a shell in templates too, as on the command line.
        cmd_safe: bool = true,
        /// Commands that a job may not give to `cmd.*`, as globs. Pillar and grains can set it too.
        cmd_blacklist_glob: Vec<String> = (),
        /// The only commands that a job may give to `cmd.*`, as globs.
        cmd_whitelist_glob: Vec<String> = (),
        /// The provider for `pkg` or `service` where the guess is wrong, such as `pkg: yumpkg`.
        providers: Map = (),
    }
}
