//! Grains from Python modules.

use std::sync::Arc;

use api::{Ctx, Grains, Job, Registry, Services};
use value::{Map, Value, map, merge};

use crate::Python;
use crate::catalog::{GRAINS, Tier};
use crate::interpreter::Patience;

impl grains::Custom for Python {
    fn collect(&self, core: Arc<dyn Grains>) -> Map {
        let session = self.0.session.clone().unwrap_or_default();
        let files = [Tier::Custom, Tier::Extension].map(|tier| session.files(self, tier, GRAINS));
        let mut grains = Map::new();
        let mut cx = None;
        for file in files.iter().flat_map(|files| files.iter()) {
            let cx = cx.get_or_insert_with(|| self.grains_context(core.clone()));
            let question = map! { "ask" => "grains", "file" => &file.path, "earlier" => &grains };
            match session.ask(self, cx, question, Patience::for_loading(cx.config())) {
                Ok(layers) => self.overlay(&mut grains, &layers),
                Err(failure) => tracing::error!(
                    "Failed to load grains defined in grain file {}: {}",
                    file.path.display(),
                    failure.in_full()
                ),
            }
        }
        grains
    }
}

impl Python {
    /// Custom modules and pillar depend on the grains, so grain modules see neither.
    fn grains_context(&self, core: Arc<dyn Grains>) -> Ctx {
        let registry = Registry(vec![self.0.builtins.clone()]);
        let render = self.0.render.clone();
        let services = Services { registry, render, grains: core, ..Services::default() };
        Ctx::new(self.0.config.clone(), Arc::new(services), Job::default())
    }

    /// `layers` has a map for each of a module's functions.
    fn overlay(&self, grains: &mut Map, layers: &Value) {
        for layer in layers.as_list().unwrap_or_default().iter().filter_map(Value::as_map) {
            match self.0.config.grains.grains_deep_merge {
                true => merge::update_map(grains, layer, false),
                false => grains.extend(layer),
            }
        }
    }
}
