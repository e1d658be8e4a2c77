//! `alternatives.*`: states for which of several programs a common name leads to.

use api::{Args, Module, Outcome, Plan, Probe, Result, State, bail};
use value::{Map, Value, map};

pub const MODULE: Module =
    Module::new("alternatives", &[Auto::STATE, Install::STATE, Remove::STATE, Set::STATE]);

/// These states repeat their arguments beside the result.
fn echoing(plan: Plan<'_>, extra: Map) -> Plan<'_> {
    let echo = move |outcome| Outcome { extra: extra.clone(), ..outcome };
    match plan {
        Plan::Done(outcome) => Plan::Done(echo(outcome)),
        Plan::Change { preview, apply } => Plan::change(echo(preview), |cx| apply(cx).map(echo)),
        Plan::Delegate(run) => Plan::delegate(|cx| run(cx).map(echo)),
    }
}

#[derive(Args)]
struct Alternative {
    /// The common name, such as `editor`.
    name: String,
    /// The program, such as `/usr/bin/vim`.
    path: String,
}

impl Alternative {
    fn args(&self) -> Args {
        Args::new().with("name", &self.name).with("path", &self.path)
    }

    fn is_registered(&self, cx: &Probe) -> Result<bool> {
        Ok(cx.query("alternatives.check_exists", self.args())?.is_truthy())
    }

    /// Where the name leads now.
    fn current(&self, cx: &Probe) -> Result<Option<String>> {
        Ok(cx
            .query("alternatives.show_current", Args::new().arg(&self.name))?
            .as_str()
            .map(Into::into))
    }
}

/// Makes sure that a program is among a name's alternatives.
#[derive(Args)]
#[args(state = "alternatives.install")]
struct Install {
    #[flatten]
    alternative: Alternative,
    /// The link that people use, such as `/usr/bin/editor`.
    link: String,
    /// In automatic mode, the alternative with the highest priority is used.
    priority: Value,
}

impl State for Install {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        Ok(echoing(
            self.decide(cx)?,
            map! { "link" => &self.link, "path" => &self.alternative.path, "priority" => &self.priority },
        ))
    }
}

impl Install {
    fn decide(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { alternative: Alternative { name, path }, link, priority } = self;
        if self.alternative.is_registered(cx)? {
            return Ok(Plan::satisfied(format!(
                "Alternative {path} for {name} is already registered"
            )));
        }
        let preview =
            format!("Alternative will be set for {name} to {path} with priority {priority}");
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let changes =
                map! { "name" => name, "link" => link, "path" => path, "priority" => priority };
            let said = cx.call("alternatives.install", changes.clone().into())?;
            if !self.alternative.is_registered(cx)? {
                bail!("Alternative for {name} not installed: {said}");
            }
            let comment = match self.alternative.current(cx)?.as_ref() == Some(path) {
                true => {
                    format!("Alternative for {name} set to path {path} with priority {priority}")
                }
                false => format!(
                    "Alternative {path} for {name} registered with priority {priority} and not set \
                     to default"
                ),
            };
            Ok(Outcome::success(comment).with_changes(changes))
        }))
    }
}

/// Makes sure that a program is not among a name's alternatives.
#[derive(Args)]
#[args(state = "alternatives.remove")]
struct Remove {
    #[flatten]
    alternative: Alternative,
}

impl State for Remove {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        Ok(echoing(self.decide(cx)?, map! { "path" => &self.alternative.path }))
    }
}

impl Remove {
    fn decide(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.alternative.name;
        if !self.alternative.is_registered(cx)? {
            return Ok(Plan::satisfied(match self.alternative.current(cx)? {
                Some(current) => {
                    format!("Alternative for {name} is set to it's default path {current}")
                }
                None => format!("Alternative for {name} doesn't exist"),
            }));
        }
        Ok(Plan::change(
            Outcome::pending(format!("Alternative for {name} will be removed")),
            move |cx| {
                let said = cx.call("alternatives.remove", self.alternative.args())?;
                if self.alternative.is_registered(cx)? {
                    bail!("Alternative for {name} not removed: {said}");
                }
                let current = self.alternative.current(cx)?;
                let fallback =
                    current.as_ref().map(|path| format!(". Falling back to path {path}"));
                let comment =
                    format!("Alternative for {name} removed{}", fallback.unwrap_or_default());
                Ok(Outcome::success(comment).with_changes(map! { "path" => current }))
            },
        ))
    }
}

/// Has a name lead to one of its alternatives, whatever the priorities.
#[derive(Args)]
#[args(state = "alternatives.set")]
struct Set {
    #[flatten]
    alternative: Alternative,
}

impl State for Set {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        Ok(echoing(self.decide(cx)?, map! { "path" => &self.alternative.path }))
    }
}

impl Set {
    fn decide(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Alternative { name, path } = &self.alternative;
        if self.alternative.current(cx)?.as_ref() == Some(path) {
            return Ok(Plan::satisfied(format!("Alternative for {name} already set to {path}")));
        }
        // In a dry run, an earlier state may be about to register it.
        if !cx.scope.test && !self.alternative.is_registered(cx)? {
            bail!("Alternative {path} for {name} doesn't exist");
        }
        let preview =
            Outcome::pending(format!("Alternative for {name} will be set to path {path}"));
        Ok(Plan::change(preview, move |cx| {
            let said = cx.call("alternatives.set", self.alternative.args())?;
            if self.alternative.current(cx)?.as_ref() != Some(path) {
                bail!("Alternative for {name} not updated: {said}");
            }
            let comment = format!("Alternative for {name} set to path {path}");
            Ok(Outcome::success(comment).with_changes(map! { "path" => path }))
        }))
    }
}

/// Lets the priorities decide where a name leads.
#[derive(Args)]
#[args(state = "alternatives.auto")]
struct Auto {
    /// The common name, such as `editor`.
    name: String,
}

impl State for Auto {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        if self.is_automatic(cx)? {
            return Ok(Plan::satisfied(format!("{name} already in auto mode")));
        }
        Ok(Plan::change(Outcome::pending(format!("{name} will be put in auto mode")), move |cx| {
            let said = cx.call("alternatives.auto", Args::new().arg(name))?;
            if !self.is_automatic(cx)? {
                bail!("{name} was not put in auto mode: {said}");
            }
            Ok(Outcome::success("").with_changes(map! { "result" => said }))
        }))
    }
}

impl Auto {
    fn is_automatic(&self, cx: &Probe) -> Result<bool> {
        let shown = cx.query("alternatives.display", Args::new().arg(&self.name))?.to_string();
        let mode = shown.lines().next().unwrap_or_default();
        Ok(mode.ends_with(" auto mode") || mode.ends_with(" status is auto."))
    }
}
