//! `docker_container.running`.

use std::time::Duration;

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::survey::found;
use value::{Map, Value, map};

use super::Container;
use super::spec::{NETWORK_MODE, Spec};
use crate::data::{Fields, change, insert_under};
use crate::docker::engine::{Engine, escaped};
use crate::docker::{endpoint, registry};

/// Keeps a container running, and replaces it when its image or its arguments differ.
#[derive(Args)]
#[args(state = "docker_container.running", unsupported("skip_translate", "ignore_collisions"))]
#[args(inert("detach", "validate_ip_addrs"))]
pub struct Running {
    /// The container.
    name: String,
    /// Its image, which is pulled if it is not here.
    image: Option<String>,
    /// Whether it is replaced on every run.
    force: bool,
    /// What a watched change does: `force` replaces it, and the name of a signal sends that.
    #[default("force")]
    watch_action: String,
    /// Whether a container that exists is started. A new one always is.
    #[default(true)]
    start: bool,
    /// Seconds to wait before killing a container that is being replaced.
    shutdown_timeout: Option<u32>,
    /// Seconds for which the engine may stay silent.
    #[default(60)]
    client_timeout: Duration,
    /// All the networks that it is on, each with any `aliases`, `links`, `ipv4_address` and
    /// `ipv6_address`.
    networks: Option<Value>,
    /// `command`, `environment`, `binds`, `port_bindings` and the rest: see the manual's page on
    /// containers.
    #[keywords]
    arguments: Map,
}

/// The state's arguments, checked, with what the engine has.
struct Survey<'a> {
    state: &'a Running,
    engine: Engine,
    spec: Spec,
    networks: Option<Map>,
    image_name: &'a str,
    image: Option<Value>,
}

/// Comments and changes, gathered step by step so that a failure reports what came before it.
#[derive(Default)]
struct Report {
    comments: Vec<String>,
    changes: Map,
}

impl State for Running {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.decide(cx, self.force)
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        let signal = &self.watch_action;
        if signal == "force" {
            return self.decide(cx, true).map(Some);
        }
        let preview = Outcome::pending(format!("Signal {signal} would be sent to container"));
        Ok(Some(Plan::change(preview, move |cx| {
            Container::require(&Engine::of(cx)?, &self.name)?.signal(cx, signal)?;
            let did = Outcome::success(format!("Sent signal {signal} to container"));
            Ok(did.with_changes(map! { "signal" => signal }))
        })))
    }
}

impl Running {
    fn decide(&self, cx: &Probe, force: bool) -> Result<Plan<'_>> {
        let survey = self.survey(cx)?;
        let old = found(cx, Container::find(&survey.engine, &self.name))?;
        let old_image = old.as_ref().map(|old| old.details.at("Image"));
        let new_image = survey.image.as_ref().map(|image| image.at("Id"));
        let reasons = match (&old, &survey.image) {
            _ if force => map! { "forced_update" => true },
            (Some(old), Some(image)) if old_image == new_image => {
                match survey.spec.differences(&old.details, image) {
                    differences if differences.is_empty() => Map::new(),
                    differences => map! { "container" => differences },
                }
            }
            _ => map! { "image" => change(old_image, new_image) },
        };
        Ok(match old {
            Some(old) if reasons.is_empty() => survey.plan_to_keep(old),
            old => survey.plan_to_create(old, reasons),
        })
    }

    fn survey(&self, cx: &Probe) -> Result<Survey<'_>> {
        let image_name = self.image.as_deref().context(|| "The 'image' argument is required")?;
        let mut spec = Spec::new(&self.arguments)?;
        let mut networks = self.networks.as_ref().map(endpoint::wanted).transpose()?;
        if networks.take_if(|networks| networks.is_empty()).is_some() {
            spec.set_unless_given(NETWORK_MODE, "none");
        }
        let engine = Engine::of(cx)?.with_patience(self.client_timeout);
        // In a dry run, earlier states have not created their networks.
        if let Some(networks) = networks.as_ref().filter(|_| !cx.scope.test) {
            check_networks(&engine, networks)?;
        }
        let image = found(cx, engine.image(image_name))?;
        Ok(Survey { state: self, engine, spec, networks, image_name, image })
    }
}

fn check_networks(engine: &Engine, networks: &Map) -> Result<()> {
    let mut missing = Vec::new();
    for name in networks.keys().map(Value::to_string) {
        missing.extend(engine.network(&name)?.is_none().then_some(name));
    }
    missing.sort();
    match missing.is_empty() {
        true => Ok(()),
        false => bail!("The following networks are not present: {}", missing.join(", ")),
    }
}

impl<'a> Survey<'a> {
    fn plan_to_create(self, old: Option<Container>, reasons: Map) -> Plan<'a> {
        let verb = if old.is_some() { "replaced" } else { "created" };
        let preview = Outcome::pending(format!("Container '{}' would be {verb}", self.state.name));
        Plan::change(preview.with_changes(reasons.clone()), move |cx| {
            Ok(Report::default().of(|report| {
                let image = self.image_id(cx, report)?;
                let new = match &old {
                    Some(old) => self.replace(cx, old, &reasons, report)?,
                    None => self.create_first(cx, report)?,
                };
                self.note_state(old.as_ref(), &new, report)?;
                if let Some(old) = old.filter(|old| *old.details.at("Image") != image) {
                    report.comments.push("Container has a new image".into());
                    report.changes.insert("image", change(old.details.at("Image"), image));
                }
                Ok(())
            }))
        })
    }

    fn plan_to_keep(self, container: Container) -> Plan<'a> {
        let configured =
            format!("Container '{}' is already configured as specified", self.state.name);
        let moves = self.networks.as_ref().map(|it| endpoint::differences(&container.details, it));
        let moves = moves.unwrap_or_default();
        let starts = self.state.start && container.state() != "running";
        if moves.is_empty() && !starts {
            return Plan::satisfied(configured);
        }
        let mut preview = Report { comments: vec![configured.clone()], changes: Map::new() };
        if !moves.is_empty() {
            preview.comments.push("Network configuration would be updated".into());
            preview.changes.insert("container", map! { "Networks" => moves.clone() });
        }
        preview.comments.extend(starts.then(|| "Container would be started".into()));
        Plan::change(preview.into_outcome(None), move |cx| {
            Ok(Report { comments: vec![configured], changes: Map::new() }.of(|report| {
                self.reconnect(cx, &container, moves, report)?;
                if starts {
                    container.start(cx)?;
                }
                self.note_state(Some(&container), &container, report)
            }))
        })
    }

    fn image_id(&self, cx: &Ctx, report: &mut Report) -> Result<Value> {
        if let Some(image) = &self.image {
            return Ok(image.at("Id").clone());
        }
        let pulled = registry::pull(cx, &self.engine, self.image_name);
        let pulled = pulled.context(|| format!("Failed to pull {}", self.image_name))?;
        report.changes.insert("image", pulled);
        Ok(self.engine.image(self.image_name)?.unwrap_or_default().at("Id").clone())
    }

    /// Creates it on its networks, without starting it.
    fn create(&self, cx: &Ctx, name: &str) -> Result<Container> {
        let mut request = self.spec.request(self.image_name);
        let first = self.networks.iter().flatten().next();
        if let Some((network, settings)) = first.filter(|_| !self.spec.sets(NETWORK_MODE)) {
            insert_under(&mut request, "HostConfig", "NetworkMode", network);
            let endpoints = map! { network => settings };
            request.insert("NetworkingConfig", map! { "EndpointsConfig" => endpoints });
        }
        let path = format!("/containers/create?name={}", escaped(name));
        let reply = self.engine.post(cx, &path, request)?;
        for warning in reply.items("Warnings") {
            tracing::warn!("Container '{}': {warning}", self.state.name);
        }
        let new = Container::require(&self.engine, reply.text("Id"))?;
        let moves = self.networks.as_ref().map(|it| endpoint::differences(&new.details, it));
        match self.reconnect(cx, &new, moves.unwrap_or_default(), &mut Report::default()) {
            Ok(()) => Ok(new),
            Err(error) => new.remove(cx).and(Err(error)),
        }
    }

    fn create_first(&self, cx: &Ctx, report: &mut Report) -> Result<Container> {
        let new = self.create(cx, &self.state.name)?;
        report.comments.push(format!("Created container '{}'", self.state.name));
        insert_under(&mut report.changes, "container_id", "added", new.id());
        new.start(cx).map(|()| new)
    }

    /// The old container is removed only once the new one has started, and is put back otherwise.
    fn replace(
        &self,
        cx: &Ctx,
        old: &Container,
        reasons: &Map,
        report: &mut Report,
    ) -> Result<Container> {
        let (name, suffix) = (old.name(), fastrand::u32(..));
        let new = self.create(cx, &format!("{name}-new-{suffix:08x}"))?;
        let swap = || {
            old.rename(cx, &format!("{name}-old-{suffix:08x}"))?;
            new.rename(cx, name)?;
            old.stop(cx, self.state.shutdown_timeout)?;
            let new = Container::require(&self.engine, new.id())?;
            if self.state.start { new.start(cx) } else { Ok(()) }
        };
        if let Err(error) = swap() {
            match new.remove(cx).and_then(|()| self.put_back(cx, old)) {
                Ok(()) => bail!("{error}. The old container was kept"),
                Err(second) => bail!("{error}. The old container could not be put back: {second}"),
            }
        }
        report.comments.push(format!("Replaced container '{name}'"));
        report.changes.extend(reasons.get_key_value("container"));
        report
            .changes
            .insert("container_id", map! { "removed" => vec![old.id()], "added" => new.id() });
        old.remove(cx).map(|()| new)
    }

    fn put_back(&self, cx: &Ctx, old: &Container) -> Result<()> {
        if Container::require(&self.engine, old.id())?.name() != old.name() {
            old.rename(cx, old.name())?;
        }
        if old.state() == "stopped" { Ok(()) } else { old.start(cx) }
    }

    fn reconnect(
        &self,
        cx: &Ctx,
        container: &Container,
        moves: Map,
        report: &mut Report,
    ) -> Result<()> {
        let (current, mut made) = (endpoint::current(&container.details), Map::new());
        for (name, difference) in moves {
            let name = name.to_string();
            let wanted = self.networks.as_ref().and_then(|networks| networks.get(&name));
            if current.contains_key(&name) {
                endpoint::disconnect(cx, &self.engine, container.id(), &name)?;
            }
            if let Some(settings) = wanted {
                endpoint::connect(cx, &self.engine, container.id(), &name, settings)?;
            }
            report.comments.push(match (current.contains_key(&name), wanted.is_some()) {
                (true, true) => {
                    format!("Reconnected to network '{name}' with updated configuration")
                }
                (true, false) => format!("Disconnected from network '{name}'"),
                (false, _) => format!("Connected to network '{name}'"),
            });
            made.insert(name, difference);
            insert_under(&mut report.changes, "container", "Networks", made.clone());
        }
        Ok(())
    }

    fn note_state(
        &self,
        old: Option<&Container>,
        new: &Container,
        report: &mut Report,
    ) -> Result<()> {
        let (before, now) = (old.map(Container::state), new.state_now()?);
        if before != now {
            report.changes.insert("state", change(before, now));
            if let (Some(before), Some(now)) = (before, now) {
                report.comments.push(format!("State changed from '{before}' to '{now}'"));
            }
        }
        if self.state.start && now != Some("running") {
            bail!("Container is not running");
        }
        Ok(())
    }
}

impl Report {
    fn of(mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Outcome {
        let error = work(&mut self).err();
        self.comments.extend(error.as_ref().map(ToString::to_string));
        self.into_outcome(Some(error.is_none()))
    }

    fn into_outcome(self, result: Option<bool>) -> Outcome {
        let end = if self.comments.len() > 1 { "." } else { "" };
        Outcome::new(result, self.comments.join(". ") + end).with_changes(self.changes)
    }
}
