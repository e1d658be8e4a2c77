//! Starts, stops and removes a container that exists.

use std::time::Duration;

use api::{Context, Ctx, Result};
use value::Value;

use crate::data::Fields;
use crate::docker::engine::{Engine, escaped};

/// Seconds between the stop signal and `SIGKILL`, where nothing says otherwise.
const USUAL_GRACE: u32 = 10;

pub struct Container {
    engine: Engine,
    /// What `docker inspect` said when it was found.
    pub details: Value,
}

impl Container {
    pub fn find(engine: &Engine, name: &str) -> Result<Option<Self>> {
        Ok(engine.container(name)?.map(|details| Self { engine: engine.clone(), details }))
    }

    pub fn require(engine: &Engine, name: &str) -> Result<Self> {
        Self::find(engine, name)?.context(|| format!("Container '{name}' does not exist"))
    }

    pub fn id(&self) -> &str {
        self.details.text("Id")
    }

    pub fn name(&self) -> &str {
        self.details.text("Name").trim_start_matches('/')
    }

    /// `running`, `paused` or `stopped`, when it was found.
    pub fn state(&self) -> &'static str {
        match ["State/Paused", "State/Running"].map(|it| self.details.at(it).is_truthy()) {
            [true, _] => "paused",
            [_, true] => "running",
            _ => "stopped",
        }
    }

    /// `None` once it is gone.
    pub fn state_now(&self) -> Result<Option<&'static str>> {
        Ok(Self::find(&self.engine, self.id())?.map(|it| it.state()))
    }

    fn order(&self, cx: &Ctx, engine: &Engine, order: &str) -> Result<()> {
        engine.post(cx, &format!("/containers/{}/{order}", self.id()), ()).map(drop)
    }

    pub fn start(&self, cx: &Ctx) -> Result<()> {
        let order = if self.state_now()? == Some("paused") { "unpause" } else { "start" };
        let started = self.order(cx, &self.engine, order);
        started.context(|| format!("Failed to start container '{}'", self.name()))
    }

    pub fn stop(&self, cx: &Ctx, grace: Option<u32>) -> Result<()> {
        if self.state() == "paused" {
            self.order(cx, &self.engine, "unpause")?;
        }
        let own = self.details.at("Config/StopTimeout").to().ok();
        let grace = grace.or(own).unwrap_or(USUAL_GRACE);
        let engine = self.engine.allowing(Duration::from_secs(grace.into()));
        let stopped = self.order(cx, &engine, &format!("stop?t={grace}"));
        stopped.context(|| format!("Failed to stop container '{}'", self.name()))
    }

    pub fn restart(&self, cx: &Ctx, grace: u32) -> Result<()> {
        let engine = self.engine.allowing(Duration::from_secs(grace.into()));
        self.order(cx, &engine, &format!("restart?t={grace}"))
    }

    pub fn signal(&self, cx: &Ctx, signal: &str) -> Result<()> {
        let sent = self.order(cx, &self.engine, &format!("kill?signal={}", escaped(signal)));
        sent.context(|| "Failed to signal container")
    }

    pub fn rename(&self, cx: &Ctx, name: &str) -> Result<()> {
        self.order(cx, &self.engine, &format!("rename?name={}", escaped(name)))
    }

    /// Kills it if it runs. Its volumes stay.
    pub fn remove(&self, cx: &Ctx) -> Result<()> {
        let path = format!("/containers/{}?force=1", self.id());
        let Err(error) = self.engine.delete(cx, &path) else { return Ok(()) };
        // With `auto_remove`, the engine may be ahead of us.
        match Self::find(&self.engine, self.id())? {
            Some(left) if left.details.text("State/Status") != "removing" => {
                Err(error.prefixed(format!("Failed to remove container '{}'", self.name())))
            }
            _ => Ok(()),
        }
    }
}
