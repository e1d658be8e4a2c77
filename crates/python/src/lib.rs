//! Runs users' Python modules and Salt extensions, in the host's own interpreter and without Salt.
//!
//! Which names a file may answer to is read from its text, so that Python starts only for a job
//! that needs it. It then runs the package in `runtime/`, which is sent to it from this binary, and
//! the two sides call each other over one socket. Copying modules to a host is the minion's job.

mod callbacks;
mod catalog;
mod claims;
mod custom_grains;
mod encoding;
mod extensions;
mod failure;
mod function;
mod interpreter;
mod loaded;
mod pool;
mod renderer;
mod runtime;
mod session;
mod source;
mod state;
mod survey;

use std::sync::Arc;

use api::{Builtins, Probe, Registry, Render};
use config::Config;

use crate::catalog::{Catalog, Tier};
use crate::session::Session;
use crate::source::Modules;

/// Who keeps the interpreter, and the modules that it has imported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeper {
    /// The services, which are made for one job.
    Services,
    /// Each job, because the services last as long as a daemon.
    Job,
}

/// Python for one set of services. Cloning it is cheap.
#[derive(Clone)]
pub struct Python(Arc<Shared>);

struct Shared {
    config: Arc<Config>,
    builtins: Arc<Builtins>,
    render: Arc<dyn Render>,
    catalog: Catalog,
    /// `None` when each job has its own.
    session: Option<Arc<Session>>,
}

impl Python {
    /// Reads nothing and starts nothing.
    pub fn new(
        config: Arc<Config>,
        builtins: Builtins,
        render: Arc<dyn Render>,
        keeper: Keeper,
    ) -> Self {
        let session = (keeper == Keeper::Services).then(Arc::default);
        let (catalog, builtins) = (Catalog::new(config.clone()), Arc::new(builtins));
        Self(Arc::new(Shared { config, builtins, render, catalog, session }))
    }

    /// The site's own modules, then the built-ins, then installed extensions.
    pub fn registry(&self) -> Registry {
        let tier = |tier| Arc::new(Modules { python: self.clone(), tier });
        Registry(vec![tier(Tier::Custom), self.0.builtins.clone(), tier(Tier::Extension)])
    }

    fn session(&self, cx: &Probe) -> Arc<Session> {
        self.0.session.clone().unwrap_or_else(|| cx.job().shared())
    }
}
