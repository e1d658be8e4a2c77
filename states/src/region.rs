//! `timezone.*` and `locale.*`: states for where in the world a host is.

use api::{Args, Context, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, map};

use crate::forward::change;

pub const TIMEZONE: Module = Module::new("timezone", &[TimeZone::STATE]);
pub const LOCALE: Module = Module::new("locale", &[DefaultLocale::STATE, Locale::STATE]);

/// Makes sure that the host is in a time zone.
#[derive(Args)]
#[args(state = "timezone.system")]
struct TimeZone {
    /// The zone, such as `Europe/Berlin`.
    name: String,
    /// The hardware clock keeps UTC. Off, it is left as it is.
    #[default(true)]
    utc: bool,
}

fn joined(parts: [(bool, String); 2]) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| part.0).map(|part| part.1)).join(", ")
}

impl State for TimeZone {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let compared = cx.query("timezone.zone_compare", Args::new().arg(name));
        let set_zone = !compared
            .context(|| format!("Unable to compare desired timezone '{name}' to system timezone"))?
            .is_truthy();
        let set_clock = self.utc && cx.query("timezone.get_hwclock", Args::new())? == "localtime";
        if !set_zone && !set_clock {
            return Ok(Plan::satisfied(joined([
                (true, format!("Timezone {name} already set")),
                (self.utc, format!("UTC already set to {name}")),
            ])));
        }
        let preview = joined([
            (set_zone, format!("Timezone {name} needs to be set")),
            (set_clock, "UTC needs to be set to True".into()),
        ]);
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let mut changes = Map::new();
            if set_zone {
                change(cx, "timezone.set_zone", Args::new().arg(name))?;
                changes.insert("timezone", name);
            }
            if set_clock {
                let set = change(cx, "timezone.set_hwclock", Args::new().arg("UTC"));
                set.map_err(|error| error.with_changes(changes.clone()))?;
                changes.insert("utc", true);
            }
            let parts =
                [(set_zone, format!("Set timezone {name}")), (set_clock, "Set UTC to True".into())];
            Ok(Outcome::success(joined(parts)).with_changes(changes))
        }))
    }
}

/// Makes a locale the host's default.
#[derive(Args)]
#[args(state = "locale.system")]
struct DefaultLocale {
    /// The locale, such as `en_US.UTF-8`.
    name: String,
}

impl State for DefaultLocale {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if cx.query("locale.get_locale", Args::new())? == name.as_str() {
            return Ok(Plan::satisfied(format!("System locale {name} already set")));
        }
        Ok(Plan::change(
            Outcome::pending(format!("System locale {name} needs to be set")),
            move |cx| {
                change(cx, "locale.set_locale", Args::new().arg(name))
                    .context(|| "Failed to set system locale")?;
                Ok(Outcome::success(format!("Set system locale {name}"))
                    .with_changes(map! { "locale" => name }))
            },
        ))
    }
}

/// Makes sure that the host has a locale.
#[derive(Args)]
#[args(state = "locale.present")]
struct Locale {
    /// The locale, such as `en_US.UTF-8`.
    name: String,
}

impl State for Locale {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if cx.query("locale.avail", Args::new().arg(name))?.is_truthy() {
            return Ok(Plan::satisfied(format!("Locale {name} is already present")));
        }
        Ok(Plan::change(
            Outcome::pending(format!("Locale {name} needs to be generated")),
            move |cx| {
                let generated = change(cx, "locale.gen_locale", Args::new().arg(name));
                generated.context(|| format!("Failed to generate locale {name}"))?;
                Ok(Outcome::success(format!("Generated locale {name}"))
                    .with_changes(map! { "locale" => name }))
            },
        ))
    }
}
