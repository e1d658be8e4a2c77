//! The variable `salt`: execution functions as values.

use std::rc::Rc;
use std::sync::Arc;

use api::{Callable, Kind, Lookup, Probe};

use super::Vm;
use crate::call::Call;
use crate::fault::Res;
use crate::functions;
use crate::methods::Method;
use crate::obj::{Obj, Object};

/// `salt`, or one module of it such as `salt.pillar`.
pub struct Functions {
    cx: Probe,
    /// Empty, or a module's name and a dot.
    prefix: String,
}

impl Functions {
    pub fn all(cx: &Probe) -> Self {
        Self { cx: cx.clone(), prefix: String::new() }
    }

    fn find(&self, name: &str) -> Option<Obj> {
        match self.cx.registry().lookup(&self.cx, Kind::Module, &[&self.prefix, name].concat()) {
            Lookup::Found(function) => Some(Obj::object(Function(function))),
            _ => None,
        }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        let signatures = self.cx.registry().list(&self.cx, Kind::Module).into_iter();
        let names = signatures.filter_map(|signature| signature.name.strip_prefix(&self.prefix));
        names.filter(|name| self.find(name).is_some())
    }

    /// Whether the module exists. `salt.x` does not check, since that means listing every function.
    pub fn exists(&self) -> bool {
        self.names().next().is_some()
    }

    pub fn why_missing(&self, name: &str) -> String {
        let found = self.cx.registry().find(&self.cx, Kind::Module, &[&self.prefix, name].concat());
        found.err().map(|error| error.to_string()).unwrap_or_default()
    }

    fn get(&self, call: Call<'_>) -> Res<Obj> {
        let [name, default] = call.bind(["key", "default"])?;
        Ok(self.find(name.str()?).unwrap_or_else(|| default.or(())))
    }
}

impl Object for Functions {
    fn type_name(&self) -> &'static str {
        "salt.utils.templates.AliasedLoader"
    }

    fn attribute(self: Rc<Self>, _: &Vm, name: &str) -> Res<Option<Obj>> {
        Ok(match name {
            _ if name.contains('.') || !self.prefix.is_empty() => self.find(name),
            "get" => Some(Method::of("get", move |_, call| self.get(call))),
            "keys" => Some(Method::of("keys", move |_, call| {
                call.none().map(|()| self.names().collect())
            })),
            _ => Some(Obj::object(Self { cx: self.cx.clone(), prefix: format!("{name}.") })),
        })
    }

    fn contains(&self, name: &Obj) -> Option<bool> {
        Some(name.as_str().and_then(|name| self.find(name)).is_some())
    }
}

struct Function(Arc<dyn Callable>);

impl Object for Function {
    fn type_name(&self) -> &'static str {
        "function"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, vm: &Vm, call: Call<'_>) -> Res<Obj> {
        let signature = self.0.signature();
        let call = Call { name: signature.name, ..call };
        if self.0.is_builtin()
            && let Some(result) = functions::call_live(vm, &call)?
        {
            return Ok(result);
        }
        let result = vm.cx.invoke(&*self.0, call.to_args()?)?;
        if !signature.read_only && signature.name.starts_with("grains.") {
            vm.data.variables.grains.reload_grains(&vm.cx);
            vm.data.functions.grains.reload_grains(&vm.cx);
        }
        Ok(result.into())
    }

    fn text(&self) -> String {
        format!("<function {}>", self.0.signature().name)
    }
}
