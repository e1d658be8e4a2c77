//! Turns a [`Command`] into a running child.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Stdio};

use api::{Context, Probe, Result, bail};
use sys::process::{ChildSetup, Identity};

use super::{Command, Output, environment, exchange};
use crate::account::{self, Group, User};

impl Command {
    pub(super) fn capture(&self, cx: Option<&Probe>) -> Result<Output> {
        let mut command = self.prepare(cx)?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let stderr_end = if self.merge_stderr { stdout_end.try_clone()? } else { stderr_end };
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        command.stdin(stdin).stdout(stdout_end).stderr(stderr_end);
        // Otherwise it stays in our group, where Ctrl-C and `saltutil.kill_job` reach it.
        if self.timeout.is_some() {
            command.process_group(0);
        }
        let child = self.spawn(command)?;
        let input = self.stdin.as_deref().unwrap_or_default();
        let stderr = (!self.merge_stderr).then_some(stderr);
        let output = exchange::until_exit(child, input, [Some(stdout), stderr], self.timeout)
            .context(|| format!("Lost contact with '{}'", self.name()))?;
        Ok(Output { program: self.name(), ..output })
    }

    pub(super) fn detach(&self, cx: &Probe) -> Result<u32> {
        let mut command = self.prepare(Some(cx))?;
        command.new_session().stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(sys::process::release(self.spawn(command)?))
    }

    /// Takes the command so as to close our copies of the child's ends of the pipes.
    fn spawn(&self, mut command: process::Command) -> Result<Child> {
        tracing::debug!("Running '{}'", self.name());
        command.spawn().context(|| format!("Unable to run '{}'", self.name()))
    }

    fn prepare(&self, cx: Option<&Probe>) -> Result<process::Command> {
        let user = self.user(cx)?;
        let variables = self.variables(cx, user.as_ref());
        let path = variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        // A full path lets `std` use `posix_spawn`, which is much cheaper than `fork`.
        let found = environment::search(&self.program, &path);
        let mut command = process::Command::new(found.unwrap_or(self.program.clone().into()));
        command.arg0(&self.program).args(&self.args).env_clear().envs(variables);
        if let Some(directory) = &self.cwd {
            if !directory.is_dir() {
                bail!("Unable to run '{}': no directory '{}'", self.name(), directory.display());
            }
            command.current_dir(directory);
        } else if user.is_some() {
            // Ours may be closed to that user, and many programs complain of it.
            command.current_dir("/");
        }
        if let Some(identity) = self.identity(user)? {
            command.identity(&identity);
        }
        if let Some(umask) = self.umask.or(cx.and_then(|cx| cx.scope.umask)) {
            command.umask(umask);
        }
        Ok(command)
    }

    fn user(&self, cx: Option<&Probe>) -> Result<Option<User>> {
        let name = self.runas.as_deref().or(cx.and_then(|cx| cx.scope.runas.as_deref()));
        let find = |name| User::by_name(name).context(|| format!("User '{name}' is not available"));
        name.map(find).transpose()
    }

    /// `None` when the child can stay who we are.
    fn identity(&self, user: Option<User>) -> Result<Option<Identity>> {
        let user = user.filter(|user| user.uid != account::effective_uid());
        let Some(name) = &self.group else { return Ok(user.as_ref().map(Identity::of)) };
        let group = Group::by_name(name).context(|| format!("Group '{name}' is not available"))?;
        let user = user.or_else(User::current).context(|| "This process has no account")?;
        Ok(Some(Identity { gid: group.gid, ..Identity::of(&user) }))
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}
