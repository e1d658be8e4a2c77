//! `teardown=True`: makes of an orchestration another, which takes down what that one has built.

use std::collections::BTreeSet;

use api::{Context, Outline, Outlined, Result, bail};
use pattern::glob;
use value::{Map, OneOrMany, Value, list, map};

/// The arguments of a step that hold for its teardown too. A `subset` does not: nobody knows any
/// more which minions it chose.
const KEPT: &str = "tgt tgt_type saltenv pillar pillarenv test batch batch_wait max_fail timeout \
    expect_minions allow_fail fail_minions failhard retry queue concurrent parallel no_log ret \
    ret_config ret_kwargs";

/// High data with one `salt.state` for each step that has a `teardown`, last step first. Each
/// requires the teardown of all that was built on its step.
pub fn reversed(outline: &Outline) -> Result<Map> {
    let mut high = Map::new();
    // For each step, the IDs of the nearest teardowns above it.
    let mut above = vec![BTreeSet::<String>::new(); outline.0.len()];
    for (place, step) in outline.0.iter().enumerate().rev() {
        let mut nearest = std::mem::take(&mut above[place]);
        let (id, sls) = (step.text("__id__"), step.text("__sls__"));
        let names = teardown_of(step).context(|| format!("Step '{id}' in SLS '{sls}'"))?;
        if !names.is_empty() {
            // The entries of a `names` list share an ID.
            let id = if high.contains_key(&id) { format!("{id} ({place})") } else { id };
            high.insert(&id, declaration(step, names, &nearest, high.len()));
            nearest = [id].into();
        }
        for (need, _) in &step.needs {
            above[*need].extend(nearest.iter().cloned());
        }
    }
    if high.is_empty() {
        bail!("No step has a 'teardown' list, so there is nothing to tear down");
    }
    Ok(high)
}

fn teardown_of(step: &Outlined) -> Result<Vec<String>> {
    match (step.low.get("teardown"), step.function().as_str()) {
        (Some(names), "salt.state" | "salt.function") => {
            Ok(names.to::<OneOrMany<String>>().context(|| "teardown")?.to_vec())
        }
        // There it is an argument for the runner.
        (None, _) | (Some(Value::Bool(_)), "salt.runner") => Ok(Vec::new()),
        (Some(_), other) => bail!("'teardown' needs a step with minions, and {other} has none"),
    }
}

fn declaration(step: &Outlined, names: Vec<String>, after: &BTreeSet<String>, place: usize) -> Map {
    let kept = KEPT.split(' ').filter_map(|name| Some((name, step.low.get(name)?)));
    let mut arguments: Map = kept.collect();
    let after: Value = after.iter().map(|id| map! { "salt" => glob::escape(id) }).collect();
    arguments.extend(map! { "sls" => names, "require" => after, "order" => 10_000 + place });
    let mut block = list!["state"];
    if let Some(block) = block.as_list_mut() {
        block.extend(arguments.into_iter().map(|(name, value)| map! { name => value }.into()));
    }
    map! { "salt" => block, "__sls__" => step.low.get("__sls__"), "__env__" => step.low.get("__env__") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(id: &str, function: &str, teardown: Option<&str>, needs: &[usize]) -> Outlined {
        let mut low = map! { "state" => "salt", "fun" => function, "__id__" => id, "subset" => 1 };
        low.extend(teardown.map(|names| ("teardown", names)));
        Outlined { low, needs: needs.iter().map(|need| (*need, "require".into())).collect() }
    }

    #[test]
    fn requisites_are_turned_round_and_reach_through_steps_that_have_no_teardown() {
        let steps = vec![
            step("network", "state", Some("down"), &[]),
            step("wait", "wait_for_event", None, &[0]),
            step("web[1]", "state", Some("down"), &[1]),
            step("cron", "function", Some("down"), &[0]),
        ];
        let high = reversed(&Outline(steps)).unwrap();
        assert_eq!(high.keys().collect::<Value>(), list!["cron", "web[1]", "network"]);
        let after = list![map! { "salt" => "cron" }, map! { "salt" => "web[[]1]" }];
        let expected = list![
            "state",
            map! { "sls" => list!["down"] },
            map! { "require" => after },
            map! { "order" => 10_002 }
        ];
        assert_eq!(high.get("network").unwrap().get("salt"), Some(&expected));
    }

    #[test]
    fn a_teardown_that_cannot_run_is_refused() {
        let refusal = |step| reversed(&Outline(vec![step])).unwrap_err().to_string();
        assert!(refusal(step("a", "state", None, &[])).starts_with("No step has a 'teardown'"));
        assert!(refusal(step("a", "runner", Some("x"), &[])).ends_with("salt.runner has none"));
    }
}
