//! `sys.*`: which functions there are, and what they take.

use std::collections::BTreeSet;

use api::{Kind, Module, ParamKind, Probe, Result, Signature, function};
use value::{Map, Value, map};

/// Declares the four questions for one kind of function.
macro_rules! about {
    ($module:ident, $kind:ident: $doc:literal, $functions:literal, $modules:literal, $argspec:literal) => {
        mod $module {
            use super::*;

            #[function($doc)]
            #[doc = "Returns the documentation of everything that matches one of the names, modules or globs."]
            pub fn doc(cx: &Probe, #[rest] patterns: Vec<String>) -> Result<Map> {
                Ok(matching(cx, Kind::$kind, &patterns).map(|it| (it.name, it.manual())).collect())
            }

            #[function($functions, open)]
            #[doc = "Returns the names that match one of the modules or globs."]
            pub fn functions(cx: &Probe, #[rest] patterns: Vec<String>) -> Result<Value> {
                Ok(matching(cx, Kind::$kind, &patterns).map(|it| it.name).collect())
            }

            #[function($modules)]
            #[doc = "Returns the modules that match one of the names or globs."]
            pub fn modules(cx: &Probe, #[rest] patterns: Vec<String>) -> Result<BTreeSet<&'static str>> {
                Ok(matching(cx, Kind::$kind, &patterns).map(|it| it.module()).collect())
            }

            #[function($argspec)]
            #[doc = "Returns the arguments and defaults of what matches a name, module or glob."]
            pub fn argspec(cx: &Probe, module: Option<String>) -> Result<Map> {
                Ok(matching(cx, Kind::$kind, module.as_slice()).map(|it| (it.name, arguments(&it))).collect())
            }
        }
    };
}

about!(functions, Module: "sys.doc", "sys.list_functions", "sys.list_modules", "sys.argspec");
about!(states, State: "sys.state_doc", "sys.list_state_functions", "sys.list_state_modules", "sys.state_argspec");
about!(runners, Runner: "sys.runner_doc", "sys.list_runner_functions", "sys.list_runners", "sys.runner_argspec");

#[rustfmt::skip]
pub const MODULE: Module = Module::new("sys", &[
    functions::DOC, functions::FUNCTIONS, functions::MODULES, functions::ARGSPEC,
    states::DOC, states::FUNCTIONS, states::MODULES, states::ARGSPEC,
    runners::DOC, runners::FUNCTIONS, runners::MODULES, runners::ARGSPEC,
    RELOAD_MODULES,
]);

/// Imports custom modules anew for the rest of this job. Every job begins by doing so anyway.
#[function("sys.reload_modules")]
fn reload_modules(cx: &Probe) -> Result<bool> {
    cx.registry().reload(cx);
    Ok(true)
}

fn matching(cx: &Probe, kind: Kind, patterns: &[String]) -> impl Iterator<Item = Signature> {
    let matches = |signature: &Signature, pattern: &String| {
        pattern.trim_end_matches('.') == signature.module()
            || pattern::glob::matches(pattern, signature.name)
    };
    let wanted =
        move |it: &Signature| patterns.is_empty() || patterns.iter().any(|p| matches(it, p));
    cx.registry().usable(cx, kind).into_iter().filter(wanted)
}

fn arguments(signature: &Signature) -> Map {
    let (mut names, mut defaults, mut rest) = (Vec::new(), Vec::new(), false);
    for param in signature.parameters() {
        match param.kind {
            ParamKind::Required => names.push(param.name),
            ParamKind::Optional { default } => {
                names.push(param.name);
                defaults.push(default());
            }
            ParamKind::Defaulted(default) => {
                names.push(param.name);
                defaults.push(default.clone());
            }
            ParamKind::Rest => rest = true,
            _ => {}
        }
    }
    map! {
        "args" => (!names.is_empty()).then_some(names),
        "defaults" => (!defaults.is_empty()).then(|| Value::tuple(defaults)),
        "varargs" => rest.then_some(true),
        "kwargs" => (signature.open || signature.takes_any_keyword()).then_some(true),
    }
}
