//! `saltutil.sync_*` as states, which trees put before anything that needs a custom module.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use value::Map;

fn plan<'a>(function: &'static str, options: &'a Map) -> Plan<'a> {
    Plan::change(Outcome::pending(format!("{function} would have been run")), move |cx| {
        cx.call(function, options.clone().into())?;
        Ok(Outcome::success("No updates to sync"))
    })
}

macro_rules! syncs {
    ($($state:ident $name:literal,)+) => {
        pub const MODULE: Module = Module::new("saltutil", &[$($state::STATE),+]);

        $(
            /// Calls the function of the same name, and fails if the tree has such custom modules.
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
