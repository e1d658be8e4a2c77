//! The measurements. A figure counts only if every answer behind it was right.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use api::{Args, Fleet, Order, Result, bail};
use client::Client;
use value::{Map, Value, map};

use super::Trial;

/// How often a job for all is timed. The median counts.
const ROUNDS: usize = 3;
/// How many clients send the jobs of a soak.
const SENDERS: usize = 4;
/// A soak is looked at this often. The first part warms the master up.
const SOAK_PARTS: usize = 10;
const JOB_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// The minions sign in for the first time, and fetch their pillar.
    Join,
    Ping,
    /// All fetch their pillar at once.
    Pillar,
    /// The master is stopped and started, and is asked for pings while the fleet comes back.
    Restart,
    /// Many jobs, each for one minion.
    Soak,
}

impl Trial {
    /// Gives the step's figures, each with its unit in its name.
    pub fn measure(&mut self, step: Step) -> Result<Map> {
        let mut figures = match step {
            Step::Join => self.join(),
            Step::Ping => self.for_all("test.ping"),
            Step::Pillar => self.for_all("saltutil.refresh_pillar"),
            Step::Restart => self.restart(),
            Step::Soak => self.soak(),
        }?;
        self.check()?;
        let usage = self.master_usage()?;
        figures.extend(map! { "master_rss_mb" => usage.rss_mb, "master_peak_mb" => usage.peak_mb });
        Ok(figures)
    }

    fn join(&mut self) -> Result<Map> {
        let started = Instant::now();
        self.start_minions();
        self.await_connected(self.ids.len(), |_| Ok(()))?;
        self.crowd.take_failed_sign_ins();
        let (seconds, cpu) = (started.elapsed().as_secs_f64(), self.master_usage()?.cpu_seconds);
        Ok(map! { "seconds" => seconds, "master_cpu_seconds" => cpu })
    }

    fn for_all(&mut self, function: &str) -> Result<Map> {
        let before = self.master_usage()?.cpu_seconds;
        let times = (0..ROUNDS).map(|_| self.once_for_all(function));
        let mut times = times.collect::<Result<Vec<_>>>()?;
        times.sort_unstable();
        let cpu = (self.master_usage()?.cpu_seconds - before) / ROUNDS as f64;
        Ok(map! { "seconds" => times[ROUNDS / 2].as_secs_f64(), "master_cpu_seconds" => cpu })
    }

    fn once_for_all(&mut self, function: &str) -> Result<Duration> {
        let (time, answers) = self.salt(function)?;
        self.check()?;
        let is_true = |id: &str| answers.get(id).and_then(Value::as_bool) == Some(true);
        if let Some(id) = self.ids.iter().find(|id| !is_true(id)) {
            bail!("For {function}, salt gave {id}: {}", Value::from(answers.get(id.as_str())));
        }
        if answers.len() != self.ids.len() {
            bail!(
                "For {function}, salt gave {} answers from {} minions",
                answers.len(),
                self.ids.len()
            );
        }
        Ok(time)
    }

    fn restart(&mut self) -> Result<Map> {
        let (started, mut slowest) = (Instant::now(), Duration::ZERO);
        self.stop_master()?;
        self.await_connected(0, |_| Ok(()))?;
        self.start_master()?;
        let (client, mut probes) = (self.client()?, 0);
        self.await_connected(self.ids.len(), |crowd| {
            let (Some(id), sent) = (crowd.latest(), Instant::now()) else { return Ok(()) };
            echo(&client, &id, probes)?;
            (slowest, probes) = (slowest.max(sent.elapsed()), probes + 1);
            Ok(())
        })?;
        let figures = map! {
            "seconds" => started.elapsed().as_secs_f64(),
            "master_cpu_seconds" => self.master_usage()?.cpu_seconds,
            "failed_sign_ins" => self.crowd.take_failed_sign_ins(),
            "jobs_meanwhile" => probes,
            "slowest_job_seconds" => slowest.as_secs_f64(),
        };
        self.once_for_all("test.ping").map(|_| figures)
    }

    fn soak(&mut self) -> Result<Map> {
        let clients = (0..SENDERS).map(|_| self.client()).collect::<Result<Vec<_>>>()?;
        let (jobs, started, before) = (self.crowd.shape.jobs, Instant::now(), self.master_usage()?);
        let mut looks = Vec::new();
        for part in 0..SOAK_PARTS {
            self.send_jobs(&clients, jobs * part / SOAK_PARTS..jobs * (part + 1) / SOAK_PARTS)?;
            self.check()?;
            looks.push(self.master_usage()?);
        }
        let (warm, last) = (&looks[0], &looks[SOAK_PARTS - 1]);
        Ok(map! {
            "jobs" => jobs,
            "seconds" => started.elapsed().as_secs_f64(),
            "master_cpu_seconds" => last.cpu_seconds - before.cpu_seconds,
            "warm_open_files" => warm.open_files,
            "open_files" => last.open_files,
            "warm_rss_mb" => warm.rss_mb,
        })
    }

    fn send_jobs(&self, clients: &[Client], numbers: std::ops::Range<usize>) -> Result<()> {
        let (next, ids) = (AtomicUsize::new(numbers.start), &self.ids);
        let send = |client: &Client| -> Result<()> {
            while let number = next.fetch_add(1, Ordering::Relaxed)
                && number < numbers.end
            {
                echo(client, &ids[number % ids.len()], number)?;
            }
            Ok(())
        };
        thread::scope(|threads| {
            let started: Vec<_> = clients.iter().map(|it| threads.spawn(|| send(it))).collect();
            let mut ended = started.into_iter().map(|sender| sender.join());
            ended.try_for_each(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

fn echo(client: &Client, id: &str, number: usize) -> Result<()> {
    let order = Order::new(id, "glob", "test.echo", &Args::new().arg(number));
    let gathered = client.gather(&Order { timeout: Some(JOB_PATIENCE), ..order })?;
    let answer = gathered.answers.get(id).map(|answer| &answer.value);
    if answer != Some(&number.into()) || gathered.answers.len() != 1 {
        bail!("For test.echo {number}, {id} gave {}", Value::from(answer));
    }
    Ok(())
}
