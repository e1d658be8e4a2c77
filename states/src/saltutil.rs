//! `saltutil.sync_*` as states, which trees put before anything that needs a custom module.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value, map};

fn plan<'a>(function: &'static str, options: &'a Map) -> Plan<'a> {
    Plan::change(Outcome::pending(format!("{function} would have been run")), move |cx| {
        let kind = function.trim_start_matches("saltutil.sync_");
        let (mut changes, comment) = match cx.call(function, options.clone().into())? {
            Value::Map(by_kind) => (by_kind, "Sync performed".into()),
            synced => (map! { kind => synced }, format!("Updated {kind}.")),
        };
        changes.retain(|_, synced| synced.is_truthy());
        let comment = if changes.is_empty() { "No updates to sync".into() } else { comment };
        Ok(Outcome::success(comment).with_changes(changes))
    })
}

macro_rules! syncs {
    ($($state:ident $name:literal,)+) => {
        pub const MODULE: Module = Module::new("saltutil", &[$($state::STATE),+]);

        $(
            /// Calls the function of the same name, and reports the modules that it synced.
            #[derive(Args)]
            #[args(state = $name)]
            struct $state {
                /// Only names the state.
                #[name("name")]
                _name: String,
                /// The function's arguments.
                #[keywords]
                options: Map,
            }

            impl State for $state {
                fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
                    Ok(plan($name, &self.options))
                }
            }
        )+
    };
}

syncs! {
    All "saltutil.sync_all",
    Beacons "saltutil.sync_beacons",
    Engines "saltutil.sync_engines",
    Grains "saltutil.sync_grains",
    Modules "saltutil.sync_modules",
    Output "saltutil.sync_output",
    Pillar "saltutil.sync_pillar",
    Renderers "saltutil.sync_renderers",
    Returners "saltutil.sync_returners",
    States "saltutil.sync_states",
    Utils "saltutil.sync_utils",
}
