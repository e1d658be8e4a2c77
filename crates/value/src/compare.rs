//! Equality, hashing and ordering by Python's rules.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use crate::Value;

/// A number in the one form that equal numbers share.
#[derive(Clone, Copy)]
enum Number {
    Whole(i128),
    Other(f64),
}

impl Number {
    fn of(value: &Value) -> Option<Self> {
        match *value {
            Value::Bool(flag) => Some(Self::Whole(flag.into())),
            Value::Int(number) => Some(Self::Whole(number)),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < i128::MAX as f64 => {
                Some(Self::Whole(number as i128))
            }
            Value::Float(number) => Some(Self::Other(number)),
            _ => None,
        }
    }

    fn float(self) -> f64 {
        match self {
            Self::Whole(number) => number as f64,
            Self::Other(number) => number,
        }
    }

    /// Unlike Python, NaN equals itself: a map key must.
    fn total_cmp(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(left), Self::Whole(right)) => left.cmp(&right),
            _ => self.float().total_cmp(&other.float()),
        }
    }
}

/// Names of one length mostly differ in the middle, and looking there first saves a call.
#[inline]
pub fn same_text(left: &str, right: &str) -> bool {
    let middle = |text: &str| text.as_bytes().get(text.len() / 2).copied();
    left.len() == right.len() && middle(left) == middle(right) && left == right
}

impl PartialEq for Value {
    // Searching a map mostly compares text, and that much is worth inlining.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(left), Self::Str(right)) => same_text(left, right),
            _ => self.equals_other_than_text(other),
        }
    }
}

impl Value {
    /// Whether either can stand for the other, which is more than `==` says of `1` and `True`. It
    /// does not look into maps, so those count only as clones of each other.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Map(left), Self::Map(right)) => left.is_clone_of(right),
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                left.len() == right.len()
                    && left.iter().zip(right.iter()).all(|(a, b)| a.is_copy_of(b))
            }
            (Self::Float(left), Self::Float(right)) => left.to_bits() == right.to_bits(),
            _ => discriminant(self) == discriminant(other) && self == other,
        }
    }

    fn equals_other_than_text(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Tuple(left), Self::Tuple(right)) => left == right,
            (Self::Map(left), Self::Map(right)) => left == right,
            _ => {
                Number::of(self).zip(Number::of(other)).is_some_and(|(a, b)| a.total_cmp(b).is_eq())
            }
        }
    }
}

impl Eq for Value {}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // Exactly as `str` hashes, so that maps can be searched with one.
            Self::Str(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) | Self::Tuple(items) => items.hash(state),
            Self::Map(map) => map.len().hash(state),
            _ => match Number::of(self) {
                Some(Number::Whole(number)) => number.hash(state),
                Some(Number::Other(number)) => number.to_bits().hash(state),
                None => {}
            },
        }
    }
}

/// `None` where Python raises a `TypeError`.
impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Str(left), Self::Str(right)) => Some(left.cmp(right)),
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                match left.iter().zip(right.iter()).find(|(a, b)| a != b) {
                    Some((a, b)) => a.partial_cmp(b),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            _ => Some(Number::of(self)?.total_cmp(Number::of(other)?)),
        }
    }
}

impl Value {
    /// An order for sorting anything: Python's where it has one, and by type where it has not.
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::List(left), Self::List(right)) | (Self::Tuple(left), Self::Tuple(right)) => {
                let mut orders = left.iter().zip(right.iter()).map(|(a, b)| a.total_cmp(b));
                orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
            }
            _ => self.partial_cmp(other).unwrap_or(self.rank().cmp(&other.rank())),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => 1,
            Self::Str(_) => 2,
            Self::Bytes(_) => 3,
            Self::List(_) => 4,
            Self::Tuple(_) => 5,
            Self::Map(_) => 6,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering::{Greater, Less};

    use crate::{Value, list, map};

    #[test]
    fn compares_as_python_does() {
        assert_eq!(Value::from(true), Value::from(1.0));
        assert_ne!(list![1], Value::tuple([1]));
        assert_eq!(Value::from(2).partial_cmp(&Value::from(2.5)), Some(Less));
        assert_eq!(list![1, "b"].partial_cmp(&list![1, "a", 0]), Some(Greater));
        assert_eq!(Value::from("10").partial_cmp(&Value::from(9)), None);
    }

    #[test]
    fn a_copy_has_the_same_types_and_the_same_maps() {
        let map = map! { "a" => 1 };
        assert!(list![1, "b", &map].is_copy_of(&list![1, "b", &map]));
        assert!(!list![1].is_copy_of(&list![true]));
        assert!(!Value::from(0.0).is_copy_of(&Value::from(-0.0)));
        assert!(!Value::from(&map).is_copy_of(&map! { "a" => 1.0 }.into()));
        assert!(!Value::from(&map).is_copy_of(&map.with_ordered(true).into()));
    }
}
