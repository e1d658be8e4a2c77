//! For states that leave the work to execution functions, which a site can replace.

use api::{Args, Ctx, Kind, Lookup, Probe, Result, bail};
use value::Map;

/// Whether this host's provider offers a function.
pub fn has_function(cx: &Probe, name: &str) -> bool {
    matches!(cx.registry().lookup(cx, Kind::Module, name), Lookup::Found(_))
}

/// Asks a function that describes one thing, and answers with an empty map if there is none.
pub fn look_up(cx: &Probe, function: &str, name: &str) -> Result<Option<Map>> {
    let description = cx.query(function, Args::new().arg(name))?;
    Ok(description.as_map().filter(|map| !map.is_empty()).cloned())
}

/// Calls a function that answers whether it worked.
pub fn change(cx: &Ctx, function: &str, args: Args) -> Result<()> {
    if cx.call(function, args)?.is_truthy() { Ok(()) } else { bail!("'{function}' failed") }
}

/// Declares a group of arguments that a state only hands on. Its `forward` adds those that were
/// given to a call, which checks them and supplies the defaults.
macro_rules! forwarded {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $group:ident { $($(#[doc = $doc:literal])+ $field:ident,)+ }
    ) => {
        #[derive(api::Args)]
        $(#[$attribute])*
        $visibility struct $group {
            $($(#[doc = $doc])+ #[default] pub $field: value::Value,)+
        }

        impl $group {
            pub fn forward(&self, mut args: api::Args) -> api::Args {
                let all = [$((stringify!($field), &self.$field)),+];
                args.named.extend(all.into_iter().filter(|(_, value)| !value.is_null()));
                args
            }
        }
    };
}

pub(crate) use forwarded;
