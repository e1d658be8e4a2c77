//! `sysctl.*` and `kmod.*`: states for the running kernel and its next boot.

use api::{Args, Context, Ctx, Module, Outcome, Plan, Probe, Result, State};
use value::{Value, map};

pub const SYSCTL: Module = Module::new("sysctl", &[Setting::STATE]);
pub const KMOD: Module = Module::new("kmod", &[Loaded::STATE, Unloaded::STATE]);

/// Makes sure that a kernel setting has a value, now and after a boot.
#[derive(Args)]
#[args(state = "sysctl.present")]
struct Setting {
    /// The setting, such as `vm.swappiness`.
    name: String,
    /// Its value.
    value: Value,
    /// The file that keeps it. The default is `/etc/sysctl.d/99-salt.conf` under systemd.
    config: Option<String>,
}

impl State for Setting {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, value) = (&self.name, self.value.to::<String>().context(|| "Argument 'value'")?);
        let config = match &self.config {
            Some(config) => config.into(),
            None => cx.query("sysctl.default_config", Args::new())?,
        };
        let is_right = |it: &Value| it.to_string().split_whitespace().eq(value.split_whitespace());
        let stored = cx.query("sysctl.show", Args::new().with("config_file", &config))?;
        let is_live = is_right(&cx.query("sysctl.get", Args::new().arg(name))?);
        let preview = match (stored.get(name).map(is_right), is_live) {
            (Some(true), true) => {
                return Ok(Plan::satisfied(format!(
                    "Sysctl value {name} = {value} is already set"
                )));
            }
            (Some(_), _) => format!("Sysctl option {name} would be changed to {value}"),
            (None, false) => format!("Sysctl option {name} set to be changed to {value}"),
            (None, true) => format!(
                "Sysctl value is currently set on the running system but not in a config file. \
                 Sysctl option {name} set to be changed to {value} in config file."
            ),
        };
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let persisted =
                cx.call("sysctl.persist", Args::new().arg(name).arg(&value).arg(config));
            persisted.context(|| format!("Failed to set {name} to {value}"))?;
            let comment = format!("Updated sysctl value {name} = {value}");
            Ok(Outcome::success(comment).with_changes(map! { name => &self.value }))
        }))
    }
}

#[derive(Args)]
struct Modules {
    /// The module, unless `mods` lists some.
    name: String,
    /// The same goes for every boot.
    persist: bool,
    /// Modules in place of `name`.
    mods: Option<Vec<String>>,
}

impl Modules {
    fn names(&self) -> Vec<&str> {
        self.mods.as_ref().map_or(vec![&self.name], |all| all.iter().map(String::as_str).collect())
    }

    /// Whether `kmod.mod_list` has it among the loaded modules, or among those for boot.
    fn is_listed(cx: &Probe, module: &str, for_boot: bool) -> Result<bool> {
        let listed: Vec<String> = cx.query("kmod.mod_list", Args::new().arg(for_boot))?.to()?;
        Ok(listed.contains(&module.split(' ').next().unwrap_or_default().replace('-', "_")))
    }
}

/// `Kernel module a is …` or `Kernel modules a, b are …`.
fn sentence(modules: &[&str], what: &str) -> Option<String> {
    match modules {
        [] => None,
        [module] => Some(format!("Kernel module {module} is {what}")),
        _ => Some(format!("Kernel modules {} are {what}", modules.join(", "))),
    }
}

/// Loads or removes each module, and goes on after a failure.
fn each(cx: &Ctx, modules: &[&str], verb: &str, done: &str, more: &Args) -> Outcome {
    let (mut outcome, mut succeeded, mut lines) = (Outcome::default(), Vec::new(), Vec::new());
    for module in modules {
        match cx.call(&format!("kmod.{verb}"), more.clone().arg(*module)) {
            Ok(changed) => {
                let changed = changed.as_list().unwrap_or_default().iter();
                outcome.changes.extend(changed.map(|name| (name, done.to_lowercase())));
                succeeded.push(*module);
            }
            Err(error) => lines.push(format!("Failed to {verb} kernel module {module}: {error}")),
        }
    }
    outcome.result = Some(lines.is_empty());
    if !succeeded.is_empty() {
        let plural = if succeeded.len() > 1 { "s" } else { "" };
        lines.insert(0, format!("{done} kernel module{plural} {}", succeeded.join(", ")));
    }
    Outcome { comment: lines.join("\n"), ..outcome }
}

/// Makes sure that kernel modules are loaded.
#[derive(Args)]
#[args(state = "kmod.present")]
struct Loaded {
    #[flatten]
    modules: Modules,
}

impl State for Loaded {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (persist, mut present, mut missing) = (self.modules.persist, Vec::new(), Vec::new());
        for module in self.modules.names() {
            let is_loaded = cx.query("kmod.is_loaded", Args::new().arg(module))?.is_truthy();
            let is_done = is_loaded && (!persist || Modules::is_listed(cx, module, true)?);
            if is_done { &mut present } else { &mut missing }.push(module);
        }
        let already = sentence(&present, "already present");
        let Some(pending) = sentence(&missing, "set to be loaded") else {
            return Ok(Plan::satisfied(already.unwrap_or_default()));
        };
        let already = already.map(|line| line + "\n").unwrap_or_default();
        Ok(Plan::change(Outcome::pending(format!("{already}{pending}")), move |cx| {
            let outcome =
                each(cx, &missing, "load", "Loaded", &Args::new().with("persist", persist));
            Ok(Outcome { comment: already + &outcome.comment, ..outcome })
        }))
    }
}

/// Makes sure that kernel modules are not loaded.
#[derive(Args)]
#[args(state = "kmod.absent")]
struct Unloaded {
    #[flatten]
    modules: Modules,
    /// With `persist`, comments a module's line out and does not delete it.
    #[default(true)]
    comment: bool,
}

impl State for Unloaded {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (persist, names, mut present) =
            (self.modules.persist, self.modules.names(), Vec::new());
        for module in &names {
            if Modules::is_listed(cx, module, false)?
                || (persist && Modules::is_listed(cx, module, true)?)
            {
                present.push(*module);
            }
        }
        let Some(pending) = sentence(&present, "set to be removed") else {
            return Ok(Plan::satisfied(sentence(&names, "already removed").unwrap_or_default()));
        };
        Ok(Plan::change(Outcome::pending(pending), move |cx| {
            let more = Args::new().with("persist", persist).with("comment", self.comment);
            Ok(each(cx, &present, "remove", "Removed", &more))
        }))
    }
}
