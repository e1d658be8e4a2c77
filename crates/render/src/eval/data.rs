//! Pillar, grains and settings as live objects.
//!
//! As in Salt, what a template changes in them is there for the job's later templates. The
//! variables of SLS files are one copy, and what functions such as `pillar.get` see is another.

use std::cell::OnceCell;
use std::sync::Arc;

use api::Probe;
use parking_lot::Mutex;
use value::{Map, Value};

use super::Purpose;
use crate::fault::Res;
use crate::obj::{Dict, Obj};

/// What the job's templates have made of each copy so far.
#[derive(Default)]
struct JobEdits {
    variables: Mutex<Edits>,
    functions: Mutex<Edits>,
}

#[derive(Clone, Default)]
struct Edits {
    pillar: Option<Edited>,
    opts: Option<Edited>,
    /// Only those that differ, so that the rest are still collected on demand.
    grains: Map,
}

#[derive(Clone)]
struct Edited {
    /// The edits lapse when this is replaced, as by a refresh.
    original: Map,
    now: Map,
}

pub struct Data {
    pub variables: Live,
    pub functions: Live,
    purpose: Purpose,
    job: Arc<JobEdits>,
}

pub struct Live {
    pub grains: Dict,
    earlier: Edits,
    /// Each with its original.
    pillar: OnceCell<(Map, Obj)>,
    opts: OnceCell<(Map, Obj)>,
}

impl Data {
    /// A render that `stands_alone` neither sees others' changes nor leaves its own.
    pub fn new(cx: &Probe, purpose: Purpose, stands_alone: bool) -> Self {
        let job = if stands_alone { Arc::default() } else { cx.job().shared::<JobEdits>() };
        let for_variables = if purpose == Purpose::Pipe { &job.variables } else { &job.functions };
        let variables = Live::new(cx, for_variables);
        Self { variables, functions: Live::new(cx, &job.functions), purpose, job }
    }

    /// The variable `pillar`, which in a file's template is what the functions see.
    pub fn pillar(&self, cx: &Probe) -> Res<Obj> {
        if self.purpose == Purpose::Pipe { &self.variables } else { &self.functions }.pillar(cx)
    }

    pub fn save(&self, cx: &Probe) {
        self.functions.save(cx, &self.job.functions);
        if self.purpose == Purpose::Pipe {
            self.variables.save(cx, &self.job.variables);
        }
    }
}

impl Live {
    fn new(cx: &Probe, edits: &Mutex<Edits>) -> Self {
        let earlier = edits.lock().clone();
        let grains = Dict::grains(cx, &earlier.grains);
        Self { grains, earlier, pillar: OnceCell::new(), opts: OnceCell::new() }
    }

    pub fn opts(&self, cx: &Probe) -> Obj {
        self.opts.get_or_init(|| resume(cx.config().opts().clone(), &self.earlier.opts)).1.clone()
    }

    pub fn pillar(&self, cx: &Probe) -> Res<Obj> {
        if let Some((_, pillar)) = self.pillar.get() {
            return Ok(pillar.clone());
        }
        let original = cx.pillar()?;
        Ok(self.pillar.get_or_init(|| resume(original, &self.earlier.pillar)).1.clone())
    }

    /// What is no longer plain data, such as a dict with a macro put in it, is not kept.
    fn save(&self, cx: &Probe, edits: &Mutex<Edits>) {
        let edited = |live: &OnceCell<(Map, Obj)>| {
            let (original, obj) = live.get()?;
            Some(Edited { original: original.clone(), now: obj.to_value().ok()?.to().ok()? })
        };
        let grains = self
            .grains
            .held()
            .into_iter()
            .filter_map(|(name, it)| Some((name, it.to_value().ok()?)));
        let grains = grains
            .filter(|(name, grain)| cx.grain(&name.to_string()).as_ref() != Some(grain))
            .collect();
        let mut edits = edits.lock();
        edits.pillar = edited(&self.pillar).or(edits.pillar.take());
        edits.opts = edited(&self.opts).or(edits.opts.take());
        edits.grains = grains;
    }
}

fn resume(original: Map, edited: &Option<Edited>) -> (Map, Obj) {
    let now = edited.as_ref().filter(|it| it.original == original).map_or(&original, |it| &it.now);
    let now = Value::from(now).into();
    (original, now)
}
