//! `drift.report`: how far minions are from their highstates.

use api::{Answer, Args, Batch, BatchSize, Ctx, Module, Order, Result, bail, function};
use value::{Map, Value, map};

pub const MODULE: Module = Module::new("drift", &[REPORT]);

const IN_SYNC: &str = "in sync";

/// Makes a dry run of the highstate on minions, `batch` at a time. For each it returns a `status`
/// (`in sync`, `drifted`, `failed` or `silent`), what was last `applied`, and the states that
/// `would_change` or `would_fail`. Unless all are in sync, it fails. Other keyword arguments, such
/// as `saltenv`, are the highstate's.
#[function("drift.report")]
fn report(
    cx: &Ctx,
    #[default("*")] tgt: Value,
    #[default("glob")] tgt_type: String,
    batch: Option<BatchSize>,
    #[keywords] mut options: Map,
) -> Result<Map> {
    options.insert("test", true);
    options.get_or_insert("queue", true);
    let batch = batch.map(|size| Batch { size, wait: Default::default(), failhard: false });
    let dry_run = Order { batch, ..Order::new(tgt, &tgt_type, "state.highstate", &options.into()) };
    let dry_runs = cx.fleet()?.gather(&dry_run)?;
    if dry_runs.answers.is_empty() && dry_runs.absent.is_empty() {
        bail!("No minions matched the target");
    }
    let applied = last_applied(cx, dry_runs.answers.keys().collect())?;
    let mut report = Map::new();
    for (minion, answer) in &dry_runs.answers {
        let mut entry = judge(&answer.value);
        entry.insert("applied", applied.get(minion.as_str()));
        report.insert(minion, entry);
    }
    let silent = |(minion, fate): (&String, &api::Fate)| {
        (minion.clone(), map! { "status" => "silent", "comment" => &fate.comment })
    };
    report.extend(dry_runs.fates.iter().map(silent));
    report.sort_keys();
    let is_in_sync = |entry: &Value| entry.get("status").is_some_and(|status| *status == IN_SYNC);
    cx.job().set_retcode((!report.values().all(is_in_sync)).into());
    Ok(report)
}

/// Salt's minions keep no such record.
fn last_applied(cx: &Ctx, minions: Value) -> Result<Map> {
    if !minions.is_truthy() {
        return Ok(Map::new());
    }
    let order = Order::new(minions, "list", "state.last_applied", &Args::new());
    let answers = cx.fleet()?.gather(&order)?.answers.into_values();
    let record = |it: Answer| it.value.as_map().is_some().then_some((it.minion, it.value));
    Ok(answers.filter_map(record).collect())
}

fn judge(results: &Value) -> Map {
    let Some(results) = results.as_map() else {
        return map! { "status" => "failed", "comment" => results };
    };
    let mut states = Vec::from_iter(results);
    states.sort_by_key(|(_, result)| result.get("__run_num__").and_then(Value::as_int));
    let (mut changing, mut failing) = (Vec::new(), Vec::new());
    for (tag, result) in states {
        let changes = result.get("changes").filter(|changes| changes.is_truthy());
        let list = match result.get("result").and_then(Value::as_bool) {
            Some(false) => &mut failing,
            Some(true) if changes.is_none() => continue,
            _ => &mut changing,
        };
        let tag = tag.to_string();
        let (module, function) = (tag.split("_|-").next(), tag.rsplit("_|-").next());
        let mut state = map! {
            "id" => result.get("__id__"),
            "function" => format!("{}.{}", module.unwrap_or_default(), function.unwrap_or_default()),
            "comment" => result.get("comment"),
        };
        state.extend(changes.map(|changes| ("changes", changes)));
        list.push(state);
    }
    let status = match (changing.is_empty(), failing.is_empty()) {
        (_, false) => "failed",
        (false, true) => "drifted",
        (true, true) => IN_SYNC,
    };
    let mut entry =
        map! { "status" => status, "would_change" => changing, "would_fail" => failing };
    entry.retain(|_, value| value.is_truthy());
    entry
}
