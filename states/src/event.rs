//! `event.*`: sending an event to the master as a step of a state run.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value, map};

pub const MODULE: Module = Module::new(
    "event",
    &[
        Send::STATE,
        Send::STATE.alias("event.fire_master"),
        Wait::STATE,
        Wait::STATE.alias("event.watch"),
    ],
);

#[derive(Args)]
struct Message {
    /// The event's tag.
    name: String,
    /// Its data.
    #[default]
    data: Value,
    /// Shows the tag and the data as changes.
    #[default(true)]
    show_changed: bool,
    /// More data, or `with_env`, `with_grains` and `with_pillar` as for the function.
    #[keywords]
    more: Map,
}

impl Message {
    fn sending(&self) -> Plan<'_> {
        let changes = if self.show_changed {
            map! { "tag" => &self.name, "data" => &self.data }
        } else {
            Map::new()
        };
        Plan::change(
            Outcome::pending("Event would have been fired").with_changes(changes.clone()),
            |cx| {
                let args = Args::from(self.more.clone()).arg(&self.name).arg(&self.data);
                let sent = cx.call("event.send", args)?.is_truthy();
                Ok(Outcome::new(Some(sent), "Event fired").with_changes(changes))
            },
        )
    }
}

/// Sends an event to the master on every run.
#[derive(Args)]
#[args(state = "event.send")]
struct Send {
    #[flatten]
    message: Message,
}

impl State for Send {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(self.message.sending())
    }
}

/// Sends an event to the master only when a watched state has changed.
#[derive(Args)]
#[args(state = "event.wait")]
struct Wait {
    #[flatten]
    message: Message,
}

impl State for Wait {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::satisfied(""))
    }

    fn on_watch(&self, _: &Probe) -> Result<Option<Plan<'_>>> {
        Ok(Some(self.message.sending()))
    }
}
