//! Beacons that the registry has, such as those in `_beacons`.

use api::{Args, Context, Ctx, Job, Kind, Lookup, Probe, Result, bail};
use value::{Map, Value, map};

use super::Beacon;

/// The settings that the watcher acts on and that Salt keeps from a beacon.
const WITHHELD: [&str; 3] = ["disable_during_state_run", "enabled", "interval"];

struct Custom {
    kind: String,
    config: Value,
    /// One job for all its looks, so that it keeps its interpreter and its `__context__`.
    kept: Ctx,
}

/// The names of those that there are.
pub fn available(cx: &Probe) -> Vec<&'static str> {
    let all = cx.registry().list(cx, Kind::Beacon).into_iter();
    all.filter_map(|signature| signature.name.strip_suffix(".beacon")).collect()
}

/// `None` if no module has that name.
pub fn build(cx: &Ctx, name: &str, kind: &str, settings: &Map) -> Result<Option<Box<dyn Beacon>>> {
    let kept = Ctx::new(cx.config().clone(), cx.services().clone().into(), Job::default());
    let find =
        |function| kept.registry().lookup(&kept, Kind::Beacon, &format!("{kind}.{function}"));
    match find("beacon") {
        Lookup::Found(_) => {}
        Lookup::Unavailable { reason } => bail!("{reason}"),
        Lookup::Unknown => return Ok(None),
    }
    let shown = settings.iter().filter(|(key, _)| !WITHHELD.iter().any(|it| *key == it));
    let mut config: Vec<Map> = shown.map(|(key, value)| map! { key => value }).collect();
    if let Lookup::Found(validate) = find("validate") {
        let verdict = beside(&kept, cx)?.invoke(&*validate, Args::new().arg(config.clone()))?;
        let parts = verdict.as_list().unwrap_or(std::slice::from_ref(&verdict));
        if !parts.first().is_some_and(Value::is_truthy) {
            bail!("{}", parts.get(1).unwrap_or(&"Its settings are not valid".into()));
        }
    }
    config.push(map! { "_beacon_name" => name });
    Ok(Some(Box::new(Custom { kind: kind.into(), config: config.into(), kept })))
}

/// The job of `kept`, with the present grains and pillar of `cx`.
fn beside(kept: &Ctx, cx: &Ctx) -> Result<Ctx> {
    let own = kept.with_services(|services| *services = cx.services().clone());
    Ok(own.with_pillar(cx.pillar()?).scoped(|scope| scope.reveal_pillar = true))
}

impl Beacon for Custom {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        let (function, args) = (format!("{}.beacon", self.kind), Args::new().arg(&self.config));
        let seen = beside(&self.kept, cx)?.call_kind(Kind::Beacon, &function, args)?;
        seen.to().context(|| "A beacon must return a list of dictionaries")
    }
}
