//! Decrypts the PGP messages in data, with `gpg`.

use std::path::PathBuf;

use api::{Context, Diagnostic, Error, Location, Probe, Result};
use host::process::Command;
use value::Value;

use crate::tenants::Tenancy;

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// Finds the line of the value at a path of keys and indexes.
type Place<'a> = dyn Fn(&[Value]) -> Option<Location> + 'a;

pub fn decrypt(cx: &Probe, value: &mut Value, place: &Place<'_>) -> Result<()> {
    let keyrings = keyrings(cx)?;
    let open = |text: &str, path: &[Value]| {
        decrypt_all(cx, &keyrings, text)
            .map_err(|error| Diagnostic::error(error.to_string()).at(place(path)).into())
    };
    visit(value, &mut Vec::new(), &open)
}

/// Those of the minion's tenants, and then the one that is for all.
fn keyrings(cx: &Probe) -> Result<Vec<PathBuf>> {
    let config = cx.config();
    let own = Tenancy::of(config)?.own.into_iter().filter_map(|tenant| tenant.gpg_keydir);
    let mut keyrings = Vec::from_iter(own);
    let common = config.render.gpg_keydir.clone().unwrap_or_else(|| config.dir().join("gpgkeys"));
    keyrings.extend((keyrings.is_empty() || common.exists()).then_some(common));
    Ok(keyrings)
}

type Open<'a> = dyn Fn(&str, &[Value]) -> Result<Value> + 'a;

fn visit(value: &mut Value, path: &mut Vec<Value>, open: &Open<'_>) -> Result<()> {
    let members: Vec<(Value, &mut Value)> = match value {
        Value::Str(text) if text.contains(BEGIN) => {
            return open(text, path).map(|plain| *value = plain);
        }
        Value::Map(map) => map.iter_mut().map(|(key, member)| (key.clone(), member)).collect(),
        _ => (0u64..).map(Value::from).zip(value.as_list_mut().into_iter().flatten()).collect(),
    };
    for (key, member) in members {
        path.push(key);
        visit(member, path, open)?;
        path.pop();
    }
    Ok(())
}

fn decrypt_all(cx: &Probe, keyrings: &[PathBuf], mut text: &str) -> Result<Value> {
    let mut plain = Vec::new();
    while let Some((before, rest)) = text.split_once(BEGIN) {
        let Some((body, after)) = rest.split_once(END) else {
            give_up(cx, "Could not decrypt cipher: the message has no last line".into())?;
            break;
        };
        plain.extend(before.as_bytes());
        // A message that was pasted as one line has its line breaks written out.
        plain.extend(decrypt_one(cx, keyrings, [BEGIN, &body.replace("\\n", "\n"), END].concat())?);
        text = after;
    }
    plain.extend(text.as_bytes());
    while plain.pop_if(|last| *last == b'\n').is_some() {}
    Ok(Value::text_or_bytes(&plain))
}

fn decrypt_one(cx: &Probe, keyrings: &[PathBuf], message: String) -> Result<Vec<u8>> {
    let mut complaints = Vec::new();
    for keyring in keyrings {
        let gpg = Command::new("gpg").arg("--homedir").arg(keyring);
        let gpg = gpg.args(["--no-tty", "--batch", "--status-fd=2", "--decrypt"]);
        let output = gpg.stdin(message.as_str()).query(cx).context(|| "GPG unavailable")?;
        let said = output.error_text();
        // A signature that cannot be checked fails the command, yet the message is decrypted.
        if output.success() || said.lines().any(|line| line == "[GNUPG:] DECRYPTION_OKAY") {
            cx.note_secret("gpg", &Value::text_or_bytes(&output.stdout));
            return Ok(output.stdout);
        }
        complaints.extend(said.lines().filter(|it| !it.starts_with("[GNUPG:]")).map(String::from));
    }
    give_up(cx, format!("Could not decrypt cipher: {}", complaints.join("\n")))?;
    Ok(message.into_bytes())
}

fn give_up(cx: &Probe, complaint: String) -> Result<()> {
    if cx.config().render.gpg_decrypt_must_succeed {
        return Err(Error::new(complaint));
    }
    tracing::warn!("{complaint}");
    Ok(())
}
