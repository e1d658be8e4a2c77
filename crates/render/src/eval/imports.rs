//! `import`, `include` and the files that they name.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use api::{Files, Probe, Template};
use foldhash::HashMap;
use value::{Map, Value};

use super::{Loaded, Scope, Vm};
use crate::fault::{Fault, Kind, Res, fail};
use crate::obj::{Obj, Object, Undefined};
use crate::output::{Origin, Output};
use crate::source::{Source, folder_of};
use crate::syntax::{Format, Name, Reference};
use crate::{filters, path};

pub struct Imports {
    files: Arc<dyn Files>,
    saltenv: String,
    /// What a template without context sees. As in Salt, each file that is loaded leaves its own
    /// `tpldir` here.
    globals: RefCell<HashMap<Name, Obj>>,
    loaded: RefCell<HashMap<String, Rc<Loaded>>>,
    /// Imported without context, and so run only once.
    modules: RefCell<HashMap<String, Rc<Module>>>,
}

/// A template that has been run.
pub struct Module {
    top: Scope,
    output: Output,
}

impl Imports {
    pub fn new(cx: &Probe, template: &Template<'_>, variables: Map) -> Self {
        let variable = |(name, value): (&Value, &Value)| match name {
            Value::Str(name) => (name.clone(), value.into()),
            other => (other.to_string().into(), value.into()),
        };
        Self {
            files: template.imports.clone().unwrap_or_else(|| cx.services().files.clone()),
            saltenv: if template.saltenv.is_empty() { cx.saltenv() } else { template.saltenv }
                .into(),
            globals: RefCell::new(variables.iter().map(variable).collect()),
            loaded: RefCell::default(),
            modules: RefCell::default(),
        }
    }

    pub fn globals(&self, file: &Rc<Loaded>) -> Scope {
        let scope = Scope::outermost(file);
        scope.set_all(self.globals.borrow().iter());
        scope
    }

    fn global_folder(&self) -> Option<String> {
        self.globals.borrow().get("tpldir")?.as_str().map(String::from)
    }

    fn note_loading(&self, written: &str) {
        let kept = is_relative(written).then(|| self.global_folder()).flatten();
        let folder = kept.as_deref().unwrap_or(folder_of(written));
        self.globals.borrow_mut().extend([
            ("tplfile".into(), written.into()),
            ("tpldir".into(), if folder.is_empty() { "." } else { folder }.into()),
            ("tpldot".into(), folder.replace('/', ".").into()),
        ]);
    }

    /// Where a name may lead. Salt tries only the second place for a relative one, which can be
    /// the folder of some unrelated file.
    fn candidates(&self, written: &str, importer: &Source) -> Vec<String> {
        if !is_relative(written) {
            return vec![path::normalize(written)];
        }
        let folders = [Some(importer.folder().into()), self.global_folder()].into_iter().flatten();
        folders.map(|folder| path::normalize(&format!("./{folder}/{written}"))).collect()
    }

    fn read(&self, path: &str) -> Res<Option<Source>> {
        if path.starts_with('/') || path.split('/').next() == Some("..") {
            return Ok(None);
        }
        let fetched = self.files.fetch(&self.saltenv, path).map_err(crate::fault::plain)?;
        let Some(fetched) = fetched else { return Ok(None) };
        let bytes = match std::fs::read(&fetched.path) {
            Ok(bytes) => bytes,
            Err(error) => fail!("cannot read '{path}': {error}"),
        };
        let source = Source::decode(path, &bytes);
        source.map(Some).map_err(|wrong| Fault::new(&wrong.message).located(|| wrong.location))
    }

    fn not_found(&self, names: &[Obj], importer: &Source) -> Fault {
        let written = Vec::from_iter(names.iter().filter_map(Obj::as_str));
        let fault = Fault::new(format!("TemplateNotFound: {}", written.join(", ")));
        let wanted = self.candidates(written.first().unwrap_or(&""), importer).swap_remove(0);
        let known = self.files.list_files(&self.saltenv, "").unwrap_or_default();
        let beside = format!("{}/{wanted}", importer.folder());
        match known.contains(&beside) {
            true => fault.with_hint(format!("did you mean '{beside}'?")),
            false => fault.suggesting(&wanted, known),
        }
    }
}

fn is_relative(name: &str) -> bool {
    matches!(name.split('/').next(), Some("." | ".."))
}

impl Vm {
    fn find(&self, written: &str, scope: &Scope) -> Res<Option<Rc<Loaded>>> {
        let imports = &self.imports;
        for path in imports.candidates(written, scope.source()) {
            if let Some(file) = imports.loaded.borrow().get(&path) {
                return Ok(Some(file.clone()));
            }
            if let Some(source) = imports.read(&path)? {
                imports.note_loading(written);
                let file = self.parse(Arc::new(source), None)?;
                imports.loaded.borrow_mut().insert(path, file.clone());
                return Ok(Some(file));
            }
        }
        imports.note_loading(written);
        Ok(None)
    }

    /// The first of these names that exists.
    fn select(&self, names: &[Obj], scope: &Scope) -> Res<Option<Rc<Loaded>>> {
        let mut found = names.iter().map(|name| self.find(name.expect_str()?, scope));
        found.find_map(Res::transpose).transpose()
    }

    pub(super) fn require(&self, name: &Obj, scope: &Scope) -> Res<Rc<Loaded>> {
        let names = std::slice::from_ref(name);
        self.select(names, scope)?.ok_or_else(|| self.imports.not_found(names, scope.source()))
    }

    fn module(&self, file: &Rc<Loaded>, with_context: bool, scope: &Scope) -> Res<Rc<Module>> {
        let run = |context: Scope| {
            let mut output = Output::traced();
            Res::Ok(Rc::new(Module {
                top: self.run_template(file, &context, &mut output)?,
                output,
            }))
        };
        if with_context {
            return run(scope.snapshot());
        }
        if let Some(module) = self.imports.modules.borrow().get(&file.source.name) {
            return Ok(module.clone());
        }
        let module = run(self.imports.globals(file))?;
        self.imports.modules.borrow_mut().insert(file.source.name.clone(), module.clone());
        Ok(module)
    }

    fn referenced(&self, from: &Reference, scope: &Scope) -> Res<Rc<Module>> {
        let file = self.require(&self.eval(&from.name, scope)?, scope)?;
        self.module(&file, from.with_context, scope)
    }

    pub(super) fn import(
        &self,
        from: &Reference,
        alias: &Name,
        format: Option<Format>,
        scope: &Scope,
    ) -> Res<()> {
        let module = self.referenced(from, scope)?;
        match format {
            Some(format) => scope.set(alias.clone(), self.load(format, &module.output)?),
            None => scope.set_imported(alias.clone(), Obj::Object(module)),
        }
        Ok(())
    }

    pub(super) fn import_names(
        &self,
        from: &Reference,
        names: &[(Name, Name)],
        scope: &Scope,
    ) -> Res<()> {
        let module = self.referenced(from, scope)?;
        for (name, alias) in names {
            let value = module.top.exported(name).unwrap_or_else(|| {
                let file = &module.top.source().name;
                let reason =
                    format!("the template '{file}' does not export the requested name '{name}'");
                let fault = Fault::of_kind(Kind::Undefined, reason);
                Undefined::because(
                    fault.suggesting(name, module.attribute_names()),
                    self.is_strict(),
                )
            });
            scope.set_imported(alias.clone(), value);
        }
        Ok(())
    }

    pub(super) fn include(
        &self,
        from: &Reference,
        ignore_missing: bool,
        scope: &Scope,
        out: &mut Output,
    ) -> Res<()> {
        let name = self.eval(&from.name, scope)?;
        let names = name.sequence().unwrap_or_else(|| vec![name]);
        match self.select(&names, scope)? {
            None if ignore_missing => Ok(()),
            None => Err(self.imports.not_found(&names, scope.source())),
            Some(file) if from.with_context => {
                self.run_template(&file, &scope.snapshot(), out).map(drop)
            }
            Some(file) => {
                let module = self.module(&file, false, scope)?;
                out.write(&module.output.text, scope.source(), from.name.line, Origin::Computed)
            }
        }
    }

    /// Reads rendered text as data. Each call gives a copy of its own.
    pub fn load(&self, format: Format, rendered: &Output) -> Res<Obj> {
        let text = rendered.text.as_str();
        let load = || filters::load(format, rendered);
        let loaded = self.renderer.caches.data.get_or_make((format, text.into()), text.len(), load);
        loaded.map(Obj::from)
    }
}

impl Module {
    pub fn output(&self) -> &Output {
        &self.output
    }
}

impl Object for Module {
    fn type_name(&self) -> &'static str {
        "jinja2.environment.TemplateModule"
    }

    fn attribute(self: Rc<Self>, _: &Vm, name: &str) -> Res<Option<Obj>> {
        Ok(self.top.exported(name))
    }

    fn attribute_names(&self) -> Vec<String> {
        self.top.exported_names()
    }

    fn text(&self) -> String {
        self.output.text.clone()
    }
}
