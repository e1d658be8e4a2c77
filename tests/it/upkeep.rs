//! The project's rules about itself.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::host::{Host, project};

/// Crates that hold features. Only the binary may know them, which is what keeps them leaves.
const LEAVES: &str =
    "admin check databases engine lab languages master minion modules render runners states x509";

fn declarations() -> Value {
    serde_json::from_str(&Host::new().run("sylvite", &["declarations"]).out).unwrap()
}

fn functions(declarations: &Value, kind: &str) -> Vec<Value> {
    declarations[kind].as_array().unwrap().clone()
}

#[test]
fn no_crate_depends_on_a_leaf() {
    let crates = fs::read_dir(project().join("crates")).unwrap().map(|entry| entry.unwrap().path());
    for folder in crates.chain(["master", "minion", "proto", "states"].map(|it| project().join(it)))
    {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let needed = manifest.split("[dev-dependencies]").next().unwrap();
        let names = needed.lines().filter_map(|line| line.split(['.', ' ']).next());
        // `check` is a view of the compiler's stages.
        let allowed = |name: &&str| folder.ends_with("check") && *name == "engine";
        let leaves: Vec<_> = names
            .filter(|name| LEAVES.split(' ').any(|it| it == *name) && !allowed(name))
            .collect();
        assert!(leaves.is_empty(), "{} depends on {leaves:?}", folder.display());
    }
}

#[test]
fn every_function_is_declared_once_and_documented() {
    let declarations = declarations();
    for kind in ["functions", "states", "runners", "wheel"] {
        let mut seen = BTreeSet::new();
        for function in functions(&declarations, kind) {
            let name = function["name"].to_string();
            assert_ne!(function["doc"], "", "{name} has no documentation");
            assert!(seen.insert(name.clone()), "{name} is declared twice");
        }
    }
}
