//! Variables.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use indexmap::IndexMap;

use super::Loaded;
use crate::limits;
use crate::obj::Obj;
use crate::source::Source;
use crate::syntax::Name;

#[derive(Clone)]
pub struct Scope(Rc<Frame>);

pub struct Frame {
    variables: RefCell<IndexMap<Name, Variable, foldhash::fast::RandomState>>,
    parent: Option<Scope>,
    /// The file whose code runs here.
    file: Rc<Loaded>,
}

#[derive(Clone)]
struct Variable {
    value: Obj,
    /// What a template imports is not offered to those that import it in turn.
    imported: bool,
}

impl Scope {
    pub fn outermost(file: &Rc<Loaded>) -> Self {
        Self(Rc::new(Frame { variables: RefCell::default(), parent: None, file: file.clone() }))
    }

    pub fn inner(&self) -> Self {
        self.inner_for(&self.0.file)
    }

    pub fn inner_for(&self, file: &Rc<Loaded>) -> Self {
        let (parent, file) = (Some(self.clone()), file.clone());
        Self(Rc::new(Frame { variables: RefCell::default(), parent, file }))
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.0.file.source
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.0.outwards()
    }

    pub fn get(&self, name: &str) -> Option<Obj> {
        self.frames().find_map(|frame| Some(frame.variables.borrow().get(name)?.value.clone()))
    }

    pub fn set(&self, name: Name, value: Obj) {
        self.0.variables.borrow_mut().insert(name, Variable { value, imported: false });
    }

    pub fn set_all<'a>(&self, variables: impl Iterator<Item = (&'a Name, &'a Obj)>) {
        let own = |value: &Obj| Variable { value: value.clone(), imported: false };
        self.0.variables.borrow_mut().extend(variables.map(|(name, it)| (name.clone(), own(it))));
    }

    pub fn set_imported(&self, name: Name, value: Obj) {
        self.0.variables.borrow_mut().insert(name, Variable { value, imported: true });
    }

    /// What a template that imports this one finds under `name`.
    pub fn exported(&self, name: &str) -> Option<Obj> {
        let variable = self.0.variables.borrow().get(name)?.clone();
        (!variable.imported && !name.starts_with('_')).then_some(variable.value)
    }

    pub fn exported_names(&self) -> Vec<String> {
        let variables = self.0.variables.borrow();
        variables
            .keys()
            .filter(|name| self.exported(name).is_some())
            .map(|it| it.to_string())
            .collect()
    }

    /// Every name in sight.
    pub fn names(&self) -> Vec<Name> {
        self.frames().flat_map(|it| Vec::from_iter(it.variables.borrow().keys().cloned())).collect()
    }

    /// Everything in sight, as it is now: later assignments do not show in it.
    pub fn snapshot(&self) -> Self {
        let snapshot = Self::outermost(&self.0.file);
        for frame in Vec::from_iter(self.frames()).into_iter().rev() {
            let variables = frame.variables.borrow();
            let copies = variables.iter().map(|(name, variable)| (name.clone(), variable.clone()));
            snapshot.0.variables.borrow_mut().extend(copies);
        }
        snapshot
    }

    pub fn downgrade(&self) -> Weak<Frame> {
        Rc::downgrade(&self.0)
    }
}

impl Frame {
    fn outwards(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(self), |frame| frame.parent.as_ref().map(|parent| &*parent.0))
    }

    /// Empties it and those around it, to end the cycles that macros make.
    pub fn clear(&self) {
        self.outwards().for_each(|frame| limits::dispose(frame.variables.take()));
    }
}
