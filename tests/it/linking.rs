//! What `build.rs` asks of the linker.

use std::process::Command;

fn readelf(flags: &[&str]) -> String {
    let mut readelf = Command::new("readelf");
    let output = readelf.arg("--wide").args(flags).arg(env!("CARGO_BIN_EXE_sylvite")).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn the_code_that_starts_a_command_has_a_section_of_its_own() {
    let sections = readelf(&["--sections"]);
    let reads_no_scripts = sections.contains(".note.gnu.gold-version")
        || readelf(&["--string-dump=.comment"]).contains("mold");
    assert!(sections.contains(" .text.startup ") || reads_no_scripts, "{sections}");
}
