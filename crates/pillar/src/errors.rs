//! A pillar tree's mistakes, and how much of them a minion is told.

use api::Diagnostic;

/// Each mistake with the sentence that says no more than which file is wrong.
#[derive(Default)]
pub struct Errors(Vec<(Diagnostic, String)>);

impl Errors {
    /// A mistake whose message gives nothing away. Its excerpt and hint still might.
    pub fn plain(&mut self, diagnostic: Diagnostic) {
        let discreet = diagnostic.message.clone();
        self.0.push((diagnostic, discreet));
    }

    /// `what` is such as "SLS 'users'".
    pub fn rendering(&mut self, what: &str, error: api::Error) {
        for failure in error.into_diagnostics() {
            let message = format!("Rendering {what} failed, render error:\n{}", failure.message);
            let discreet = format!("Rendering {what} failed. Please see master log for details.");
            self.0.push((Diagnostic { message, ..failure }, discreet));
        }
    }

    /// As in Salt, a minion is told why a source failed, but not the traceback that follows.
    pub fn external(&mut self, source: &str, error: &api::Error) {
        let message = format!("Failed to load ext_pillar {source}: {error}");
        let discreet = message.lines().next().unwrap_or_default().into();
        self.0.push((Diagnostic::error(message), discreet));
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.0.into_iter().map(|(diagnostic, _)| diagnostic).collect()
    }

    /// Logs the mistakes in full, and gives the list for `_errors`.
    pub fn publish(self, discreetly: bool) -> Vec<String> {
        let publish = |(diagnostic, discreet): (Diagnostic, String)| {
            tracing::error!("Pillar render error: {diagnostic}");
            if discreetly { discreet } else { diagnostic.to_string() }
        };
        self.0.into_iter().map(publish).collect()
    }
}
