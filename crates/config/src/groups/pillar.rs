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
    }
}
