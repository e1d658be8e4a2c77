//! What `exclude` takes out of a run.

use std::collections::HashSet;

use pattern::glob;
use value::Value;

use super::{Declaration, entry};

#[derive(Default)]
pub struct Excluded {
    ids: HashSet<String>,
    sls_globs: Vec<String>,
}

impl Excluded {
    pub fn new(exclusions: &[Value]) -> Self {
        let mut excluded = Self::default();
        for exclusion in exclusions {
            match (exclusion.as_str(), entry(exclusion)) {
                (Some(sls), _) => excluded.sls_globs.push(sls.into()),
                (_, Some(("sls", sls))) => excluded.sls_globs.push(sls.to_string()),
                (_, Some(("id", id))) => drop(excluded.ids.insert(id.to_string())),
                _ => tracing::warn!("The exclusion {exclusion} names neither an 'sls' nor an 'id'"),
            }
        }
        excluded
    }

    pub fn covers_sls(&self, declaration: &Declaration) -> bool {
        let sls = declaration.sls.as_deref();
        sls.is_some_and(|sls| self.sls_globs.iter().any(|it| glob::matches(it, sls)))
    }

    pub fn covers(&self, id: &str, declaration: &Declaration) -> bool {
        self.ids.contains(id) || self.covers_sls(declaration)
    }
}
