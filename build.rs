//! Has the linker put the code that every command runs side by side.
//!
//! Scattered over the binary, it takes about a hundred page faults to map. The order changes nothing
//! else, so a linker that reads no scripts goes without it.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

const SCRIPT: &str = "link/startup.ld";

fn main() {
    println!("cargo::rerun-if-changed={SCRIPT}");
    let script = Path::new(&from_cargo("CARGO_MANIFEST_DIR")).join(SCRIPT);
    let argument = format!("-T{}", script.display());
    if links_with(&argument).unwrap_or(false) {
        println!("cargo::rustc-link-arg-bins={argument}");
    } else {
        println!(
            "cargo::warning=This linker does not take {SCRIPT}, so commands start more slowly"
        );
    }
}

/// Links an empty program as Cargo will link ours.
fn links_with(argument: &str) -> io::Result<bool> {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut rustc = Command::new(from_cargo("RUSTC"))
        .args(["-", "--crate-name=probe", &format!("-Clink-arg={argument}")])
        .args(["--target".into(), from_cargo("TARGET"), "--out-dir".into(), from_cargo("OUT_DIR")])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(flags.split_terminator('\x1f'))
        .stdin(Stdio::piped())
        .spawn()?;
    let written = rustc.stdin.take().map(|mut source| source.write_all(b"fn main() {}"));
    let status = rustc.wait()?;
    written.transpose().map(|_| status.success())
}

fn from_cargo(variable: &str) -> OsString {
    env::var_os(variable).unwrap_or_else(|| panic!("Cargo has not set {variable}"))
}
