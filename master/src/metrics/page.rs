//! Prometheus's text format.

use std::fmt::{Display, Write};
use std::time::Duration;

/// The upper ends of a histogram's buckets, in milliseconds.
const BOUNDS: [u32; 14] =
    [1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000];

#[derive(Clone, Default)]
pub struct Histogram {
    /// The last is for what is beyond every bound.
    buckets: [u64; BOUNDS.len() + 1],
    sum: Duration,
}

impl Histogram {
    pub fn add(&mut self, time: Duration) {
        let is_below = |bound: &u32| Duration::from_millis((*bound).into()) < time;
        self.buckets[BOUNDS.partition_point(is_below)] += 1;
        self.sum = self.sum.saturating_add(time);
    }

    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }
}

#[derive(Default)]
pub struct Page {
    pub text: String,
    /// The metric that samples now belong to.
    name: &'static str,
}

// Writing to a string cannot fail.
impl Page {
    pub fn begin(&mut self, name: &'static str, kind: &str, help: &str) {
        self.name = name;
        _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    pub fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        self.line("", labels, value);
    }

    pub fn histogram(&mut self, label: (&str, &str), histogram: &Histogram) {
        let bounds = BOUNDS.iter().map(u32::to_string).chain(["+Inf".into()]);
        let mut so_far = 0;
        for (bound, count) in bounds.zip(histogram.buckets) {
            so_far += count;
            self.line("_bucket", &[label, ("le", &bound)], so_far);
        }
        self.line("_sum", &[label], histogram.sum.as_secs_f64() * 1000.0);
        self.line("_count", &[label], so_far);
    }

    fn line(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let written = |(name, text): &(&str, &str)| {
            let text = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            format!("{name}=\"{text}\"")
        };
        let labels = Vec::from_iter(labels.iter().map(written)).join(",");
        let (open, close) = if labels.is_empty() { ("", "") } else { ("{", "}") };
        _ = writeln!(self.text, "{}{suffix}{open}{labels}{close} {value}", self.name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_add_up_and_a_label_stays_text() {
        let (mut page, mut histogram) = (Page::default(), Histogram::default());
        [5, 6, 70_000].into_iter().for_each(|it| histogram.add(Duration::from_millis(it)));
        page.begin("t", "histogram", "Times.");
        page.histogram(("fun", "a\"} 1\n\\"), &histogram);
        let labels = r#"fun="a\"} 1\n\\""#;
        for (bound, count) in [("1", 0), ("5", 1), ("10", 2), ("60000", 2), ("+Inf", 3)] {
            let line = format!("\nt_bucket{{{labels},le=\"{bound}\"}} {count}\n");
            assert!(page.text.contains(&line), "{}", page.text);
        }
        assert!(page.text.ends_with(&format!("\nt_count{{{labels}}} 3\n")));
    }
}
