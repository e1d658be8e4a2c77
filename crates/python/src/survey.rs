//! Reads a module for what would stop it, without running it.

use std::path::Path;

use api::{Ctx, Diagnostic, Location, Result};
use value::{Map, map};

use crate::Python;
use crate::failure::Failure;
use crate::interpreter::Patience;

impl Python {
    /// Its syntax error, or else each name under `salt` that it uses and that Sylvite lacks.
    /// `shown` is what to call the file.
    pub fn survey(&self, cx: &Ctx, path: &Path, shown: &str) -> Result<Vec<Diagnostic>> {
        let question = map! { "ask" => "survey", "file" => path };
        let found = self.session(cx).ask(self, cx, question, Patience::for_loading(cx.config()));
        let diagnostic = |found: Map| {
            let text = |key| found.get_str(key).unwrap_or_default().to_owned();
            let line = found.get("line").and_then(|it| it.to().ok()).unwrap_or(1);
            let location =
                Location { file: shown.into(), line, source: text("source"), rendered: None };
            Diagnostic::warning(text("message")).at(location)
        };
        let found: Vec<Map> = found.map_err(Failure::into_error)?.to()?;
        Ok(found.into_iter().map(diagnostic).collect())
    }
}
