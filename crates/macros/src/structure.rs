//! `#[derive(Args)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Error, Field, ItemStruct, Result};

use crate::options::{Options, doc};
use crate::params::{self, Param};

pub fn expand(item: ItemStruct) -> Result<TokenStream> {
    let mut options = Options::default();
    for attribute in item.attrs.iter().filter(|attribute| attribute.path().is_ident("args")) {
        attribute.parse_args_with(|input: ParseStream<'_>| options.read(input))?;
    }
    let params = item.fields.iter().map(param).collect::<Result<Vec<_>>>()?;
    let table = params::table(&params, &options);
    let (bindings, variables) = params::bindings(&params, &options);
    let (structure, fields) = (&item.ident, item.fields.iter().map(|field| &field.ident));
    let state = options.name.is_some().then(|| state(&item, &options));
    Ok(quote! {
        impl ::api::FromArgs for #structure {
            const PARAMS: &'static [::api::Param] = #table;

            fn bind(binder: &mut ::api::Binder<'_>) -> ::api::Result<Self> {
                #bindings
                Ok(Self { #(#fields: #variables),* })
            }
        }

        #state
    })
}

fn param(field: &Field) -> Result<Param> {
    let name =
        field.ident.as_ref().ok_or_else(|| Error::new_spanned(field, "a field needs a name"))?;
    Param::new(name, &field.ty, &field.attrs)
}

fn state(item: &ItemStruct, options: &Options) -> TokenStream {
    let structure = &item.ident;
    let params = quote!(<Self as ::api::FromArgs>::PARAMS);
    let signature = options.signature(&doc(&item.attrs), &params, false);
    quote! {
        impl #structure {
            pub const STATE: ::api::Function =
                ::api::Function { signature: #signature, body: ::api::Body::state::<Self>() };
        }
    }
}
