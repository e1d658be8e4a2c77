//! The value of a name that has none. It fails only when it is used, so it carries its reason.

use std::rc::Rc;

use super::Obj;
use crate::fault::{Fault, Kind};
use crate::methods;
use crate::syntax::Name;

pub struct Undefined {
    /// A lenient one prints as nothing, is false and is empty.
    pub strict: bool,
    reason: Reason,
}

enum Reason {
    Variable(Name),
    Member { owner: Obj, key: Obj },
    Other(Fault),
}

impl Undefined {
    pub fn variable(name: &Name, strict: bool) -> Obj {
        Obj::Undefined(Rc::new(Self { strict, reason: Reason::Variable(name.clone()) }))
    }

    pub fn member(owner: &Obj, key: Obj, strict: bool) -> Obj {
        Obj::Undefined(Rc::new(Self {
            strict,
            reason: Reason::Member { owner: owner.clone(), key },
        }))
    }

    pub fn because(fault: Fault, strict: bool) -> Obj {
        Obj::Undefined(Rc::new(Self { strict, reason: Reason::Other(fault) }))
    }

    pub fn fault(&self) -> Fault {
        match &self.reason {
            Reason::Variable(name) => Fault::unknown_variable(name),
            Reason::Member { owner, key } => missing_member(owner, key),
            Reason::Other(fault) => fault.clone(),
        }
    }
}

fn missing_member(owner: &Obj, key: &Obj) -> Fault {
    let described = match owner {
        Obj::None => "None".into(),
        _ => format!("{} object", owner.type_name()),
    };
    let Some(name) = key.as_str() else {
        let key = key.repr().unwrap_or_default();
        return Fault::of_kind(Kind::Undefined, format!("{described} has no element {key}"));
    };
    let message = format!("'{described}' has no attribute {}", value::repr::quoted(name));
    let fault = Fault::of_kind(Kind::Undefined, message);
    if let (Obj::Dict(_), Some(method)) = (owner, name.strip_prefix("iter"))
        && matches!(method, "items" | "keys" | "values")
    {
        return fault.with_hint(format!("that is Python 2; write '{method}()'"));
    }
    if let Some(functions) = owner.downcast::<crate::eval::Functions>() {
        return fault.with_hint(functions.why_missing(name));
    }
    let mut known = match owner {
        Obj::Dict(dict) => dict.keys().iter().map(ToString::to_string).collect(),
        Obj::Object(object) => object.attribute_names(),
        _ => Vec::new(),
    };
    known.extend(methods::names(owner).into_iter().map(String::from));
    fault.suggesting(name, known)
}
