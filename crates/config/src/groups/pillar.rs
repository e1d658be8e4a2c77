use value::{list, map};

use super::Roots;
use crate::setting::settings;

settings! {
    /// Pillar
    pub struct Pillar for Minion, Master {
        /// The folders of each pillar environment.
        pillar_roots: Roots = map! { "base" => list!["/srv/pillar", "/srv/spm/pillar"] },
        /// The only environment that pillar comes from. Without it, all are merged.
        pillarenv: Option<String> = (),
        /// Whether merging joins lists, in place of replacing them.
        pillar_merge_lists: bool = false,
        /// Whether `pillar.*` functions mask their values on the command line.
        pillar_mask_output: bool = true,
        /// Whether `pillar.get` fails for a missing key when it has no default.
        pillar_raise_on_missing: bool = false,
    }
}
