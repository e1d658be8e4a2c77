//! Docker, through its engine's socket; Compose and Kubernetes, through their own programs.

mod data;
mod docker;
mod kubectl;

use api::Module;

pub static MODULES: &[Module] = &[docker::functions::MODULE];

pub static STATES: &[Module] = &[
    docker::compose::STATES,
    docker::container::STATES,
    docker::image::STATES,
    docker::network::STATES,
    docker::volume::STATES,
    kubectl::STATES,
];
