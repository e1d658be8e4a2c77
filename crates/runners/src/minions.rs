//! What the master knows of its minions without asking them.

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use api::{Module, Probe, Result, function};
use store::{Bank, KeyDir, Store, SyndicDir};
use target::{Options, Target};
use value::{Map, Value, map};

pub(crate) const MATCH_MODULE: Module = Module::new("match", &[COMPOUND_MATCHES]);

#[derive(Default)]
struct OpenStore(OnceLock<Arc<dyn Store>>);

/// The master's store, opened once in a job.
pub(crate) fn store(cx: &Probe) -> Result<Arc<dyn Store>> {
    let open = cx.job().shared::<OpenStore>();
    if let Some(store) = open.0.get() {
        return Ok(store.clone());
    }
    let store = store::open(cx.config())?;
    Ok(open.0.get_or_init(|| store).clone())
}

/// Those with a key here, and those below the syndics that have one.
pub(crate) fn accepted(cx: &Probe) -> Result<Vec<String>> {
    let (mut ids, below) = own_and_below(cx)?;
    ids.extend(below);
    ids.sort_by_cached_key(|id| (id.to_lowercase(), id.clone()));
    ids.dedup();
    Ok(ids)
}

fn own_and_below(cx: &Probe) -> Result<(Vec<String>, Vec<String>)> {
    let (config, mut below) = (cx.config(), Vec::new());
    let mut own = KeyDir::new(&config.common.pki_dir).accepted()?;
    let syndics = config.tiers.order_masters.then(|| SyndicDir::of(config).all()).transpose()?;
    for (syndic, record) in syndics.into_iter().flatten() {
        if own.contains(&syndic) {
            own.retain(|id| *id != syndic || record.is_minion);
            below.extend(record.minions.iter().map(|(id, _)| id.to_string()));
        }
    }
    Ok((own.iter().map(ToString::to_string).collect(), below))
}

/// A minion's cached grains or pillar, or `None` if it has never reported.
pub(crate) fn cached(cx: &Probe, minion: &str, bank: Bank) -> Result<Option<Map>> {
    Ok(store(cx)?.minion_data(minion, bank)?.map(|packed| packed.unpack()))
}

/// The accepted minions that a target matches, going by their cached grains and pillar.
pub fn matching(
    cx: &Probe,
    tgt: &Value,
    tgt_type: &str,
    delimiter: Option<&str>,
) -> Result<Vec<String>> {
    let nodegroups = Some(&cx.config().common.nodegroups);
    let options = Options { delimiter, nodegroups };
    let target = Target::parse(tgt, tgt_type, &options)?;
    // Of those below we have no pillar.
    let mut minions = if target.needs_pillar() { own_and_below(cx)?.0 } else { accepted(cx)? };
    minions.retain(|id| target.matches(&Known { cx, id, grains: OnceCell::new() }));
    Ok(minions)
}

/// A target with the usual delimiter.
#[derive(api::Args)]
pub(crate) struct Selection {
    /// The minions that are meant.
    tgt: Value,
    /// How `tgt` is read.
    #[default("glob")]
    tgt_type: String,
}

impl Selection {
    pub fn new(tgt: impl Into<Value>, tgt_type: &str) -> Self {
        Self { tgt: tgt.into(), tgt_type: tgt_type.into() }
    }

    pub fn minions(&self, cx: &Probe) -> Result<Vec<String>> {
        matching(cx, &self.tgt, &self.tgt_type, None)
    }
}

struct Known<'a> {
    cx: &'a Probe,
    id: &'a str,
    grains: OnceCell<Map>,
}

impl Known<'_> {
    fn bank(&self, bank: Bank) -> Map {
        let found = cached(self.cx, self.id, bank);
        found.inspect_err(|error| tracing::error!("{error}")).ok().flatten().unwrap_or_default()
    }
}

impl target::Minion for Known<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains(&self) -> Map {
        self.grains.get_or_init(|| self.bank(Bank::Grains)).clone()
    }

    fn pillar(&self) -> Map {
        self.bank(Bank::Pillar)
    }
}

/// Returns `{res: minion_id}` if a compound target matches that minion, and else `{res: False}`.
/// Pillar values must match exactly, so that a minion that may call this cannot guess them.
#[function("match.compound_matches")]
fn compound_matches(cx: &Probe, expr: Value, minion_id: String) -> Result<Map> {
    let matched = Selection::new(expr, "compound_pillar_exact").minions(cx)?.contains(&minion_id);
    Ok(map! { "res" => if matched { minion_id.into() } else { Value::from(false) } })
}
