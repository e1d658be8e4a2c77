//! How settings are declared.

use value::{FromValue, Map, Value};

use crate::{Error, Role};

pub struct Setting {
    pub name: &'static str,
    pub doc: &'static str,
    pub default: fn(Role) -> Value,
}

/// The settings of one topic.
pub struct Group {
    pub doc: &'static str,
    /// The daemons that make use of them.
    pub roles: &'static [Role],
    pub settings: &'static [Setting],
}

/// A default that differs between the master and the minion.
pub(crate) struct ByRole<T> {
    pub minion: T,
    pub master: T,
}

pub(crate) trait DefaultFor {
    fn default_for(self, role: Role) -> Value;
}

impl<T: Into<Value>> DefaultFor for T {
    fn default_for(self, _: Role) -> Value {
        self.into()
    }
}

impl<T: Into<Value>> DefaultFor for ByRole<T> {
    fn default_for(self, role: Role) -> Value {
        match role {
            Role::Minion => self.minion.into(),
            Role::Master => self.master.into(),
        }
    }
}

/// The name of a setting whose field is a raw identifier, as `r#return` is.
pub(crate) const fn unescaped(field: &'static str) -> &'static str {
    match field.as_bytes() {
        [b'r', b'#', ..] => field.split_at(2).1,
        _ => field,
    }
}

/// Reads one setting. A key with nothing after it means the default where the type cannot be empty.
pub(crate) fn read<T: FromValue>(
    given: &Map,
    name: &'static str,
    default: impl FnOnce() -> Value,
) -> Result<T, Error> {
    let converted = match given.get(name) {
        None => T::from_value(default()),
        Some(Value::Null) => T::from_value(Value::Null).or_else(|_| T::from_value(default())),
        Some(value) => value.to(),
    };
    converted.map_err(|error| Error {
        place: None,
        setting: Some(name),
        message: error.to_string(),
    })
}

/// Declares a struct of settings. Each field is named as in Salt, and its default is anything that
/// converts into a `Value`: `()` for `None`, or a [`ByRole`].
macro_rules! settings {
    (
        $(#[doc = $doc:literal])+
        pub struct $group:ident for $($role:ident),+ {
            $($(#[doc = $field_doc:literal])+ $field:ident: $ty:ty = $default:expr,)*
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone)]
        pub struct $group {
            $($(#[doc = $field_doc])+ pub $field: $ty,)*
        }

        impl $group {
            pub(crate) const GROUP: $crate::Group = $crate::Group {
                doc: concat!($($doc),+),
                roles: &[$($crate::Role::$role),+],
                settings: &[$($crate::Setting {
                    name: $crate::setting::unescaped(stringify!($field)),
                    doc: concat!($($field_doc),+),
                    default: |role| $crate::setting::DefaultFor::default_for($default, role),
                }),*],
            };

            pub(crate) fn read(given: &value::Map, role: $crate::Role) -> Result<Self, $crate::Error> {
                // The other daemon's settings may mean something else in this one's file.
                let none = value::Map::new();
                let given = if Self::GROUP.roles.contains(&role) { given } else { &none };
                Ok(Self {
                    $($field: $crate::setting::read(given, $crate::setting::unescaped(stringify!($field)), || {
                        $crate::setting::DefaultFor::default_for($default, role)
                    })?,)*
                })
            }
        }
    };
}

pub(crate) use settings;
