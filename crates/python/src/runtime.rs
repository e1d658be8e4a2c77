//! The Python side, embedded in the binary.

use value::Map;

/// The interpreter's command line. It runs on any version, imports nothing from the working
/// directory, and goes on with `boot.py`, which it reads from standard input.
pub const PRELUDE: &str = "import sys; sys.version_info >= (3, 8) or sys.exit(78); \
    sys.path[:] = filter(None, sys.path); \
    exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))";

/// The code with which the prelude ends in an interpreter that is too old.
pub const TOO_OLD: i32 = 78;

pub const BOOT: &str = include_str!("../runtime/boot.py");

macro_rules! embed {
    ($($path:literal)+) => { &[$(($path, include_str!(concat!("../runtime/", $path, ".py")))),+] };
}

const FILES: &[(&str, &str)] = embed! {
    "salt/__init__" "salt/client" "salt/config" "salt/defaults" "salt/exceptions" "salt/loader"
    "salt/returners" "salt/runner" "salt/serializers/__init__" "salt/serializers/json"
    "salt/serializers/yaml" "salt/syspaths" "salt/utils/__init__" "salt/utils/args"
    "salt/utils/atomicfile" "salt/utils/beacons" "salt/utils/data" "salt/utils/decorators/__init__"
    "salt/utils/decorators/path" "salt/utils/dictdiffer" "salt/utils/dictupdate" "salt/utils/files"
    "salt/utils/functools" "salt/utils/hashutils" "salt/utils/http" "salt/utils/immutabletypes"
    "salt/utils/itertools" "salt/utils/jid" "salt/utils/json" "salt/utils/network"
    "salt/utils/odict" "salt/utils/path" "salt/utils/platform" "salt/utils/stringutils"
    "salt/utils/systemd" "salt/utils/user" "salt/utils/versions" "salt/utils/yaml" "salt/version"
    "salt/wheel" "sylvite/__init__" "sylvite/calls" "sylvite/dunders" "sylvite/encoding"
    "sylvite/failures" "sylvite/imports" "sylvite/job" "sylvite/loader" "sylvite/logs"
    "sylvite/rendering" "sylvite/server" "sylvite/standins/__init__" "sylvite/standins/jinja2"
    "sylvite/standins/yaml" "sylvite/survey" "sylvite/wire"
};

/// The text of each file, by its path without `.py`.
pub fn sources() -> Map {
    FILES.iter().copied().collect()
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    fn python_files(folder: &Path) -> Vec<PathBuf> {
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let all = paths.flat_map(|it| if it.is_dir() { python_files(&it) } else { vec![it] });
        all.filter(|it| it.extension().is_some_and(|it| it == "py")).collect()
    }

    #[test]
    fn every_file_is_embedded() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime");
        for path in python_files(&root) {
            let name = path.strip_prefix(&root).unwrap().with_extension("");
            let name = name.to_str().unwrap();
            assert!(name == "boot" || super::sources().contains_key(name), "{name}");
        }
    }
}
