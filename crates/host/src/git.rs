//! Runs `git` as some user, with the credentials for a remote.

use std::path::{Path, PathBuf};

use api::{Args, Ctx, Probe, Result};
use value::{OneOrMany, Value};

use crate::file::{Content, Permissions, Scratch};
use crate::process::{Command, Output, quote};
use crate::source::Source;

/// Gives git the password from the environment, where other users cannot see it.
const CREDENTIALS: &str = "credential.helper=!f() { printf 'username=%s\\npassword=%s\\n' \"$SYLVITE_GIT_USER\" \"$SYLVITE_GIT_PASS\"; }; f";

/// `git` has no subcommand yet.
pub fn with_password(git: Command, user: &str, password: &str) -> Command {
    let git = git.args(["-c", "credential.helper=", "-c", CREDENTIALS]);
    git.env("SYLVITE_GIT_USER", user).env("SYLVITE_GIT_PASS", password)
}

#[derive(Args)]
#[args(inert("password", "output_encoding", "ignore_retcode"))]
pub struct Access {
    /// The user to run git as.
    pub user: Option<String>,
    /// The path or `salt://` URL of an SSH private key, or a list of them.
    #[default]
    identity: OneOrMany<String>,
    /// The user for HTTPS.
    https_user: Option<String>,
    /// That user's password.
    https_pass: Option<String>,
}

/// Git, for one repository or for none.
#[derive(Clone)]
pub struct Git<'a> {
    pub folder: Option<PathBuf>,
    access: &'a Access,
}

impl Access {
    pub fn git(&self, folder: Option<&Path>) -> Git<'_> {
        Git { folder: folder.map(Into::into), access: self }
    }
}

impl Git<'_> {
    /// What a command that only looks prints, or `None` if it fails.
    pub fn ask(&self, cx: &Probe, args: &[&str]) -> Result<Option<String>> {
        Ok(Some(self.output(cx, args)?).filter(Output::success).map(|output| output.text()))
    }

    /// Like [`ask`](Self::ask), where failure is an error.
    pub fn query(&self, cx: &Probe, args: &[&str]) -> Result<String> {
        Ok(self.output(cx, args)?.check()?.text())
    }

    pub fn run(&self, cx: &Ctx, args: &[&str]) -> Result<String> {
        let (command, _keys) = self.command(cx, args)?;
        Ok(command.run(cx)?.check()?.text())
    }

    /// The commit that a revision names, if the repository has it.
    pub fn commit(&self, cx: &Probe, revision: &str) -> Result<Option<String>> {
        self.ask(cx, &["rev-parse", "--quiet", "--verify", &format!("{revision}^{{commit}}")])
    }

    /// `None` when the head is detached.
    pub fn branch(&self, cx: &Probe) -> Result<Option<String>> {
        self.ask(cx, &["symbolic-ref", "--quiet", "--short", "HEAD"])
    }

    fn output(&self, cx: &Probe, args: &[&str]) -> Result<Output> {
        let (command, _keys) = self.command(cx, args)?;
        command.env("GIT_OPTIONAL_LOCKS", "0").query(cx)
    }

    /// With the temporary keys that it needs.
    fn command(&self, cx: &Probe, args: &[&str]) -> Result<(Command, Vec<Scratch>)> {
        let Access { user, identity, https_user, https_pass } = self.access;
        let mut command =
            Command::new("git").runas(user.as_deref()).env("GIT_TERMINAL_PROMPT", "0");
        command = command.cwd(self.folder.as_deref().unwrap_or(Path::new("/")));
        if let Some(name) = https_user {
            command = with_password(command, name, https_pass.as_deref().unwrap_or(""));
        }
        let (mut ssh, mut keys) =
            (String::from("ssh -o IdentitiesOnly=yes -o BatchMode=yes"), Vec::new());
        for key in identity.iter() {
            let mut path = PathBuf::from(key);
            if let source @ Source::Salt { .. } = Source::parse(key, cx.saltenv())? {
                let copy = Scratch::new(
                    cx,
                    &Content::File(source.require(cx, Default::default())?),
                    None,
                    "",
                )?;
                copy.give_to(&Permissions::owned_by(cx, &user.clone().into(), &Value::Null)?)?;
                path = copy.path().into();
                keys.push(copy);
            }
            ssh.extend([" -i ", &quote(&path.to_string_lossy())]);
        }
        Ok((
            command.envs((!identity.is_empty()).then_some(("GIT_SSH_COMMAND", ssh))).args(args),
            keys,
        ))
    }
}
