//! `service.*`: states for services. They reach the init system only through `service.*` functions.

mod boot;
mod mask;
mod run;

use api::{Args, Module, Probe, Result};

pub const MODULE: Module = Module::new(
    "service",
    &[
        boot::Disabled::STATE,
        boot::Enabled::STATE,
        mask::Masked::STATE,
        mask::Unmasked::STATE,
        run::Dead::STATE,
        run::Running::STATE,
    ],
);

/// Asks a function of the `service` module a question about one service.
fn is(cx: &Probe, question: &str, name: &str) -> Result<bool> {
    Ok(cx.query(&format!("service.{question}"), Args::new().arg(name))?.is_truthy())
}

fn unavailable(name: &str) -> String {
    format!("The named service {name} is not available")
}

/// What a dry run says of a service that an earlier state may be about to install.
fn not_yet_present(name: &str, done: &str) -> String {
    format!("Service {name} not present; if created in this state run, it would have been {done}")
}
