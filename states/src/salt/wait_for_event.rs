//! `salt.wait_for_event`: holds an orchestration until events have been heard.

use std::time::{Duration, Instant};

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, OneOrMany, Value, repr};

/// Waits until an event with a matching tag has been heard for each of the given ids.
#[derive(Args)]
#[args(state = "salt.wait_for_event")]
pub struct WaitForEvent {
    /// A glob for the tag.
    name: String,
    /// The ids to wait for.
    id_list: OneOrMany<Value>,
    /// The field of the event, or of its `data`, that holds an id or a list of them.
    #[default("id")]
    event_id: String,
    /// Seconds after which the step fails.
    #[default(300)]
    timeout: Duration,
    /// Whose bus to listen to. Only `master` is supported.
    #[default("master")]
    node: String,
}

impl State for WaitForEvent {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        if self.node != "master" {
            bail!("Sylvite does not support 'node: {}' in 'salt.wait_for_event'", self.node);
        }
        let preview =
            Outcome::pending(format!("Orchestration would wait for event '{}'", self.name));
        Ok(Plan::change(preview, |cx| self.wait(cx)))
    }
}

impl WaitForEvent {
    fn wait(&self, cx: &Ctx) -> Result<Outcome> {
        let started = Instant::now();
        let mut events = cx.fleet()?.listen()?;
        let (mut awaited, mut seen) = (self.id_list.to_vec(), Vec::new());
        while !awaited.is_empty() {
            let Some((tag, data)) = events.next(Some(started + self.timeout))? else { break };
            if !pattern::glob::matches(&self.name, &tag) {
                continue;
            }
            for id in self.ids_in(&data) {
                seen.extend(awaited.iter().position(|it| it == id).map(|at| awaited.remove(at)));
            }
        }
        let seconds = repr::float(started.elapsed().as_secs_f64());
        let mut outcome = match awaited.is_empty() {
            true => Outcome::success(format!("All events seen in {seconds} seconds.")),
            false => Outcome::failure("Timeout value reached."),
        };
        if !seen.is_empty() {
            outcome.changes.insert("minions_seen", seen);
        }
        Ok(outcome)
    }

    fn ids_in<'a>(&self, event: &'a Map) -> &'a [Value] {
        let own = event.get(&self.event_id).filter(|id| !id.is_null());
        let ids = own.or_else(|| event.get("data")?.get(&self.event_id));
        ids.map_or(&[], |ids| ids.as_list().unwrap_or(std::slice::from_ref(ids)))
    }
}
