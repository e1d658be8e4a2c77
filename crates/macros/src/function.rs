//! `#[function]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, FnArg, ItemFn, Pat, Result, Token};

use crate::options::{Options, doc};
use crate::params::{self, Param};

/// The name and the options after it.
pub struct Declaration(Options);

impl Parse for Declaration {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Options::default();
        options.name = Some(input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        options.read(input)?;
        Ok(Self(options))
    }
}

pub fn expand(Declaration(options): Declaration, mut item: ItemFn) -> Result<TokenStream> {
    let read_only = match item.sig.inputs.first() {
        Some(FnArg::Typed(context)) => {
            params::last_segment(&context.ty).as_deref() == Some("Probe")
        }
        _ => {
            return Err(Error::new_spanned(
                &item.sig,
                "the first parameter must be `&Probe` or `&Ctx`",
            ));
        }
    };
    let params = item.sig.inputs.iter_mut().skip(1).map(take_param).collect::<Result<Vec<_>>>()?;
    let signature =
        options.signature(&doc(&item.attrs), &params::table(&params, &options), read_only);
    let (bindings, variables) = params::bindings(&params, &options);
    let (function, visibility) = (&item.sig.ident, &item.vis);
    let constant =
        format_ident!("{}", function.unraw().to_string().to_uppercase(), span = function.span());
    Ok(quote! {
        #item

        #visibility const #constant: ::api::Function = ::api::Function {
            signature: #signature,
            body: ::api::Body::Call(|cx, mut arguments| {
                let binder = &mut arguments;
                #bindings
                arguments.finish()?;
                self::#function(cx, #(#variables),*).map(::api::__Value::from)
            }),
        };
    })
}

/// Reads a parameter and removes its attributes, which mean nothing to the compiler.
fn take_param(input: &mut FnArg) -> Result<Param> {
    if let FnArg::Typed(typed) = input
        && let Pat::Ident(pattern) = &*typed.pat
    {
        return Param::new(&pattern.ident, &typed.ty, &std::mem::take(&mut typed.attrs));
    }
    Err(Error::new_spanned(input, "a parameter needs a plain name"))
}
