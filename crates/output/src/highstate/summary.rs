//! The counts under a host's states.

use value::repr::{self, round};

use super::State;
use crate::{Color, Formatter};

#[derive(Default)]
pub struct Summary {
    succeeded: usize,
    failed: usize,
    /// States that would have changed something, in a dry run.
    pending: usize,
    pub changed: usize,
    pub warned: usize,
    serial_ms: f64,
    longest_parallel_ms: f64,
}

impl Summary {
    pub fn add(&mut self, state: &State, changed: bool) {
        *match state.result {
            Some(true) => &mut self.succeeded,
            Some(false) => &mut self.failed,
            None => &mut self.pending,
        } += state.count;
        if changed {
            self.changed += state.changed_count;
        }
        if state.fields.contains_key("__parallel__") {
            self.longest_parallel_ms = self.longest_parallel_ms.max(state.milliseconds());
        } else {
            self.serial_ms += state.milliseconds();
        }
    }

    pub fn lines(&self, formatter: &Formatter, host: &str) -> Vec<String> {
        let (palette, settings) = (&formatter.palette, &formatter.settings);
        let (passed, total) =
            (self.succeeded + self.pending, self.succeeded + self.pending + self.failed);
        let largest = self.succeeded.max(self.failed).max(self.pending).max(self.warned);
        let width = "Succeeded: ".len() + if total == 0 { 0 } else { largest.to_string().len() };
        let row = |color, label: &str, count: String| {
            palette.paint(color, format!("{label}: {count:>0$}", width - label.len() - 2))
        };
        let failure_color = if self.failed > 0 { Color::Red } else { Color::Cyan };
        let rule = "-".repeat(width);
        let mut lines = vec![
            palette.paint(Color::Cyan, format!("\nSummary for {host}\n{rule}")),
            row(Color::Green, "Succeeded", passed.to_string()) + &self.remarks(formatter),
            row(failure_color, "Failed", self.failed.to_string()),
        ];
        if settings.state_output_pct && total > 0 {
            let share = |count: usize| repr::float(round(count as f64 / total as f64 * 100.0, 2));
            lines.push(row(Color::Green, "Success %", share(passed)));
            lines.push(row(failure_color, "Failure %", share(self.failed)));
        }
        if self.warned > 0 {
            lines.push(row(Color::LightRed, "Warnings", self.warned.to_string()));
        }
        lines.push(
            palette.paint(Color::Cyan, format!("{rule}\nTotal states run: {total:>0$}", width - 7)),
        );
        if settings.state_output_profile {
            let ms = self.serial_ms + self.longest_parallel_ms;
            let (time, unit) = if ms > 999.0 { (ms / 1000.0, "s") } else { (ms, "ms") };
            lines.push(
                palette
                    .paint(Color::Cyan, format!("Total run time: {time:>0$.3} {unit}", width - 5)),
            );
        }
        lines
    }

    fn remarks(&self, formatter: &Formatter) -> String {
        let counts = [
            (Color::LightYellow, "unchanged", self.pending),
            (Color::Green, "changed", self.changed),
        ];
        let shown = counts.into_iter().filter(|(.., count)| *count > 0);
        let remarks: Vec<_> = shown
            .map(|(color, name, count)| formatter.palette.paint(color, format!("{name}={count}")))
            .collect();
        if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) }
    }
}
