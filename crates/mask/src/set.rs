//! A set of secrets.

use std::collections::BTreeSet;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use value::{ConvertError, FromValue, Value};

use crate::Mask;

/// Hiding anything shorter would garble most output, and show where the secret is.
const SHORTEST: usize = 4;

/// It has no `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets(BTreeSet<Arc<[u8]>>);

impl Secrets {
    /// Takes all the text and numbers in `value`, but not its keys.
    pub fn add(&mut self, value: &Value) {
        for_each_leaf(value, false, &mut |bytes| {
            // A diff or an indented block breaks a secret into its lines.
            let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            let is_armour = |line: &[u8]| line.starts_with(b"-----") && line.ends_with(b"-----");
            let pieces = lines.filter(|line| !is_armour(line)).chain([bytes.trim_ascii()]);
            self.0.extend(pieces.filter(|piece| piece.len() >= SHORTEST).map(Arc::from));
        });
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that `value` holds, which are all that its receiver may be told.
    #[must_use]
    pub fn within(&self, value: &Value) -> Self {
        let pieces = Vec::from_iter(&self.0);
        let mut found = Self::default();
        if let Some(finder) = finder(&pieces) {
            for_each_leaf(value, true, &mut |bytes| {
                let places = finder.find_overlapping_iter(bytes);
                found.0.extend(places.map(|it| pieces[it.pattern().as_usize()].clone()));
            });
        }
        found
    }

    pub fn mask(&self) -> Mask {
        let once = BTreeSet::from_iter(self.0.iter().flat_map(|piece| spellings(piece)));
        // A command that quotes a secret is itself quoted in a log or a comment.
        let twice = BTreeSet::from_iter(once.iter().flat_map(|piece| spellings(piece)));
        Mask::new(finder(&Vec::from_iter(twice)))
    }
}

fn finder(pieces: &[impl AsRef<[u8]>]) -> Option<AhoCorasick> {
    let build = || AhoCorasick::new(pieces).expect("secrets are far smaller than 2 GiB");
    (!pieces.is_empty()).then(build)
}

/// As it is, and as our own messages quote it for Python, JSON, YAML and the shell.
fn spellings(piece: &[u8]) -> Vec<Vec<u8>> {
    let Ok(text) = std::str::from_utf8(piece) else { return vec![piece.into()] };
    let value = Value::from(text);
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let doubled = text.replace('\\', r"\\");
    let forms = [
        text.into(),
        unquoted(format!("{value:?}")),
        unquoted(value::json::dump(&value)),
        doubled.replace('\'', r"\'"),
        text.replace('\'', "''"),
        text.replace('\'', r#"'"'"'"#),
    ];
    forms.map(String::into_bytes).into()
}

fn for_each_leaf(value: &Value, with_keys: bool, visit: &mut dyn FnMut(&[u8])) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::Int(_) | Value::Float(_) => visit(value.to_string().as_bytes()),
        Value::Str(text) => visit(text.as_bytes()),
        Value::Bytes(bytes) => visit(bytes),
        Value::List(items) | Value::Tuple(items) => {
            items.iter().for_each(|item| for_each_leaf(item, with_keys, visit));
        }
        Value::Map(map) => {
            let members = map.keys().filter(|_| with_keys).chain(map.values());
            members.for_each(|member| for_each_leaf(member, with_keys, visit));
        }
    }
}

/// For telling another process, over a private channel.
impl From<&Secrets> for Value {
    fn from(secrets: &Secrets) -> Self {
        secrets.0.iter().map(|piece| Self::Bytes(piece.clone())).collect()
    }
}

impl FromValue for Secrets {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let pieces = value.as_list().unwrap_or_default().iter().filter_map(Value::as_bytes);
        Ok(Self(pieces.filter(|piece| piece.len() >= SHORTEST).map(Arc::from).collect()))
    }
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn a_secret_is_found_in_a_quoted_command() {
        let mut secrets = Secrets::default();
        secrets.add(&"it's secret".into());
        let logged = format!("{:?}", Value::from(r#"echo 'it'"'"'s secret'"#));
        assert_eq!(secrets.mask().text(&logged), r"'echo \'**********\''");
    }

    #[test]
    fn a_receiver_is_told_only_the_secrets_that_it_was_sent() {
        let mut secrets = Secrets::default();
        secrets
            .add(&map! { "team-a" => "hunter2", "team-b" => list!["swordfish", 123_456] }.into());
        let told =
            secrets.within(&map! { "url" => "db://app:hunter2@db1", "pin" => 123_456 }.into());
        let told: Secrets = Value::from(&told).to().unwrap();
        assert_eq!(told.mask().text("hunter2 swordfish 123456"), "********** swordfish **********");
    }
}
