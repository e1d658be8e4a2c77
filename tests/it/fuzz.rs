//! The fuzz targets on their seeds, and on every input that has ever shown a fault.

#[path = "../../fuzz/targets.rs"]
mod targets;

use std::fs;

use crate::host::project;

/// Each file with the target that its name starts with.
fn files(folder: &str) -> impl Iterator<Item = (targets::Target, Vec<u8>)> {
    fs::read_dir(project().join(folder)).unwrap().map(Result::unwrap).map(|entry| {
        let name = entry.file_name().into_string().unwrap();
        println!("{name}");
        (targets::named(name.split('-').next().unwrap()).unwrap(), fs::read(entry.path()).unwrap())
    })
}

#[test]
fn no_seed_or_finding_panics() {
    files("fuzz/found").for_each(|(target, input)| target(&input));
    for (target, lines) in files("fuzz/seeds") {
        lines.split(|byte| *byte == b'\n').for_each(target);
    }
}

#[test]
fn no_random_bytes_panic() {
    let mut state = 1_u32;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        // Small numbers are the flags and lengths that get past a header.
        (state >> 24) as u8 >> ((state >> 16) % 8)
    };
    for (_, target) in targets::ALL {
        (0..100).for_each(|length| target(&(0..length).map(|_| next()).collect::<Vec<_>>()));
    }
}
