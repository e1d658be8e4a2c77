//! The tree's own Python. It is read always, and run only with `--run-commands`.

use std::path::Path;

use api::{Args, Callable, Ctx, Diagnostic, Error, Param, ParamKind, Result, Signature, State};
use value::Value;

use crate::findings::place;
use crate::names::{RUN_FOLDERS, python_module};
use crate::{Checker, Lack};

/// Reads a module, given its file and the name to show, and says what would stop it.
pub type Survey = Box<dyn Fn(&Ctx, &Path, &str) -> Result<Vec<Diagnostic>>>;

impl Checker {
    pub(crate) fn python(&mut self, survey: Option<&Survey>) -> Result<()> {
        let saltenvs = engine::top::environments(&self.cx)?;
        for saltenv in &saltenvs {
            for path in self.cx.files().list_files(saltenv, "_")? {
                if python_module(&path).is_some_and(|it| RUN_FOLDERS.contains(&it.0))
                    && let Some((survey, file)) = survey.zip(self.cx.files().fetch(saltenv, &path)?)
                {
                    self.surveyed(&path, survey(&self.cx, &file.path, &path));
                }
            }
        }
        Ok(())
    }

    fn surveyed(&mut self, path: &str, found: Result<Vec<Diagnostic>>) {
        let unread = |error| Diagnostic::error(format!("{path} was not read: {error}"));
        for finding in
            found.map_err(|error| self.findings.unchecked(unread(error))).unwrap_or_default()
        {
            match finding.message.strip_prefix("Sylvite does not have ") {
                Some(name) => {
                    self.findings
                        .lacks(Lack::PythonModule, name, || finding.location.as_ref().map(place));
                }
                None => self.findings.mistake(finding),
            }
        }
    }
}

/// Stands for a function of a module that has not been imported.
pub struct NotImported(pub String);

impl NotImported {
    pub fn refusal(&self) -> String {
        format!("'{}' is Python, so it is loaded only with --run-commands", self.0)
    }
}

impl Callable for NotImported {
    fn signature(&self) -> &Signature {
        &Signature {
            name: "python.function",
            doc: "",
            params: &[Param { name: "kwargs", doc: "", kind: ParamKind::Keywords }],
            open: true,
            read_only: false,
            inline: false,
            outputter: None,
        }
    }

    fn call(&self, _: &Ctx, _: Args) -> Result<Value> {
        Err(Error::new(self.refusal()))
    }

    fn bind_state(&self, _: Args) -> Result<Box<dyn State>> {
        Err(Error::new(self.refusal()))
    }
}
