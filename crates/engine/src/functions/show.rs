//! The functions that print a stage of the compiler and apply nothing.

use api::{Args, Ctx, Function, Result, function};
use indexmap::IndexSet;
use sls::SlsIndex;
use value::{Map, Value, map};

use super::exit;
use super::options::{Inputs, Names, Options, items};
use super::session::{Session, Stop, Stopping, looking};
use crate::{Graph, High, top};

pub static FUNCTIONS: &[Function] = &[
    GRAPH,
    GRAPH_HIGHSTATE,
    ID_EXISTS,
    SHOW_GRAPH,
    SHOW_HIGHSTATE,
    SHOW_LOWSTATE,
    SHOW_LOW_SLS,
    SHOW_SLS,
    SHOW_STATES,
    SHOW_STATE_USAGE,
    SHOW_TOP,
    SLS_EXISTS,
];

/// Showing changes nothing, so it needs no turn and waits for none.
#[derive(Args)]
#[args(inert("queue", "concurrent"))]
struct Showing {
    /// What templates see as `opts['test']`.
    test: Option<bool>,
    #[flatten]
    inputs: Inputs,
}

impl Showing {
    fn show(self, cx: &Ctx, work: impl FnOnce(&mut Session) -> Stopping<Value>) -> Result<Value> {
        looking(cx, Options { test: self.test, inputs: self.inputs, ..Options::default() }, work)
    }
}

/// The SLS names that the top files assign to this minion, by environment.
#[function("state.show_top", open)]
fn show_top(cx: &Ctx, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let matches = session.top_matches()?;
        session.require_no_errors()?;
        Ok(matches.into_iter().collect::<Map>().with_ordered(true).into())
    })
}

/// The high data of the highstate.
#[function("state.show_highstate", open)]
fn show_highstate(cx: &Ctx, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let high = highstate(session)?;
        session.require_no_errors()?;
        match high.is_empty() {
            true => Err(Stop::Answer(Map::new().into(), exit::STATE_FAILURE)),
            false => Ok(high.to_map().into()),
        }
    })
}

/// The states of the highstate, in the order that they would run.
#[function("state.show_lowstate", open)]
fn show_lowstate(cx: &Ctx, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let graph = highstate_graph(session)?;
        let shown = graph.to_value();
        session.discard(graph);
        Ok(shown)
    })
}

/// The SLS names of the highstate, in the order that they would start.
#[function("state.show_states", open)]
fn show_states(cx: &Ctx, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let graph = highstate_graph(session)?;
        let names = graph.order.iter().map(|&node| graph.chunks[graph.nodes[node].chunk].sls());
        Ok(names.collect::<IndexSet<_>>().into_iter().collect())
    })
}

/// For each environment, the SLS names that the top files do and do not assign to this minion.
#[function("state.show_state_usage", open)]
fn show_state_usage(cx: &Ctx, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let matches = session.top_matches()?;
        session.require_no_errors()?;
        let (mut index, mut usage) = (SlsIndex::new(cx.files()), Map::new());
        for saltenv in top::environments(&session.cx)? {
            let matched: IndexSet<_> = matches.get(&saltenv).into_iter().flatten().collect();
            let names = index.names(&saltenv)?;
            let (used, unused): (Vec<_>, Vec<_>) =
                names.iter().partition(|it| matched.contains(it));
            let counts = map! {
                "count_all" => names.len(),
                "count_used" => used.len(),
                "count_unused" => unused.len(),
            };
            let lists = map! { "used" => used, "unused" => unused };
            usage.insert(saltenv, lists.into_iter().chain(counts).collect::<Map>());
        }
        Ok(usage.into())
    })
}

/// The high data of the SLS files in `mods`.
#[function("state.show_sls", open)]
fn show_sls(cx: &Ctx, mods: Names, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let high = as_written(session, mods)?;
        session.require_no_errors()?;
        Ok(high.to_map().into())
    })
}

/// The states of the SLS files in `mods`, in order. As in Salt, `extend`, `exclude`, `use` and the
/// `_in` requisites are not applied.
#[function("state.show_low_sls", open)]
fn show_low_sls(cx: &Ctx, mods: Names, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let high = as_written(session, mods)?;
        Ok(session.compile(&high)?.to_value())
    })
}

/// The requisite graph of the SLS files in `mods`, in Graphviz's DOT language.
#[function("state.graph", open)]
fn graph(cx: &Ctx, mods: Names, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| {
        let high = session.load_named(mods.0)?;
        Ok(session.resolve_and_compile(high)?.to_dot().into())
    })
}

/// The requisite graph of the highstate, in Graphviz's DOT language.
#[function("state.graph_highstate", open)]
fn graph_highstate(cx: &Ctx, #[flatten] showing: Showing) -> Result<Value> {
    showing.show(cx, |session| Ok(highstate_graph(session)?.to_dot().into()))
}

/// The states of the SLS files in `mods`, or else of the highstate, in run order: each with its
/// `low` data, and under `needs` the places of those that it waits for.
#[function("state.show_graph", open)]
fn show_graph(
    cx: &Ctx,
    #[default] mods: Names,
    #[default] exclude: Value,
    #[flatten] showing: Showing,
) -> Result<Value> {
    showing.show(cx, |session| {
        let mut high =
            if mods.0.is_empty() { highstate(session)? } else { session.load_named(mods.0)? };
        high.exclude(items(exclude));
        Ok((&session.resolve_and_compile(high)?.outline()).into())
    })
}

/// Whether the SLS files in `mods` exist and render.
#[function("state.sls_exists", open)]
fn sls_exists(cx: &Ctx, mods: Names, #[flatten] showing: Showing) -> Result<bool> {
    Ok(show_sls(cx, mods, showing)?.as_map().is_some())
}

/// Whether the SLS files in `mods` declare all of these `ids`.
#[function("state.id_exists", open)]
fn id_exists(cx: &Ctx, ids: Names, mods: Names, #[flatten] showing: Showing) -> Result<bool> {
    let high = show_sls(cx, mods, showing)?;
    Ok(ids.0.iter().all(|id| high.get(id).is_some()))
}

fn highstate(session: &mut Session) -> Stopping<High> {
    let matches = session.top_matches()?;
    session.load(&matches)
}

fn highstate_graph(session: &mut Session) -> Stopping<Graph> {
    let high = highstate(session)?;
    session.resolve_and_compile(high)
}

fn as_written(session: &mut Session, mods: Names) -> Stopping<High> {
    let high = session.load_named(mods.0)?;
    high.verify(&mut session.problems);
    Ok(high)
}
