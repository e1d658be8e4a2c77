//! Keeps the daemon's grains and pillar, which a worker collects for it.

use std::mem;
use std::process::Output;
use std::time::Duration;

use api::{Error, Result, bail};
use proto::event::Event;
use proto::message::{EventBatch, Request};
use value::msgpack::{self, Strings};
use value::{Map, Value, map};

use super::{Daemon, Input};
use crate::job::{Order, Task};

const RETRY_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    #[default]
    Idle,
    Running,
    /// Asked for again since it began, so its result may be out of date.
    Outdated {
        clean_cache: bool,
    },
}

fn read_facts(output: std::io::Result<Output>) -> Result<Map> {
    let output = output?;
    if !output.status.success() {
        bail!("the worker ended with {}", output.status);
    }
    Ok(msgpack::decode(&output.stdout, Strings::Strict)?.to()?)
}

impl Daemon {
    pub(super) fn refresh_all(&mut self, clean_cache: bool) {
        for peer in 0..self.peers.len() {
            match self.peers[peer].is_connected {
                true => self.refresh(peer, clean_cache),
                false => {
                    self.peers[peer].missed_refresh = true;
                    self.peers[peer].link.iter().for_each(|link| link.owes_refresh.set(true));
                }
            }
        }
    }

    pub(super) fn refresh(&mut self, peer: usize, clean_cache: bool) {
        let state = &mut self.peers[peer].refresh;
        if *state != Refresh::Idle {
            let clean_cache = clean_cache || *state == Refresh::Outdated { clean_cache: true };
            *state = Refresh::Outdated { clean_cache };
            return;
        }
        *state = Refresh::Running;
        let order =
            Order { grains: None, pillar: None, ..self.order(peer, Task::Refresh { clean_cache }) };
        if let Err(error) =
            self.spawn(&order, move |output| Input::Refreshed { peer, facts: read_facts(output) })
        {
            self.on_refreshed(peer, Err(error.into()));
        }
    }

    pub(super) fn on_refreshed(&mut self, peer: usize, facts: Result<Map>) {
        let state = mem::take(&mut self.peers[peer].refresh);
        if let (Refresh::Outdated { clean_cache }, true) = (state, self.peers[peer].is_new) {
            // These may be from the master before.
            return self.refresh(peer, clean_cache);
        }
        match facts.and_then(|facts| self.take_facts(peer, &facts)) {
            Ok(()) => self.on_new_facts(peer),
            Err(error) => {
                tracing::error!("Cannot refresh grains and pillar: {error}");
                self.remind(RETRY_PAUSE, Input::RetryRefresh { peer });
            }
        }
        if let Refresh::Outdated { clean_cache } = state {
            self.refresh(peer, clean_cache);
        }
        self.answer_if_settled();
    }

    pub(super) fn answer_if_settled(&mut self) {
        if self.peers.iter().all(|peer| peer.refresh == Refresh::Idle) {
            for tag in mem::take(&mut self.awaiting_refresh) {
                self.bus.fire(&Event::stamped(tag, map! { "complete" => true }));
            }
        }
    }

    fn take_facts(&mut self, peer: usize, facts: &Map) -> Result<()> {
        let part = |name| facts.get(name).and_then(Value::as_map).cloned();
        self.grains = part("grains");
        let pillar =
            part("pillar").ok_or_else(|| Error::new(facts.get_str("error").unwrap_or_default()))?;
        for error in pillar.get("_errors").and_then(Value::as_list).unwrap_or_default() {
            tracing::error!("Pillar: {error}");
        }
        self.peers[peer].secrets = mask::Noted::default();
        self.peers[peer].secrets.add(&Value::from(facts.get("secrets")).to()?);
        (self.peers[peer].pillar, self.peers[peer].missed_refresh) = (Some(pillar), false);
        Ok(())
    }

    fn on_new_facts(&mut self, peer: usize) {
        let complete = map! { "complete" => true };
        self.bus.fire(&Event::stamped("/salt/minion/minion_pillar_refresh_complete", complete));
        if mem::take(&mut self.peers[peer].is_new) {
            self.announce_start(peer);
            tracing::info!("Minion is ready to receive requests!");
            self.run_startup_states(peer);
            self.ask_for_open_jobs(peer, None);
            sys::memory::shed();
        }
        self.reload_routines();
        for job in mem::take(&mut self.peers[peer].held) {
            self.on_published(peer, job);
        }
    }

    fn announce_start(&self, peer: usize) {
        let Some(link) = &self.peers[peer].link else { return };
        let (id, settings) = (&self.config.common.id, &self.config.minion_jobs);
        let text = format!(
            "Minion {id} started at {}",
            jiff::ZonedDateTime::now().strftime("%a %b %e %H:%M:%S %Y")
        );
        let mut grains = self.grains.clone().unwrap_or_default();
        grains.retain(|name, _| {
            settings.start_event_grains.iter().any(|wanted| name == wanted.as_str())
        });
        let extra: Map = (!settings.start_event_grains.is_empty())
            .then_some(("grains", grains))
            .into_iter()
            .collect();
        let legacy = settings.enable_legacy_startup_events.then(|| "minion_start".to_string());
        for tag in legacy.into_iter().chain([format!("salt/minion/{id}/start")]) {
            let event = EventBatch::One {
                tag,
                data: text.as_str().into(),
                pretag: None,
                extra: extra.clone(),
            };
            link.post(Request::Events(event), None);
        }
    }
}
