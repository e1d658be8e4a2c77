//! `survey.*`: groups minions by what they answer, to find the odd ones out.

use std::collections::HashMap;
use std::io::Write;

use api::{Args, Ctx, Module, Order, Result, function};
use host::diff as diffs;
use value::{Map, Value, map};

pub const MODULE: Module = Module::new("survey", &[DIFF, HASH]);

#[derive(Args)]
struct Survey {
    /// The minions to ask: a compound target.
    tgt: Value,
    /// The function to call.
    fun: String,
    /// Its positional arguments.
    #[rest]
    positional: Vec<Value>,
    /// `down` puts the largest pool first, and `up` the smallest.
    #[default("down")]
    survey_sort: String,
    /// How `tgt` is read.
    #[default("compound")]
    tgt_type: String,
    /// The function's keyword arguments.
    #[keywords]
    named: Map,
}

/// The minions that gave one answer.
struct Pool {
    minions: Vec<String>,
    result: String,
}

impl Survey {
    fn pools(self, cx: &Ctx) -> Result<Vec<Pool>> {
        let args = Args { positional: self.positional, named: self.named };
        let mut answers =
            crate::salt::answers(cx, &Order::new(self.tgt, &self.tgt_type, &self.fun, &args))?;
        answers.sort_keys();
        let mut by_result = HashMap::<String, Vec<String>>::new();
        for (minion, result) in answers {
            by_result.entry(result.to_string()).or_default().push(minion.to_string());
        }
        let mut pools: Vec<_> =
            by_result.into_iter().map(|(result, minions)| Pool { minions, result }).collect();
        pools.sort_by(|left, right| {
            let size = left.minions.len().cmp(&right.minions.len());
            let size = if self.survey_sort == "up" { size } else { size.reverse() };
            size.then_with(|| left.minions.cmp(&right.minions))
        });
        Ok(pools)
    }
}

impl From<Pool> for Value {
    fn from(pool: Pool) -> Self {
        map! { "pool" => pool.minions, "result" => pool.result }.into()
    }
}

/// Calls a function on minions, and returns each distinct result with the pool that gave it.
#[function("survey.hash")]
fn hash(cx: &Ctx, #[flatten] survey: Survey) -> Result<Vec<Pool>> {
    survey.pools(cx)
}

/// Like `survey.hash`, and prints how each pool's result differs from the first one's.
#[function("survey.diff")]
fn diff(cx: &Ctx, #[flatten] survey: Survey) -> Result<Vec<Pool>> {
    let pools = survey.pools(cx)?;
    let mut out = std::io::stdout().lock();
    for (index, pool) in pools.iter().enumerate() {
        writeln!(out, "minion pool :\n------------\n{}", Value::from(pool.minions.clone()))?;
        writeln!(out, "pool size :\n----------\n    {}", pool.minions.len())?;
        if index == 0 {
            writeln!(out, "pool result :\n------------\n    {}\n", pool.result)?;
            continue;
        }
        let (first, own) = (&pools[0].minions[0], &pool.minions[0]);
        let title = format!("differences from \"{first}\" results :");
        writeln!(out, "{title}\n{}", "-".repeat(title.len() - 1))?;
        let (old, new) = (format!("{}\n", pools[0].result), format!("{}\n", pool.result));
        writeln!(
            out,
            "{}\n",
            diffs::of_lines(&diffs::lines(&old), &diffs::lines(&new), (first, own)).concat()
        )?;
    }
    Ok(pools)
}
