//! The crates that are linked into the binary: their licences, and one version of each.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::host::project;

/// Licences that ask no more of a binary than that it comes with their notice.
const PERMISSIVE: &str =
    "Apache-2.0 BSD-2-Clause BSD-3-Clause bzip2-1.0.6 ISC MIT Unicode-3.0 Zlib";

/// Crates that are linked in two versions, each with the reason.
const TWICE: &[(&str, &str)] = &[
    ("fallible-iterator", "tokio-postgres uses an older one than rusqlite"),
    ("getrandom", "ring uses an older one"),
    ("lock_api", "it comes with parking_lot"),
    ("parking_lot", "tokio-postgres uses an older one"),
    ("parking_lot_core", "it comes with parking_lot"),
];

struct Crate {
    name: String,
    version: String,
    licence: String,
}

fn linked() -> Vec<Crate> {
    let flags = "--locked --package=sylvite --edges=normal,no-proc-macro --prefix=none";
    let mut tree = Command::new(env!("CARGO"));
    tree.arg("tree").args(flags.split(' ')).arg("--format={l}|{p}").current_dir(project());
    let output = tree.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read = |line: &str| {
        let (licence, package) = line.split_once('|').unwrap();
        let mut words = package.split(' ').map(String::from);
        Crate {
            name: words.next().unwrap(),
            version: words.next().unwrap(),
            licence: licence.into(),
        }
    };
    String::from_utf8(output.stdout).unwrap().lines().map(read).collect()
}

/// Every part that is joined by `AND` must offer a licence that we take.
fn is_permissive(expression: &str) -> bool {
    expression.split(" AND ").all(|part| {
        part.split([' ', '/', '(', ')']).any(|word| PERMISSIVE.split(' ').any(|it| it == word))
    })
}

#[test]
fn every_linked_crate_is_permissively_licensed_and_there_once() {
    assert!(!is_permissive("(MIT OR Zlib) AND GPL-3.0-only") && !is_permissive(""));
    let mut versions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for Crate { name, version, licence } in linked() {
        assert!(is_permissive(&licence), "{name} is under '{licence}'");
        versions.entry(name).or_default().insert(version);
    }
    assert!(versions.contains_key("tokio"), "the tree was not read");
    versions.retain(|name, found| found.len() > 1 && TWICE.iter().all(|(it, _)| it != name));
    assert!(versions.is_empty(), "linked in several versions: {versions:?}");
}
