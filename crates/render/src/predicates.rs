//! Tests: what may follow `is`.

use crate::call::Call;
use crate::eval::{Functions, Vm};
use crate::fault::{Fault, Res};
use crate::filters;
use crate::methods::text::{is_lower, is_upper};
use crate::obj::Obj;
use crate::syntax::{Comparison, Operator};

pub type Predicate = fn(&Vm, &Obj, Call<'_>) -> Res<bool>;

macro_rules! is {
    ($pattern:pat) => {
        |_, value, call| call.none().map(|()| matches!(value, $pattern))
    };
}

macro_rules! compares {
    ($comparison:ident) => {
        |_, value, call| value.compare(Comparison::$comparison, &call.one("other")?)
    };
}

const ALL: &[(&[&str], Predicate)] = &[
    (&["defined"], |_, value, call| call.none().map(|()| is_defined(value))),
    (&["undefined"], |_, value, call| call.none().map(|()| !is_defined(value))),
    (&["none"], is!(Obj::None)),
    (&["string"], is!(Obj::Str(_) | Obj::Markup(_))),
    (&["mapping"], is!(Obj::Dict(_))),
    (&["list"], is!(Obj::List(_))),
    (&["number"], is!(Obj::Int(_) | Obj::Float(_) | Obj::Bool(_))),
    (&["integer"], is!(Obj::Int(_))),
    (&["float"], is!(Obj::Float(_))),
    (&["boolean"], is!(Obj::Bool(_))),
    (&["true"], is!(Obj::Bool(true))),
    (&["false"], is!(Obj::Bool(false))),
    (&["escaped"], is!(Obj::Markup(_))),
    (
        &["sequence"],
        is!(Obj::Str(_)
            | Obj::Markup(_)
            | Obj::Bytes(_)
            | Obj::List(_)
            | Obj::Tuple(_)
            | Obj::Dict(_)),
    ),
    (&["iterable"], |_, value, call| call.none().and(value.usable()).map(Obj::is_iterable)),
    (&["callable"], |_, value, call| call.none().map(|()| is_callable(value))),
    (&["sameas"], |_, value, call| Ok(value.is_same(&call.one("other")?))),
    (&["odd"], |_, value, call| call.none().and(leaves(value, Obj::Int(2), 1))),
    (&["even"], |_, value, call| call.none().and(leaves(value, Obj::Int(2), 0))),
    (&["divisibleby"], |_, value, call| leaves(value, call.one("num")?, 0)),
    (&["lower"], |_, value, call| call.none().and(value.text()).map(|text| is_lower(&text))),
    (&["upper"], |_, value, call| call.none().and(value.text()).map(|text| is_upper(&text))),
    (&["filter"], |_, value, call| {
        call.none().map(|()| value.as_str().is_some_and(|it| filters::find(it).is_ok()))
    }),
    (&["test"], |_, value, call| {
        call.none().map(|()| value.as_str().is_some_and(|it| find(it).is_ok()))
    }),
    (&["match"], filters::regex::is_match),
    (&["in"], |_, value, call| call.one("seq")?.contains(value)),
    (&["eq", "==", "equalto"], compares!(Equal)),
    (&["ne", "!="], compares!(NotEqual)),
    (&["lt", "<", "lessthan"], compares!(Less)),
    (&["le", "<="], compares!(LessOrEqual)),
    (&["gt", ">", "greaterthan"], compares!(Greater)),
    (&["ge", ">="], compares!(GreaterOrEqual)),
];

pub fn find(name: &str) -> Res<Predicate> {
    let found = ALL.iter().find(|(names, _)| names.contains(&name));
    found.map(|(_, predicate)| *predicate).ok_or_else(|| {
        let known = ALL.iter().flat_map(|(names, _)| *names);
        Fault::syntax(format!("No test named '{name}'.")).suggesting(name, known)
    })
}

fn is_defined(value: &Obj) -> bool {
    !value.is_undefined() && value.downcast().is_none_or(Functions::exists)
}

fn is_callable(value: &Obj) -> bool {
    value.is_undefined() || matches!(value, Obj::Object(object) if object.is_callable())
}

fn leaves(value: &Obj, divisor: Obj, remainder: i128) -> Res<bool> {
    value.operate(Operator::Remainder, &divisor)?.is_equal(&remainder.into())
}
