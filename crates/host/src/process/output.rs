//! What a finished command left behind.

use api::{Result, bail};
use value::{Map, map};

#[derive(Clone, Default)]
pub struct Output {
    /// The program's name, for messages.
    pub program: String,
    pub pid: u32,
    /// The exit code, or minus the signal that ended it.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
}

impl Output {
    pub fn success(&self) -> bool {
        self.code == 0 && !self.timed_out
    }

    /// Standard output as text, without white space at the end.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().into()
    }

    /// Standard error as text, without white space at the end.
    pub fn error_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).trim_end().into()
    }

    /// What it said about a failure, on whichever stream it chose.
    pub fn complaint(&self) -> String {
        Some(self.error_text()).filter(|text| !text.is_empty()).unwrap_or_else(|| self.text())
    }

    /// In the shape that `cmd.run_all` returns.
    pub fn to_map(&self) -> Map {
        let (stdout, stderr) = (self.text(), self.error_text());
        map! { "pid" => self.pid, "retcode" => self.code, "stdout" => stdout, "stderr" => stderr }
    }

    /// Makes a failure an error, which carries the program's own words.
    pub fn check(self) -> Result<Self> {
        let (program, code) = (&self.program, self.code);
        if self.success() {
            return Ok(self);
        }
        match self.complaint().as_str() {
            _ if self.timed_out => bail!("'{program}' timed out"),
            "" => bail!("'{program}' failed with exit code {code}"),
            complaint => bail!("'{program}' failed with exit code {code}: {complaint}"),
        }
    }
}
