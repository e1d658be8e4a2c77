//! A finished job as one HTML page that has no script and loads nothing.

mod critical;
mod details;
mod graph;
mod html;
mod layout;
mod page;
mod run;
#[cfg(test)]
mod tests;
mod timeline;

use value::Value;

/// A state job, or an orchestration with the jobs of its steps.
#[derive(Default)]
pub struct Report {
    pub title: String,
    /// Labelled facts, such as who started it.
    pub facts: Vec<(&'static str, String)>,
    /// What the reader must know to read the rest.
    pub notes: Vec<String>,
    /// When it started. All times are seconds since 1970, by the master's clock.
    pub started: f64,
    /// Why it has not ended in success or failure.
    pub unfinished: Option<&'static str>,
    /// Steps started as soon as they could.
    pub is_parallel: bool,
    /// None for a state job.
    pub steps: Vec<Item>,
    pub runs: Vec<Run>,
}

/// What one minion did for a job.
#[derive(Default)]
pub struct Run {
    pub minion: String,
    pub step: Option<usize>,
    /// It was started when another of the job's minions had ended.
    pub is_batched: bool,
    /// In run order.
    pub states: Vec<Item>,
}

/// A step, a state, or what stands for the states of a minion that has given none.
#[derive(Default, Clone)]
pub struct Item {
    pub id: String,
    pub function: String,
    /// Of a state its name, and of a step its target.
    pub subject: String,
    pub status: Status,
    /// `None` if it took no time in this job.
    pub span: Option<Span>,
    pub comment: String,
    pub changes: Value,
    /// The places of the items beside it that it waited for, each with the requisite's keyword.
    pub needs: Vec<(usize, String)>,
    pub remotes: Vec<Remote>,
    /// It is no state, and only says what became of its minion.
    pub is_stand_in: bool,
}

/// A state on other minions that a state waited for.
#[derive(Clone)]
pub struct Remote {
    pub keyword: String,
    pub id: String,
    /// `None` if there were too many to list.
    pub minions: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub start: f64,
    pub end: f64,
}

/// From the least to the most worth a look.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// Its requisites found nothing for it to do.
    NotNeeded,
    Unchanged,
    Changed,
    WouldChange,
    #[default]
    NotRun,
    Unfinished,
    /// A requisite of it failed.
    Blocked,
    Failed,
}

impl Status {
    const ALL: [Self; 8] = [
        Self::Failed,
        Self::Blocked,
        Self::Unfinished,
        Self::NotRun,
        Self::WouldChange,
        Self::Changed,
        Self::Unchanged,
        Self::NotNeeded,
    ];

    /// Its CSS class, its word, and the sign that tells it apart without colour.
    fn look(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::NotNeeded => ("idle", "not needed", "–"),
            Self::Unchanged => ("same", "unchanged", "✓"),
            Self::Changed => ("changed", "changed", "●"),
            Self::WouldChange => ("would", "would change", "○"),
            Self::NotRun => ("unrun", "not run", "·"),
            Self::Unfinished => ("open", "unfinished", "…"),
            Self::Blocked => ("blocked", "blocked", "⊘"),
            Self::Failed => ("failed", "failed", "✕"),
        }
    }

    fn class(self) -> &'static str {
        self.look().0
    }

    fn word(self) -> &'static str {
        self.look().1
    }

    fn sign(self) -> &'static str {
        self.look().2
    }
}

impl Span {
    fn length(self) -> f64 {
        self.end - self.start
    }
}

/// An item of a report: a step, or a state of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Step(usize),
    State { run: usize, state: usize },
}

/// What the same state has in common on all minions. Its name need not be.
type Key<'a> = (Option<usize>, &'a str, &'a str);

impl Report {
    fn item(&self, place: Place) -> &Item {
        match place {
            Place::Step(step) => &self.steps[step],
            Place::State { run, state } => &self.runs[run].states[state],
        }
    }

    fn states(&self) -> impl Iterator<Item = (&Run, &Item)> {
        self.runs.iter().flat_map(|run| run.states.iter().map(move |state| (run, state)))
    }

    /// From its start to the last end that is known.
    fn length(&self) -> f64 {
        let items = self.steps.iter().chain(self.states().map(|(_, state)| state));
        items.filter_map(|item| item.span).fold(0.0, |most, it| (it.end - self.started).max(most))
    }
}

impl Run {
    fn key<'a>(&self, state: &'a Item) -> Key<'a> {
        (self.step, &state.id, &state.function)
    }

    fn status(&self) -> Status {
        self.states.iter().map(|state| state.status).max().unwrap_or_default()
    }
}
