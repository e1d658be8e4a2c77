//! Commands that say for themselves whether they changed anything.

use api::{Ctx, Outcome, Plan, Probe, Result, bail};
use host::arguments::Pairs;
use host::process;
use value::{ConvertError, FromValue, Map, Value};

/// The `stateful` argument.
pub struct Stateful {
    enabled: bool,
    /// What a dry run runs in place of the command.
    test_name: Option<String>,
}

impl FromValue for Stateful {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        if value.as_list().is_none() {
            return Ok(Self { enabled: value.to()?, test_name: None });
        }
        let test_name = value.to::<Pairs>()?.0.remove("test_name").unwrap_or_default().to()?;
        Ok(Self { enabled: value.is_truthy(), test_name })
    }
}

impl Stateful {
    /// The plan for a command, which `execute` runs under the name that it is given.
    pub fn plan<'a>(
        &'a self,
        cx: &Probe,
        name: &'a str,
        preview: Outcome,
        execute: impl FnOnce(&Ctx, &str) -> Result<Outcome> + 'a,
    ) -> Plan<'a> {
        match &self.test_name {
            _ if !self.enabled => Plan::change(preview, move |cx| execute(cx, name)),
            Some(rehearsal) if cx.scope.test => Plan::delegate(move |cx| {
                let mut outcome = reinterpret(execute(cx, rehearsal)?)?;
                if outcome.changed() && !outcome.failed() {
                    outcome.result = None;
                }
                Ok(outcome)
            }),
            _ => Plan::change(Outcome::pending(""), move |cx| reinterpret(execute(cx, name)?)),
        }
    }
}

/// Replaces an outcome's changes and comment with those that the command printed.
fn reinterpret(Outcome { result, changes: finished, .. }: Outcome) -> Result<Outcome> {
    let stdout = finished.get_str("stdout").unwrap_or_default();
    if stdout.is_empty() {
        return Ok(Outcome::new(result, finished.get_str("stderr").unwrap_or_default()));
    }
    let (mut report, other_output) = match read_report(stdout) {
        Ok(parts) => parts,
        Err(error) => return Err(error.with_changes(finished)),
    };
    let changed = report.get("changed").map_or(Ok(false), is_yes)?;
    let comment = report.remove("comment").map(|it| it.to_string()).unwrap_or_default();
    if !changed {
        return Ok(Outcome::new(result, comment));
    }
    for (key, value) in &finished {
        report.get_or_insert(key, value);
    }
    report.insert("stdout", other_output);
    Ok(Outcome::new(result, comment).with_changes(report))
}

/// The report, which is all of the output as JSON or else its last line, and what came before it.
fn read_report(stdout: &str) -> Result<(Map, &str)> {
    match value::json::load(stdout) {
        Ok(Value::Map(report)) => return Ok((report, "")),
        Ok(_) => bail!("script JSON output must be a JSON object (e.g., {{}})!"),
        Err(_) => {}
    }
    let (before, line) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", stdout));
    let pair = |word: &String| word.split_once('=').map(|(k, v)| (k.to_owned(), v.to_owned()));
    match process::split(line).ok().and_then(|words| words.iter().map(pair).collect()) {
        Some(report) => Ok((report, before)),
        None => {
            bail!(
                "Failed parsing script output! Stdout must be JSON or a line of name=value pairs."
            )
        }
    }
}

fn is_yes(value: &Value) -> Result<bool> {
    match value.to_string().to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => bail!("Failed parsing boolean value: {value}"),
    }
}
