//! The process that the daemon starts for a job. It needs nothing more from the daemon, so a
//! highstate can restart or upgrade its own minion.

use std::io::Write;
use std::sync::Arc;

use api::{Ctx, Grains, Result, Services};
use config::Config;
use parking_lot::Mutex;
use proto::Jid;
use proto::message::{Job, Return};
use value::{Map, Value, map, msgpack};

use super::outward::{as_shown, take_secrets};
use super::returning::{hand_in, resend, within_limit};
use super::spool::Entry;
use super::{Order, Report, Task, execute, finished, logbook, records};
use crate::identity::{Credentials, Identity};
use crate::remote::{Channel, RemotePillar};
use crate::restrict::restricted;
use crate::{cache, local, masters};

/// The daemon's grains, until the job changes them.
struct Snapshot {
    known: Mutex<Option<Map>>,
    live: Arc<dyn Grains>,
}

impl Grains for Snapshot {
    fn all(&self) -> Map {
        let known = self.known.lock().clone();
        known.unwrap_or_else(|| self.live.all())
    }

    fn get(&self, name: &str) -> Option<Value> {
        let known = self.known.lock().clone();
        known.map_or_else(|| self.live.get(name), |known| known.get(name).cloned())
    }

    fn reload(&self) {
        *self.known.lock() = None;
        self.live.reload();
    }
}

/// Carries out an order. `services` are this host's own, to which the master's are added.
pub fn work(order: Order, services: Services) -> Result<()> {
    sys::memory::expect_one_job();
    let Order { config, grains, pillar, secrets, credentials, task } = order;
    mask::Noted::default().add(&secrets);
    let mut services = restricted(services, &config);
    services.grains = Arc::new(Snapshot { known: grains.into(), live: services.grains });
    let channel = channel(Identity::new(&config, services.grains.clone())?, &credentials)?;
    channel.iter().for_each(|channel| channel.plug_into(&mut services));
    match task {
        Task::Run(mut job, report) => {
            mask::Noted::default().add(&take_secrets(&mut job));
            let published = api::Job::new(job.jid.as_str(), job.to_load());
            let cx = Ctx::new(config, Arc::new(services), published);
            let cx = pillar.map_or_else(|| cx.clone(), |pillar| cx.with_pillar(pillar));
            run(&cx, channel.as_deref(), &job, report)
        }
        Task::Refresh { clean_cache } => {
            let is_local = config.minion.file_client == "local";
            let remote = channel.map(|channel| Arc::new(RemotePillar { channel, clean_cache }));
            if let Some(remote) = remote.clone().filter(|_| !is_local) {
                services.pillar = remote;
            }
            let cx = Ctx::new(config, Arc::new(services), api::Job::default());
            remote.iter().filter(|_| is_local).for_each(|remote| remote.show_grains(&cx));
            refresh(&cx)
        }
        Task::Resend => channel.map_or(Ok(()), |channel| resend(&config, &channel)),
    }
}

fn channel(identity: Identity, credentials: &Map) -> Result<Option<Arc<Channel>>> {
    if credentials.is_empty() {
        let candidates = masters::groups(&identity.config)?.concat();
        return Ok((!candidates.is_empty()).then(|| Channel::new(identity, candidates)));
    }
    let credentials = Credentials::from_map(credentials, &identity)?;
    Ok(Some(Channel::resume(identity, credentials)))
}

fn refresh(cx: &Ctx) -> Result<()> {
    let (key, value) = match cx.pillar() {
        Ok(pillar) => ("pillar", Value::from(pillar)),
        Err(error) => ("error", mask::current().value(&error.to_string().into())),
    };
    let facts =
        map! { "grains" => cx.grains(), "secrets" => &cx.job().secrets_in(&value), key => value };
    let mut output = std::io::stdout().lock();
    output.write_all(&msgpack::encode(&facts.into()))?;
    Ok(output.flush()?)
}

fn run(cx: &Ctx, channel: Option<&Channel>, job: &Job, report: Report) -> Result<()> {
    let config = cx.config();
    logbook::keep(config);
    finished::note_as_they_finish(cx, &job.jid);
    let mut ret = execute(cx, job, report);
    ret.extra.extend(cx.job().shared::<rendezvous::Finished>().field());
    let ret = within_limit(as_shown(cx, ret));
    local::await_refresh(cx);
    let _owed = crate::returners::Owed::new(cx, crate::returners::of_job(cx, job), job, &ret);
    cache_return(config, &job.jid, &ret);
    if let Some(channel) = channel.filter(|_| report != Report::Never) {
        let master =
            records::Record::read(config, &job.jid).map(|it| it.master).unwrap_or_default();
        hand_in(config, channel, &job.jid, &Entry { master, ret })?;
    }
    records::remove(config, job);
    Ok(())
}

/// With `cache_jobs`, keeps a return where and as Salt does.
pub fn cache_return(config: &Config, jid: &Jid, ret: &Return) {
    if !config.minion_jobs.cache_jobs {
        return;
    }
    let folder = config.common.cachedir.join("minion_jobs").join(jid);
    let load = msgpack::encode(&Return { jid: jid.clone(), ..ret.clone() }.to_load().into());
    let written = cache::private_folder(config, "minion_jobs")
        .and_then(|_| std::fs::create_dir_all(&folder))
        .and_then(|()| sys::atomic::write(&folder.join("return.p"), &load, 0o600));
    if let Err(error) = written {
        tracing::error!("Cannot keep job {jid} in {}: {error}", folder.display());
    }
}
