//! The manual holds together: its index has every page, and its links lead somewhere.

use std::fs;

use crate::host::project;

fn pages() -> Vec<String> {
    let entries = fs::read_dir(project().join("docs")).unwrap().map(Result::unwrap);
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".md")).collect()
}

/// The files that a page links to, outside its blocks of code.
fn links_in(page: &str) -> Vec<String> {
    let text = fs::read_to_string(project().join("docs").join(page)).unwrap();
    let prose: String = text.split('`').step_by(2).collect();
    let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
    targets.filter(|it| !it.is_empty() && !it.contains("://")).map(String::from).collect()
}

#[test]
fn the_index_has_every_page() {
    let listed = links_in("README.md");
    let mut missing = pages();
    missing.retain(|page| page != "README.md" && !listed.contains(page));
    assert!(missing.is_empty(), "docs/README.md does not list {missing:?}");
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        for link in links_in(&page) {
            assert!(project().join("docs").join(&link).exists(), "{page} links to {link}");
        }
    }
}
