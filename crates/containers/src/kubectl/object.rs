//! An object of the Kubernetes API, and the diff between two versions of it.

use api::{Result, bail};
use value::yaml::{self, Flow, Style};
use value::{Map, Value, map};

use crate::data::Fields;

/// What the server keeps for itself, which changes without any manifest changing.
const BOOKKEEPING: [&str; 5] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];
/// A copy of the whole object, secrets included, that client-side apply leaves behind.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Clone)]
pub struct Object(Value);

impl Object {
    /// The items of a `List`, or else the object itself.
    pub fn all_in(data: &Value) -> Vec<Self> {
        match data {
            Value::Null => Vec::new(),
            _ if data.text("kind").ends_with("List") && data.get("items").is_some() => {
                data.items("items").iter().cloned().map(Self).collect()
            }
            _ => vec![Self(data.clone())],
        }
    }

    pub fn check(&self) -> Result<()> {
        match ["apiVersion", "kind", "metadata/name"].iter().find(|it| !self.0.at(it).is_truthy()) {
            Some(field) => bail!("It has no {}", field.replace('/', ".")),
            None => Ok(()),
        }
    }

    /// As in `deployment.apps/web`.
    pub fn name(&self) -> String {
        let group = self.0.text("apiVersion").split_once('/').map(|(group, _)| format!(".{group}"));
        let kind = self.0.text("kind").to_lowercase();
        format!("{kind}{}/{}", group.unwrap_or_default(), self.0.at("metadata/name"))
    }

    /// Its name, after its namespace if it has one.
    pub fn key(&self) -> String {
        match self.0.text("metadata/namespace") {
            "" => self.name(),
            namespace => format!("{namespace}/{}", self.name()),
        }
    }

    pub fn defines_a_kind(&self) -> bool {
        self.0.text("kind") == "CustomResourceDefinition"
    }

    /// Whether other objects may need it to exist before the server will look at them.
    pub fn is_foundation(&self) -> bool {
        self.defines_a_kind() || self.0.text("kind") == "Namespace"
    }

    pub fn is_being_deleted(&self) -> bool {
        self.0.at("metadata/deletionTimestamp").is_truthy()
    }

    /// Just enough to tell `kubectl` which object is meant.
    pub fn stub(&self) -> Map {
        let mut metadata = self.0.entries("metadata");
        metadata.retain(|key, _| *key == "name" || *key == "namespace");
        map! { "apiVersion" => self.0.at("apiVersion"), "kind" => self.0.at("kind"), "metadata" => metadata }
    }

    /// Empty if nothing differs from `old`.
    pub fn diff_from(&self, old: Option<&Self>) -> String {
        let before = old.map(|old| old.shown(Some(self), "(hidden, old)")).unwrap_or_default();
        host::diff::unified(&before, &self.shown(old, "(hidden, new)"))
    }

    /// As YAML. A secret's values are hidden, and read `changed` where they are not `other`'s.
    fn shown(&self, other: Option<&Self>, changed: &str) -> String {
        let mut shown = self.0.as_map().cloned().unwrap_or_default();
        shown.remove("status");
        shown.insert("metadata", self.shown_metadata());
        for field in ["data", "stringData"].into_iter().filter(|_| self.0.text("kind") == "Secret")
        {
            let Some(values) = shown.get_mut(field) else { continue };
            let hidden = |(key, value): (Value, Value)| {
                let is_same = other.and_then(|other| other.0.at(field).get(&key)) == Some(&value);
                (key, if is_same { "(hidden)" } else { changed })
            };
            *values = self.0.entries(field).into_iter().map(hidden).collect::<Map>().into();
        }
        let style = Style {
            flow: Flow::Never,
            allow_unicode: true,
            sort_keys: true,
            sort_ordered: true,
            indent: 2,
            width: 200,
            explicit_start: false,
            explicit_end: false,
        };
        yaml::dump(&Value::from(shown), &style)
    }

    fn shown_metadata(&self) -> Map {
        let mut metadata = self.0.entries("metadata");
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_map_mut) {
            annotations.remove(LAST_APPLIED);
        }
        metadata.retain(|key, value| value.is_truthy() && !BOOKKEEPING.iter().any(|it| key == it));
        metadata
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(version: u8, password: &str) -> Object {
        let metadata =
            format!("{{resourceVersion: {version}, annotations: {{{LAST_APPLIED}: {password}}}}}");
        let text = format!("kind: Secret\nmetadata: {metadata}\ndata: {{a: same, b: {password}}}");
        Object(yaml::load(&text).unwrap())
    }

    #[test]
    fn a_secret_shows_which_values_change_and_none_of_them() {
        assert_eq!(secret(2, "first").diff_from(Some(&secret(1, "first"))), "");
        let diff = secret(2, "second").diff_from(Some(&secret(1, "first")));
        assert!(
            diff.contains("   a: (hidden)\n-  b: (hidden, old)\n+  b: (hidden, new)\n"),
            "{diff}"
        );
        assert!(!diff.contains("first") && !diff.contains("second"), "{diff}");
    }
}
