//! Python's `==`, `<`, `in` and `is`, and sorting.

use std::cmp::Ordering;
use std::rc::Rc;

use value::{Tree, Value};

use super::{Dict, Obj, View};
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::syntax::Comparison;

impl Obj {
    pub fn compare(&self, comparison: Comparison, other: &Obj) -> Res<bool> {
        let ordered = |symbol, wanted: fn(Ordering) -> bool| {
            Ok(self.order(other, symbol, 0)?.is_some_and(wanted))
        };
        match comparison {
            Comparison::Equal => self.is_equal(other),
            Comparison::NotEqual => Ok(!self.is_equal(other)?),
            Comparison::Less => ordered("<", Ordering::is_lt),
            Comparison::LessOrEqual => ordered("<=", Ordering::is_le),
            Comparison::Greater => ordered(">", Ordering::is_gt),
            Comparison::GreaterOrEqual => ordered(">=", Ordering::is_ge),
            Comparison::In => other.contains(self),
            Comparison::NotIn => Ok(!other.contains(self)?),
        }
    }

    pub fn is_equal(&self, other: &Obj) -> Res<bool> {
        self.equal_at(other, 0, &mut 0)
    }

    fn equal_at(&self, other: &Obj, depth: u32, seen: &mut usize) -> Res<bool> {
        *seen += 1;
        limits::items(*seen)?;
        Ok(match (self.usable()?, other.usable()?) {
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::Float(number), _) if number.is_nan() => false,
            (Self::Undefined(_), Self::Undefined(_)) => true,
            _ if self.is_same(other) => true,
            (Self::Dict(left), Self::Dict(right)) => dicts_equal(left, right, depth, seen)?,
            (Self::List(_), Self::List(_)) | (Self::Tuple(_), Self::Tuple(_)) => {
                let (left, right) = (self.to_vec()?, other.to_vec()?);
                self.type_name() == other.type_name()
                    && left.len() == right.len()
                    && first_difference(&left, &right, depth, seen)?.is_none()
            }
            _ if self.is_set_like() && other.is_set_like() => {
                self.len()? == other.len()? && self.is_subset(other)?
            }
            _ => self.scalar().is_some_and(|left| Some(left) == other.scalar()),
        })
    }

    /// `None` where neither is less or greater, as with NaN or two sets that merely overlap.
    fn order(&self, other: &Obj, symbol: &str, depth: u32) -> Res<Option<Ordering>> {
        match (self.defined()?, other.defined()?) {
            (Self::List(_), Self::List(_)) | (Self::Tuple(_), Self::Tuple(_)) => {
                let (left, right) = (self.to_vec()?, other.to_vec()?);
                match first_difference(&left, &right, depth, &mut 0)? {
                    Some(at) => left[at].order(&right[at], symbol, limits::inside(depth)?),
                    None => Ok(Some(left.len().cmp(&right.len()))),
                }
            }
            (Self::Float(_), _) | (_, Self::Float(_))
                if let (Some(left), Some(right)) = (self.as_float(), other.as_float()) =>
            {
                Ok(left.partial_cmp(&right))
            }
            _ if self.is_set_like() && other.is_set_like() => {
                let nested = self.is_subset(other)? || other.is_subset(self)?;
                Ok(nested.then_some(self.len()?.cmp(&other.len()?)))
            }
            _ => match self.scalar().zip(other.scalar()).and_then(|(a, b)| a.partial_cmp(&b)) {
                None => Err(unordered(symbol, self.type_name(), other.type_name())),
                order => Ok(order),
            },
        }
    }

    pub fn is_set_like(&self) -> bool {
        matches!(self, Self::Set(_) | Self::View(View::Keys | View::Items, _))
    }

    pub fn is_subset(&self, other: &Obj) -> Res<bool> {
        self.iter()?.try_fold(true, |all, member| Ok(all && other.contains(&member?)?))
    }

    pub fn contains(&self, member: &Obj) -> Res<bool> {
        match self.usable()? {
            Self::Str(text) | Self::Markup(text) => match member.as_str() {
                Some(part) => Ok(text.contains(part)),
                None => Err(member.misfit(|kind| {
                    format!("'in <string>' requires string as left operand, not {kind}")
                })),
            },
            Self::Dict(dict) | Self::Set(dict) | Self::View(View::Keys, dict) => {
                Ok(!member.usable()?.is_undefined() && dict.get(&member.key()?).is_some())
            }
            Self::Object(object) if let Some(found) = object.contains(member) => Ok(found),
            _ if self.is_iterable() => Ok(self.position(member)?.is_some()),
            _ => fail!("argument of type '{}' is not iterable", self.type_name()),
        }
    }

    /// The index of the first member that equals `wanted`.
    pub fn position(&self, wanted: &Obj) -> Res<Option<usize>> {
        for (index, member) in self.iter()?.enumerate() {
            if member?.is_equal(wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Python's `is`, where equal numbers and strings count as one object.
    pub fn is_same(&self, other: &Obj) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => Rc::ptr_eq(left, right),
            _ => self.identity().is_some_and(|identity| Some(identity) == other.identity()),
        }
    }
}

fn unordered(symbol: &str, left: &str, right: &str) -> Fault {
    Fault::new(format!("'{symbol}' not supported between instances of '{left}' and '{right}'"))
}

fn first_difference(
    left: &[Obj],
    right: &[Obj],
    depth: u32,
    seen: &mut usize,
) -> Res<Option<usize>> {
    for (index, (left, right)) in left.iter().zip(right).enumerate() {
        if !left.equal_at(right, limits::inside(depth)?, seen)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn dicts_equal(left: &Dict, right: &Dict, depth: u32, seen: &mut usize) -> Res<bool> {
    let order_counts = left.is_ordered() && right.is_ordered();
    if left.len() != right.len() || (order_counts && left.keys() != right.keys()) {
        return Ok(false);
    }
    for (key, value) in left.entries() {
        let Some(other) = right.get(&key) else { return Ok(false) };
        if !value.equal_at(&other, limits::inside(depth)?, seen)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Python's `sorted`: stable, and a failure when the keys do not compare.
pub fn sort_by_keys(
    items: Vec<Obj>,
    reverse: bool,
    key_of: impl Fn(&Obj) -> Res<Obj>,
) -> Res<Vec<Obj>> {
    let is_compared = items.len() > 1;
    let stand_in = |other: &Obj| match is_compared {
        true => other.defined().map(|_| Value::Null),
        false => Ok(Value::Null),
    };
    let keyed = items.into_iter().map(|item| Ok((key_of(&item)?.to_value_or(&stand_in)?, item)));
    let mut keyed = keyed.collect::<Res<Vec<_>>>()?;
    keyed.sort_by(|(a, _), (b, _)| if reverse { b.total_cmp(a) } else { a.total_cmp(b) });
    // The order above puts unlike types side by side, so neighbours are enough to check.
    for [(left, _), (right, _)] in keyed.array_windows() {
        Obj::from(right).order(&left.into(), "<", 0)?;
    }
    Ok(keyed.into_iter().map(|(_, item)| item).collect())
}
