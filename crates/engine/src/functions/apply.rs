//! The functions that apply a state tree.

use std::path::PathBuf;

use api::{Args, Ctx, Error, Function, Result, function};
use value::{Map, Value, map};

use super::exit;
use super::options::{Cache, Inputs, Manner, Names, Options, items};
use super::session::{Session, Stop, Stopping, running};
use crate::lock::Queue;
use crate::run::Run;
use crate::{High, disabled, stored};

pub static FUNCTIONS: &[Function] = &[APPLY, CLEAR_CACHE, HIGHSTATE, SLS, SLS_ID, TEST, TOP];

const CACHE_SUFFIX: &str = ".cache.p";

/// What narrows a highstate.
#[derive(Args)]
struct Selection {
    /// SLS names or globs to leave out, or a list of `{sls: …}` and `{id: …}`.
    #[default]
    exclude: Value,
    /// The only SLS names to take from the top file.
    #[default]
    whitelist: Names,
}

/// Applies the SLS files named in `mods`, or without any, those that the top file assigns to this
/// minion. It takes the arguments of `state.sls` or of `state.highstate`.
#[function("state.apply", outputter = "highstate")]
fn apply(cx: &Ctx, #[default] mods: Value, #[keywords] options: Map) -> Result<Value> {
    match mods.is_truthy() {
        true => cx.call("state.sls", Args::from(options).arg(mods)),
        false => cx.call("state.highstate", options.into()),
    }
}

/// `state.apply` as a dry run.
#[function("state.test", outputter = "highstate")]
fn test(cx: &Ctx, #[default] mods: Value, #[keywords] mut options: Map) -> Result<Value> {
    options.insert("test", true);
    apply(cx, mods, options)
}

/// Applies the SLS files that the top file assigns to this minion.
#[function("state.highstate", open, outputter = "highstate")]
#[expect(clippy::too_many_arguments, reason = "Salt's signature")]
fn highstate(
    cx: &Ctx,
    test: Option<bool>,
    queue: Option<Queue>,
    state_events: Option<bool>,
    #[flatten] selection: Selection,
    #[flatten] cache: Cache,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    if disabled::list(cx).iter().any(|entry| entry == "highstate") {
        let name = "Salt highstate run is disabled. To re-enable, run state.enable highstate";
        return Ok(map! { "name" => name, "result" => "False", "comment" => "Disabled" }.into());
    }
    let options = Options { test, queue, state_events, inputs, manner };
    running(cx, options, |session| session.as_highstate(|it| apply_top(it, selection, &cache)))
}

/// Applies the SLS files that another top file, `topfn`, assigns to this minion.
#[function("state.top", open, outputter = "highstate")]
#[expect(clippy::too_many_arguments, reason = "Salt's signature")]
fn top(
    cx: &Ctx,
    topfn: String,
    test: Option<bool>,
    queue: Option<Queue>,
    #[flatten] selection: Selection,
    #[flatten] cache: Cache,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    running(cx, Options { test, queue, inputs, manner, state_events: None }, |session| {
        session.set("state_top", topfn)?;
        apply_top(session, selection, &cache)
    })
}

/// Applies the SLS files named in `mods`: a list, or names with commas between them. `exclude`
/// leaves some out, and `sync_mods` names the kinds of custom module to sync first.
#[function("state.sls", open, outputter = "highstate")]
#[expect(clippy::too_many_arguments, reason = "Salt's signature")]
fn sls(
    cx: &Ctx,
    mods: Names,
    test: Option<bool>,
    #[default] exclude: Value,
    queue: Option<Queue>,
    #[default] sync_mods: Value,
    state_events: Option<bool>,
    #[flatten] cache: Cache,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    running(cx, Options { test, queue, state_events, inputs, manner }, |session| {
        let refusals = disabled::refusals(cx, &mods.0);
        if !refusals.is_empty() {
            return Err(Stop::errors(refusals));
        }
        sync(&session.cx, sync_mods)?;
        apply_cached(session, &cache, |session| {
            let mut high = session.load_named(mods.0)?;
            high.exclude(items(exclude));
            Ok(high)
        })
    })
}

/// Applies the states with the ID `id_` from the SLS files in `mods`, and their requisites.
#[function("state.sls_id", open, outputter = "highstate")]
#[expect(clippy::too_many_arguments, reason = "Salt's signature")]
fn sls_id(
    cx: &Ctx,
    id_: String,
    mods: Names,
    test: Option<bool>,
    queue: Option<Queue>,
    state_events: Option<bool>,
    #[flatten] inputs: Inputs,
    #[flatten] manner: Manner,
) -> Result<Value> {
    running(cx, Options { test, queue, state_events, inputs, manner }, |session| {
        let high = session.load_named(mods.0.clone())?;
        let mut graph = session.resolve_and_compile(high)?;
        graph.keep_only(&id_);
        if graph.order.is_empty() {
            let near = api::nearest(&id_, graph.chunks.iter().map(|chunk| &chunk.id));
            return Err(Stop::from(Error::invocation(format!(
                "No matches for ID '{id_}' found in SLS '{}' within saltenv '{}'{}",
                mods.0.join(","),
                session.cx.saltenv(),
                near.map(|near| format!(" (did you mean '{near}'?)")).unwrap_or_default(),
            ))));
        }
        Ok(session.run(&graph, Run::without_listeners))
    })
}

/// Removes the high data that is kept for `cache=True`, and returns the names of its files.
#[function("state.clear_cache")]
fn clear_cache(cx: &Ctx) -> Result<Vec<String>> {
    let mut removed = Vec::new();
    for entry in std::fs::read_dir(&cx.config().common.cachedir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(CACHE_SUFFIX) && entry.path().is_file() {
            stored::remove(&entry.path())?;
            removed.push(name);
        }
    }
    Ok(removed)
}

fn apply_top(session: &mut Session, selection: Selection, cache: &Cache) -> Stopping<Value> {
    apply_cached(session, cache, |session| {
        let mut matches = session.top_matches()?;
        if matches.is_empty() {
            session.require_no_errors()?;
            let comment =
                "No Top file or master_tops data matches found. Please see master log for details.";
            return Err(no_states(comment));
        }
        sync_for_highstate(&session.cx, &matches)?;
        let allowed = selection.whitelist.0;
        for names in matches.values_mut().filter(|_| !allowed.is_empty()) {
            names.retain(|name| allowed.contains(name));
        }
        let mut high = session.load(&matches)?;
        high.exclude(items(selection.exclude));
        if high.is_empty() {
            session.require_no_errors()?;
            return Err(no_states("No states found for this minion"));
        }
        Ok(high)
    })
}

fn no_states(comment: &str) -> Stop {
    let result = map! {
        "result" => false,
        "comment" => comment,
        "name" => "No States",
        "changes" => Map::new(),
        "__run_num__" => 0,
    };
    Stop::Answer(map! { "no_|-states_|-states_|-None" => result }.into(), exit::STATE_FAILURE)
}

/// Applies the high data of an earlier run if that is asked for, and else what `load` gives.
fn apply_cached(
    session: &mut Session,
    cache: &Cache,
    load: impl FnOnce(&mut Session) -> Stopping<High>,
) -> Stopping<Value> {
    let path = cache_path(&session.cx, cache)?;
    if cache.cache
        && let Some(kept) = stored::read(&path)?
    {
        let high = High::from_value(&kept, &mut session.problems);
        return session.apply(high);
    }
    let high = load(session)?;
    let unresolved = high.to_map();
    let graph = session.resolve_and_compile(high)?;
    let has_secrets = mask::current().finds(&Value::from(&unresolved));
    let kept = if has_secrets { stored::remove(&path) } else { stored::write(&path, unresolved) };
    if let Err(error) = kept {
        tracing::error!("{error}");
    }
    let results = session.run(&graph, Run::whole);
    session.discard(graph);
    Ok(results)
}

fn cache_path(cx: &Ctx, cache: &Cache) -> Result<PathBuf> {
    let name = stored::file_name(&cache.cache_name, "cache_name")?;
    Ok(cx.config().common.cachedir.join(format!("{name}{CACHE_SUFFIX}")))
}

/// As in Salt, the run goes on with the modules that it has if they cannot be synced.
fn sync_for_highstate(cx: &Ctx, matches: &crate::Matches) -> Result<()> {
    if !cx.config().python.autoload_dynamic_modules || cx.config().role == config::Role::Master {
        return Ok(());
    }
    let args =
        Args::new().with("saltenv", matches.keys().collect::<Value>()).with("refresh", false);
    match cx.call("saltutil.sync_all", args) {
        Ok(synced) if synced.get("grains").is_some_and(Value::is_truthy) => {
            drop(cx.reload_pillar()?)
        }
        Err(error) if error.kind() != api::ErrorKind::NotAvailable => {
            tracing::error!("Cannot sync custom modules: {error}");
        }
        _ => {}
    }
    Ok(())
}

fn sync(cx: &Ctx, kinds: Value) -> Result<()> {
    let kinds = kinds
        .as_bool()
        .map_or_else(|| items(kinds), |all| Vec::from_iter(all.then(|| "all".into())));
    for kind in kinds {
        cx.call(&format!("saltutil.sync_{kind}"), Args::new().with("saltenv", cx.saltenv()))?;
    }
    Ok(())
}
