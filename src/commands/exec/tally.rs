//! Counts a job's minions, for the summary, the progress bar and the exit code.

use std::time::Duration;

use api::Progress;

const RULE: &str = "-------------------------------------------";
const BAR_WIDTH: usize = 30;

#[derive(Default)]
pub struct Tally {
    pub sent: usize,
    pub returned: usize,
    pub failed: Vec<String>,
    pub absent: Vec<String>,
    /// The highest code that a minion gave, as an exit code.
    worst: u8,
}

impl Tally {
    pub fn count(&mut self, progress: &Progress) {
        match progress {
            Progress::Sent { minions, .. } => self.sent += minions.len(),
            Progress::Answered(answer) => {
                self.returned += 1;
                self.failed.extend((answer.code() != 0).then(|| answer.minion.clone()));
                self.worst = self.worst.max(answer.code().try_into().unwrap_or(1));
            }
            Progress::Silent { minion, .. } | Progress::Unreachable { minion, .. } => {
                self.absent.push(minion.clone());
            }
            Progress::Spared { .. } | Progress::AtWork { .. } => {}
        }
    }

    pub fn worst_code(&self) -> u8 {
        self.worst.max((!self.absent.is_empty()).into())
    }

    pub fn summary(&self, with_names: bool) -> String {
        let mut lines = vec![
            format!("\n\n{RULE}\nSummary\n{RULE}"),
            format!("# of minions targeted: {}", self.returned + self.absent.len()),
            format!("# of minions returned: {}", self.returned),
            format!("# of minions that did not return: {}", self.absent.len()),
            format!("# of minions with errors: {}", self.failed.len()),
        ];
        for (what, minions) in [("not responding", &self.absent), ("with failures", &self.failed)] {
            if with_names && !minions.is_empty() {
                lines.push(format!("Minions {what}: {}", minions.join(" ")));
            }
        }
        lines.push(RULE.into());
        lines.join("\n")
    }

    pub fn bar(&self, elapsed: Duration) -> String {
        let (done, all) = (self.returned, self.sent.max(self.returned).max(1));
        let (filled, seconds) = ("#".repeat(BAR_WIDTH * done / all), elapsed.as_secs());
        let clock = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        format!(
            "{:3}% |{filled:BAR_WIDTH$}| Elapsed Time: {clock} Returns: [{done}/{all}]",
            100 * done / all
        )
    }
}
