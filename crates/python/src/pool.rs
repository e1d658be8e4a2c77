//! Gives each thread of a job an interpreter of its own.
//!
//! Nested calls stay in their thread's, so they share `__context__`. A parallel state gets another,
//! as it gets a process in Salt, so it neither waits for the rest nor takes them down with it.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use crate::failure::Failure;
use crate::interpreter::Interpreter;

pub struct Pool {
    /// The job's own thread, which keeps its interpreter between calls.
    home: ThreadId,
    held: Mutex<HashMap<ThreadId, Arc<Interpreter>>>,
    /// Those that other threads have finished with.
    spare: Mutex<Vec<Arc<Interpreter>>>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { home: thread::current().id(), held: Mutex::default(), spare: Mutex::default() }
    }
}

impl Pool {
    pub fn with<T>(
        &self,
        start: impl FnOnce() -> Result<Interpreter, Failure>,
        work: impl FnOnce(&Interpreter) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let thread = thread::current().id();
        let held = self.held.lock().get(&thread).cloned();
        if let Some(interpreter) = held.filter(|it| !it.has_ended()) {
            return work(&interpreter);
        }
        let spare = self.spare.lock().pop();
        let interpreter = spare.map_or_else(|| start().map(Arc::new), Ok)?;
        self.held.lock().insert(thread, interpreter.clone());
        let result = work(&interpreter);
        if thread != self.home {
            let done = self.held.lock().remove(&thread);
            self.spare.lock().extend(done.filter(|it| !it.has_ended()));
        }
        result
    }
}
