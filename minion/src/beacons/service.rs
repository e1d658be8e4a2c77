//! The `service` beacon: whether services are running.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use api::{Args, Context, Ctx, Result, bail};
use value::{Map, Value, map};

use super::{Beacon, setting, warn_of_unknown};

const SETTINGS: &[&str] = &[
    "delay",
    "emitatstartup",
    "is_running_state",
    "onchangeonly",
    "oncleanshutdown",
    "uncleanshutdown",
];

struct Services(Vec<Service>);

#[derive(Default)]
struct Service {
    name: String,
    on_change_only: bool,
    emits_at_startup: bool,
    /// How long a change must last to be reported.
    delay: Duration,
    /// Reports only this state.
    wanted: Option<bool>,
    /// A file that a service leaves behind when it crashes.
    leftover: Option<PathBuf>,
    last: Option<bool>,
    unreported_since: Option<Instant>,
}

pub fn build(settings: &Map) -> Result<Box<dyn Beacon>> {
    let services: Map = setting(settings, "services")?;
    if services.is_empty() {
        bail!("'services' names no service");
    }
    let read = |(name, written): (&Value, &Value)| {
        Service::new(name, written).context(|| format!("'{name}'"))
    };
    Ok(Box::new(Services(services.iter().map(read).collect::<Result<_>>()?)))
}

impl Service {
    fn new(name: &Value, written: &Value) -> Result<Self> {
        let (name, settings): (String, Map) = (name.to()?, written.to()?);
        warn_of_unknown(&name, &settings, Some(SETTINGS));
        Ok(Self {
            name,
            on_change_only: setting(&settings, "onchangeonly")?,
            emits_at_startup: setting::<Option<_>>(&settings, "emitatstartup")?.unwrap_or(true),
            delay: setting::<Option<_>>(&settings, "delay")?.unwrap_or_default(),
            wanted: setting(&settings, "is_running_state")?,
            leftover: setting(&settings, "uncleanshutdown")?,
            ..Self::default()
        })
    }

    fn is_news(&mut self, running: bool, now: Instant) -> bool {
        if self.last.replace(running).map_or(self.emits_at_startup, |last| last != running) {
            self.unreported_since = Some(now);
        }
        let has_lasted =
            self.unreported_since.take_if(|since| now - *since >= self.delay).is_some();
        (has_lasted || !self.on_change_only) && self.wanted.is_none_or(|wanted| wanted == running)
    }
}

impl Beacon for Services {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        let mut events = Vec::new();
        for service in &mut self.0 {
            let running = cx.call("service.status", Args::new().arg(&service.name))?.is_truthy();
            if service.is_news(running, Instant::now()) {
                let mut state = map! { "running" => running };
                let leftover = service.leftover.as_ref().filter(|_| !running);
                state.extend(leftover.map(|file| ("uncleanshutdown", file.exists())));
                events.push(map! { &service.name => state, "service_name" => &service.name, "tag" => &service.name });
            }
        }
        Ok(events)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Looks once a second.
    fn news(settings: Map, states: &str) -> String {
        let (mut service, start) =
            (Service::new(&"a".into(), &settings.into()).unwrap(), Instant::now());
        let look =
            |(second, state)| service.is_news(state == '1', start + Duration::from_secs(second));
        (0..).zip(states.chars()).map(look).map(|is_news| if is_news { '!' } else { '.' }).collect()
    }

    #[test]
    fn changes_are_reported_as_configured() {
        assert_eq!(news(map! {}, "110"), "!!!");
        assert_eq!(news(map! { "onchangeonly" => true }, "11001"), "!.!.!");
        assert_eq!(
            news(map! { "onchangeonly" => true, "emitatstartup" => false, "delay" => 2 }, "110000"),
            "....!."
        );
        assert_eq!(
            news(map! { "onchangeonly" => true, "is_running_state" => false }, "10010"),
            ".!..!"
        );
    }
}
