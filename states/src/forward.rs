//! For states that leave the work to execution functions, which a site can replace.

use api::{Kind, Lookup, Probe};

/// Whether this host's provider offers a function.
pub fn has_function(cx: &Probe, name: &str) -> bool {
    matches!(cx.registry().lookup(cx, Kind::Module, name), Lookup::Found(_))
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
