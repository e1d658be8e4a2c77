//! What jobs and other local programs ask of the daemon, as events on its bus.

use api::Result;
use proto::event::Event;
use proto::message::EventBatch;
use value::{Map, Value, map};

use super::Daemon;
use crate::local::{REPLY_TO, SETTLED};

impl Daemon {
    pub(super) fn on_event(&mut self, event: Event) {
        let Event { tag, data } = event;
        let is_set = |name| data.get(name).is_some_and(Value::is_truthy);
        match tag.as_str() {
            "pillar_refresh" | "grains_refresh" | "module_refresh" => {
                self.refresh_all(is_set("clean_cache"))
            }
            "beacons_refresh" => self.reload_routines(),
            "fire_master" => self.forward(&data),
            "environ_setenv" => self.set_environment(&data),
            "manage_schedule" => {
                let outcome = self.manage_schedule(&data);
                self.answer(&data, outcome);
            }
            "manage_beacons" => {
                let outcome = self.manage_beacons(&data);
                self.answer(&data, outcome);
            }
            SETTLED => {
                self.awaiting_refresh.extend(data.get_str(REPLY_TO).map(Into::into));
                self.answer_if_settled();
            }
            _ => {}
        }
    }

    fn answer(&self, question: &Map, outcome: Result<Map>) {
        let data = outcome.unwrap_or_else(|error| map! { "error" => error.to_string() });
        match question.get_str(REPLY_TO) {
            Some(tag) => self.bus.fire(&Event::stamped(tag, data)),
            None => data.get("error").iter().for_each(|error| tracing::error!("{error}")),
        }
    }

    fn forward(&self, request: &Map) {
        match request.get_str("tag") {
            Some(tag) => self.tell_masters(&EventBatch::one(tag, request.get("data"))),
            None => tracing::warn!("Ignored a fire_master event that names no tag"),
        }
    }

    fn set_environment(&mut self, request: &Map) {
        let is_set = |name| request.get(name).is_some_and(Value::is_truthy);
        if is_set("clear_all") {
            let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            self.environment = inherited.map(|name| (name, ())).collect();
        }
        for (name, value) in request.get("environ").and_then(Value::as_map).into_iter().flatten() {
            let value = match value {
                Value::Bool(false) if is_set("false_unsets") => Value::Null,
                Value::Bool(false) => "".into(),
                other => other.clone(),
            };
            // The kernel cannot pass these on, and every later job would fail to start.
            if !(name.to_string().contains(['=', '\0']) || value.to_string().contains('\0')) {
                self.environment.insert(name, value);
            }
        }
    }
}
