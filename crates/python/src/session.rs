//! What one job has found and imported, and its questions to Python.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use api::{Ctx, Error, Probe};
use host::process::Environment;
use parking_lot::Mutex;
use value::{Map, Value, map};

use crate::Python;
use crate::callbacks::Callbacks;
use crate::catalog::{File, Folder, Tier, UTILS};
use crate::failure::{self, Failure};
use crate::interpreter::{Interpreter, Patience};
use crate::loaded::Loaded;
use crate::pool::Pool;

#[derive(Default)]
pub struct Session {
    pool: Pool,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    /// Counts reloads. Python drops its modules when it sees a new number.
    generation: u32,
    files: HashMap<(Tier, Folder), Arc<[Arc<File>]>>,
    loaded: HashMap<PathBuf, Arc<Loaded>>,
}

impl Session {
    pub fn reload(&self) {
        let mut found = self.found.lock();
        *found = Found { generation: found.generation.wrapping_add(1), ..Found::default() };
    }

    pub fn files(&self, python: &Python, tier: Tier, folder: Folder) -> Arc<[Arc<File>]> {
        let list = || python.0.catalog.files(tier, folder).into();
        self.found.lock().files.entry((tier, folder)).or_insert_with(list).clone()
    }

    /// For work that outlasts a sync in another process.
    pub fn reload_if_files_changed(&self, python: &Python) {
        let listed = self.found.lock().files.clone();
        let mut own = listed.iter().filter(|((tier, _), _)| *tier == Tier::Custom);
        if own.any(|((tier, folder), files)| **files != *python.0.catalog.files(*tier, folder)) {
            self.reload();
        }
    }

    /// Imports a module, once. `None` while its own import is what asks for it.
    pub fn load(
        &self,
        python: &Python,
        cx: &Probe,
        folder: Folder,
        file: &File,
    ) -> Option<Arc<Loaded>> {
        if let Some(loaded) = self.found.lock().loaded.get(&file.path) {
            return Some(loaded.clone());
        }
        let question = map! { "ask" => "load", "folder" => folder, "file" => &file.path };
        let patience = Patience::for_loading(cx.config());
        let loaded = Arc::new(match self.ask(python, &cx.for_import(), question, patience) {
            Ok(Value::Null) => return None,
            Ok(description) => Loaded::read(&description),
            Err(failure) => Loaded::broken(failure, &file.path),
        });
        self.found.lock().loaded.insert(file.path.clone(), loaded.clone());
        Some(loaded)
    }

    /// Puts a question to this thread's interpreter, and answers its questions meanwhile.
    pub fn ask(
        &self,
        python: &Python,
        cx: &Ctx,
        mut question: Map,
        patience: Patience,
    ) -> Result<Value, Failure> {
        question.extend(map! {
            "test" => cx.scope.test || cx.config().states.test,
            "saltenv" => cx.saltenv(),
            "umask" => cx.scope.umask,
            "overdue" => patience.complaint(),
        });
        let converse = |interpreter: &Interpreter| {
            self.converse(&Callbacks { python, cx, interpreter }, question, patience)
        };
        self.pool.with(|| start(python), converse)
    }

    fn converse(
        &self,
        callbacks: &Callbacks<'_>,
        mut ours: Map,
        mut patience: Patience,
    ) -> Result<Value, Failure> {
        let Callbacks { cx, interpreter, .. } = callbacks;
        loop {
            ours.extend(map! {
                "generation" => self.found.lock().generation,
                "retcode" => cx.job().retcode(),
                "environ" => interpreter.unless_known("environ", environment(cx)),
            });
            interpreter.send(ours)?;
            let mut theirs = interpreter.receive(&mut patience)?;
            if let Some(retcode) = theirs.get("retcode").and_then(|it| it.to().ok()) {
                cx.job().set_retcode(retcode);
            }
            ours = match (theirs.contains_key("ask"), theirs.remove("error")) {
                (true, _) if patience.is_overdue() => map! { "overdue" => true },
                (true, _) => answer(callbacks, theirs),
                (false, Some(error)) => return Err(Failure::read(&error)),
                (false, None) => return Ok(theirs.remove("value").unwrap_or_default()),
            };
        }
    }
}

fn start(python: &Python) -> Result<Interpreter, Failure> {
    let config = &python.0.config;
    let settings = map! {
        "path" => config.python.python_path.iter().collect::<Value>(),
        "utils" => python.0.catalog.custom_folders(UTILS).iter().collect::<Value>(),
    };
    Interpreter::start(config, settings)
}

/// Python must get an answer even to a question that meets a bug, or the turns would be out of step.
fn answer(callbacks: &Callbacks<'_>, question: Map) -> Map {
    let answered = catch_unwind(AssertUnwindSafe(|| callbacks.answer(question)));
    match answered.unwrap_or_else(|_| Err(Error::new("The call met a bug in Sylvite"))) {
        Ok(value) => map! { "value" => value },
        Err(error) => map! { "error" => failure::for_python(&error) },
    }
}

/// What `environ.setenv` has changed in this job.
fn environment(cx: &Probe) -> Map {
    let changes = Environment::of(cx).changed().into_iter();
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    changes.map(|(name, value)| (text(name), value.map(text))).collect()
}
