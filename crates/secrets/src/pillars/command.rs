//! `cmd_yaml` and `cmd_json`: pillar that a command prints.

use api::{Ctx, Module, Result, bail, function};
use host::process::{Command, split};
use value::{Value, json, yaml};

use super::Subject;

pub const YAML: Module = Module::new("cmd_yaml", &[FROM_YAML]);
pub const JSON: Module = Module::new("cmd_json", &[FROM_JSON]);

const ID: &str = "%s";

/// Runs a shell command that prints YAML. `%s` in it stands for the minion's id.
#[function("cmd_yaml.ext_pillar")]
fn from_yaml(cx: &Ctx, #[flatten] subject: Subject, command: String) -> Result<Value> {
    let id = &subject.minion_id;
    // `%s` may stand inside either kind of quotes, so no quoting of ours would always be right.
    let is_inert = |it: char| it.is_alphanumeric() || "._-@:+,".contains(it);
    if command.contains(ID) && (id.starts_with('-') || !id.chars().all(is_inert)) {
        bail!("the id {id:?} has characters that a shell would interpret");
    }
    let text = output(cx, &Command::shell("/bin/sh", command.replace(ID, id)))?;
    noted(cx, "cmd_yaml", yaml::load(&text).ok())
}

/// Runs a command that prints JSON, without a shell. `%s` in it stands for the minion's id.
#[function("cmd_json.ext_pillar")]
fn from_json(cx: &Ctx, #[flatten] subject: Subject, command: String) -> Result<Value> {
    let mut words = split(&command)?.into_iter().map(|word| word.replace(ID, &subject.minion_id));
    let Some(program) = words.next() else { bail!("its command is empty") };
    noted(cx, "cmd_json", json::load(&output(cx, &Command::new(program).args(words))?).ok())
}

/// The minion is told only the first line of an error, so what the command said stays in the log.
fn output(cx: &Ctx, command: &Command) -> Result<String> {
    let output = command.run(cx)?;
    if !output.success() {
        bail!("its command ended with the code {}\n{}", output.code, output.error_text());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn noted(cx: &Ctx, source: &str, data: Option<Value>) -> Result<Value> {
    let Some(data) = data else { bail!("what its command printed cannot be parsed") };
    cx.note_secret(source, &data);
    Ok(data)
}
