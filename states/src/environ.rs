//! `environ.setenv`.

use api::{Args, Module, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, Value, map};

pub const MODULE: Module = Module::new("environ", &[SetEnv::STATE]);

/// Sets environment variables for the commands and templates of later states in this run.
#[derive(Args)]
#[args(state = "environ.setenv", inert("permanent"))]
struct SetEnv {
    /// The variable, unless `value` is a map.
    name: String,
    /// Its text, `False` to empty it, or a map of variables.
    value: Value,
    /// `False` removes a variable and does not empty it.
    false_unsets: bool,
    /// Sets every other variable to `False`.
    clear_all: bool,
    /// Asks that later jobs see it too, which they do not in Sylvite: it logs a warning.
    update_minion: bool,
}

impl State for SetEnv {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let wanted = match &self.value {
            Value::Map(variables) => variables.clone(),
            Value::Str(_) | Value::Bool(false) => map! { &self.name => &self.value },
            _ => bail!("Environ value must be string, dict or False"),
        };
        let changes = self.drift(&wanted, &cx.query("environ.items", Args::new())?.to()?);
        if changes.is_empty() {
            let are = if cx.scope.test { "are" } else { "were" };
            let comment = format!("Environ values {are} already set with the correct values");
            return Ok(Plan::satisfied(comment));
        }
        // Salt calls this a success even in a dry run, since the host is not what changes.
        let preview = Outcome::success("Environ values will be changed").with_changes(changes);
        Ok(Plan::change(preview, move |cx| {
            let args = Args::new().arg(wanted).arg(self.false_unsets).arg(self.clear_all);
            match cx.call("environ.setenv", args.arg(self.update_minion))? {
                Value::Map(set) => {
                    Ok(Outcome::success("Environ values were set").with_changes(set))
                }
                _ => bail!("Failed to set environ variables: each value must be text or False"),
            }
        }))
    }
}

impl SetEnv {
    fn drift(&self, wanted: &Map, now: &Map) -> Map {
        let cleared = if self.false_unsets { Value::Null } else { "".into() };
        let others = now.keys().filter(|name| self.clear_all && !wanted.contains_key(*name));
        let mut drift: Map = others.map(|name| (name, &cleared)).collect();
        for (name, value) in wanted {
            let value = if matches!(value, Value::Bool(false)) { &cleared } else { value };
            if now.get(name).unwrap_or(&Value::Null) != value {
                drift.insert(name, value);
            }
        }
        drift
    }
}
