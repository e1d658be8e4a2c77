use value::Map;

use crate::setting::settings;

settings! {
    /// Grains
    pub struct Grains for Minion, Master {
        /// Grains of your own. They win over the `grains` file, which wins over what is collected.
        grains: Map = (),
        /// Merges your grains into collected dictionaries, rather than replacing those.
        grains_deep_merge: bool = false,
        /// Grains to leave out, as globs or regular expressions.
        grains_blacklist: Vec<String> = (),
        /// Looks up the names of this host's addresses for the `fqdns` grain.
        enable_fqdns_grains: bool = true,
        /// Asks `lspci` for the `gpus` grain.
        enable_gpu_grains: bool = true,
        /// Lets grains run `lspci` at all.
        enable_lspci: bool = true,
    }
}
