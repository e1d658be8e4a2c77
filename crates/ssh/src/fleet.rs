//! The hosts of a roster as a [`Fleet`], for `salt-ssh` and for an orchestration's steps.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use api::{Answer, Args, Batch, BatchSize, Ctx, Events, Fate, Fleet, Job, Order, Progress};
use api::{Probe, Result, bail};
use client::{Client, Rota};
use config::Config;
use proto::JidClock;
use value::{Map, Value, map};

use crate::bootstrap::Copying;
use crate::history::History;
use crate::host::Host;
use crate::visit::Visit;
use crate::{LocalServices, Roster, keys, outcome};

/// Salt's name for the function of `salt-ssh -r`, whose arguments are a shell command.
pub const RAW_SHELL: &str = "ssh._raw";

/// The folders of a tree whose modules a host may need.
const MODULE_FOLDERS: [&str; 5] = ["_modules/", "_states/", "_grains/", "_renderers/", "_utils/"];

pub struct Hosts {
    config: Arc<Config>,
    services: LocalServices,
    user: String,
    /// For the event bus and the wheel, which are the master's whoever the hosts are.
    master: Client,
    pub copying: Copying,
    /// Adds each host's key to its `authorized_keys` before the job.
    pub deploys_key: bool,
}

impl Hosts {
    /// Reads nothing yet. `user` is who the jobs are recorded for.
    pub fn new(config: Arc<Config>, services: LocalServices, user: &str) -> Self {
        let master = Client::new(config.clone(), user);
        let (user, copying) = (user.into(), Copying::IfAbsent);
        Self { config, services, user, master, copying, deploys_key: false }
    }

    pub fn roster(&self) -> Result<Roster> {
        Roster::load(&*self.context()?, None)
    }

    fn context(&self) -> Result<Ctx> {
        let services = Arc::new((self.services)(&self.config)?);
        Ok(Ctx::new(self.config.clone(), services, Job::default()))
    }

    fn matching(&self, cx: &Probe, order: &Order) -> Result<Vec<Host>> {
        let roster = Roster::load(cx, order.options.get_str("roster"))?;
        roster.matching(&self.config, &order.tgt, &order.tgt_type)
    }

    fn chosen(&self, cx: &Probe, order: &Order) -> Result<Vec<Host>> {
        let mut hosts = self.matching(cx, order)?;
        keys::hand_out(&self.config, &mut hosts)?;
        hosts.iter_mut().for_each(|host| host.timeout += order.timeout.unwrap_or_default());
        if let Some(size) = order.subset {
            let ping = Order::new(&order.tgt, &order.tgt_type, "test.ping", &Args::new());
            let answers = self.gather(&ping)?.answers;
            hosts.retain(|host| answers.get(&host.id).is_some_and(|it| it.code() == 0));
            fastrand::shuffle(&mut hosts);
            hosts.truncate(size);
        }
        Ok(hosts)
    }

    fn rota(&self, order: &Order, hosts: &[Host]) -> Rota {
        let all =
            Batch { size: BatchSize::Count(usize::MAX), wait: Duration::ZERO, failhard: false };
        let batch = order.batch.unwrap_or(all);
        let size = BatchSize::Count(batch.size.of(hosts.len()).min(self.config.ssh.ssh_max_procs));
        let ids = hosts.iter().map(|host| host.id.clone()).collect();
        Rota::new(Batch { size, ..batch }, ids, order.gate.clone())
    }
}

impl Fleet for Hosts {
    fn run(&self, order: &Order, report: &mut dyn FnMut(Progress)) -> Result<()> {
        if !order.returners.is_empty() {
            bail!("Sylvite has no returners over ssh, so 'ret' cannot be given");
        }
        let cx = self.context()?;
        let hosts = self.chosen(&cx, order)?;
        if hosts.is_empty() {
            return Ok(());
        }
        let jid = if order.jid.is_empty() { new_jid() } else { order.jid.clone() };
        let mut published = map! {
            "fun" => &order.fun,
            "jid" => &jid,
            "tgt" => &order.tgt,
            "tgt_type" => &order.tgt_type,
            "user" => &self.user,
        };
        let visit = Visit {
            cx: &cx,
            services: self.services,
            order,
            published: published.clone(),
            custom_modules: if order.fun == RAW_SHELL { Vec::new() } else { custom_modules(&cx)? },
            copying: self.copying,
            deploys_key: self.deploys_key,
        };
        published.insert("arg", &order.arg[..]);
        let history = History::begin(&self.config, &self.master, &jid, &published);
        work_through(self.rota(order, &hosts), &hosts, &visit, &jid, &mut |progress| {
            if let Progress::Answered(answer) = &progress {
                history.note(answer);
            }
            report(progress);
        })
    }

    fn members(&self, order: &Order) -> Result<Option<Vec<String>>> {
        let hosts = self.matching(&*self.context()?, order)?;
        Ok(Some(hosts.into_iter().map(|host| host.id).collect()))
    }

    fn send(&self, _: &Order) -> Result<Option<String>> {
        bail!("A job over ssh must be waited for")
    }

    fn fates(&self, _: &str) -> Result<BTreeMap<String, Fate>> {
        Ok(BTreeMap::new())
    }

    fn listen(&self) -> Result<Box<dyn Events>> {
        self.master.listen()
    }

    fn fire(&self, tag: &str, data: Map) -> Result<()> {
        self.master.fire(tag, data)
    }

    fn wheel(&self, fun: &str, args: Args) -> Result<Value> {
        self.master.wheel(fun, args)
    }
}

fn new_jid() -> String {
    static CLOCK: OnceLock<JidClock> = OnceLock::new();
    CLOCK.get_or_init(JidClock::default).next().to_string()
}

/// The environments that have any.
fn custom_modules(cx: &Probe) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for saltenv in cx.files().envs()? {
        let files = cx.files().list_files(&saltenv, "_")?;
        if files.iter().any(|file| MODULE_FOLDERS.iter().any(|folder| file.starts_with(folder))) {
            found.push(saltenv);
        }
    }
    Ok(found)
}

/// Visits each host on a thread of its own, when the rota says so.
fn work_through(
    mut rota: Rota,
    hosts: &[Host],
    visit: &Visit<'_>,
    jid: &str,
    report: &mut dyn FnMut(Progress),
) -> Result<()> {
    let by_id: HashMap<_, _> = hosts.iter().map(|host| (&host.id, host)).collect();
    let ((done, answers), mut working) = (mpsc::channel(), 0);
    std::thread::scope(|scope| {
        loop {
            for id in rota.start(Instant::now()) {
                let (Some(&host), done) = (by_id.get(&id), done.clone()) else { continue };
                report(Progress::Sent { jid: jid.into(), minions: vec![id] });
                // Pillar templates recurse, and their depth limits assume this much room.
                let thread = std::thread::Builder::new().stack_size(64 << 20);
                thread.spawn_scoped(scope, move || done.send(answer_of(host, visit, jid)).ok())?;
                working += 1;
            }
            let answer = match rota.deadline() {
                Some(at) => answers.recv_timeout(at.saturating_duration_since(Instant::now())).ok(),
                None if working == 0 => return Ok(()),
                None => answers.recv().ok(),
            };
            let Some(answer) = answer else { continue };
            working -= 1;
            let spared = rota.finish(&answer.minion, answer.code() != 0, Instant::now());
            report(Progress::Answered(answer));
            if !spared.is_empty() {
                report(Progress::Spared { minions: spared });
            }
        }
    })
}

fn answer_of(host: &Host, visit: &Visit<'_>, jid: &str) -> Answer {
    let answer = catch_unwind(AssertUnwindSafe(|| visit.to(host)));
    let answer = answer.unwrap_or_else(|_| outcome::failure("The job met a bug in Sylvite", 1));
    Answer { minion: host.id.clone(), jid: jid.into(), ..answer }
}
