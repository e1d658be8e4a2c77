//! The arguments of a call from a template, and binding them to parameters.

use api::Args;
use value::Map;

use crate::fault::{Fault, Res, fail};
use crate::obj::{Dict, Obj};
use crate::syntax::Name;

#[derive(Clone, Default)]
pub struct Call<'a> {
    /// What is being called, for messages.
    pub name: &'a str,
    pub positional: Vec<Obj>,
    pub named: Vec<(Name, Obj)>,
}

/// One parameter, and the argument for it if there was one.
pub struct Arg<'a> {
    function: &'a str,
    name: &'static str,
    pub given: Option<Obj>,
}

impl<'a> Call<'a> {
    pub fn new(name: &'a str, positional: Vec<Obj>) -> Self {
        Self { name, positional, named: Vec::new() }
    }

    pub fn bind<const N: usize>(self, params: [&'static str; N]) -> Res<[Arg<'a>; N]> {
        let function = self.name;
        if self.positional.len() > N {
            fail!("{function}() takes at most {N} argument(s) ({} given)", self.positional.len());
        }
        let mut positional = self.positional.into_iter();
        let mut args = params.map(|name| Arg { function, name, given: positional.next() });
        for (name, value) in self.named {
            let Some(arg) = args.iter_mut().find(|arg| arg.name == &*name) else {
                let message = format!("{function}() got an unexpected keyword argument '{name}'");
                return Err(Fault::new(message).suggesting(&name, params));
            };
            if arg.given.replace(value).is_some() {
                fail!("{function}() got multiple values for argument '{name}'");
            }
        }
        Ok(args)
    }

    /// For a function that takes nothing.
    pub fn none(self) -> Res<()> {
        self.bind([]).map(drop)
    }

    /// For a function that takes just this.
    pub fn one(self, param: &'static str) -> Res<Obj> {
        let [arg] = self.bind([param])?;
        arg.required().cloned()
    }

    /// For a function that takes any number of arguments by position.
    pub fn rest(mut self) -> Res<Vec<Obj>> {
        let rest = std::mem::take(&mut self.positional);
        self.none().map(|()| rest)
    }

    pub fn take_first(&mut self, param: &'static str) -> Res<Obj> {
        match self.positional.is_empty() {
            true => Call::new(self.name, Vec::from_iter(self.take_named(param))).one(param),
            false => Ok(self.positional.remove(0)),
        }
    }

    pub fn take_named(&mut self, name: &str) -> Option<Obj> {
        let index = self.named.iter().position(|(known, _)| &**known == name)?;
        Some(self.named.remove(index).1)
    }

    /// Fills a dict as Python's `dict(…)` and `update(…)` do.
    pub fn fill(mut self, dict: &Dict) -> Res<()> {
        let named = std::mem::take(&mut self.named);
        let [source] = self.bind(["source"])?;
        source.given.iter().try_for_each(|source| dict.update(source))?;
        named.into_iter().for_each(|(name, value)| dict.insert(name, value));
        Ok(())
    }

    pub fn to_args(&self) -> Res<Args> {
        let named = self.named.iter().map(|(name, value)| Ok((name.clone(), value.to_value()?)));
        Ok(Args {
            positional: self.positional.iter().map(Obj::to_value).collect::<Res<_>>()?,
            named: named.collect::<Res<Map>>()?,
        })
    }

    pub fn from_args(name: &'a str, args: Args) -> Self {
        let named = args.named.iter().map(|(name, value)| (name.to_string().into(), value.into()));
        Self {
            name,
            positional: args.positional.iter().map(Obj::from).collect(),
            named: named.collect(),
        }
    }
}

impl Arg<'_> {
    pub fn required(&self) -> Res<&Obj> {
        let Self { function, name, given } = self;
        given
            .as_ref()
            .ok_or_else(|| Fault::new(format!("{function}() missing required argument '{name}'")))
    }

    /// The argument, unless it is absent or `None`.
    pub fn some(&self) -> Option<&Obj> {
        self.given.as_ref().filter(|given| !given.is_none())
    }

    pub fn or(&self, default: impl Into<Obj>) -> Obj {
        self.given.clone().unwrap_or_else(|| default.into())
    }

    pub fn flag(&self) -> Res<bool> {
        self.flag_or(false)
    }

    pub fn flag_or(&self, default: bool) -> Res<bool> {
        self.given.as_ref().map_or(Ok(default), Obj::is_true)
    }

    pub fn str(&self) -> Res<&str> {
        self.required()?.expect_str()
    }

    pub fn str_or<'s>(&'s self, default: &'s str) -> Res<&'s str> {
        self.some().map_or(Ok(default), Obj::expect_str)
    }

    pub fn int(&self) -> Res<i128> {
        self.required()?.expect_int()
    }

    pub fn int_or(&self, default: i128) -> Res<i128> {
        self.some().map_or(Ok(default), Obj::expect_int)
    }

    /// A width or a count: never negative, and small enough to allocate.
    pub fn size_or(&self, default: usize) -> Res<usize> {
        let size = usize::try_from(self.int_or(default as i128)?.max(0)).unwrap_or(usize::MAX);
        crate::limits::text(size).map(|()| size)
    }

    pub fn size(&self) -> Res<usize> {
        self.int().and_then(|_| self.size_or(0))
    }

    /// A limit on how often something is done, where absent or negative means none.
    pub fn most(&self) -> Res<usize> {
        Ok(usize::try_from(self.int_or(-1)?).unwrap_or(usize::MAX))
    }
}
