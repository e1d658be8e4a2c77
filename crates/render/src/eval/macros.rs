//! Macros, and the bodies of `call` blocks.

use std::rc::Rc;
use std::sync::Arc;

use super::{Scope, Vm};
use crate::call::Call;
use crate::fault::{Fault, Res, fail};
use crate::obj::{Dict, Obj, Object};
use crate::syntax::Macro;

/// A macro with the scope that defined it, in which its names are looked up at each call.
struct Closure {
    definition: Arc<Macro>,
    scope: Scope,
}

impl Vm {
    pub(super) fn closure(&self, definition: &Arc<Macro>, scope: &Scope) -> Obj {
        let mut closures = self.closures.borrow_mut();
        if closures.len() == closures.capacity() {
            closures.retain(|frame| frame.strong_count() > 0);
        }
        closures.push(scope.downgrade());
        Obj::object(Closure { definition: definition.clone(), scope: scope.clone() })
    }
}

impl Closure {
    fn bind(&self, vm: &Vm, mut call: Call<'_>) -> Res<Scope> {
        let scope = self.scope.inner();
        let mut positional = std::mem::take(&mut call.positional).into_iter();
        let mut missing = Vec::new();
        for (name, default) in &self.definition.params {
            match positional.next().or_else(|| call.take_named(name)) {
                Some(value) => scope.set(name.clone(), value),
                None => missing.push((name, default)),
            }
        }
        self.bind_extras(vm, positional.collect(), call, &scope)?;
        // A default may read the parameters before it.
        for (name, default) in missing {
            let value = match default {
                Some(default) => vm.eval(default, &scope)?,
                None => vm.undefined(format!("parameter '{name}' was not provided")),
            };
            scope.set(name.clone(), value);
        }
        Ok(scope)
    }

    fn bind_extras(&self, vm: &Vm, rest: Vec<Obj>, mut call: Call<'_>, scope: &Scope) -> Res<()> {
        let Macro { name, params, takes, .. } = &*self.definition;
        if takes.caller {
            let caller = call.take_named("caller");
            scope.set("caller".into(), caller.unwrap_or_else(|| vm.undefined("No caller defined")));
        }
        if takes.kwargs {
            scope.set("kwargs".into(), Dict::from_iter(call.named).into());
        } else if let Some((stray, _)) = call.named.first() {
            let fault = Fault::new(format!("macro '{name}' takes no keyword argument '{stray}'"));
            return Err(fault.suggesting(stray, params.iter().map(|(name, _)| name)));
        }
        if takes.varargs {
            scope.set("varargs".into(), Obj::tuple(rest));
        } else if !rest.is_empty() {
            fail!("macro '{name}' takes not more than {} argument(s)", params.len());
        }
        Ok(())
    }
}

impl Object for Closure {
    fn type_name(&self) -> &'static str {
        "jinja2.runtime.Macro"
    }

    fn attribute(self: Rc<Self>, _: &Vm, attribute: &str) -> Res<Option<Obj>> {
        let Macro { name, params, takes, .. } = &*self.definition;
        Ok(Some(match attribute {
            "name" => Obj::Str(name.clone()),
            "arguments" => {
                Obj::tuple(params.iter().map(|(name, _)| Obj::Str(name.clone())).collect())
            }
            "catch_varargs" => takes.varargs.into(),
            "catch_kwargs" => takes.kwargs.into(),
            "caller" => takes.caller.into(),
            _ => return Ok(None),
        }))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, vm: &Vm, call: Call<'_>) -> Res<Obj> {
        vm.nested(|| vm.capture(&self.definition.body, &self.bind(vm, call)?))
    }

    fn text(&self) -> String {
        format!("<Macro '{}'>", self.definition.name)
    }
}
