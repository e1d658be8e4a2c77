//! What runs on the host: one job, with `salt-ssh` for its file server and its pillar.

mod line;
mod minionless;
mod remote;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use api::{Args, Context, Ctx, Error, ErrorKind, Job, Kind, Result};
use config::{Config, Role};
use value::{Map, Value, map};

use self::line::Line;
use self::remote::{RemoteFiles, RemotePillar};
use crate::wire;

/// The subcommand of the binary that is the agent. Its argument is the agent's folder.
pub const AGENT_COMMAND: &str = "ssh-job";

/// Salt's exit code for a function that does not exist.
const NO_SUCH_FUNCTION: i32 = 255;

const SCRATCH_PREFIX: &str = "run-";

pub struct Agent {
    line: Arc<Line>,
    order: Map,
    /// Holds the binary, and what must outlast a job: locks, backups, the `grains` file.
    folder: PathBuf,
    /// Holds what the job fetches from the tree, until it ends.
    scratch: PathBuf,
}

impl Agent {
    /// Takes over standard input and output, and reads the order from there.
    pub fn attach(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let (line, order) = Line::open()?;
        remove_abandoned_scratch(&folder);
        let scratch = folder.join(format!("{SCRATCH_PREFIX}{}", std::process::id()));
        Ok(Self { line: Arc::new(line), order, folder, scratch })
    }

    fn field(&self, name: &str) -> &Value {
        self.order.get(name).unwrap_or(&Value::Null)
    }

    /// A masterless minion's. Nothing is read from the host's own `/etc/salt`.
    pub fn config(&self) -> Result<Config> {
        let mut settings: Map = self.field("settings").to()?;
        settings.extend(map! {
            "__cli" => "salt-call",
            "file_client" => "local",
            "cachedir" => self.folder.join("cache"),
            "pki_dir" => self.folder.join("pki"),
            "sock_dir" => self.scratch.join("sockets"),
            "extension_modules" => self.scratch.join("modules"),
            "autoload_dynamic_modules" => false,
            "log_level_logfile" => "quiet",
        });
        Config::new(Role::Minion, self.folder.join("minion"), settings).context(|| "minion_opts")
    }

    pub fn job(&self) -> Result<Job> {
        let published: Map = self.field("published").to()?;
        Ok(Job::new(published.get_str("jid").unwrap_or_default().to_owned(), published))
    }

    /// Runs the job in a masterless context, tidies up, and sends the result.
    pub fn run(self, cx: &Ctx) -> Result<()> {
        let cx = cx.with_services(|services| {
            services.files = Arc::new(RemoteFiles::new(self.line.clone(), &self.scratch));
            services.pillar = Arc::new(RemotePillar(self.line.clone()));
            services.registry = minionless::registry(services.registry.clone());
        });
        cx.job().note_secrets(&self.field("secrets").to().unwrap_or_default());
        let called = catch_unwind(AssertUnwindSafe(|| self.call(&cx)));
        let called = called.unwrap_or_else(|_| Err(Error::new("The job met a bug in Sylvite")));
        let result = called.unwrap_or_else(|error| {
            let is_missing = error.kind() == ErrorKind::NotAvailable;
            let retcode = if is_missing { NO_SUCH_FUNCTION } else { 1 };
            map! { "error" => error.to_string(), "retcode" => retcode }
        });
        self.tidy(&cx);
        let mut result = mask::current().map(&result);
        result.insert("ask", wire::RESULT);
        self.line.tell(result)
    }

    fn call(&self, cx: &Ctx) -> Result<Map> {
        let saltenvs = self.field("custom_modules");
        if saltenvs.is_truthy() {
            let args = Args::new().with("saltenv", saltenvs).with("refresh", false);
            cx.call("saltutil.sync_all", args).context(|| "Cannot fetch the custom modules")?;
        }
        let name = cx.job().published.get_str("fun").unwrap_or_default();
        let function = cx.registry().find(cx, Kind::Module, name)?;
        let args = Args::from_wire(self.field("arg").as_list().unwrap_or_default());
        let signature = function.signature();
        let value = cx.invoke(&*function, args).map_err(|error| match error.kind() {
            ErrorKind::Signature => Error::new(format!(
                "Passed invalid arguments: {error}.\n\nUsage: {}",
                signature.usage()
            )),
            _ => Error::new(format!("Error running '{name}': {error}")),
        })?;
        let retcode = cx.job().retcode_for(&value);
        Ok(map! { "return" => value, "retcode" => retcode, "out" => signature.outputter })
    }

    fn tidy(&self, cx: &Ctx) {
        // The engine keeps the rendered states, pillar and all, for `cache=True`.
        let _ = cx.call("state.clear_cache", Args::new());
        let doomed = if self.field("wipe").is_truthy() { &self.folder } else { &self.scratch };
        if let Some(error) = fs::remove_dir_all(doomed).err().filter(|_| doomed.exists()) {
            tracing::warn!("Cannot remove {}: {error}", doomed.display());
        }
    }
}

/// Removes what agents that were killed have left.
fn remove_abandoned_scratch(folder: &Path) {
    let own = std::process::id().to_string();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some(pid) = name.to_str().and_then(|it| it.strip_prefix(SCRATCH_PREFIX)) else {
            continue;
        };
        if pid == own || !Path::new("/proc").join(pid).exists() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
