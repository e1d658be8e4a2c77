//! What every call in one job shares.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::Mutex;
use value::{Map, Value};

/// The exit code of a job whose pillar has errors.
pub const PILLAR_FAILURE: i32 = 5;

#[derive(Default)]
pub struct Job {
    /// Empty for work that is no job, such as compiling pillar on the master.
    pub jid: String,
    /// The fields that it was published with (`fun`, `tgt`, `user` …): Salt's `__pub_*`.
    pub published: Map,
    retcode: AtomicI32,
    shared: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Job {
    pub fn new(jid: impl Into<String>, published: Map) -> Self {
        Self { jid: jid.into(), published, ..Self::default() }
    }

    pub fn retcode(&self) -> i32 {
        self.retcode.load(Ordering::Relaxed)
    }

    /// The code of a job that returned `result`: a false `result` or `success` in it fails the job.
    pub fn retcode_for(&self, result: &Value) -> i32 {
        let says_failed = |key| result.get(key).is_some_and(|it| !it.is_truthy());
        match self.retcode() {
            0 => (says_failed("result") || says_failed("success")).into(),
            retcode => retcode,
        }
    }

    /// Sets the code that the job ends with. The last call wins.
    pub fn set_retcode(&self, retcode: i32) {
        self.retcode.store(retcode, Ordering::Relaxed);
    }

    /// The job's one `T`, made on first use: Salt's `__context__`, for caches and the like.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut shared = self.shared.lock();
        let known = shared.iter().find(|item| item.is::<T>());
        known.and_then(|item| item.clone().downcast().ok()).unwrap_or_else(|| {
            let item = Arc::<T>::default();
            shared.push(item.clone());
            item
        })
    }
}
