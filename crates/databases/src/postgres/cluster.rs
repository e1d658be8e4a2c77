//! Whole servers: Debian's clusters, and plain data folders.

use std::path::Path;

use api::{Args, Context, Ctx, Module, Plan, Probe, Result, State, bail, function};
use host::process::{Command, operand};
use value::{Map, Value, map};

use super::connection::program;
use crate::common::{Change, differs, nothing_to_remove, when};

pub const STATES: Module = Module::new("postgres_cluster", &[Present::STATE, Absent::STATE])
    .available_if(|cx| program(cx, "pg_createcluster").map(drop));
pub const INITDB_STATES: Module = super::module("postgres_initdb", &[Initialized::STATE]);

#[derive(Args)]
pub struct Cluster {
    /// PostgreSQL's major version.
    version: String,
    /// The cluster.
    #[default("main")]
    name: String,
}

impl Cluster {
    fn label(&self) -> String {
        format!("{}/{}", self.version, self.name)
    }

    fn operands(&self) -> Result<[&str; 2]> {
        Ok([operand("version", &self.version)?, operand("cluster name", &self.name)?])
    }

    fn remove(&self, cx: &Ctx, stop: bool) -> Result<()> {
        Command::new("pg_dropcluster")
            .flag("--stop", stop)
            .args(self.operands()?)
            .run(cx)?
            .check()
            .map(drop)
    }
}

#[derive(Args)]
pub struct Layout {
    /// The port that it listens on.
    port: Option<String>,
    /// Its locale.
    locale: Option<String>,
    /// Its default encoding.
    encoding: Option<String>,
    /// Its data folder.
    datadir: Option<String>,
    /// Let the server's group read the data.
    allow_group_access: bool,
    /// Keep checksums of data pages.
    data_checksums: bool,
    /// The size of write-ahead log segments, in megabytes.
    wal_segsize: Option<u32>,
}

impl Layout {
    fn create(&self, cx: &Ctx, cluster: &Cluster) -> Result<()> {
        let command = Command::new("pg_createcluster")
            .keep_locale(true)
            .option("--port", self.port.as_ref())
            .option("--locale", self.locale.as_ref())
            .option("--encoding", self.encoding.as_ref())
            .option("--datadir", self.datadir.as_ref())
            .args(cluster.operands()?)
            .arg("--")
            .flag("--allow-group-access", self.allow_group_access)
            .flag("--data-checksums", self.data_checksums)
            .option("--wal-segsize", self.wal_segsize);
        command.run(cx)?.check().map(drop)
    }
}

fn clusters(cx: &Probe) -> Result<Map> {
    let listing = Command::new("pg_lsclusters").arg("--no-header").query(cx)?.check()?.text();
    let cluster = |line: &str| {
        let [version, name, port, status, user, datadir, log] =
            *line.split_whitespace().collect::<Vec<_>>().first_chunk()?;
        let port = port.parse::<u16>().ok();
        let details = map! { "port" => port, "status" => status, "user" => user, "datadir" => datadir, "log" => log };
        Some((format!("{version}/{name}"), details))
    };
    Ok(listing.lines().filter_map(cluster).collect())
}

/// Returns Debian's clusters as `version/name`, or with `verbose` their details.
#[function("postgres.cluster_list")]
pub fn cluster_list(cx: &Probe, verbose: bool) -> Result<Value> {
    clusters(cx).map(|all| if verbose { all.into() } else { all.keys().collect() })
}

/// Returns whether the cluster exists.
#[function("postgres.cluster_exists")]
pub fn cluster_exists(cx: &Probe, #[flatten] cluster: Cluster) -> Result<bool> {
    Ok(clusters(cx)?.contains_key(&cluster.label()))
}

/// Creates a cluster with `pg_createcluster`.
#[function("postgres.cluster_create")]
pub fn cluster_create(
    cx: &Ctx,
    #[flatten] cluster: Cluster,
    #[flatten] layout: Layout,
) -> Result<bool> {
    layout.create(cx, &cluster).map(|()| true)
}

/// Removes a cluster with its data. A running one needs `stop`.
#[function("postgres.cluster_remove")]
pub fn cluster_remove(cx: &Ctx, #[flatten] cluster: Cluster, stop: bool) -> Result<bool> {
    cluster.remove(cx, stop).map(|()| true)
}

/// Creates one of Debian's clusters.
#[derive(Args)]
#[args(state = "postgres_cluster.present")]
struct Present {
    #[flatten]
    cluster: Cluster,
    #[flatten]
    layout: Layout,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let label = self.cluster.label();
        let Some(now) = clusters(cx)?.remove(&label) else {
            let would = format!("Cluster {label} is set to be created");
            let change = Change::new(
                &label,
                "Present",
                would,
                format!("The cluster {label} has been created"),
            );
            return Ok(change.by(|cx| self.layout.create(cx, &self.cluster)));
        };
        let port = now.get("port").map(Value::to_string);
        if (self.layout.port.is_some() && self.layout.port != port)
            || differs(&now, "datadir", &self.layout.datadir)
        {
            bail!("Cluster {label} has wrong parameters which couldn't be changed on fly.");
        }
        Ok(Plan::satisfied(format!("Cluster {label} is already present")))
    }
}

/// Stops one of Debian's clusters and removes it with its data.
#[derive(Args)]
#[args(state = "postgres_cluster.absent")]
struct Absent {
    #[flatten]
    cluster: Cluster,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let label = self.cluster.label();
        if !clusters(cx)?.contains_key(&label) {
            return Ok(nothing_to_remove("Cluster", &label));
        }
        let change = Change {
            changes: map! { &self.cluster.name => "Absent" },
            ..Change::removal("Cluster", &label)
        };
        Ok(change.by(|cx| self.cluster.remove(cx, true)))
    }
}

/// Makes a data folder with `initdb`.
#[derive(Args)]
#[args(state = "postgres_initdb.present")]
pub struct Initialized {
    /// The folder.
    name: String,
    /// How local clients log in.
    #[default("password")]
    auth: String,
    /// The superuser. Without it, it is named as `runas`.
    user: Option<String>,
    /// The superuser's password.
    password: Option<String>,
    /// The default encoding.
    #[default("UTF8")]
    encoding: String,
    /// The default locale.
    locale: Option<String>,
    /// Where the write-ahead log goes.
    waldir: Option<String>,
    /// Keep checksums of data pages.
    checksums: bool,
    /// The account that will run the server.
    #[default("postgres")]
    runas: String,
}

impl Initialized {
    fn initdb(&self, cx: &Ctx) -> Result<()> {
        let command = Command::new(program(cx, "initdb").context(|| "Set postgres.bins_dir")?)
            .args(["--pgdata", &self.name, "--auth", &self.auth, "--encoding", &self.encoding])
            .option("--username", self.user.as_ref())
            .option("--locale", self.locale.as_ref())
            .option("--waldir", self.waldir.as_ref())
            .flag("--data-checksums", self.checksums)
            // With no terminal, the prompt reads standard input.
            .flag("--pwprompt", self.password.is_some())
            .stdin(self.password.iter().map(|it| format!("{it}\n{it}\n")).collect::<String>());
        command.runas(Some(&self.runas)).cwd("/").run(cx)?.check().map(drop)
    }
}

impl State for Initialized {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let folder = format!("Postgres data directory {}", self.name);
        if datadir_exists(cx, self.name.clone())? {
            return Ok(Plan::satisfied(format!("{folder} is already present")));
        }
        let (would, did) = (
            format!("{folder} is set to be initialized"),
            format!("{folder} has been initialized"),
        );
        Ok(Change::new(&self.name, "Present", would, did).by(|cx| self.initdb(cx)))
    }
}

/// Returns whether the folder holds a server's data and settings.
#[function("postgres.datadir_exists")]
pub fn datadir_exists(_: &Probe, name: String) -> Result<bool> {
    Ok(["PG_VERSION", "postgresql.conf"].iter().all(|file| Path::new(&name).join(file).is_file()))
}

/// Makes a data folder with `initdb`. Returns `False` if there is one.
#[function("postgres.datadir_init")]
pub fn datadir_init(cx: &Ctx, #[flatten] folder: Initialized) -> Result<bool> {
    when(!datadir_exists(cx, folder.name.clone())?, || folder.initdb(cx))
}
