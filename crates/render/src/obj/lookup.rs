//! `a.b`, `a[b]` and `a[b:c]`.

use std::rc::Rc;

use super::{Obj, Tuple, TupleKind, Undefined};
use crate::eval::Vm;
use crate::fault::{Res, fail};
use crate::methods;

impl Obj {
    /// `a.b`: a method or attribute, then an item.
    pub fn dotted(&self, vm: &Vm, name: &str) -> Res<Obj> {
        let found = self.attribute(vm, name)?.or_else(|| self.as_dict()?.get(name));
        Ok(found.unwrap_or_else(|| Undefined::member(self, name.into(), vm.is_strict())))
    }

    /// `a[b]`: an item, then a method or attribute.
    pub fn subscript(&self, vm: &Vm, key: &Obj) -> Res<Obj> {
        let found = match (self.defined()?.item(key)?, key.as_str()) {
            (None, Some(name)) => self.attribute(vm, name)?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| Undefined::member(self, key.clone(), vm.is_strict())))
    }

    /// Python's `getattr`.
    pub fn attribute(&self, vm: &Vm, name: &str) -> Res<Option<Obj>> {
        match (self.defined()?, name) {
            (Self::Object(object), _) => object.clone().attribute(vm, name),
            (Self::Tuple(tuple), "grouper" | "list") if tuple.kind == TupleKind::Group => {
                Ok(tuple.items.get(usize::from(name == "list")).cloned())
            }
            _ => Ok(methods::bound(self, name)),
        }
    }

    /// Python's own `a[b]`, where it finds something.
    pub fn item(&self, key: &Obj) -> Res<Option<Obj>> {
        let at = |length: usize| {
            let index = key.as_int()?;
            usize::try_from(if index < 0 { index + length as i128 } else { index }).ok()
        };
        Ok(match self {
            Self::Dict(dict) => key.usable()?.key().ok().and_then(|key| dict.get(&key)),
            Self::List(list) => at(self.len()?).and_then(|at| list.items().get(at).cloned()),
            Self::Tuple(tuple) => at(self.len()?).and_then(|at| tuple.items.get(at).cloned()),
            Self::Bytes(bytes) => {
                at(bytes.len()).and_then(|at| Some(Self::Int((*bytes.get(at)?).into())))
            }
            Self::Str(text) | Self::Markup(text) => {
                at(self.len()?).and_then(|at| text.chars().nth(at)).map(Obj::from)
            }
            _ => None,
        })
    }

    /// `bounds` are the start, the stop and the step.
    pub fn slice(&self, bounds: &[Obj; 3]) -> Res<Obj> {
        fn pick<T: Clone>(items: &[T], bounds: &[Obj; 3]) -> Res<Vec<T>> {
            Ok(slice_indexes(items.len(), bounds)?.map(|index| items[index].clone()).collect())
        }
        Ok(match self.defined()? {
            Self::Str(text) | Self::Markup(text) => {
                self.like(String::from_iter(pick(&Vec::from_iter(text.chars()), bounds)?))
            }
            Self::Bytes(bytes) => Self::Bytes(pick(bytes, bounds)?.into()),
            Self::List(list) => Self::list(pick(&list.items(), bounds)?),
            Self::Tuple(tuple) => Self::Tuple(Rc::new(Tuple {
                items: pick(&tuple.items, bounds)?,
                kind: TupleKind::Plain,
            })),
            Self::Dict(_) => fail!("unhashable type: 'slice'"),
            _ => fail!("'{}' object is not subscriptable", self.type_name()),
        })
    }
}

/// The indexes that a slice picks from `length` items.
pub fn slice_indexes(length: usize, bounds: &[Obj; 3]) -> Res<impl Iterator<Item = usize> + use<>> {
    let given = |bound: &Obj| (!bound.is_none()).then(|| bound.expect_int()).transpose();
    let (length, step) = (length as i128, given(&bounds[2])?.unwrap_or(1));
    if step == 0 {
        fail!("slice step cannot be zero");
    }
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let clamped = |index: i128| if index < 0 { index + length } else { index }.clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) =
        (given(&bounds[0])?.map_or(first, clamped), given(&bounds[1])?.map_or(last, clamped));
    let indexes = std::iter::successors(Some(start), move |index| index.checked_add(step));
    let is_inside = move |index: &i128| if step > 0 { *index < stop } else { *index > stop };
    Ok(indexes.take_while(is_inside).map(|index| index as usize))
}
