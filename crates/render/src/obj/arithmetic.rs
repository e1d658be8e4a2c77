//! Python's binary operators and negation.

use super::{Dict, Obj, html_escape};
use crate::fault::{Fault, Res, fail};
use crate::syntax::Operator;
use crate::{format, limits};

impl Obj {
    pub fn operate(&self, operator: Operator, other: &Obj) -> Res<Obj> {
        match (operator, self) {
            (Operator::Concatenate, _) => return Ok(joined(&self.text()?, &other.text()?)?.into()),
            (Operator::Remainder, Self::Str(layout) | Self::Markup(layout)) => {
                return Ok(self.like(format::percent(layout, other)?));
            }
            _ => (self.defined()?, other.defined()?),
        };
        if let (Some(left), Some(right)) = (self.as_int(), other.as_int()) {
            return integers(operator, left, right);
        }
        if let (Some(left), Some(right)) = (self.as_float(), other.as_float()) {
            return floats(operator, left, right).map(Obj::Float);
        }
        let result = match (operator, self.as_int(), other.as_int()) {
            (Operator::Add, ..) => self.add(other)?,
            (Operator::Multiply, Some(count), _) => other.repeat(count)?,
            (Operator::Multiply, _, Some(count)) => self.repeat(count)?,
            (Operator::Subtract, ..) => self.without(other)?,
            _ => None,
        };
        result.ok_or_else(|| unsupported(operator, self, other))
    }

    pub fn negate(&self) -> Res<Obj> {
        match (self, self.as_int()) {
            (_, Some(number)) => integers(Operator::Subtract, 0, number),
            (Self::Float(number), _) => Ok(Self::Float(-number)),
            _ => Err(self.misfit(|kind| format!("bad operand type for unary -: '{kind}'"))),
        }
    }

    fn add(&self, other: &Obj) -> Res<Option<Obj>> {
        let chained = |left: &[Obj], right: &[Obj]| {
            limits::items(left.len() + right.len()).map(|()| [left, right].concat())
        };
        let markup =
            |left: &str, right: &str| joined(left, right).map(|it| Self::Markup(it.into()));
        Ok(Some(match (self, other) {
            (Self::Str(left), Self::Str(right)) => joined(left, right)?.into(),
            (Self::Markup(left), Self::Markup(right)) => markup(left, right)?,
            (Self::Markup(left), Self::Str(right)) => markup(left, &html_escape(right))?,
            (Self::Str(left), Self::Markup(right)) => markup(&html_escape(left), right)?,
            (Self::Bytes(left), Self::Bytes(right)) => {
                limits::text(left.len() + right.len())?;
                Self::Bytes([&left[..], right].concat().into())
            }
            (Self::List(left), Self::List(right)) => {
                Self::list(chained(&left.items(), &right.items())?)
            }
            (Self::Tuple(left), Self::Tuple(right)) if !left.is_range() && !right.is_range() => {
                Self::tuple(chained(&left.items, &right.items)?)
            }
            _ => return Ok(None),
        }))
    }

    fn repeat(&self, count: i128) -> Res<Option<Obj>> {
        let count = usize::try_from(count.max(0)).unwrap_or(usize::MAX);
        if let Some(text) = self.as_str() {
            limits::text(text.len().saturating_mul(count))?;
            return Ok(Some(self.like(text.repeat(count))));
        }
        let Some(items) = self.sequence() else { return Ok(None) };
        let total = items.len().saturating_mul(count);
        limits::items(total)?;
        let items = items.iter().cycle().take(total).cloned().collect();
        Ok(Some(if matches!(self, Self::List(_)) { Self::list(items) } else { Self::tuple(items) }))
    }

    /// The difference of sets. A dict's view takes anything that can be looped over.
    fn without(&self, other: &Obj) -> Res<Option<Obj>> {
        let is_view = |obj: &Obj| obj.is_set_like() && matches!(obj, Self::View(..));
        if !(is_view(self) || is_view(other) || (self.is_set_like() && other.is_set_like())) {
            return Ok(None);
        }
        let removed = Dict::set_of(&other.to_vec()?)?;
        let mut kept = self.to_vec()?;
        kept.retain(|member| !removed.contains(member).unwrap_or(false));
        Dict::set_of(&kept).map(Some)
    }
}

fn joined(left: &str, right: &str) -> Res<String> {
    limits::text(left.len() + right.len()).map(|()| [left, right].concat())
}

fn integers(operator: Operator, left: i128, right: i128) -> Res<Obj> {
    let remainder = || left.checked_rem(right).map(|it| (it, it != 0 && (it < 0) != (right < 0)));
    let result = match operator {
        Operator::Divide if right == 0 => fail!("division by zero"),
        Operator::FloorDivide if right == 0 => fail!("integer division or modulo by zero"),
        Operator::Remainder if right == 0 => fail!("integer modulo by zero"),
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide => remainder().map(|(_, adjust)| left / right - i128::from(adjust)),
        Operator::Remainder => remainder().map(|(it, adjust)| if adjust { it + right } else { it }),
        Operator::Power if right >= 0 => {
            u32::try_from(right).ok().and_then(|it| left.checked_pow(it))
        }
        _ => return floats(operator, left as f64, right as f64).map(Obj::Float),
    };
    result.map(Obj::Int).ok_or_else(|| Fault::new("the result does not fit in 128 bits"))
}

fn floats(operator: Operator, left: f64, right: f64) -> Res<f64> {
    let remainder = match left % right {
        0.0 => 0f64.copysign(right),
        it if (it < 0.0) != (right < 0.0) => it + right,
        it => it,
    };
    Ok(match operator {
        Operator::Add | Operator::Concatenate => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Power if left == 0.0 && right < 0.0 => {
            fail!("0.0 cannot be raised to a negative power")
        }
        Operator::Power => left.powf(right),
        _ if right == 0.0 => fail!("float division by zero"),
        Operator::Divide => left / right,
        Operator::FloorDivide => ((left - remainder) / right).round(),
        Operator::Remainder => remainder,
    })
}

fn unsupported(operator: Operator, left: &Obj, right: &Obj) -> Fault {
    let (first, second) = (left.type_name(), right.type_name());
    let symbol = match operator {
        Operator::Add if matches!(left, Obj::Str(_) | Obj::List(_) | Obj::Tuple(_)) => {
            let fault =
                Fault::new(format!("can only concatenate {first} (not \"{second}\") to {first}"));
            let is_text = left.as_str().is_some();
            return if is_text { fault.with_hint("'~' joins anything as text") } else { fault };
        }
        Operator::Add | Operator::Concatenate => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
        Operator::FloorDivide => "//",
        Operator::Remainder => "%",
        Operator::Power => "** or pow()",
    };
    Fault::new(format!("unsupported operand type(s) for {symbol}: '{first}' and '{second}'"))
}
