//! What importing a module gave.

use std::collections::BTreeMap;
use std::path::Path;

use api::{Param, ParamKind, Signature};
use parking_lot::Mutex;
use value::Value;

use crate::failure::Failure;

#[derive(Default)]
pub struct Loaded {
    /// The names that it loaded under, or would have.
    pub names: Vec<String>,
    /// Each function's description, by its name without the module's.
    functions: value::Map,
    pub refusal: Option<Refusal>,
}

pub enum Refusal {
    /// Its `__virtual__` said that it is not for this host.
    Declined(String),
    Broken(String),
}

impl Loaded {
    pub fn read(description: &Value) -> Self {
        let part = |key| description.get(key).cloned().unwrap_or_default();
        Self {
            names: part("names").to().unwrap_or_default(),
            functions: part("functions").to().unwrap_or_default(),
            refusal: part("declined").as_str().map(|reason| Refusal::Declined(reason.into())),
        }
    }

    pub fn broken(failure: Failure, path: &Path) -> Self {
        let reason = format!("Cannot import {}: {}", path.display(), failure.in_full());
        Self { refusal: Some(Refusal::Broken(reason)), ..Self::default() }
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().filter_map(Value::as_str)
    }

    /// The signature of `module.function`, and the line that defines it.
    pub fn describe(&self, module: &str, function: &str) -> Option<(Signature, usize)> {
        let description = self.functions.get(function)?;
        let is_ours = self.names.iter().any(|name| name == module);
        let line = description.get("line").and_then(|it| it.to().ok()).unwrap_or_default();
        is_ours.then(|| (signature(&format!("{module}.{function}"), description), line))
    }
}

/// Signatures are static, as those of built-ins are. Each distinct one is therefore kept for good,
/// and only once, however many pillars a master compiles.
fn signature(name: &str, description: &Value) -> Signature {
    static KEPT: Mutex<BTreeMap<String, Signature>> = Mutex::new(BTreeMap::new());
    let make = || Signature {
        name: keep(name),
        doc: description.get("doc").and_then(Value::as_str).map_or("", keep),
        params: parameters(description.get("parameters")).leak(),
        open: false,
        read_only: false,
        inline: false,
        outputter: description.get("outputter").and_then(Value::as_str).map(keep),
    };
    *KEPT.lock().entry(format!("{name} {description:?}")).or_insert_with(make)
}

fn keep(text: &str) -> &'static str {
    String::from(text).leak()
}

/// Each is written as its name, its kind, and its default.
fn parameters(written: Option<&Value>) -> Vec<Param> {
    let read = |written: &Value| {
        let [name, kind, default] = written.as_list()? else { return None };
        let kind = match kind.as_str()? {
            "required" => ParamKind::Required,
            "rest" => ParamKind::Rest,
            "keywords" => ParamKind::Keywords,
            _ => ParamKind::Defaulted(Box::leak(Box::new(default.clone()))),
        };
        Some(Param { name: keep(name.as_str()?), doc: "", kind })
    };
    written.and_then(Value::as_list).unwrap_or_default().iter().filter_map(read).collect()
}
