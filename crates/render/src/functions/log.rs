//! `log.*`: messages from templates.

use api::{Args, Module, Probe, Result, function};
use value::Value;

use crate::call::Call;
use crate::eval::Vm;
use crate::fault::Res;
use crate::obj::Obj;

pub const MODULE: Module = Module::new(
    "log",
    &[DEBUG, INFO, WARNING, ERROR, ERROR.alias("log.critical"), ERROR.alias("log.exception")],
);

/// Logs a message for debugging.
#[function("log.debug")]
fn debug(_: &Probe, message: Value) -> Result<bool> {
    tracing::debug!("{message}");
    Ok(true)
}

/// Logs a message as information.
#[function("log.info")]
fn info(_: &Probe, message: Value) -> Result<bool> {
    tracing::info!("{message}");
    Ok(true)
}

/// Logs a warning.
#[function("log.warning")]
fn warning(_: &Probe, message: Value) -> Result<bool> {
    tracing::warn!("{message}");
    Ok(true)
}

/// Logs an error.
#[function("log.error")]
fn error(_: &Probe, message: Value) -> Result<bool> {
    tracing::error!("{message}");
    Ok(true)
}

/// A template can log anything, even what is undefined or is not data.
pub fn live(vm: &Vm, call: &Call<'_>) -> Res<Option<Obj>> {
    let message = call.clone().one("message")?;
    let message = message.to_value_or(&|other| other.repr().map(Value::from))?;
    Ok(Some(vm.cx.call(call.name, Args::new().arg(message))?.into()))
}
