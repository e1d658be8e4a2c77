//! `selinux.*` and its states.

mod boolean;
mod context;
mod mode;
mod module;
mod port;

use api::{Function, Module, Probe, Result};
use host::process::Command;

#[rustfmt::skip]
pub const MODULE: Module = table(&[
    boolean::GETSEBOOL, boolean::LIST_SEBOOL, boolean::SETSEBOOL, boolean::SETSEBOOLS,
    context::FCONTEXT_ADD_POLICY, context::FCONTEXT_APPLY_POLICY, context::FCONTEXT_DELETE_POLICY,
    context::FCONTEXT_GET_POLICY, context::FCONTEXT_POLICY_IS_APPLIED, context::FILETYPE_ID_TO_STRING,
    mode::GETCONFIG, mode::GETENFORCE, mode::SELINUX_FS_PATH, mode::SETENFORCE,
    module::GETSEMOD, module::INSTALL_SEMOD, module::LIST_SEMOD, module::REMOVE_SEMOD, module::SETSEMOD,
    port::PORT_ADD_POLICY, port::PORT_DELETE_POLICY, port::PORT_GET_POLICY, port::PORT_MODIFY_POLICY,
]);

#[rustfmt::skip]
pub const STATES: Module = table(&[
    boolean::Boolean::STATE,
    context::Absent::STATE, context::Applied::STATE, context::Present::STATE,
    mode::InMode::STATE,
    module::Install::STATE, module::Managed::STATE, module::Remove::STATE,
    port::Absent::STATE, port::Present::STATE,
]);

const fn table(functions: &'static [Function]) -> Module {
    Module::new("selinux", functions).available_if(|cx| host::survey::needs(cx, "semanage"))
}

/// What `semanage` has of one kind, without a heading.
fn listing(cx: &Probe, kind: &str) -> Result<String> {
    Ok(Command::new("semanage").args([kind, "--list", "--noheading"]).query(cx)?.check()?.text())
}

fn on_or_off(value: &value::Value) -> Option<bool> {
    match value.to_string().to_lowercase().as_str() {
        "1" | "on" | "yes" | "true" | "enabled" => Some(true),
        "0" | "off" | "no" | "false" | "disabled" => Some(false),
        _ => None,
    }
}
