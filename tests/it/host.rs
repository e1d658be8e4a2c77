//! A temporary root with its own configuration, for running the binary in.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sylvite");

pub struct Host(TempDir);

#[derive(Debug)]
pub struct Said {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Host {
    /// A masterless minion named `it`, with `states/` and `pillar/` as its roots.
    pub fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        let root = host.0.path().display();
        host.write(
            "etc/minion",
            &format!(
                "id: it\nroot_dir: {root}\nfile_client: local\n\
                 file_roots: {{base: [{root}/states]}}\npillar_roots: {{base: [{root}/pillar]}}\n"
            ),
        );
        host
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// The binary, called by the name `program`.
    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.arg0(program).args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        command.env("SALT_CONFIG_DIR", self.path("etc")).env("HOME", self.0.path());
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Said {
        let output = self.command(program, arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Said { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Said {
    #[track_caller]
    pub fn succeeded_with(&self, out: &str) {
        assert_eq!((self.code, self.out.as_str()), (Some(0), out), "{}", self.err);
    }

    #[track_caller]
    pub fn failed_saying(&self, code: i32, fragment: &str) {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert!(self.out.contains(fragment) || self.err.contains(fragment), "{self:#?}");
    }
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
