//! The `docker_volume` states.

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State};
use host::arguments::Pairs;
use host::survey::found;
use value::{Map, Value, map};

use super::engine::{Engine, escaped};
use crate::data::Fields;

pub const STATES: Module = Module::new("docker_volume", &[Absent::STATE, Present::STATE]);

fn path(name: &str) -> String {
    format!("/volumes/{}", escaped(name))
}

fn remove(cx: &Ctx, engine: &Engine, name: &str) -> Result<Map> {
    engine.delete(cx, &path(name)).context(|| format!("Failed to remove volume '{name}'"))?;
    Ok(map! { "removed" => true })
}

/// Creates a volume.
#[derive(Args)]
#[args(state = "docker_volume.present")]
struct Present {
    /// The volume.
    name: String,
    /// Its driver.
    driver: Option<String>,
    /// The driver's options, which count only when the volume is created.
    #[default]
    driver_opts: Pairs,
    /// Whether a volume with another driver is replaced, which loses its data.
    force: bool,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, engine) = (&self.name, Engine::of(cx)?);
        let Some(volume) = found(cx, engine.find(&path(name)))? else {
            let preview = Outcome::pending(format!("The volume '{name}' will be created"));
            return Ok(Plan::change(preview, move |cx| self.create(cx, &engine, Map::new())));
        };
        let has = volume.text("Driver");
        let Some(driver) = self.driver.as_ref().filter(|driver| *driver != has) else {
            return Ok(Plan::satisfied(format!("Volume '{name}' already exists.")));
        };
        if !self.force {
            return Ok(Plan::Done(Outcome::failure(format!(
                "Driver for existing volume '{name}' ('{has}') does not match specified driver \
                 ('{driver}') and force is False"
            ))));
        }
        let preview = Outcome::pending(format!(
            "The volume '{name}' will be replaced with a new one using the driver '{driver}'"
        ));
        Ok(Plan::change(preview, move |cx| self.create(cx, &engine, remove(cx, &engine, name)?)))
    }
}

impl Present {
    fn create(&self, cx: &Ctx, engine: &Engine, mut changes: Map) -> Result<Outcome> {
        let options = Value::from(self.driver_opts.variables().collect::<Map>());
        let request = map! { "Name" => &self.name, "Driver" => self.driver.as_deref(), "DriverOpts" => options };
        let created = engine.post(cx, "/volumes/create", request);
        let created = created.context(|| format!("Failed to create volume '{}'", self.name));
        changes.insert("created", created.map_err(|error| error.with_changes(changes.clone()))?);
        Ok(Outcome::success("").with_changes(changes))
    }
}

/// Removes a volume, with its data.
#[derive(Args)]
#[args(state = "docker_volume.absent", inert("driver"))]
struct Absent {
    /// The volume.
    name: String,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, engine) = (&self.name, Engine::of(cx)?);
        if found(cx, engine.find(&path(name)))?.is_none() {
            return Ok(Plan::satisfied(format!("Volume '{name}' already absent")));
        }
        let preview = Outcome::pending(format!("The volume '{name}' will be removed"));
        Ok(Plan::change(preview, move |cx| {
            Ok(Outcome::success("").with_changes(remove(cx, &engine, name)?))
        }))
    }
}
