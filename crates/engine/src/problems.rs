//! Collects a tree's mistakes, so that one run reports them all.

use api::{Diagnostic, Severity};

/// Finding a line or a near name costs a pass over a file or over every name. Past this many
/// mistakes the rest go without, which keeps a wholly broken tree from taking quadratic time.
pub const DETAILED: usize = 200;

#[derive(Default)]
pub struct Problems {
    found: Vec<Diagnostic>,
    /// The name and text of each SLS whose states are unknown because it did not load.
    unloaded: Vec<(String, String)>,
}

impl Problems {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.found.push(diagnostic);
    }

    /// Records an error; `detail` adds its place and hint.
    pub fn error(&mut self, message: String, detail: impl FnOnce(Diagnostic) -> Diagnostic) {
        self.add(Diagnostic::error(message), detail);
    }

    pub fn warning(&mut self, message: String, detail: impl FnOnce(Diagnostic) -> Diagnostic) {
        self.add(Diagnostic::warning(message), detail);
    }

    pub(crate) fn note_unloaded(&mut self, sls: &str, text: &[u8]) {
        self.unloaded.push((sls.into(), String::from_utf8_lossy(text).into_owned()));
    }

    /// Records a reference to a state that is not there. While some SLS has not loaded, that may
    /// be no mistake of its own.
    pub(crate) fn dangling(
        &mut self,
        target: &str,
        message: String,
        detail: impl FnOnce(Diagnostic) -> Diagnostic,
    ) {
        let Some((sls, _)) = self.unloaded.first() else { return self.error(message, detail) };
        let hint = format!("it may be declared in SLS '{sls}', which did not load");
        let explained = |(sls, text): &(String, String)| sls == target || text.contains(target);
        if self.found.len() < DETAILED && !self.unloaded.iter().any(explained) {
            self.add(Diagnostic::warning(message).with_hint(hint), detail);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Errors first, each kind in the order found.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_key(|diagnostic| diagnostic.severity);
        self.found
    }

    fn add(&mut self, diagnostic: Diagnostic, detail: impl FnOnce(Diagnostic) -> Diagnostic) {
        let detailed = self.found.len() < DETAILED;
        self.found.push(if detailed { detail(diagnostic) } else { diagnostic });
    }
}
