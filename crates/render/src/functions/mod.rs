//! Execution functions that belong with templates.
//!
//! Some of them, and a few from elsewhere, keep their arguments' identity in Salt: they write into
//! a dict, or return the very list that pillar holds. A template gets their live forms.

pub mod defaults;
pub mod log;
mod lookups;
mod mergers;
mod serializers;
pub mod slsutil;

use api::Args;
pub use lookups::{follow, merged_over};
use value::Value;

use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Fault, Res};
use crate::obj::Obj;

/// `None` where the plain function gives the same result.
pub fn call_live(vm: &Vm, call: &Call<'_>) -> Res<Option<Obj>> {
    let on_objects = match call.name {
        "pillar.get" => return lookups::pillar_get(vm, call.clone()),
        "config.get" => return lookups::config_get(vm, call.clone()),
        "grains.get" => return lookups::grains_get(vm, call.clone()),
        "grains.filter_by" => return lookups::filter_by(vm, call.clone()).map(Some),
        "defaults.merge" => mergers::merge_defaults,
        "defaults.update" => mergers::update_defaults,
        "defaults.deepcopy" => mergers::deep_copy,
        "slsutil.update" => mergers::update,
        "slsutil.merge" => mergers::merge,
        "slsutil.merge_all" => mergers::merge_all,
        "slsutil.serialize" => serializers::serialize,
        name if name.starts_with("log.") => return log::live(vm, call),
        _ => return Ok(None),
    };
    on_objects(call.clone()).map(Some)
}

/// Serves a call from outside any template with a function's live form.
fn on_values(name: &str, function: fn(Call<'_>) -> Res<Obj>, args: Args) -> api::Result<Value> {
    function(Call::from_args(name, args)).and_then(|it| it.to_value()).map_err(Fault::into_error)
}
