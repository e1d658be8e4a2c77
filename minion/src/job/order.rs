//! What the daemon tells a worker process, on its standard input, where no other user can see it.
//!
//! Both ends are the same executable, so the format needs no version.

use std::sync::Arc;

use api::{Context, Result, bail};
use config::{Config, Role};
use proto::message::Job;
use value::msgpack::{self, Strings};
use value::{FromValue, Map, Value, map};

pub struct Order {
    /// As the daemon read it when it started.
    pub config: Arc<Config>,
    /// `None` has the worker collect them.
    pub grains: Option<Map>,
    /// `None` has the worker compile it.
    pub pillar: Option<Map>,
    /// Those in the pillar and the settings.
    pub secrets: mask::Secrets,
    /// From [`Credentials::to_map`](crate::identity::Credentials). Empty without a session.
    pub credentials: Map,
    pub task: Task,
}

pub enum Task {
    Run(Job, Report),
    /// Writes `{grains, pillar, secrets}` or `{grains, error}` to standard output.
    Refresh {
        clean_cache: bool,
    },
    /// Sends the returns that are waiting on disk.
    Resend,
}

/// How the master hears of a job's result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    /// Under the id that it was published with.
    Published,
    /// As a job that the minion started, for the master to number.
    Unasked,
    /// As an event only.
    Uncached,
    Never,
}

impl Report {
    const ALL: [Self; 4] = [Self::Published, Self::Unasked, Self::Uncached, Self::Never];

    pub fn name(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Unasked => "req",
            Self::Uncached => "nocache",
            Self::Never => "never",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|report| report.name() == name);
        found.context(|| format!("'{name}' is not a way to report a job"))
    }
}

impl Order {
    pub fn encode(&self) -> Vec<u8> {
        let mut order = map! {
            "file" => &self.config.file,
            "settings" => self.config.given(),
            "grains" => self.grains.as_ref(),
            "pillar" => self.pillar.as_ref(),
            "secrets" => &self.secrets,
            "credentials" => &self.credentials,
        };
        order.extend(match &self.task {
            Task::Run(job, report) => {
                map! { "task" => "run", "job" => job.to_load(), "report" => report.name() }
            }
            Task::Refresh { clean_cache } => {
                map! { "task" => "refresh", "clean_cache" => *clean_cache }
            }
            Task::Resend => map! { "task" => "resend" },
        });
        msgpack::encode(&order.into())
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let order = msgpack::decode(bytes, Strings::Strict)?;
        let task = match field::<String>(&order, "task")?.as_str() {
            "run" => {
                let report = Report::named(&field::<String>(&order, "report")?)?;
                Task::Run(Job::parse(field(&order, "job")?)?, report)
            }
            "refresh" => Task::Refresh { clean_cache: field(&order, "clean_cache")? },
            "resend" => Task::Resend,
            other => bail!("'{other}' is not a task"),
        };
        let config = Config::new(Role::Minion, field(&order, "file")?, field(&order, "settings")?)?;
        Ok(Self {
            config: Arc::new(config),
            grains: field(&order, "grains")?,
            pillar: field(&order, "pillar")?,
            secrets: field(&order, "secrets")?,
            credentials: field(&order, "credentials")?,
            task,
        })
    }
}

pub(super) fn field<T: FromValue>(map: &Value, name: &str) -> Result<T> {
    map.get(name).unwrap_or(&Value::Null).to().context(|| format!("'{name}'"))
}
