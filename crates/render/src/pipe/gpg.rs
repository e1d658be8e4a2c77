//! The `gpg` renderer: decrypts the PGP messages in a document's values.

use api::{Context, Diagnostic, Document, Result};
use host::process::Command;
use value::Value;

use super::{Pipe, Stage};

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

pub(super) fn render(pipe: &Pipe<'_>, stage: Stage, _: &str) -> Result<Stage> {
    let Document { mut value, source } = pipe.document(stage)?;
    let place = |path: &[Value]| source.as_ref()?.locate(path);
    let decrypt = |text: &str, path: &[Value]| {
        decrypt_all(pipe, text)
            .map_err(|error| Diagnostic::error(error.to_string()).at(place(path)).into())
    };
    visit(&mut value, &mut Vec::new(), &decrypt)?;
    Ok(Stage::Data(Document { value, source }))
}

type Decrypt<'a> = dyn Fn(&str, &[Value]) -> Result<Value> + 'a;

fn visit(value: &mut Value, path: &mut Vec<Value>, decrypt: &Decrypt<'_>) -> Result<()> {
    let members: Vec<(Value, &mut Value)> = match value {
        Value::Str(text) if text.contains(BEGIN) => {
            return decrypt(text, path).map(|plain| *value = plain);
        }
        Value::Map(map) => map.iter_mut().map(|(key, member)| (key.clone(), member)).collect(),
        _ => (0u64..).map(Value::from).zip(value.as_list_mut().into_iter().flatten()).collect(),
    };
    for (key, member) in members {
        path.push(key);
        visit(member, path, decrypt)?;
        path.pop();
    }
    Ok(())
}

fn decrypt_all(pipe: &Pipe<'_>, mut text: &str) -> Result<Value> {
    let mut plain = Vec::new();
    while let Some((before, rest)) = text.split_once(BEGIN)
        && let Some((body, after)) = rest.split_once(END)
    {
        plain.extend(before.as_bytes());
        // A message that was pasted as one line has its line breaks written out.
        plain.extend(decrypt(pipe, [BEGIN, &body.replace("\\n", "\n"), END].concat())?);
        text = after;
    }
    plain.extend(text.as_bytes());
    while plain.pop_if(|last| *last == b'\n').is_some() {}
    Ok(Value::text_or_bytes(&plain))
}

fn decrypt(pipe: &Pipe<'_>, message: String) -> Result<Vec<u8>> {
    let (cx, settings) = (pipe.cx, &pipe.cx.config().render);
    let keys = settings.gpg_keydir.clone().unwrap_or_else(|| cx.config().dir().join("gpgkeys"));
    let gpg =
        Command::new("gpg").arg("--homedir").arg(keys).args(["--no-tty", "--batch", "--decrypt"]);
    let output = gpg.stdin(message.as_str()).query(cx).context(|| "GPG unavailable")?;
    // A signature that cannot be checked fails the command, yet the message is decrypted.
    if output.success() || !output.stdout.is_empty() {
        return Ok(output.stdout);
    }
    let complaint = format!("Could not decrypt cipher: {}", output.complaint());
    if settings.gpg_decrypt_must_succeed {
        return Err(api::Error::new(complaint));
    }
    tracing::warn!("{complaint}");
    Ok(message.into_bytes())
}
