//! `event`: firing events on this minion's bus and on the master's.

use api::{Args, Ctx, Module, Result, function};
use config::Role;
use proto::event::{Event, Sockets, Writer};
use value::{Map, Value};

use crate::local;

pub const MODULE: Module = Module::new("event", &[FIRE, FIRE_MASTER, SEND]);

/// Fires an event on this minion's own bus, and tells whether its daemon was running.
#[function("event.fire")]
fn fire(cx: &Ctx, data: Map, tag: String) -> Result<bool> {
    Ok(local::fire(cx.config(), &tag, data))
}

/// Fires an event on the master's bus. `preload` holds fields to put beside its `data`.
#[function("event.fire_master")]
fn fire_master(cx: &Ctx, data: Value, tag: String, #[default] preload: Map) -> Result<bool> {
    if let Some(uplink) = cx.uplink() {
        return uplink.send_event(&tag, data, preload).map(|()| true);
    }
    if cx.config().role == Role::Master {
        let fields = value::map! { "id" => &cx.config().common.id, "tag" => &tag, "data" => data };
        let mut bus = Writer::connect(&Sockets::of_master(&cx.config().common.sock_dir))?;
        return Ok(bus
            .fire(&Event::stamped(tag, fields.into_iter().chain(preload).collect()))
            .map(|()| true)?);
    }
    tracing::warn!("The event '{tag}' was not sent: this host runs without a master");
    Ok(false)
}

#[derive(Args)]
struct Attachments {
    /// Adds the environment variables: all, or those listed.
    #[default(false)]
    with_env: Value,
    /// Adds the grains: all, or those listed.
    #[default(false)]
    with_grains: Value,
    /// Adds the pillar: all, or the keys listed.
    #[default(false)]
    with_pillar: Value,
    /// Adds `saltenv` and `pillarenv`.
    with_env_opts: bool,
}

/// Sends an event to the master, or fires it locally on a host that has none. Further keyword
/// arguments join `data`.
#[function("event.send")]
fn send(
    cx: &Ctx,
    tag: String,
    #[default] data: Value,
    #[default] preload: Map,
    #[flatten] attachments: Attachments,
    #[keywords] named: Map,
) -> Result<bool> {
    let mut all = attachments.collect(cx)?;
    all.extend(named);
    // Reactors commonly read `data['data']['__pub_jid']` and its kin.
    if cx.scope.is_outermost() {
        all.extend(cx.job().published.iter().map(|(name, value)| (format!("__pub_{name}"), value)));
    }
    match data {
        Value::Map(data) => all.extend(data),
        Value::Null => {}
        other => tracing::warn!(
            "event.send left out its data, which is a {} and not a dict",
            other.type_name()
        ),
    }
    match cx.uplink().is_some() || cx.config().role == Role::Master {
        true => fire_master(cx, all.into(), tag, preload),
        false => fire(cx, all, tag),
    }
}

impl Attachments {
    fn collect(&self, cx: &Ctx) -> Result<Map> {
        let environment = || {
            let variables = std::env::vars_os();
            Ok(variables
                .filter_map(|(name, value)| {
                    Some((name.into_string().ok()?, value.into_string().ok()?))
                })
                .collect())
        };
        let sources: [(_, _, &dyn Fn() -> Result<Map>); 3] = [
            ("environ", &self.with_env, &environment),
            ("grains", &self.with_grains, &|| Ok(cx.grains())),
            ("pillar", &self.with_pillar, &|| cx.pillar()),
        ];
        let mut data = Map::new();
        for (name, wanted, read) in sources.into_iter().filter(|(_, wanted, _)| wanted.is_truthy())
        {
            let mut entries = read()?;
            entries.retain(|key, _| wanted.as_list().is_none_or(|keys| keys.contains(key)));
            data.insert(name, entries);
        }
        if self.with_env_opts {
            data.insert("saltenv", cx.config().common.saltenv.as_ref());
            data.insert("pillarenv", cx.config().pillar.pillarenv.as_ref());
        }
        Ok(data)
    }
}
