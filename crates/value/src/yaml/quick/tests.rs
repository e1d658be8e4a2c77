//! Whatever the quick reader reads, libyaml reads alike.

use fastrand::Rng;

use crate::yaml::Options;
use crate::yaml::load::load_in_full;

const USUAL: &[&str] = &[
    "",
    "# vim: ft=sls\n---\na: 1\n",
    "web:\n  pkg.installed: []\n  file.managed:\n    - name: /etc/a b.conf  # why\n\n    - mode: 0644\n",
    "a:\n- x: 1\n  y:\n  - 2\n  -\n- - 3\n  - '4'\nb:\nc: ~\n",
    "id: {cmd.run: [name: echo a > b, source: salt://c/d, require: [file: e, {pkg: f}],]}\n",
    "{\n \"a\": [1.5, true, null],\n \"b\":{\"c\": \"d\\n\\\"e\\\\\"}\n}",
    "- 'it''s: #1'\n- a#b:c\n- -1\n- \"\"\n- 1: yes\n",
    "a:\n  - contents: |\n\n      one\n        # two\n\n       \n\n  - b: |-\n     x\n # end\nc: |\n y",
    "a:\n- k: 1\n- k: 1\n  j: '1'\n- k:\n- k:\n  - k: 1\n- k: 1 # c\n- k: 1\n- 1\n- '1'\n- 1\n",
    "- k: |\n   # 1\n- k: |\n   # 2\n- [1,\n2]\n- [1,\n3]\n- - a\n- - a\n  - a\n- - a\n",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", " ", "  ", "\n", "\n ", "\n  ", "\n    ", "- ", "-", ":", ": ", ",", "[", "]", "{", "}", "#",
    " #", "'", "\"", "\\", "|", "|\n", "|-\n  ", "?", "? ", "&a ", "*a", "!", ">", "%", "@", "---",
    "\n---\n", "\n...", "<<", "=", "a", "k: ", "\nk:", "1", ".", "\t",
];

/// Whether the quick reader took it.
fn agrees(text: &str) -> bool {
    let options = Options { ordered: true, ..Options::default() };
    let Some(quick) = super::load(text, options) else { return false };
    let full = load_in_full(text, options).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(format!("{quick:?}"), format!("{full:?}"), "{text:?}");
    true
}

#[test]
fn usual_documents_take_the_short_cut() {
    for text in USUAL {
        assert!(agrees(text), "{text:?}");
    }
    assert!(!agrees(&format!("{}: 1", "k".repeat(1100))));
    assert!(!agrees(&"- ".repeat(100_000)));
}

#[test]
fn damaged_documents_are_read_as_libyaml_does_or_not_at_all() {
    let rounds = std::env::var("YAML_ROUNDS").map_or(40_000, |it| it.parse().unwrap());
    let damaged = |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut text = USUAL[rng.usize(..USUAL.len())].to_string();
        for _ in 0..rng.u8(1..8) {
            let start = rng.usize(..=text.len());
            let longest = if rng.u8(..4) == 0 { 40 } else { 2 };
            let end = text.len().min(start + rng.usize(..longest));
            text.replace_range(start..end, PIECES[rng.usize(..PIECES.len())]);
        }
        text
    };
    let taken = (0..rounds).filter(|&seed| agrees(&damaged(seed))).count() as u64;
    assert!(taken > rounds / 10, "only {taken} were compared");
}
