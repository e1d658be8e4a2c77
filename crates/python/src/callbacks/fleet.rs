//! What `salt.client` and its kin ask: about other minions, the master and the daemons' settings.

use api::{Ctx, Job, Order, Result};
use value::{Map, Value, map};

use super::Question;

pub fn read_config(cx: &Ctx, question: &Question) -> Result<Map> {
    let role = if question.get("master")? { config::Role::Master } else { config::Role::Minion };
    let path: Option<std::path::PathBuf> = question.get("path")?;
    let path = path.unwrap_or_else(|| cx.config().dir().join(role.name()));
    Ok(config::Config::load(role, &path, &Map::new())?.opts().clone())
}

/// Matches a target against the id and the grains that a module chooses.
pub fn matches(cx: &Ctx, question: &Question) -> Result<Value> {
    let (grains, id): (Option<Map>, Option<String>) =
        (question.get("grains")?, question.get("id")?);
    let mut cx = cx.clone();
    if let Some(grains) = grains {
        cx = cx.with_services(|services| services.grains = std::sync::Arc::new(grains));
    }
    if let Some(id) = id {
        cx = cx.with_config(cx.config().with(&map! { "id" => id })?.into());
    }
    cx.call(&format!("match.{}", question.get::<String>("matcher")?), question.args()?)
}

/// Gives each minion's answer, or without `wait` the job's id.
pub fn publish(cx: &Ctx, question: &Question) -> Result<Value> {
    let (tgt_type, fun): (String, String) = (question.get("tgt_type")?, question.get("fun")?);
    let mut order = Order::new(question.get::<Value>("tgt")?, &tgt_type, &fun, &question.args()?);
    (order.timeout, order.returners) = (question.get("timeout")?, question.get("ret")?);
    let master = if cx.fleet().is_ok() { cx.clone() } else { cx.on_master(Job::default())? };
    if !question.get::<bool>("wait")? {
        return Ok(master.fleet()?.send(&order)?.into());
    }
    let gathered = master.fleet()?.gather(&order)?;
    let absent = gathered.absent.iter().map(|minion| (minion, Value::Null));
    let answers = gathered.answers.iter().map(|(minion, it)| (minion, it.to_map().into()));
    Ok(Value::Map(answers.chain(absent).collect()))
}

/// Calls a runner or a wheel function from a module that is not itself a runner.
pub fn call_on_master(cx: &Ctx, question: &Question) -> Result<Value> {
    let master = if cx.fleet().is_ok() { cx.clone() } else { cx.on_master(Job::default())? };
    master.call_kind(question.kind()?, &question.get::<String>("name")?, question.args()?)
}

pub fn report_progress(cx: &Ctx, question: &Question) -> Result<()> {
    let (suffix, data): (String, Map) = (question.get("tag")?, question.get("data")?);
    cx.job().shared::<api::Onlooker>().show(&data);
    // A runner works without the daemon, so nobody listening is no error.
    _ = cx.fleet()?.fire(&format!("salt/run/{}/{suffix}", cx.job().jid), data);
    Ok(())
}
