//! Whoever watches a runner from a terminal.

use std::sync::OnceLock;

use value::Map;

/// Is shown the job's progress events as they happen. `salt-run` sets it.
#[derive(Default)]
pub struct Onlooker(OnceLock<Box<Show>>);

type Show = dyn Fn(&Map) + Send + Sync;

impl Onlooker {
    pub fn watch(&self, show: impl Fn(&Map) + Send + Sync + 'static) {
        self.0.get_or_init(|| Box::new(show));
    }

    pub fn show(&self, event: &Map) {
        if let Some(show) = self.0.get() {
            show(event);
        }
    }
}
