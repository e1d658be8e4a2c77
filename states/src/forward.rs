//! Arguments that a state takes only to hand them to an execution function.

/// Declares a group of such arguments. Its `forward` adds those that were given to a call, which
/// checks them and supplies the defaults.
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
