//! Starts worker processes.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use config::Config;
use sys::account::User;
use sys::process::ChildSetup;
use tokio::io::AsyncWriteExt;
use value::{Map, Value, map};

use super::{Daemon, Input};
use crate::job::{Order, Task};

/// A daemon that has given up root still has root's variables.
pub fn login_environment(config: &Config) -> Map {
    let user = config.minion_jobs.user.as_deref().and_then(User::by_name);
    let variables =
        |user: User| map! { "HOME" => user.home, "USER" => &user.name, "LOGNAME" => user.name };
    user.map(variables).unwrap_or_default()
}

impl Daemon {
    /// An order with what the daemon knows, for work on behalf of `peer`.
    pub(super) fn order(&self, peer: usize, task: Task) -> Order {
        let peer = &self.peers[peer];
        let credentials = peer.link.as_ref().and_then(|link| link.credentials());
        Order {
            config: self.config.clone(),
            grains: self
                .grains
                .clone()
                .filter(|_| !self.config.minion_jobs.grains_refresh_pre_exec),
            pillar: Some(peer.pillar.clone().unwrap_or_default()),
            secrets: mask::known(),
            credentials: credentials.map(|it| it.to_map()).unwrap_or_default(),
            task,
        }
    }

    /// Returns the process id. The worker gets its order, and so begins, only after the caller has
    /// gone back to the loop. When it ends, the loop is sent what `ended` makes of that.
    pub(super) fn spawn(
        &self,
        order: &Order,
        ended: impl FnOnce(io::Result<Output>) -> Input + 'static,
    ) -> io::Result<u32> {
        let mut child = tokio::process::Command::from(self.command(&order.task)).spawn()?;
        let (pid, encoded, inputs) =
            (child.id().unwrap_or_default(), order.encode(), self.inputs.clone());
        tokio::task::spawn_local(async move {
            if let Some(mut stdin) = child.stdin.take() {
                // A worker that dies before it has read this is reported by its exit status.
                let _ = stdin.write_all(&encoded).await;
            }
            drop(encoded);
            inputs.send(ended(child.wait_with_output().await)).await.is_ok()
        });
        Ok(pid)
    }

    fn command(&self, task: &Task) -> Command {
        // Unlike the executable's path, this still works once an upgrade has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        let (label, stdout) = match task {
            Task::Run(job, _) => (job.jid.as_str(), Stdio::null()),
            Task::Refresh { .. } => ("refresh", Stdio::piped()),
            Task::Resend => ("resend", Stdio::null()),
        };
        command.arg0("sylvite").args([self.worker_command, label]).new_session();
        command.stdin(Stdio::piped()).stdout(stdout).env_remove("NOTIFY_SOCKET");
        for (name, value) in &self.environment {
            match value {
                Value::Null => command.env_remove(name.to_string()),
                _ => command.env(name.to_string(), value.to_string()),
            };
        }
        command
    }
}
