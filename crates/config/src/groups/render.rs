use std::path::PathBuf;

use value::{Map, list, map};

use crate::setting::settings;

settings! {
    /// Rendering
    pub struct Render for Minion, Master {
        /// The pipe for SLS files that have no shebang line.
        renderer: String = "jinja|yaml",
        /// Renderers that are skipped in every pipe.
        renderer_blacklist: Vec<String> = list![],
        /// If any are listed, the only renderers that are not skipped.
        renderer_whitelist: Vec<String> = list![],
        /// Jinja's options, such as `trim_blocks`, for templates that are not SLS files.
        jinja_env: Map = map! {},
        /// Jinja's options for SLS files.
        jinja_sls_env: Map = map! {},
        /// The old way to set `trim_blocks` for all templates.
        jinja_trim_blocks: bool = false,
        /// The old way to set `lstrip_blocks` for all templates.
        jinja_lstrip_blocks: bool = false,
        /// Whether an undefined variable is empty, in place of being an error.
        allow_undefined: bool = false,
        /// The keyring of the `gpg` renderer. Without it, `gpgkeys` in the configuration folder.
        gpg_keydir: Option<PathBuf> = (),
        /// Whether a message that cannot be decrypted is an error, in place of being left as it is.
        gpg_decrypt_must_succeed: bool = true,
    }
}
