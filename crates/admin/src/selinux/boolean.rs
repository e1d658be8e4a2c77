//! The policy's switches.

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, function};
use host::arguments::Pairs;
use host::process::{Command, operand};
use value::{Map, Value, map};

use super::{listing, on_or_off};

/// Lines such as `httpd_can_sendmail (off , on) Allow httpd to send mail`.
fn parse(text: &str) -> Map {
    let entry = |line: &str| {
        let (name, rest) = line.split_once('(')?;
        let (values, description) = rest.split_once(')')?;
        let (state, default) = values.split_once(',')?;
        let fields = map! { "State" => state.trim(), "Default" => default.trim(), "Description" => description.trim() };
        Some((name.trim().to_owned(), fields))
    };
    text.lines().filter_map(entry).collect()
}

fn word(name: &Value, value: &Value) -> Result<&'static str> {
    let on = on_or_off(value)
        .context(|| format!("{value} is not a valid value for the boolean {name}"))?;
    Ok(if on { "on" } else { "off" })
}

fn set(cx: &Ctx, values: &Map, persist: bool) -> Result<bool> {
    let mut command = Command::new("setsebool").flag("-P", persist);
    for (name, value) in values {
        command = command.arg(format!(
            "{}={}",
            operand("boolean", &name.to_string())?,
            word(name, value)?
        ));
    }
    command.run(cx)?.check().map(|_| true)
}

/// Returns each boolean's value, its value after a reboot, and its purpose.
#[function("selinux.list_sebool")]
pub fn list_sebool(cx: &Probe) -> Result<Map> {
    Ok(parse(&listing(cx, "boolean")?))
}

/// Returns the same of one boolean.
#[function("selinux.getsebool")]
pub fn getsebool(cx: &Probe, boolean: String) -> Result<Value> {
    Ok(parse(&listing(cx, "boolean")?).remove(&boolean).unwrap_or(Map::new().into()))
}

/// Sets a boolean, and with `persist` keeps it over a reboot.
#[function("selinux.setsebool")]
pub fn setsebool(cx: &Ctx, boolean: String, value: Value, persist: bool) -> Result<bool> {
    set(cx, &map! { boolean => value }, persist)
}

/// Sets several booleans at once.
#[function("selinux.setsebools")]
pub fn setsebools(cx: &Ctx, pairs: Map, persist: bool) -> Result<bool> {
    set(cx, &pairs, persist)
}

/// Sets SELinux booleans.
#[derive(Args)]
#[args(state = "selinux.boolean")]
pub struct Boolean {
    /// The boolean.
    name: String,
    /// On or off.
    #[default]
    value: Value,
    /// Several booleans in place of `name`, with their own values or else `value`.
    #[default]
    booleans: Pairs,
    /// Keeps them over a reboot.
    persist: bool,
}

fn sentence(start: &str, names: &Map) -> Option<String> {
    let mut names: Vec<_> = names.keys().map(Value::to_string).collect();
    names.sort();
    (!names.is_empty()).then(|| format!("The following booleans {start}: {}", names.join(", ")))
}

impl State for Boolean {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let wanted =
            if self.booleans.0.is_empty() { &map! { &self.name => () } } else { &self.booleans.0 };
        let known = parse(&listing(cx, "boolean")?);
        let (mut correct, mut wrong, mut changes) = (Map::new(), Map::new(), Map::new());
        for (name, value) in wanted {
            let now = known.get(name).context(|| format!("Boolean {name} is not available"))?;
            let value = word(name, if value.is_null() { &self.value } else { value })?;
            let (old, new) = match self.persist {
                true => (
                    Value::tuple([now.get("State"), now.get("Default")]),
                    Value::tuple([value, value]),
                ),
                false => (now.get("State").into(), value.into()),
            };
            if old == new {
                correct.insert(name, value);
            } else {
                wrong.insert(name, value);
                changes.insert(name, map! { "old" => old, "new" => new });
            }
        }
        let says = |what| {
            let lines = [sentence("were in the correct state", &correct), sentence(what, &wrong)];
            lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
        };
        let (would, did) = (says("would be changed"), says("have been changed"));
        if wrong.is_empty() {
            return Ok(Plan::satisfied(did));
        }
        Ok(Plan::change(Outcome::pending(would).with_changes(changes.clone()), move |cx| {
            set(cx, &wrong, self.persist).map(|_| Outcome::success(did).with_changes(changes))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_values_are_read() {
        let fields =
            map! { "State" => "on", "Default" => "off", "Description" => "Allow mail (SMTP)" };
        assert_eq!(
            parse("\ncan_mail    (on   ,  off)  Allow mail (SMTP)"),
            map! { "can_mail" => fields }
        );
    }
}
