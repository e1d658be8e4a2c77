//! The fuzz targets on their seeds, and on every input that has ever shown a fault.

#[path = "../../fuzz/targets.rs"]
mod targets;

use std::fs;

use crate::host::project;

#[test]
fn no_seed_or_finding_panics() {
    for folder in ["fuzz/seeds", "fuzz/found"] {
        for entry in fs::read_dir(project().join(folder)).unwrap().map(Result::unwrap) {
            let target = targets::named(entry.file_name().to_str().unwrap()).unwrap();
            for line in fs::read_to_string(entry.path()).unwrap().lines() {
                println!("{line}");
                target(line.as_bytes());
            }
        }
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
