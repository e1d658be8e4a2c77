//! Plugs the crates together into contexts.

use std::sync::Arc;

use api::{Builtins, Ctx, Job, Kind, Module, Probe, Result, Services};
use client::{Client, login};
use config::{Config, Role};
use fileserver::{Backends, LocalRoots};
use python::{Keeper, Python};

#[rustfmt::skip]
pub static BUILTINS: &[(Kind, &[Module])] = &[
    (Kind::Module, modules::MODULES),
    (Kind::Module, admin::MODULES),
    (Kind::Module, containers::MODULES),
    (Kind::Module, databases::MODULES),
    (Kind::Module, languages::MODULES),
    (Kind::Module, engine::MODULES),
    (Kind::Module, render::MODULES),
    (Kind::Module, minion::MODULES),
    (Kind::Module, runners::MODULES),
    (Kind::Module, secrets::MODULES),
    (Kind::Module, x509::MODULES),
    (Kind::State, states::MODULES),
    (Kind::State, admin::STATES),
    (Kind::State, containers::STATES),
    (Kind::State, databases::STATES),
    (Kind::State, languages::STATES),
    (Kind::State, x509::STATES),
    (Kind::Runner, minion::RUNNERS),
    (Kind::Runner, runners::RUNNERS),
    (Kind::Runner, secrets::RUNNERS),
    (Kind::Pillar, secrets::PILLARS),
    (Kind::Wheel, master::wheel::MODULES),
];

/// What a host can do with no other host: its own roots, grains and pillar.
pub fn local_services(config: &Arc<Config>) -> Result<Services> {
    services_with(config, &python(config, Keeper::Services))
}

/// The same for a daemon, which must not hold on to an interpreter between jobs.
pub fn lasting_services(config: &Arc<Config>) -> Result<Services> {
    services_with(config, &python(config, Keeper::Job))
}

pub fn python(config: &Arc<Config>, keeper: Keeper) -> Python {
    Python::new(config.clone(), Builtins(BUILTINS), Arc::new(render::Renderer::default()), keeper)
}

fn services_with(config: &Arc<Config>, python: &Python) -> Result<Services> {
    Ok(Services {
        registry: python.registry(),
        files: Arc::new(Backends::new(config)?.view(None)),
        grains: Arc::new(grains::LocalGrains::new(config.clone()).with(Arc::new(python.clone()))),
        master: Some(master_beside),
        render: Arc::new(render::Renderer::default()),
        pillar: Arc::new(pillar::Compiler::new(Arc::new(LocalRoots::pillar(config)?))),
        ..Services::default()
    })
}

/// The context of `salt-call`, with its master unless the configuration does without one.
pub fn minion_context(config: Arc<Config>, job: Job) -> Result<(Ctx, minion::Caller)> {
    let mut services = local_services(&config)?;
    let caller = minion::Caller::new(&config, &mut services)?;
    Ok((Ctx::new(config, Arc::new(services), job), caller))
}

/// The context of a runner: the master's own id, grains, roots and pillar, and its minions.
pub fn master_context(config: Arc<Config>, job: Job) -> Result<Ctx> {
    let user = job.published.get_str("user").map_or_else(login::user, String::from);
    let ssh = Arc::new(ssh::Hosts::new(config.clone(), local_services, &user));
    let fleet = Arc::new(Client::new(config.clone(), user));
    let services = Services { fleet: Some(fleet), ssh: Some(ssh), ..local_services(&config)? };
    Ok(Ctx::new(config, Arc::new(services), job))
}

/// On a minion, that is the master whose configuration is in the same folder.
fn master_beside(cx: &Probe, job: Job) -> Result<Ctx> {
    if cx.config().role == Role::Master {
        return master_context(cx.config().clone(), job);
    }
    let file = cx.config().dir().join(Role::Master.name());
    let config = Config::load(Role::Master, &file, &value::Map::new())?;
    master_context(Arc::new(crate::cli::with_id(config)?), job)
}

/// Puts values in the place of the `sdb://` URIs among the settings.
pub fn resolve_sdb(config: Config) -> Result<Config> {
    if !config.given().values().any(secrets::mentions_sdb) {
        return Ok(config);
    }
    let registry = api::Registry(vec![Arc::new(Builtins(BUILTINS))]);
    let services = Arc::new(Services { registry, ..Services::default() });
    let cx = Ctx::new(Arc::new(config), services, Job::default());
    let resolved = secrets::resolve_settings(&cx)?;
    cx.job().shared::<mask::Noted>().keep();
    Ok(cx.config().with(&resolved)?)
}
