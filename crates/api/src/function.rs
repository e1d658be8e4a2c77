//! Things that can be called by name, and the tables that hold the built-in ones.

use value::Value;

use crate::{Args, Binder, Ctx, FromArgs, Outcome, Probe, Result, Signature, State, bail};

/// An execution function, a runner or a state function.
pub trait Callable: Send + Sync {
    fn signature(&self) -> &Signature;

    /// Runs it. A state is planned and carried out, and returns its result map.
    fn call(&self, cx: &Ctx, args: Args) -> Result<Value>;

    /// Binds a state's arguments without looking at the host.
    fn bind_state(&self, args: Args) -> Result<Box<dyn State>>;

    /// Whether it is compiled in. A caller may take a short cut only then.
    fn is_builtin(&self) -> bool {
        false
    }
}

/// A built-in, as `#[function]` and `#[derive(Args)]` declare it.
#[derive(Clone, Copy)]
pub struct Function {
    pub signature: Signature,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    Call(fn(&Ctx, Binder<'_>) -> Result<Value>),
    State(fn(Binder<'_>) -> Result<Box<dyn State>>),
}

impl Body {
    pub const fn state<S: State + FromArgs + 'static>() -> Self {
        Self::State(|mut binder| {
            let state = S::bind(&mut binder)?;
            binder.finish()?;
            Ok(Box::new(state))
        })
    }
}

impl Function {
    /// The same function under another name.
    #[must_use]
    pub const fn alias(mut self, name: &'static str) -> Self {
        self.signature.name = name;
        self
    }
}

impl Callable for Function {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn is_builtin(&self) -> bool {
        true
    }

    fn call(&self, cx: &Ctx, args: Args) -> Result<Value> {
        if let Body::Call(call) = self.body {
            return call(cx, Binder::new(&self.signature, args));
        }
        let name = args.positional.first().or(args.named.get("name")).cloned();
        let state = self.bind_state(args)?;
        let outcome = state.plan(cx).map_or_else(Outcome::from, |plan| plan.carry_out(cx));
        Ok(outcome.into_map(name.into()).into())
    }

    fn bind_state(&self, args: Args) -> Result<Box<dyn State>> {
        match self.body {
            Body::State(bind) => bind(Binder::new(&self.signature, args)),
            Body::Call(_) => bail!("'{}' is not a state", self.signature.name),
        }
    }
}

/// Built-ins whose names start with the same word. Several tables may share a name.
#[derive(Clone, Copy)]
pub struct Module {
    pub name: &'static str,
    pub functions: &'static [Function],
    /// Fails, with the reason, on a host that the module cannot serve.
    pub available: fn(&Probe) -> Result<()>,
}

impl Module {
    pub const fn new(name: &'static str, functions: &'static [Function]) -> Self {
        Self { name, functions, available: |_| Ok(()) }
    }

    #[must_use]
    pub const fn available_if(mut self, available: fn(&Probe) -> Result<()>) -> Self {
        self.available = available;
        self
    }
}
