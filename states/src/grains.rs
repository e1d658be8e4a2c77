//! `grains.*`: custom grains, kept in the `grains` file.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, Value, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("grains", &[
    Absent::STATE, Append::STATE, Exists::STATE, ListAbsent::STATE, ListPresent::STATE, Present::STATE,
]);

/// A grain's name, with colons between its levels whatever the user put there.
struct Grain(String);

impl Grain {
    fn new(name: &str, delimiter: &str) -> Self {
        Self(if delimiter.is_empty() { name.into() } else { name.replace(delimiter, ":") })
    }

    fn args(&self) -> Args {
        Args::new().arg(&self.0)
    }

    fn value(&self, cx: &Probe) -> Result<Option<Value>> {
        let exists = cx.query("grains.has_value", self.args())?.is_truthy();
        exists.then(|| cx.query("grains.get", self.args())).transpose()
    }

    /// Salt reports the name in this form.
    fn says(&self, result: Option<bool>, comment: impl Into<String>) -> Outcome {
        Outcome::new(result, comment).with_extra("name", &self.0)
    }

    fn done<'a>(&self, comment: impl Into<String>) -> Plan<'a> {
        Plan::Done(self.says(Some(true), comment))
    }

    /// Calls a function that edits a list, and answers a failure with a sentence.
    fn edit_list(&self, cx: &Ctx, function: &str, value: &Value, convert: bool) -> Result<Value> {
        let args = self.args().arg(value);
        match cx.call(function, if convert { args.with("convert", true) } else { args })? {
            Value::Str(refusal) => bail!("{refusal}"),
            grains => Ok(grains),
        }
    }

    /// Calls `grains.set`, and returns its changes.
    fn set(&self, cx: &Ctx, args: Args) -> Result<Map> {
        let outcome = Outcome::from_map(cx.call("grains.set", args)?.to()?);
        if outcome.failed() {
            bail!("{}", outcome.comment);
        }
        Ok(outcome.changes)
    }
}

impl std::fmt::Display for Grain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// Fails unless the grain exists.
#[derive(Args)]
#[args(state = "grains.exists")]
struct Exists {
    /// The grain, such as `site:rack`.
    name: String,
    /// What separates the levels of `name`.
    #[default(":")]
    delimiter: String,
}

impl State for Exists {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let grain = Grain::new(&self.name, &self.delimiter);
        Ok(match grain.value(cx)? {
            Some(_) => grain.done("Grain exists"),
            None => Plan::Done(grain.says(Some(false), "Grain does not exist")),
        })
    }
}

/// Sets a grain.
#[derive(Args)]
#[args(state = "grains.present")]
struct Present {
    /// The grain, such as `site:rack`.
    name: String,
    /// Its value.
    value: Value,
    /// What separates the levels of `name`.
    #[default(":")]
    delimiter: String,
    /// Also replace a list or a dictionary, or replace something with one.
    force: bool,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let grain = Grain::new(&self.name, &self.delimiter);
        let (verb, changes) = match grain.value(cx)? {
            Some(old) if old == self.value => return Ok(grain.done("Grain is already set")),
            Some(_) => ("changed", map! { "changed" => map! { &grain.0 => &self.value } }),
            None => ("added", map! { "new" => &grain.0 }),
        };
        let preview = grain.says(None, format!("Grain {grain} is set to be {verb}"));
        Ok(Plan::change(preview.with_changes(changes), move |cx| {
            let changes = grain.set(cx, grain.args().arg(&self.value).with("force", self.force))?;
            Ok(grain
                .says(Some(true), format!("Set grain {grain} to {}", self.value))
                .with_changes(changes))
        }))
    }
}

/// Sets a grain to `None`, or removes it.
#[derive(Args)]
#[args(state = "grains.absent")]
struct Absent {
    /// The grain, such as `site:rack`.
    name: String,
    /// Remove the key too.
    destructive: bool,
    /// What separates the levels of `name`.
    #[default(":")]
    delimiter: String,
    /// Also remove a list or a dictionary.
    force: bool,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let grain = Grain::new(&self.name, &self.delimiter);
        let (would, did, changes) = match grain.value(cx)? {
            None => return Ok(grain.done(format!("Grain {grain} does not exist"))),
            Some(_) if self.destructive => (
                format!("Grain {grain} is set to be deleted"),
                format!("Grain {grain} was deleted"),
                map! { "deleted" => &grain.0 },
            ),
            Some(Value::Null) => return Ok(grain.done("Grain is already set")),
            Some(_) => (
                format!("Value for grain {grain} is set to be deleted (None)"),
                format!("Value for grain {grain} was set to None"),
                map! { "grain" => &grain.0, "value" => () },
            ),
        };
        Ok(Plan::change(grain.says(None, would).with_changes(changes.clone()), move |cx| {
            let args = grain.args().arg(()).with("destructive", self.destructive);
            grain.set(cx, args.with("force", self.force))?;
            Ok(grain.says(Some(true), did).with_changes(changes))
        }))
    }
}

/// Adds a value to a grain that is a list already.
#[derive(Args)]
#[args(state = "grains.append")]
struct Append {
    /// The grain, such as `site:roles`.
    name: String,
    /// The value to add.
    value: Value,
    /// Turn a grain that is no list into one.
    convert: bool,
    /// What separates the levels of `name`.
    #[default(":")]
    delimiter: String,
}

impl State for Append {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (grain, value) = (Grain::new(&self.name, &self.delimiter), &self.value);
        let would = match grain.value(cx)? {
            None => bail!("Grain {grain} does not exist"),
            Some(Value::List(list)) if items(value).iter().all(|item| list.contains(item)) => {
                return Ok(
                    grain.done(format!("Value {value} is already in the list for grain {grain}"))
                );
            }
            Some(Value::List(_)) => format!("Value {value} in grain {grain} is set to be added"),
            Some(_) if self.convert => {
                format!(
                    "Grain {grain} is set to be converted to list and value {value} will be added"
                )
            }
            Some(_) => bail!("Grain {grain} is not a valid list"),
        };
        let changes = map! { "added" => value };
        Ok(Plan::change(grain.says(None, would).with_changes(changes.clone()), move |cx| {
            grain.edit_list(cx, "grains.append", value, self.convert)?;
            Ok(grain
                .says(Some(true), format!("Value {value} was added to grain {grain}"))
                .with_changes(changes))
        }))
    }
}

/// Makes a grain a list that holds a value, or each of several.
#[derive(Args)]
#[args(state = "grains.list_present")]
struct ListPresent {
    /// The grain, such as `site:roles`.
    name: String,
    /// The value, or a list of them.
    value: Value,
    /// What separates the levels of `name`.
    #[default(":")]
    delimiter: String,
}

impl State for ListPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let grain = Grain::new(&self.name, &self.delimiter);
        let old = grain.value(cx)?.unwrap_or("".into());
        let list = old.as_list().unwrap_or_default();
        if old.is_truthy() && list.is_empty() {
            bail!("Grain {grain} is not a valid list");
        }
        let (there, missing): (Vec<_>, Vec<_>) =
            items(&self.value).iter().partition(|it| list.contains(it));
        if missing.is_empty() {
            return Ok(grain
                .done(format!("Value {} is already in grain {grain} (or pending)", self.value)));
        }
        let value =
            if self.value.as_list().is_some() { missing.into() } else { self.value.clone() };
        let would = match list.is_empty() {
            true => format!("Grain {grain} is set to be added"),
            false => format!("Value {value} is set to be appended to grain {grain}"),
        };
        let skipped = match there.is_empty() {
            true => String::new(),
            false => format!(
                "Removed value {there:?} from update due to value found in \"{grain}\" (or pending).\n"
            ),
        };
        Ok(Plan::change(grain.says(None, would).with_changes(map! { "new" => &old }), move |cx| {
            let new = grain.edit_list(cx, "grains.append", &value, false)?;
            let did = format!("{skipped}Append value {value} to grain {grain}");
            Ok(grain.says(Some(true), did).with_changes(map! { "new" => new }))
        }))
    }
}

/// Takes a value, or each of several, out of a grain that is a list.
#[derive(Args)]
#[args(state = "grains.list_absent")]
struct ListAbsent {
    /// The grain, such as `site:roles`.
    name: String,
    /// The value, or a list of them.
    value: Value,
    /// What separates the levels of `name`.
    #[default(":")]
    delimiter: String,
}

impl State for ListAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let grain = Grain::new(&self.name, &self.delimiter);
        let list = match grain.value(cx)?.filter(Value::is_truthy) {
            None => return Ok(grain.done(format!("Grain {grain} does not exist"))),
            Some(Value::List(list)) => list,
            Some(_) => bail!("Grain {grain} is not a valid list"),
        };
        let report = |result, fate: String| {
            let line = |value| match list.contains(value) {
                true => format!("Value {value} {fate}"),
                false => format!("Value {value} is absent from grain {grain}"),
            };
            grain.says(result, items(&self.value).iter().map(line).collect::<Vec<_>>().join("\n"))
        };
        let did = report(Some(true), format!("was deleted from grain {grain}"));
        let there: Vec<_> = items(&self.value).iter().filter(|it| list.contains(it)).collect();
        if there.is_empty() {
            return Ok(Plan::Done(did));
        }
        let changes = map! { "deleted" => there.clone() };
        let preview = report(None, format!("in grain {grain} is set to be deleted"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            for value in there {
                grain.edit_list(cx, "grains.remove", value, false)?;
            }
            Ok(did.with_changes(changes))
        }))
    }
}
