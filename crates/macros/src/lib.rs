//! Declares functions and states: the macros emit tables and hold no logic.
//!
//! # Parameters
//!
//! Function parameters and struct fields bind by position, in the order written, or by name. Any
//! `FromValue` type will do. An `Option` defaults to `None` and a `bool` to `false`; the rest are
//! required unless marked:
//!
//! | Attribute | Meaning |
//! |---|---|
//! | `#[default(expr)]` | Optional; `expr` is anything that converts into a `Value` |
//! | `#[default]` | Optional and `None`, which a `Value`, `Vec`, `Map` or `OneOrMany` can hold |
//! | `#[name("x")]` | Users know it by another name. A raw identifier needs none |
//! | `#[rest]` | The remaining positional arguments |
//! | `#[keywords]` | The remaining keyword arguments, as a `Map` |
//! | `#[flatten]` | The fields of another `#[derive(Args)]` struct, in this place |
//!
//! # Options
//!
//! These go after the name in `#[function("a.b", …)]`, or in `#[args(…)]` on a struct.
//!
//! | Option | Meaning |
//! |---|---|
//! | `state = "a.b"` | The struct is that state, and gets a `STATE` constant for its module's table |
//! | `open` | Salt takes `**kwargs` here: a stray argument is a warning, not an error |
//! | `unsupported("x", …)` | Salt's arguments that we lack: switching one on is an error |
//! | `inert("x", …)` | Salt's arguments that do nothing on Linux |
//! | `inline` | The function may answer inside the minion daemon |
//! | `outputter = "x"` | The outputter that suits the function's result |

mod function;
mod options;
mod params;
mod structure;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Declares `fn get(cx: &Probe, …) -> Result<impl Into<Value>>` as a constant `GET: Function`.
///
/// Taking `&Probe` declares the function read-only; one that takes `&Ctx` may write.
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    let declaration = parse_macro_input!(options as function::Declaration);
    let expanded = function::expand(declaration, parse_macro_input!(item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declares a struct as a state's arguments, or as a group of arguments that several share.
#[proc_macro_derive(Args, attributes(args, default, name, rest, keywords, flatten))]
pub fn derive_args(item: TokenStream) -> TokenStream {
    let expanded = structure::expand(parse_macro_input!(item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
