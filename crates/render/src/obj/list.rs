//! Lists and tuples.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use super::Obj;
use crate::fault::Res;
use crate::limits;

/// Never hold a borrow of its items while running template code or touching another list.
#[derive(Clone)]
pub struct List(Rc<Items>);

struct Items(RefCell<Vec<Obj>>);

impl List {
    pub fn new(items: Vec<Obj>) -> Self {
        Self(Rc::new(Items(RefCell::new(items))))
    }

    pub fn items(&self) -> Ref<'_, Vec<Obj>> {
        self.0.0.borrow()
    }

    pub fn items_mut(&self) -> RefMut<'_, Vec<Obj>> {
        self.0.0.borrow_mut()
    }

    pub fn extend(&self, added: impl IntoIterator<Item = Obj>) -> Res<()> {
        self.items_mut().extend(added);
        limits::items(self.items().len())
    }

    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        limits::dispose(self.0.take());
    }
}

/// A sequence that cannot change.
pub struct Tuple {
    pub items: Vec<Obj>,
    pub kind: TupleKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TupleKind {
    Plain,
    /// From `groupby`: its two items are also called `grouper` and `list`.
    Group,
    Range {
        start: i128,
        stop: i128,
        step: i128,
    },
}

impl Tuple {
    pub fn is_range(&self) -> bool {
        matches!(self.kind, TupleKind::Range { .. })
    }
}

impl Drop for Tuple {
    fn drop(&mut self) {
        limits::dispose(std::mem::take(&mut self.items));
    }
}
