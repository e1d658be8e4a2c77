//! What a process takes of this machine.

use std::fs;

use api::{Context, Result};

/// The unit of the times in `/proc`, on every Linux.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Usage {
    pub rss_mb: f64,
    pub peak_mb: f64,
    pub cpu_seconds: f64,
    pub open_files: usize,
}

impl Usage {
    pub fn of(pid: u32) -> Result<Self> {
        Self::read(pid).context(|| format!("Cannot read /proc/{pid}: has the process ended?"))
    }

    fn read(pid: u32) -> Option<Self> {
        let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
        let (status, stat) = (read("status")?, read("stat")?);
        let megabytes = |name| {
            let kilobytes = status.split_once(name)?.1.split_whitespace().next()?;
            Some(kilobytes.parse::<f64>().ok()? / 1024.0)
        };
        // After the program's name come its state and ten more fields, and then the two times.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        let ticks = times.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()?;
        Some(Self {
            rss_mb: megabytes("VmRSS:")?,
            peak_mb: megabytes("VmHWM:")?,
            cpu_seconds: ticks / TICKS_PER_SECOND,
            open_files: fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count(),
        })
    }
}
