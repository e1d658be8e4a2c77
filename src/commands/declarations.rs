//! `sylvite declarations`: every built-in function and setting as JSON, from which the reference
//! in `docs/` is made.

use std::process::ExitCode;

use api::{Builtins, Kind, Param, ParamKind, Result, Signature};
use config::{Config, Group, Role, Setting};
use value::{Map, Value, json, map};

use crate::cli::{Command, Invocation, flags_of, say};
use crate::wiring::BUILTINS;

pub const COMMAND: Command =
    Command { name: "declarations", salt_name: None, about: None, flags: flags_of::<Flags>, run };

/// Prints every built-in function and setting as JSON.
#[derive(clap::Parser)]
struct Flags;

fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags = invocation.parse()?;
    let of_kind = |kind| -> Value {
        let functions = Builtins(BUILTINS).modules(kind).flat_map(|module| module.functions);
        functions.map(|it| function(&it.signature)).collect()
    };
    let all = map! {
        "functions" => of_kind(Kind::Module),
        "states" => of_kind(Kind::State),
        "runners" => of_kind(Kind::Runner),
        "wheel" => of_kind(Kind::Wheel),
        "settings" => Config::GROUPS.iter().map(group).collect::<Value>(),
    };
    say(&json::dump(&all.into()));
    Ok(ExitCode::SUCCESS)
}

fn function(signature: &Signature) -> Map {
    map! {
        "name" => signature.name,
        "doc" => signature.doc,
        "usage" => signature.usage(),
        "parameters" => signature.parameters().into_iter().map(parameter).collect::<Value>(),
    }
}

fn parameter(param: &Param) -> Map {
    let (kind, default) = match param.kind {
        ParamKind::Defaulted(default) => ("optional", Some(format!("{default:?}"))),
        ParamKind::Optional { default } => ("optional", Some(format!("{:?}", default()))),
        ParamKind::Required => ("required", None),
        ParamKind::Rest => ("rest", None),
        ParamKind::Keywords => ("keywords", None),
        ParamKind::Group(_) => ("group", None),
        ParamKind::Unsupported => ("unsupported", None),
        ParamKind::Inert => ("inert", None),
    };
    map! { "name" => param.name, "doc" => param.doc, "kind" => kind, "default" => default }
}

fn group(group: &Group) -> Map {
    let settings = group.settings.iter().map(|it| setting(it, group.roles));
    map! { "title" => group.doc.trim(), "settings" => settings.collect::<Value>() }
}

fn setting(setting: &Setting, roles: &[Role]) -> Map {
    let default = |role: &Role| (role.name(), format!("{:?}", (setting.default)(*role)));
    map! {
        "name" => setting.name,
        "doc" => setting.doc.trim(),
        "defaults" => roles.iter().map(default).collect::<Map>(),
    }
}
