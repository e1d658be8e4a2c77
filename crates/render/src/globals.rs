//! The functions that every template has by name.

use std::cell::Cell;
use std::rc::Rc;

use value::Value;

use crate::call::Call;
use crate::eval::{Scope, Vm};
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::methods::Method;
use crate::obj::{Dict, Obj, Object, Tuple, TupleKind};

type Global = fn(&Vm, Call<'_>) -> Res<Obj>;

const ALL: &[(&str, Global)] = &[
    ("range", range),
    ("namespace", |_, call| Ok(Obj::object(Namespace(filled(call, false)?)))),
    ("odict", |_, call| filled(call, true).map(Obj::Dict)),
    ("raise", |_, call| Err(Fault::new(call.one("msg")?.text()?))),
    ("ifelse", if_else),
    ("cycler", |_, call| Cycler::of(call.rest()?)),
    ("joiner", joiner),
    ("lipsum", |_, _| fail!("Sylvite does not have lipsum()")),
];

pub fn find(name: &str, scope: &Scope) -> Option<Obj> {
    match name {
        "dict" => Some(Obj::object(DictType)),
        "show_full_context" => {
            let scope = scope.clone();
            Some(Method::of("show_full_context", move |vm, call| {
                call.none().and(full_context(vm, &scope))
            }))
        }
        _ => ALL.iter().find(|(known, _)| *known == name).map(|&(name, it)| Method::of(name, it)),
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|(name, _)| *name).chain(["dict", "show_full_context"])
}

fn filled(call: Call<'_>, ordered: bool) -> Res<Dict> {
    let dict = Dict::empty(ordered);
    call.fill(&dict).map(|()| dict)
}

fn range(_: &Vm, call: Call<'_>) -> Res<Obj> {
    let numbers = call.rest()?.iter().map(Obj::expect_int).collect::<Res<Vec<_>>>()?;
    let (start, stop, step) = match numbers[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [_, _, 0] => fail!("range() arg 3 must not be zero"),
        [start, stop, step] => (start, stop, step),
        _ => fail!("range expected 1 to 3 arguments, got {}", numbers.len()),
    };
    let all = std::iter::successors(Some(start), |number| number.checked_add(step));
    let inside = all.take_while(|&number| if step > 0 { number < stop } else { number > stop });
    let items = Vec::from_iter(inside.take(limits::RANGE + 1).map(Obj::Int));
    if items.len() > limits::RANGE {
        fail!(
            "Range too big. The sandbox blocks ranges larger than MAX_RANGE ({}).",
            limits::RANGE
        );
    }
    Ok(Obj::Tuple(Rc::new(Tuple { items, kind: TupleKind::Range { start, stop, step } })))
}

/// `ifelse(target, value, target, value, …, default)`.
fn if_else(vm: &Vm, mut call: Call<'_>) -> Res<Obj> {
    let choices = std::mem::take(&mut call.positional);
    let (pairs, [default]) = choices.as_chunks() else {
        fail!("The ifelse function must have an odd number of arguments!");
    };
    let [kind, minion, merge, merge_lists] =
        call.bind(["tgt_type", "minion_id", "merge", "merge_lists"])?;
    let matcher = format!("match.{}", kind.str_or("compound")?);
    for [target, value] in pairs {
        let is_chosen = match target {
            Obj::Bool(flag) => *flag,
            _ => {
                let given = [target].into_iter().chain(minion.some()).cloned().collect();
                vm.cx.call(&matcher, Call::new("", given).to_args()?)?.is_truthy()
            }
        };
        if is_chosen {
            return crate::functions::merged_over(
                value.clone(),
                &merge.or(()),
                merge_lists.flag()?,
            );
        }
    }
    Ok(default.clone())
}

fn joiner(_: &Vm, call: Call<'_>) -> Res<Obj> {
    let (separator, was_called) = (call.bind(["sep"])?[0].or(", "), Cell::new(false));
    Ok(Method::of("joiner", move |_, call| {
        call.none().map(|()| if was_called.replace(true) { separator.clone() } else { "".into() })
    }))
}

fn full_context(vm: &Vm, scope: &Scope) -> Res<Obj> {
    let described = |other: &Obj| other.repr().map(Value::from);
    let entries = vm.variable_names(scope).into_iter().map(|name| {
        let value = vm.variable(&name, scope)?.to_value_or(&described)?;
        Ok((name, value.into()))
    });
    entries.collect::<Res<Dict>>().map(Obj::Dict)
}

/// `dict`, which also has `dict.fromkeys`.
struct DictType;

impl Object for DictType {
    fn type_name(&self) -> &'static str {
        "type"
    }

    fn attribute(self: Rc<Self>, _: &Vm, name: &str) -> Res<Option<Obj>> {
        Ok(crate::methods::bound(&Dict::default().into(), name).filter(|_| name == "fromkeys"))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, _: &Vm, call: Call<'_>) -> Res<Obj> {
        filled(Call { name: "dict", ..call }, false).map(Obj::Dict)
    }
}

/// The one thing whose attributes `set` can change.
pub struct Namespace(pub Dict);

impl Object for Namespace {
    fn type_name(&self) -> &'static str {
        "jinja2.utils.Namespace"
    }

    fn attribute(self: Rc<Self>, _: &Vm, name: &str) -> Res<Option<Obj>> {
        Ok(self.0.get(name))
    }

    fn attribute_names(&self) -> Vec<String> {
        self.0.keys().iter().map(Value::to_string).collect()
    }

    fn text(&self) -> String {
        // A namespace may hold itself, so those inside it are not opened.
        let attributes =
            Obj::from(self.0.clone()).to_value_or(&|other| Ok(other.type_name().into()));
        format!("<Namespace {}>", attributes.unwrap_or_default())
    }
}

struct Cycler {
    items: Obj,
    position: Cell<usize>,
}

impl Cycler {
    fn of(items: Vec<Obj>) -> Res<Obj> {
        if items.is_empty() {
            fail!("at least one item has to be provided");
        }
        Ok(Obj::object(Self { items: Obj::tuple(items), position: Cell::new(0) }))
    }

    fn at(&self, position: usize) -> Res<Obj> {
        Ok(self.items.item(&(position % self.items.len()?).into())?.unwrap_or_default())
    }
}

impl Object for Cycler {
    fn type_name(&self) -> &'static str {
        "jinja2.utils.Cycler"
    }

    fn attribute(self: Rc<Self>, _: &Vm, name: &str) -> Res<Option<Obj>> {
        Ok(Some(match name {
            "current" => self.at(self.position.get())?,
            "next" => Method::of("next", move |_, call| {
                call.none().and(self.at(self.position.replace(self.position.get() + 1)))
            }),
            "reset" => Method::of("reset", move |_, call| {
                call.none().map(|()| self.position.set(0)).map(Obj::from)
            }),
            _ => return Ok(None),
        }))
    }
}
