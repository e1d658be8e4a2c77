//! Python modules as a source of functions, which imports as few of them as it can.

use std::sync::Arc;

use api::{Kind, Lookup, Probe, Signature, Source};

use crate::catalog::{self, File, Folder, Tier};
use crate::function::Function;
use crate::loaded::Refusal;
use crate::{Python, claims, renderer};

pub struct Modules {
    pub python: Python,
    pub tier: Tier,
}

impl Modules {
    /// The function, or else why the modules of that name do not have it.
    pub fn resolve(&self, cx: &Probe, kind: Kind, name: &str) -> Result<Function, Option<String>> {
        let folder = catalog::folder_of(kind).ok_or(None)?;
        let (module, function) = name.split_once('.').ok_or(None)?;
        let mut reason = None;
        for file in self.candidates(cx, kind, name) {
            let Some(loaded) = self.python.session(cx).load(&self.python, cx, folder, &file) else {
                continue;
            };
            if let Some((signature, line)) = loaded.describe(module, function) {
                let signature = self.inherit(kind, signature);
                let python = self.python.clone();
                return Ok(Function { python, kind, folder, file, loaded, signature, line });
            }
            if let Some(refusal) = loaded.refusal.as_ref().filter(|_| file.claims.includes(module))
            {
                reason = Some(self.explain(kind, module, refusal));
            }
        }
        Err(reason)
    }

    /// The files that might have this name, likeliest first. A built-in module's name is left alone
    /// unless a file spells it, so that using built-ins does not start Python.
    fn candidates(&self, cx: &Probe, kind: Kind, name: &str) -> Vec<Arc<File>> {
        let (Some(folder), Some((module, function))) =
            (catalog::folder_of(kind), name.split_once('.'))
        else {
            return Vec::new();
        };
        let files = self.files(cx, folder);
        if files.is_empty() {
            return Vec::new();
        }
        let (mut claiming, others): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|file| file.claims.includes(module));
        if self.is_builtin(kind, module) {
            claiming.retain(|file| claims::may_define(&catalog::text_of(&file.path), function));
        } else if claiming.is_empty() && self.tier == Tier::Custom {
            claiming.extend(others.into_iter().filter(|file| file.claims.chooses));
        }
        claiming
    }

    fn files(&self, cx: &Probe, folder: Folder) -> Arc<[Arc<File>]> {
        self.python.session(cx).files(&self.python, self.tier, folder)
    }

    fn is_builtin(&self, kind: Kind, module: &str) -> bool {
        self.python.0.builtins.modules(kind).any(|it| it.name == module)
    }

    /// Built-in states ask such functions as `pkg.version` while they may only look.
    fn inherit(&self, kind: Kind, signature: Signature) -> Signature {
        let mut builtins = self.python.0.builtins.modules(kind).flat_map(|module| module.functions);
        let read_only =
            |it: &api::Function| it.signature.name == signature.name && it.signature.read_only;
        Signature { read_only: builtins.any(read_only), ..signature }
    }

    fn explain(&self, kind: Kind, module: &str, refusal: &Refusal) -> String {
        match refusal {
            Refusal::Declined(reason) => format!("'{module}' __virtual__ returned False{reason}"),
            Refusal::Broken(reason) => {
                // The built-in is about to answer, and nobody would see the reason.
                if self.is_builtin(kind, module) {
                    tracing::warn!("The built-in '{module}' is not overridden. {reason}");
                }
                reason.clone()
            }
        }
    }
}

impl Source for Modules {
    fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        if kind == Kind::Renderer && name == renderer::NAME {
            return Lookup::Found(Arc::new(renderer::Py(self.python.clone())));
        }
        // A beacon's job goes on for as long as the daemon does.
        if kind == Kind::Beacon && self.tier == Tier::Custom {
            self.python.session(cx).reload_if_files_changed(&self.python);
        }
        match self.resolve(cx, kind, name) {
            Ok(function) => Lookup::Found(Arc::new(function)),
            Err(Some(reason)) => Lookup::Unavailable { reason },
            Err(None) => Lookup::Unknown,
        }
    }

    fn list(&self, cx: &Probe, kind: Kind) -> Vec<Signature> {
        let Some(folder) = catalog::folder_of(kind) else { return Vec::new() };
        let (session, mut all) = (self.python.session(cx), Vec::new());
        for file in self.files(cx, folder).iter() {
            let Some(loaded) = session.load(&self.python, cx, folder, file) else { continue };
            for module in &loaded.names {
                let described =
                    loaded.function_names().filter_map(|it| loaded.describe(module, it));
                all.extend(described.map(|(signature, _)| signature));
            }
        }
        all
    }

    fn is_custom(&self, cx: &Probe, kind: Kind, name: &str) -> bool {
        let is_shadowed = self.tier == Tier::Extension
            && matches!(self.python.0.builtins.find(cx, kind, name), Lookup::Found(_));
        !is_shadowed && !self.candidates(cx, kind, name).is_empty()
    }

    fn reload(&self, cx: &Probe) {
        self.python.session(cx).reload();
    }
}
