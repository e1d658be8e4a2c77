//! One bare repository, and the `git` commands that are run on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use api::{Error, Result, bail};
use host::process::{Command, quote};
use host::url::Url;
use percent_encoding::percent_decode_str;
use value::Map;

use crate::Remote;

/// Overrides a repository's own attributes, so that files are served as they were committed.
const VERBATIM: &str = "* -text -eol -filter -ident -working-tree-encoding\n";
const ASKPASS: &str = "#!/bin/sh\nprintf '%s\\n' \"$SYLVITE_GIT_PASSPHRASE\"\n";

pub struct Mirror<'a> {
    pub folder: PathBuf,
    pub remote: &'a Remote,
}

impl Mirror<'_> {
    /// Gives the commit of each ref.
    pub fn fetch(&self, timeout: Duration) -> Result<Map> {
        if !self.folder.join("info/attributes").exists() {
            run(self.git().args(["init", "--quiet", "--template="]))?;
            fs::create_dir_all(self.folder.join("info"))?;
            fs::write(self.folder.join("info/attributes"), VERBATIM)?;
        }
        let (git, url) = self.with_password(self.with_key(self.git())?)?;
        let git = git.args(["-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"]);
        let git = git.option("-c", self.remote.text("proxy").map(|it| format!("http.proxy={it}")));
        let is_checked: bool = self.remote.setting("ssl_verify")?;
        let git = git.option("-c", (!is_checked).then_some("http.sslVerify=false"));
        let fetch = git.args(["fetch", "--quiet", "--prune", "--no-tags", "--", &url]);
        run(fetch.args(&self.remote.refspecs).timeout(Some(timeout)))?;
        // The second word is there only for an annotated tag, and is its commit.
        let refs = run(self
            .git()
            .args(["for-each-ref", "--format=%(objectname) %(*objectname) %(refname)"]))?;
        let read = |line: &str| {
            let mut words = line.split_whitespace().rev().map(String::from);
            words.next().zip(words.next())
        };
        Ok(refs.lines().filter_map(read).collect())
    }

    /// The commit whose id starts so.
    pub fn commit_by_id(&self, start: &str) -> Option<String> {
        let look_up = ["rev-parse", "--quiet", "--verify", &format!("{start}^{{commit}}")];
        let is_id = start.len() >= 4 && start.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = is_id.then(|| run(self.git().args(look_up)).ok()).flatten();
        found.filter(|commit| commit.starts_with(&start.to_lowercase()))
    }

    /// Writes a commit's files into the new folder `tree`, with `index` as a scratch file.
    pub fn export(&self, commit: &str, tree: &Path, index: &Path) -> Result<()> {
        fs::create_dir(tree)?;
        let git = self.git().env("GIT_INDEX_FILE", index).arg("--work-tree").arg(tree);
        run(git.args(["read-tree", "--reset", "-u", commit])).map(drop)
    }

    fn git(&self) -> Command {
        let git = Command::new("git").cwd("/").umask(Some(0o022)).env("GIT_TERMINAL_PROMPT", "0");
        git.arg("--git-dir").arg(&self.folder).arg("--bare")
    }

    fn with_key(&self, git: Command) -> Result<Command> {
        let Some(key) = self.remote.text("privkey") else { return Ok(git) };
        let ssh =
            format!("ssh -o IdentitiesOnly=yes -o StrictHostKeyChecking=yes -i {}", quote(&key));
        let Some(passphrase) = self.remote.text("passphrase") else {
            return Ok(git.env("GIT_SSH_COMMAND", format!("{ssh} -o BatchMode=yes")));
        };
        let askpass = self.folder.join("askpass");
        sys::atomic::write(&askpass, ASKPASS.as_bytes(), 0o700)?;
        let git =
            git.env("GIT_SSH_COMMAND", format!("{ssh} -o PreferredAuthentications=publickey"));
        let git = git.env("SSH_ASKPASS", askpass).env("SSH_ASKPASS_REQUIRE", "force");
        Ok(git.env("SYLVITE_GIT_PASSPHRASE", passphrase))
    }

    /// Also gives the URL without its credentials, since anyone can read a command line.
    fn with_password(&self, git: Command) -> Result<(Command, String)> {
        let remote = self.remote;
        let Some(url) = Url::parse(&remote.url).filter(Url::is_http) else {
            return Ok((git, remote.url.clone()));
        };
        let configured =
            remote.text("user").map(|it| (it, remote.text("password").unwrap_or_default()));
        if configured.is_some()
            && url.scheme == "http"
            && !remote.setting::<bool>("insecure_auth")?
        {
            bail!("its password would be sent in the clear: use https, or set insecure_auth");
        }
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let written = url.credentials.map(|it| it.split_once(':').unwrap_or((it, "")));
        let git = match configured.or(written.map(|(user, word)| (decoded(user), decoded(word)))) {
            Some((user, password)) => host::git::with_password(git, &user, &password),
            None => git,
        };
        Ok((git, url.without_credentials()))
    }
}

fn run(git: Command) -> Result<String> {
    match git.query_without_context()? {
        output if output.success() => Ok(output.text()),
        output if output.timed_out => bail!("git took longer than git_fetch_timeout"),
        output => Err(Error::new(Vec::from_iter(output.complaint().split_whitespace()).join(" "))),
    }
}
