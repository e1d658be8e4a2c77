//! Runners and wheel functions. Each gets a process, so that a crash or a leak stays inside it.

use std::process::Stdio;
use std::sync::Arc;

use api::{Args, Context, Kind, Result, bail};
use mask::Secrets;
use proto::Jid;
use proto::message::{SECRETS, pack, unpack};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use value::{Map, map};

use crate::master::Master;

const RUNNING: usize = 64;
const RUNNING_OR_WAITING: usize = 10_000;

pub struct Runners {
    running: Semaphore,
    admitted: Arc<Semaphore>,
}

impl Default for Runners {
    fn default() -> Self {
        Self {
            running: Semaphore::new(RUNNING),
            admitted: Semaphore::new(RUNNING_OR_WAITING).into(),
        }
    }
}

/// A call that has a place in the queue.
pub struct Call {
    pub jid: Jid,
    kind: Kind,
    fun: String,
    args: Args,
    user: String,
    secrets: Secrets,
    _place: OwnedSemaphorePermit,
}

impl Call {
    /// With [`Kind::Module`] it is an execution function, run on this host as `salt-call` would.
    pub fn admit(master: &Master, kind: Kind, fun: String, args: Args, user: &str) -> Result<Self> {
        let Ok(place) = master.runners.admitted.clone().try_acquire_owned() else {
            bail!("{fun} was not run: {RUNNING_OR_WAITING} runners are waiting already");
        };
        let (jid, user, secrets) = (master.clock.next(), user.into(), Secrets::default());
        Ok(Self { jid, kind, fun, args, user, secrets, _place: place })
    }

    /// Has it mask those of `secrets` that are in its arguments.
    pub fn hiding(self, secrets: &Secrets) -> Self {
        Self { secrets: secrets.within(&self.args.to_wire().into()), ..self }
    }

    /// What the tags of its events start with.
    pub fn tag(&self) -> String {
        format!("salt/{}/{}", if self.kind == Kind::Wheel { "wheel" } else { "run" }, self.jid)
    }

    pub fn start(self, master: &Arc<Master>) {
        tokio::spawn(self.run(master.clone()));
    }

    /// The data of its `ret` event, which is fired even if the process dies.
    pub async fn run(self, master: Arc<Master>) -> Map {
        let record = self.in_process(&master).await.unwrap_or_else(|error| {
            let record = map! {
                "fun" => format!("{}.{}", self.noun(), self.fun),
                "jid" => &self.jid,
                "user" => &self.user,
                "return" => error.to_string(),
                "success" => false,
            };
            if self.kind != Kind::Module {
                master.fire(format!("{}/ret", self.tag()), record.clone());
            }
            record
        });
        if record.get("success").is_some_and(|success| !success.is_truthy()) {
            // Only text is an error message; any other result may hold secrets.
            let cause = record.get_str("return").unwrap_or("its result tells why");
            tracing::warn!("The {} {} ({}) failed: {cause}", self.noun(), self.fun, self.jid);
        }
        record
    }

    async fn in_process(&self, master: &Master) -> Result<Map> {
        let _turn = master.runners.running.acquire().await?;
        let order = map! {
            "kind" => self.noun(),
            "fun" => &self.fun,
            "arg" => self.args.to_wire(),
            "jid" => &self.jid,
            "user" => &self.user,
            SECRETS => &self.secrets,
        };
        let mut command = Command::from(master.wiring.runner_command());
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.context(|| "Cannot start its process")?;
        if let Some(mut input) = child.stdin.take() {
            // If the process has gone already, its status says more than this error would.
            let _ = input.write_all(&pack(&order.into())).await;
        }
        let output = child.wait_with_output().await?;
        let record = tokio::task::spawn_blocking(move || unpack(&output.stdout).ok()?.to().ok());
        record.await?.context(|| format!("Its process ended without a result ({})", output.status))
    }

    fn noun(&self) -> &'static str {
        match self.kind {
            Kind::Wheel => "wheel",
            Kind::Runner => "runner",
            _ => "caller",
        }
    }
}
