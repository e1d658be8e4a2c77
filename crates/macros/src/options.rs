//! The options of a whole declaration, and the signature that they make.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Result};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Token};

#[derive(Default)]
pub struct Options {
    pub name: Option<LitStr>,
    pub unsupported: Vec<LitStr>,
    pub inert: Vec<LitStr>,
    open: bool,
    inline: bool,
    outputter: Option<LitStr>,
}

impl Options {
    /// Reads a comma-separated list of options.
    pub fn read(&mut self, input: ParseStream<'_>) -> Result<()> {
        while !input.is_empty() {
            let option: Ident = input.parse()?;
            match option.to_string().as_str() {
                "open" => self.open = true,
                "inline" => self.inline = true,
                "state" => self.name = Some(assigned(input)?),
                "outputter" => self.outputter = Some(assigned(input)?),
                "unsupported" => self.unsupported.extend(listed(input)?),
                "inert" => self.inert.extend(listed(input)?),
                _ => return Err(syn::Error::new(option.span(), "unknown option")),
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    pub fn signature(&self, doc: &str, params: &TokenStream, read_only: bool) -> TokenStream {
        let Self { name, open, inline, .. } = self;
        let outputter = self.outputter.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
        quote! {
            ::api::Signature {
                name: #name,
                doc: #doc,
                params: #params,
                open: #open,
                read_only: #read_only,
                inline: #inline,
                outputter: #outputter,
            }
        }
    }
}

fn assigned(input: ParseStream<'_>) -> Result<LitStr> {
    input.parse::<Token![=]>()?;
    input.parse()
}

fn listed(input: ParseStream<'_>) -> Result<Punctuated<LitStr, Token![,]>> {
    let list;
    syn::parenthesized!(list in input);
    Punctuated::parse_terminated(&list)
}

/// The text of the doc comments among these attributes.
pub fn doc(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    };
    let lines: Vec<_> = attributes.iter().filter_map(line).collect();
    let lines: Vec<_> = lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n")
}
