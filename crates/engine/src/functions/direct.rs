//! The functions that apply states given in the call itself, or in a file outside the tree.

use std::path::Path;

use api::{Context, Ctx, Function, Result, function};
use value::{Map, Value};

use super::options::{Inputs, Manner, Options};
use super::session::{Session, Stop, Stopping, running};
use crate::lock::Queue;
use crate::run::{Run, objections};
use crate::{Chunk, Graph, High, keywords, tree};

pub static FUNCTIONS: &[Function] = &[HIGH, LOW, SINGLE, TEMPLATE, TEMPLATE_STR];

/// Applies one state function, such as `pkg.installed`, with the other keywords as its arguments.
#[function("state.single", outputter = "highstate")]
#[expect(clippy::too_many_arguments, reason = "Salt's signature")]
fn single(
    cx: &Ctx,
    fun: String,
    name: Value,
    test: Option<bool>,
    queue: Option<Queue>,
    pillar: Option<Map>,
    pillarenv: Option<String>,
    concurrent: bool,
    #[keywords] mut arguments: Map,
) -> Result<Value> {
    let saltenv = arguments.get("saltenv").map(Value::to).transpose()?.flatten();
    let inputs = Inputs { saltenv, pillarenv, pillar, force: false };
    let manner = Manner { concurrent, ..Manner::default() };
    running(cx, Options { test, queue, inputs, manner, state_events: None }, |session| {
        let Some((module, function)) = fun.split_once('.') else {
            return Err(Stop::Answer("Invalid function passed".into(), super::exit::COMPILE_ERROR));
        };
        arguments.insert("name", &name);
        run_one(session, Chunk::new(module, function, &name.to_string(), arguments))
    })
}

/// Applies one state, given as a map with the keys `state`, `fun` and `name` and its arguments.
#[function("state.low", open)]
fn low(cx: &Ctx, data: Map, queue: Option<Queue>, #[flatten] manner: Manner) -> Result<Value> {
    running(cx, Options { queue, manner, ..Options::default() }, |session| {
        let keys = ["state", "fun", "name"];
        let [Some(module), Some(function), Some(name)] = keys.map(|key| data.get(key)) else {
            let missing = keys.into_iter().filter(|key| !data.contains_key(*key));
            return Err(Stop::errors(missing.map(|key| format!("Missing \"{key}\" data"))));
        };
        let id = data.get("__id__").unwrap_or(name).to_string();
        let chunk = Chunk::new(&module.to_string(), &function.to_string(), &id, data.clone());
        let tag = chunk.tag();
        Ok(run_one(session, chunk)?.get(&tag).cloned().unwrap_or_default())
    })
}

/// Applies high data: a map from IDs to declarations, as `state.show_sls` gives it.
#[function("state.high", open, outputter = "highstate")]
fn high(
    cx: &Ctx,
    data: Map,
    test: Option<bool>,
    queue: Option<Queue>,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    running(cx, Options { test, queue, inputs, manner, state_events: None }, |session| {
        let high = High::from_value(&data, &mut session.problems);
        session.apply(high)
    })
}

/// Applies the SLS file at the path `tem` on this host.
#[function("state.template", open, outputter = "highstate")]
fn template(
    cx: &Ctx,
    tem: String,
    queue: Option<Queue>,
    test: Option<bool>,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    let name = if tem.ends_with(".sls") { tem } else { format!("{tem}.sls") };
    running(cx, Options { test, queue, inputs, manner, state_events: None }, |session| {
        session.require_sound_pillar()?;
        let path = Path::new(&name);
        if !path.is_file() {
            return Err(Stop::errors([format!(
                "Specified SLS {name} on local filesystem cannot be found."
            )]));
        }
        let text = std::fs::read(path).context(|| format!("Cannot read {name}"))?;
        let high = tree::load_text(&session.cx, &name, Some(path), &text, &mut session.problems)?;
        session.apply(high)
    })
}

/// Applies the text `tem` as an SLS file.
#[function("state.template_str", open, outputter = "highstate")]
fn template_str(
    cx: &Ctx,
    tem: String,
    queue: Option<Queue>,
    test: Option<bool>,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    running(cx, Options { test, queue, inputs, manner, state_events: None }, |session| {
        let Session { cx, problems, .. } = session;
        let mut high = tree::load_text(cx, "<template-str>", None, tem.as_bytes(), problems)?;
        let own = |sls: &mut std::sync::Arc<str>| **sls == *"<template-str>";
        high.declarations.values_mut().for_each(|it| drop(it.sls.take_if(own)));
        session.apply(high)
    })
}

fn run_one(session: &mut Session, mut chunk: Chunk) -> Stopping<Value> {
    objections(&session.cx, &chunk).map_err(Stop::errors)?;
    // There is no other state for a requisite to name.
    chunk.low.retain(|name, _| !name.as_str().is_some_and(keywords::is_requisite_list));
    let graph = Graph::new(vec![chunk], &[], &mut session.problems);
    Ok(session.run(&graph, Run::without_listeners))
}
