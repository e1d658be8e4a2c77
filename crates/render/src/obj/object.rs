//! Values that are not data: macros, modules, functions, `loop` and the like.

use std::any::Any;
use std::rc::Rc;

use super::Obj;
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Res, fail};

pub trait Object: Any {
    fn type_name(&self) -> &'static str;

    fn attribute(self: Rc<Self>, _: &Vm, _name: &str) -> Res<Option<Obj>> {
        Ok(None)
    }

    /// The attributes that a mistyped one may have been meant for.
    fn attribute_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn is_callable(&self) -> bool {
        false
    }

    fn call(self: Rc<Self>, _: &Vm, _: Call<'_>) -> Res<Obj> {
        fail!("'{}' object is not callable", self.type_name())
    }

    /// Python's `in`, for an object that supports it.
    fn contains(&self, _: &Obj) -> Option<bool> {
        None
    }

    /// Python's `str`.
    fn text(&self) -> String {
        format!("<{}>", self.type_name())
    }
}
