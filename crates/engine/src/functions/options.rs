//! The arguments that `state.*` functions share.

use api::Args;
use value::{ConvertError, FromValue, Map, Value};

use crate::lock::Queue;

/// What a tree is compiled with.
#[derive(Args, Clone, Default)]
#[args(unsupported("localconfig", "pillar_enc"), inert("env"))]
pub struct Inputs {
    /// The environment that SLS files come from.
    pub saltenv: Option<String>,
    /// The only environment that pillar comes from.
    pub pillarenv: Option<String>,
    /// Data to merge over the pillar.
    pub pillar: Option<Map>,
    /// Goes on even if the pillar has errors.
    pub force: bool,
}

/// How states are run.
#[derive(Args, Clone, Default)]
pub struct Manner {
    /// Runs even while another state run is under way.
    pub concurrent: bool,
    /// Calls no state, and reports success for each.
    pub mock: bool,
    /// Leaves out the results of states that had nothing to do.
    pub terse: bool,
    /// The orchestration that this run is a part of.
    pub orchestration_jid: Option<String>,
}

/// Everything that a function says about one run.
#[derive(Clone, Default)]
pub struct Options {
    pub test: Option<bool>,
    pub queue: Option<Queue>,
    pub state_events: Option<bool>,
    pub inputs: Inputs,
    pub manner: Manner,
}

/// Where a run's high data is kept.
#[derive(Args)]
pub struct Cache {
    /// Runs the high data of the last run again, and renders nothing.
    pub cache: bool,
    /// The name under which the high data is kept.
    #[default("highstate")]
    pub cache_name: String,
}

/// A list, or text with commas between its items.
#[derive(Clone, Default)]
pub struct Names(pub Vec<String>);

impl FromValue for Names {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        items(value).into_iter().map(String::from_value).collect::<Result<_, _>>().map(Self)
    }
}

/// The items of a list, or of text with commas between them.
pub fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::List(items) | Value::Tuple(items) => items.to_vec(),
        Value::Str(text) => {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Value::from).collect()
        }
        one => vec![one],
    }
}
