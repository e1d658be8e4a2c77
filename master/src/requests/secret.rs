//! Reads a secret from Vault for a minion, which so needs no token of its own.

use api::{Args, Result, bail};
use proto::message::REFUSAL;
use value::{Map, Value, map};

use super::Caller;
use crate::master::Master;

/// It blocks.
pub fn read(master: &Master, caller: &Caller, path: &str) -> Value {
    let reply = try_read(master, caller, path).map(|secret| map! { "secret" => secret });
    let refuse = |error: api::Error| {
        tracing::warn!("{} was not given a secret. {error}", caller.member.id);
        map! { REFUSAL => error.to_string() }
    };
    reply.unwrap_or_else(refuse).into()
}

fn try_read(master: &Master, caller: &Caller, path: &str) -> Result<Value> {
    let has_paths = |tenant: &Value| tenant.get("vault_paths").is_some_and(Value::is_truthy);
    if !caller.opened.is_native() {
        bail!("The master reads secrets only for minions in native mode");
    }
    // Otherwise any minion could read all that the master can.
    if !master.config.secrets.tenants.values().any(has_paths) {
        bail!("The master reads secrets for minions only under the vault_paths of its 'tenants'");
    }
    let cx = master.wiring.pillar_context(&caller.member.id, Map::new())?;
    let secret = cx.call("vault.read_secret", Args::new().arg(path).with("default", ()))?;
    caller.member.secrets.lock().extend(&cx.job().secrets_in(&secret));
    Ok(secret)
}
