use value::{Value, list, map};

use super::Roots;
use crate::setting::settings;

settings! {
    /// Pillar
    pub struct Pillar for Minion, Master {
        /// The folders of each pillar environment.
        pillar_roots: Roots = map! { "base" => list!["/srv/pillar", "/srv/spm/pillar"] },
        /// The only environment that pillar comes from. Without it, all are merged.
        pillarenv: Option<String> = (),
        /// Whether a run that names a `saltenv` takes its pillar from the environment of that name.
        pillarenv_from_saltenv: bool = false,
        /// How pillar files combine: `smart`, `recurse`, `aggregate`, `overwrite` or `none`.
        pillar_source_merging_strategy: String = "smart",
        /// Whether an included pillar file wins over the file that includes it.
        pillar_includes_override_sls: bool = false,
        /// Whether the reason why a pillar file does not render, which may quote secrets, goes only
        /// to the log and not to the minion.
        pillar_safe_render_error: bool = true,
        /// Whether every minion's pillar holds the master's settings, under `master`.
        pillar_opts: bool = false,
        /// External sources of pillar, each as its name with its arguments.
        ext_pillar: Vec<Value> = (),
        /// Whether they are merged before the pillar files, which can then read and override them.
        ext_pillar_first: bool = false,
        /// The sources in `ext_pillar` to leave out.
        exclude_ext_pillar: Vec<String> = (),
        /// Whether merging joins lists, in place of replacing them.
        pillar_merge_lists: bool = false,
        /// Whether `pillar.*` functions mask their values on the command line.
        pillar_mask_output: bool = true,
        /// Whether `pillar.get` fails for a missing key when it has no default.
        pillar_raise_on_missing: bool = false,
    }
}
