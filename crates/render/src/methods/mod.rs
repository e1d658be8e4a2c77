//! Python's methods on values.

mod dict;
mod list;
mod other;
pub mod text;

use std::rc::Rc;

use crate::call::Call;
use crate::eval::Vm;
use crate::fault::Res;
use crate::obj::{Obj, Object};

/// Methods by name, for receivers of one type.
type Table<T> = &'static [(&'static str, fn(&T, Call<'_>) -> Res<Obj>)];

/// A function with what it works on already filled in.
pub struct Method<F> {
    name: &'static str,
    body: F,
}

impl<F: Fn(&Vm, Call<'_>) -> Res<Obj> + 'static> Method<F> {
    pub fn of(name: &'static str, body: F) -> Obj {
        Obj::object(Self { name, body })
    }
}

impl<F: Fn(&Vm, Call<'_>) -> Res<Obj> + 'static> Object for Method<F> {
    fn type_name(&self) -> &'static str {
        "builtin_function_or_method"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, vm: &Vm, call: Call<'_>) -> Res<Obj> {
        (self.body)(vm, Call { name: self.name, ..call })
    }

    fn text(&self) -> String {
        format!("<built-in method {}>", self.name)
    }
}

pub fn bound(receiver: &Obj, name: &str) -> Option<Obj> {
    fn bind<T: Clone + 'static>(table: Table<T>, receiver: &T, name: &str) -> Option<Obj> {
        let (name, method) = *table.iter().find(|(known, _)| *known == name)?;
        let receiver = receiver.clone();
        Some(Method::of(name, move |_, call| method(&receiver, call)))
    }
    match receiver {
        Obj::Dict(dict) => bind(dict::METHODS, dict, name),
        Obj::List(list) => list::sort_method(list, name)
            .or_else(|| bind(list::METHODS, list, name))
            .or_else(|| bind(other::SEQUENCE, receiver, name)),
        Obj::Str(_) | Obj::Markup(_) => text::bound(receiver, name),
        _ => bind(other::table_for(receiver), receiver, name),
    }
}

pub fn names(receiver: &Obj) -> Vec<&'static str> {
    fn of<T: ?Sized>(table: Table<T>) -> Vec<&'static str> {
        table.iter().map(|(name, _)| *name).collect()
    }
    match receiver {
        Obj::Dict(_) => of(dict::METHODS),
        Obj::List(_) => [of(list::METHODS), of(other::SEQUENCE), vec!["sort"]].concat(),
        Obj::Str(_) | Obj::Markup(_) => of(text::METHODS),
        _ => of(other::table_for(receiver)),
    }
}
