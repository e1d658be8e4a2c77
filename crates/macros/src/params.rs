//! Parameters: their table entries and the statements that bind them.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, LitStr, Meta, Result, Type};

use crate::options::{Options, doc};

pub struct Param {
    name: String,
    doc: String,
    ty: Type,
    kind: Kind,
}

enum Kind {
    Required,
    Optional(TokenStream),
    Rest,
    Keywords,
    Flatten,
}

impl Param {
    pub fn new(ident: &Ident, ty: &Type, attributes: &[Attribute]) -> Result<Self> {
        let mut name = ident.unraw().to_string();
        let mut kind = match last_segment(ty).as_deref() {
            Some("Option") => Kind::Optional(quote!(())),
            Some("bool") => Kind::Optional(quote!(false)),
            _ => Kind::Required,
        };
        for attribute in attributes {
            match attribute.path().get_ident().map(Ident::to_string).as_deref() {
                Some("name") => name = attribute.parse_args::<LitStr>()?.value(),
                Some("default") => kind = Kind::Optional(default(attribute)?),
                Some("rest") => kind = Kind::Rest,
                Some("keywords") => kind = Kind::Keywords,
                Some("flatten") => kind = Kind::Flatten,
                _ => {}
            }
        }
        Ok(Self { name, doc: doc(attributes), ty: ty.clone(), kind })
    }

    fn entry(&self) -> TokenStream {
        let Self { name, doc, ty, .. } = self;
        let kind = match &self.kind {
            Kind::Required => quote!(Required),
            Kind::Optional(default) => {
                quote!(Optional { default: || ::api::__Value::from(#default) })
            }
            Kind::Rest => quote!(Rest),
            Kind::Keywords => quote!(Keywords),
            Kind::Flatten => quote!(Group(<#ty as ::api::FromArgs>::PARAMS)),
        };
        quote!(::api::Param { name: #name, doc: #doc, kind: ::api::ParamKind::#kind })
    }

    fn binding(&self) -> TokenStream {
        let Self { name, ty, .. } = self;
        match &self.kind {
            Kind::Required => quote!(binder.required(#name)?),
            Kind::Optional(default) => {
                quote!(binder.optional(#name, || ::api::__Value::from(#default))?)
            }
            Kind::Rest => quote!(binder.rest(#name)?),
            Kind::Keywords => quote!(binder.keywords()),
            Kind::Flatten => quote!(<#ty as ::api::FromArgs>::bind(binder)?),
        }
    }
}

fn default(attribute: &Attribute) -> Result<TokenStream> {
    match attribute.meta {
        Meta::Path(_) => Ok(quote!(())),
        _ => attribute.parse_args::<Expr>().map(|expression| quote!(#expression)),
    }
}

/// `Option` for `std::option::Option<T>`, and `Probe` for `&api::Probe`.
pub fn last_segment(ty: &Type) -> Option<String> {
    match ty {
        Type::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        Type::Reference(reference) => last_segment(&reference.elem),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

/// A `&'static [Param]`.
pub fn table(params: &[Param], options: &Options) -> TokenStream {
    let entries = params.iter().map(Param::entry);
    let Options { unsupported, inert, .. } = options;
    quote!(&[
        #(#entries,)*
        #(::api::Param { name: #unsupported, doc: "", kind: ::api::ParamKind::Unsupported },)*
        #(::api::Param { name: #inert, doc: "", kind: ::api::ParamKind::Inert },)*
    ])
}

/// Statements that take every parameter from `binder`, and the variables that they leave.
pub fn bindings(params: &[Param], options: &Options) -> (TokenStream, Vec<Ident>) {
    let variables: Vec<_> = (0..params.len()).map(|index| format_ident!("arg{index}")).collect();
    let (mut first, mut last) = (TokenStream::new(), TokenStream::new());
    for (param, variable) in params.iter().zip(&variables) {
        let binding = param.binding();
        // `#[keywords]` takes whatever is left, so it must come last.
        let place = if matches!(param.kind, Kind::Keywords) { &mut last } else { &mut first };
        place.extend(quote!(let #variable = #binding;));
    }
    let Options { unsupported, inert, .. } = options;
    let unsupported =
        (!unsupported.is_empty()).then(|| quote!(binder.unsupported(&[#(#unsupported),*])?;));
    let inert = (!inert.is_empty()).then(|| quote!(binder.inert(&[#(#inert),*]);));
    (quote!(#first #unsupported #inert #last), variables)
}
