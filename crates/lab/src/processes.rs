//! Keeps hold of every process that the lab starts, and ends them all.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use api::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long a process has to end by itself before it is killed.
const GRACE: Duration = Duration::from_secs(3);

/// While it lives, a signal interrupts the lab and does not end the process, so that dropping it
/// can end the daemons, their detached jobs and whatever those left running.
pub struct Processes {
    signals: Signals,
}

impl Processes {
    pub fn new() -> Result<Self> {
        // Orphans then become our children, which is how `drop` finds them.
        nix::sys::prctl::set_child_subreaper(true)
            .context(|| "Cannot adopt the lab's processes")?;
        Ok(Self { signals: Signals::new([SIGINT, SIGTERM, SIGHUP, SIGCHLD])? })
    }

    pub fn wait(&mut self, mut child: Child) -> Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return self.check_interrupt().map(|()| status);
            }
            interrupted(self.signals.wait())?;
        }
    }

    pub fn check_interrupt(&mut self) -> Result<()> {
        interrupted(self.signals.pending())
    }
}

fn interrupted(mut signals: impl Iterator<Item = i32>) -> Result<()> {
    if signals.any(|signal| signal != SIGCHLD) {
        bail!("Interrupted.");
    }
    Ok(())
}

impl Drop for Processes {
    fn drop(&mut self) {
        let started = Instant::now();
        let mut asked = Vec::new();
        while let children = children()
            && !children.is_empty()
        {
            // A child that was killed and will not go is beyond our help.
            if started.elapsed() > GRACE * 3 {
                return;
            }
            for child in children {
                // Failing means that it has gone already.
                if started.elapsed() > GRACE {
                    let _ = kill(child, Signal::SIGKILL);
                } else if !asked.contains(&child) {
                    let _ = kill(child, Signal::SIGTERM);
                    asked.push(child);
                }
                let _ = waitpid(child, Some(WaitPidFlag::WNOHANG));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        // After the program's name, which may hold anything, come its state and its parent.
        let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
        (parent == own).then(|| Pid::from_raw(pid))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
