//! Runs the target that `FUZZ_TARGET` names under libFuzzer.
//!
//! A panic does not end the run. The shortest input for each place that panics is kept in the
//! folder `FUZZ_FINDINGS`, so one shallow fault cannot hide the rest.
#![no_main]

mod targets;

use std::panic::{self, PanicHookInfo};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

static NAME: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_TARGET").expect("FUZZ_TARGET"));
static TARGET: LazyLock<targets::Target> =
    LazyLock::new(|| targets::named(&NAME).expect("FUZZ_TARGET names a target"));
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

fn keep_finding(panic: &PanicHookInfo<'_>) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    let name = place.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let path = PathBuf::from(env::var_os("FUZZ_FINDINGS").unwrap_or_default()).join(name);
    let input = INPUT.lock().unwrap();
    let known = fs::read(&path).ok();
    if known.is_none() {
        eprintln!("{panic}");
    }
    if known.is_none_or(|known| input.len() < known.len()) {
        fs::write(path, &*input).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(
    init: {
        LazyLock::force(&TARGET);
        panic::set_hook(Box::new(keep_finding));
    },
    |input: &[u8]| {
        *INPUT.lock().unwrap() = input.to_vec();
        let _ = panic::catch_unwind(|| TARGET(input));
    }
);
