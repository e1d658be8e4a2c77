//! Plugs the crates together into contexts.

use std::sync::Arc;

use api::{Builtins, Ctx, Job, Kind, Module, Registry, Result, Services};
use config::Config;
use fileserver::LocalRoots;

#[rustfmt::skip]
pub static BUILTINS: &[(Kind, &[Module])] = &[
    (Kind::Module, modules::MODULES),
    (Kind::Module, engine::MODULES),
    (Kind::Module, render::MODULES),
    (Kind::State, states::MODULES),
    (Kind::Runner, runners::RUNNERS),
];

/// What a host can do with no other host: its own roots, grains and pillar.
pub fn local_services(config: &Arc<Config>) -> Result<Services> {
    Ok(Services {
        registry: Registry(vec![Arc::new(Builtins(BUILTINS))]),
        files: Arc::new(LocalRoots::files(config)?),
        // Owners: plug in `render`, `grains` and `pillar` here.
        ..Services::default()
    })
}

/// The context of a job on a minion, or of `salt-call`.
pub fn minion_context(config: Arc<Config>, job: Job) -> Result<Ctx> {
    let services = local_services(&config)?;
    Ok(Ctx::new(config, Arc::new(services), job))
}
