//! The sources for `ext_pillar`. An error in one is an error in the pillar, which stops a state run.

pub mod command;
pub mod encrypted;
pub mod file_tree;
pub mod vault;

use api::{Args, Context, Probe, Result};
use value::Map;
use value::merge::{self, Strategy};

/// What every source is told first.
#[derive(Args)]
struct Subject {
    /// The minion.
    minion_id: String,
    /// Its pillar so far.
    pillar: Map,
}

/// How the parts of one source combine.
#[derive(Args)]
struct Merging {
    /// A key to put the data under.
    nesting_key: Option<String>,
    /// In place of `pillar_source_merging_strategy`.
    merge_strategy: Option<String>,
    /// In place of `pillar_merge_lists`.
    merge_lists: Option<bool>,
}

impl Merging {
    fn combine(&self, cx: &Probe, parts: Vec<Map>) -> Result<Map> {
        let (config, mut all) = (cx.config(), Map::new());
        let name = self.merge_strategy.as_ref();
        let name = name.unwrap_or(&config.pillar.pillar_source_merging_strategy);
        let strategy = Strategy::named(name, &config.render.renderer)
            .context(|| format!("'{name}' is not a merging strategy"))?;
        let merge_lists = self.merge_lists.unwrap_or(config.pillar.pillar_merge_lists);
        parts.iter().for_each(|part| merge::merge_map(&mut all, part, strategy, merge_lists));
        Ok(self.nesting_key.iter().fold(all, |all, key| value::map! { key => all }))
    }
}
