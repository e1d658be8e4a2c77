//! The project's rules about itself.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::host::{Host, project};

/// Crates that hold features. Only the binary may know them, which is what keeps them leaves.
const LEAVES: &str = "admin check containers databases engine lab languages master minion modules python render runners secrets states syndic x509";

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

/// States that no `contract` step can show, each with the reason. A name that ends in a dot or an
/// underscore stands for all that start with it.
const OUTSIDE_THE_CONTRACT: &[(&str, &str)] = &[
    ("beacon. event. salt.", "they need daemons: see tests/fleet"),
    ("docker_ kubectl.", "they need their servers: tests/fleet/contract.py checks the same there"),
    ("environ.setenv", "each run is a new process"),
    ("debconf.set_file http.", "as in Salt, their dry runs do not look, and always report work"),
    ("module.watch saltutil.sync_ stateconf.", "they change nothing of their own"),
    ("test.fail_ test.succeed_with_changes", "they fail or change on every run"),
    (
        "kmod.present lvm. mount.swap selinux.",
        "they would change the kernel that the sandbox shares",
    ),
];

fn case_texts(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let texts = |path: PathBuf| match path.extension() {
        None => case_texts(&path),
        Some(_) => vec![fs::read_to_string(path).unwrap()],
    };
    entries.flat_map(texts).collect()
}

#[test]
fn every_state_is_in_a_case_that_checks_the_contract() {
    let mut cases = case_texts(&project().join("tests/cases"));
    cases.retain(|text| text.contains("\ncontract "));
    let cases = cases.concat();
    let excuses = || OUTSIDE_THE_CONTRACT.iter().flat_map(|(names, _)| names.split(' '));
    let states = functions(&declarations(), "states");
    let names = states.iter().map(|state| state["name"].as_str().unwrap());
    let left_out: Vec<_> = names
        .filter(|name| !cases.contains(name) && !excuses().any(|it| name.starts_with(it)))
        .collect();
    assert!(left_out.is_empty(), "no contract step covers {left_out:?}");
}
