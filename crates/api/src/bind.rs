//! Matches a call's arguments to a declaration's parameters. The macros generate the calls.

use value::{FromValue, Map, Value};

use crate::{Args, Error, ErrorKind, Param, Result, Signature};

/// A struct of arguments; derive it with `#[derive(Args)]`.
pub trait FromArgs: Sized {
    const PARAMS: &'static [Param];

    fn bind(binder: &mut Binder<'_>) -> Result<Self>;
}

/// The arguments that no parameter has taken yet.
pub struct Binder<'a> {
    signature: &'a Signature,
    positional: std::vec::IntoIter<Value>,
    named: Map,
}

impl<'a> Binder<'a> {
    pub fn new(signature: &'a Signature, args: Args) -> Self {
        Self { signature, positional: args.positional.into_iter(), named: args.named }
    }

    pub fn required<T: FromValue>(&mut self, name: &str) -> Result<T> {
        let value = self.take(name)?.ok_or_else(|| self.missing(name))?;
        T::from_value(value).map_err(|error| self.misfit(name, &error))
    }

    /// An explicit `None` means the default for a type that cannot hold it.
    pub fn optional<T: FromValue>(&mut self, name: &str, default: fn() -> Value) -> Result<T> {
        let converted = match self.take(name)? {
            None => T::from_value(default()),
            Some(Value::Null) => T::from_value(Value::Null).or_else(|_| T::from_value(default())),
            Some(value) => T::from_value(value),
        };
        converted.map_err(|error| self.misfit(name, &error))
    }

    pub fn rest<T: FromValue>(&mut self, name: &str) -> Result<T> {
        let rest = self.positional.by_ref().collect();
        T::from_value(rest).map_err(|error| self.misfit(name, &error))
    }

    pub fn keywords(&mut self) -> Map {
        std::mem::take(&mut self.named)
    }

    pub fn unsupported(&mut self, names: &[&str]) -> Result<()> {
        match names.iter().find(|name| self.named.remove(**name).is_some_and(|v| v.is_truthy())) {
            Some(name) => Err(Error::invocation(format!(
                "Sylvite does not support the argument '{name}' of '{}'",
                self.signature.name
            ))),
            None => Ok(()),
        }
    }

    pub fn inert(&mut self, names: &[&str]) {
        self.named.retain(|name, _| !name.as_str().is_some_and(|name| names.contains(&name)));
    }

    /// Accounts for whatever is left over.
    pub fn finish(self) -> Result<()> {
        let function = self.signature.name;
        if self.positional.len() > 0 {
            let extra = self.positional.len();
            return Err(unfit(format!(
                "too many positional arguments for '{function}' ({extra} extra)"
            )));
        }
        let names = self.named.keys().map(Value::to_string);
        let strays: Vec<_> = names.filter(|name| !name.starts_with("__")).collect();
        let Some((last, others)) = strays.split_last() else { return Ok(()) };
        let hint = strays.iter().find_map(|name| self.signature.nearest_parameter(name));
        let hint = hint.map(|name| format!(" (did you mean '{name}'?)")).unwrap_or_default();
        if self.signature.open {
            tracing::warn!("'{function}' makes no use of '{}'{hint}", strays.join("', '"));
            return Ok(());
        }
        Err(Error::invocation(match others {
            [] => format!("'{last}' is an invalid keyword argument for '{function}'{hint}"),
            _ => format!(
                "'{}' and '{last}' are invalid keyword arguments for '{function}'{hint}",
                others.join("', '")
            ),
        }))
    }

    fn take(&mut self, name: &str) -> Result<Option<Value>> {
        match (self.positional.next(), self.named.remove(name)) {
            (Some(_), Some(_)) => Err(unfit(format!(
                "'{}' got multiple values for argument '{name}'",
                self.signature.name
            ))),
            (positional, named) => Ok(positional.or(named)),
        }
    }

    fn missing(&self, name: &str) -> Error {
        unfit(format!("'{}' is missing the required argument '{name}'", self.signature.name))
    }

    fn misfit(&self, name: &str, error: &value::ConvertError) -> Error {
        Error::invocation(format!("Argument '{name}' of '{}': {error}", self.signature.name))
    }
}

fn unfit(message: String) -> Error {
    Error::of_kind(ErrorKind::Signature, message)
}
