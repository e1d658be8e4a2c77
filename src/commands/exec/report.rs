//! What `salt` prints while a job runs and when it is over.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Instant;

use api::{Answer, Error, Fate, Order, Progress, Result, Status};
use config::Config;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use value::{Map, Value, map};

use super::flags::Flags;
use super::tally::Tally;
use super::{no_match, no_return};
use crate::cli::{Printer, say};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Each return as it comes.
    Stream,
    Batch,
    /// One document at the end.
    Static,
    Bar,
    /// The minions' documentation, merged.
    Manuals,
}

pub struct Report<'a> {
    config: &'a Config,
    printer: &'a Printer,
    mode: Mode,
    verbose: bool,
    started: Instant,
    tally: Tally,
    /// What is printed at the end, and its outputter.
    held: (Map, Option<String>),
    /// A failure to print does not abandon a batch halfway.
    trouble: Option<Error>,
}

impl<'a> Report<'a> {
    pub fn new(config: &'a Config, flags: &Flags, order: &Order, printer: &'a Printer) -> Self {
        let mode = match order.batch {
            _ if order.fun == "sys.doc" => Mode::Manuals,
            _ if flags.all_at_once => Mode::Static,
            Some(_) => Mode::Batch,
            None if flags.progress => Mode::Bar,
            None => Mode::Stream,
        };
        let (verbose, started, tally) = (flags.verbose, Instant::now(), Tally::default());
        Self {
            config,
            printer,
            mode,
            verbose,
            started,
            tally,
            held: Default::default(),
            trouble: None,
        }
    }

    pub fn show(&mut self, progress: Progress) {
        if let (Progress::Sent { jid, .. }, 0) = (&progress, self.tally.sent) {
            self.introduce(jid);
        }
        self.tally.count(&progress);
        match progress {
            Progress::Sent { mut minions, .. } if self.mode == Mode::Batch => {
                minions.sort();
                say(&format!("\nExecuting run on {}\n", Value::from(minions)));
            }
            Progress::Sent { .. } => {}
            Progress::Answered(answer) => self.show_answer(answer),
            Progress::Silent { jid, minion, fate } => self.show_silence(&jid, &minion, &fate),
            Progress::Unreachable { minion, fate } => self.remark(&unreachable(&minion, &fate)),
            Progress::AtWork { minion } => self.show_work(&minion),
            Progress::Spared { minions } => {
                tracing::error!(
                    "Batch run stopped due to failhard. Not run on: {}",
                    minions.join(", ")
                );
            }
        }
        if self.mode == Mode::Bar && std::io::stderr().is_terminal() {
            eprint!("\r{}", self.tally.bar(self.started.elapsed()));
        }
    }

    pub fn finish(mut self) -> Result<ExitCode> {
        if self.tally.sent == 0 {
            return Ok(if self.tally.absent.is_empty() { no_match() } else { no_return() });
        }
        let (held, outputter) = std::mem::take(&mut self.held);
        match self.mode {
            Mode::Static if held.is_empty() => return Ok(no_return()),
            Mode::Static => self.print(held, outputter.as_deref(), 0),
            Mode::Manuals => self.print_manuals(held),
            Mode::Stream | Mode::Batch | Mode::Bar => {}
        }
        let is_for_people = self.config.output.output.is_none() && self.mode != Mode::Manuals;
        if self.mode == Mode::Bar || (self.config.client.cli_summary && is_for_people) {
            say(&self.tally.summary(self.verbose));
        }
        self.trouble.map_or(Ok(()), Err)?;
        Ok(match self.tally.worst_code() {
            code if code == 0 || self.mode == Mode::Batch => code.into(),
            _ => {
                eprintln!("ERROR: Minions returned with non-zero exit code");
                ExitCode::FAILURE
            }
        })
    }

    fn introduce(&self, jid: &str) {
        explain_interruption(jid, self.mode == Mode::Batch);
        if matches!(self.mode, Mode::Batch | Mode::Static) {
            tracing::info!("The job's id is {jid}");
        } else if self.verbose {
            let title = format!("Executing job with jid {jid}");
            say(&format!("{title}\n{}\n", "-".repeat(title.len())));
        } else if self.config.client.show_jid {
            say(&format!("jid: {jid}"));
        }
    }

    fn show_answer(&mut self, answer: Answer) {
        let code = answer.code();
        let Answer { minion, jid, value, retcode, outputter } = answer;
        match self.mode {
            Mode::Stream => self.print(map! { minion => value }, outputter.as_deref(), code),
            Mode::Batch => {
                let shown = map! { "retcode" => retcode, "jid" => jid, minion => value };
                self.print(shown, outputter.as_deref(), 0);
            }
            Mode::Static => {
                self.held.0.insert(minion, value);
                self.held.1 = self.held.1.take().or(outputter);
            }
            Mode::Manuals => {
                let manuals = value.as_map().into_iter().flatten();
                self.held.0.extend(manuals.filter(|(_, manual)| manual.is_truthy()));
            }
            Mode::Bar => {}
        }
    }

    fn show_silence(&mut self, jid: &str, minion: &str, fate: &Fate) {
        if self.mode != Mode::Stream {
            self.remark(&with_fate(
                format!("Minion '{minion}' failed to respond to job sent"),
                fate,
            ));
        } else if self.config.client.show_timeout {
            let mut notice = with_fate("Minion did not return. [No response]".into(), fate);
            if !matches!(fate.status, Status::NotRun | Status::Interrupted) {
                notice = format!("{notice}\n{}", how_to_look_up(jid));
            }
            self.print(map! { minion => notice }, Some("no_return"), 1);
        }
    }

    fn show_work(&self, minion: &str) {
        if self.mode != Mode::Bar && (self.verbose || std::io::stderr().is_terminal()) {
            eprintln!("Execution is still running on {minion}");
        }
    }

    /// Keeps a word about an absent minion out of output that is one document.
    fn remark(&self, text: &str) {
        match self.mode {
            _ if !self.config.client.show_timeout => {}
            Mode::Batch => say(text),
            Mode::Bar => {}
            _ => eprintln!("{text}"),
        }
    }

    fn print_manuals(&mut self, mut manuals: Map) {
        manuals.sort_keys();
        for (name, manual) in manuals {
            match self.config.output.output {
                Some(_) => self.print(map! { name => manual }, None, 0),
                None => say(&format!("{name}:\n{manual}\n")),
            }
        }
    }

    fn print(&mut self, data: Map, outputter: Option<&str>, code: i32) {
        if let Err(error) = self.printer.print(&data.into(), outputter, code) {
            self.trouble.get_or_insert(error);
        }
    }
}

/// `fate` is that of the ping, so it adds something only for a minion that is away.
pub fn unreachable(minion: &str, fate: &Fate) -> String {
    let notice = format!("Minion {minion} did not respond. No job will be sent.");
    if fate.connected == Some(false) { with_fate(notice, fate) } else { notice }
}

/// Salt's sentence keeps a line to itself, for the scripts that match it.
fn with_fate(notice: String, fate: &Fate) -> String {
    if fate.comment.is_empty() { notice } else { format!("{notice}\n{fate}") }
}

fn how_to_look_up(jid: &str) -> String {
    format!(
        "The minions may not have all finished running and any remaining minions will return upon \
         completion. To look up the return data for this job later, run the following command:\n\n\
         salt-run jobs.lookup_jid {jid}"
    )
}

/// Ctrl-C ends only the waiting, which the user should know.
fn explain_interruption(jid: &str, is_batch: bool) {
    let unsent = if is_batch { "\nThe rest of the batch will not be started." } else { "" };
    let notice = format!(
        "\nThis job's jid is: {jid}\nExiting gracefully on Ctrl-c{unsent}\n{}",
        how_to_look_up(jid)
    );
    // If this fails, Ctrl-C merely ends the command without a word.
    let _ = std::thread::Builder::new().spawn(move || {
        if Signals::new([SIGINT]).is_ok_and(|mut signals| signals.forever().next().is_some()) {
            progress::explain_interruption();
            eprintln!("{notice}");
            std::process::exit(1);
        }
    });
}
