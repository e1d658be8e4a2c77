//! Switches the modules, sites and configuration snippets of Debian's Apache on and off.

use std::path::Path;

use api::{
    Args, Context, Ctx, Function, Module, Outcome, Plan, Probe, Result, State, bail, function,
};
use host::process::{Command, Output, operand};
use value::{Map, map};

#[rustfmt::skip]
pub const MODULE: Module = module("apache", &[
    A2DISCONF, A2DISMOD, A2DISSITE, A2ENCONF, A2ENMOD, A2ENSITE,
    CHECK_CONF_ENABLED, CHECK_MOD_ENABLED, CHECK_SITE_ENABLED,
]);
pub const CONF_STATES: Module = module("apache_conf", &[ConfOn::STATE, ConfOff::STATE]);
pub const MODULE_STATES: Module = module("apache_module", &[ModuleOn::STATE, ModuleOff::STATE]);
pub const SITE_STATES: Module = module("apache_site", &[SiteOn::STATE, SiteOff::STATE]);

const fn module(name: &'static str, functions: &'static [Function]) -> Module {
    Module::new(name, functions).available_if(|cx| host::survey::needs(cx, "a2enmod"))
}

#[derive(Clone, Copy)]
struct Kind {
    /// In states' comments.
    noun: &'static str,
    /// In functions' results; in lower case, the end of the programs' names.
    short: &'static str,
    folder: &'static str,
    suffix: &'static str,
}

const MOD: Kind = Kind { noun: "module", short: "Mod", folder: "mods", suffix: ".load" };
const SITE: Kind = Kind { noun: "site", short: "Site", folder: "sites", suffix: ".conf" };
const CONF: Kind = Kind { noun: "conf", short: "Conf", folder: "conf", suffix: ".conf" };

impl Kind {
    /// The name without a suffix. The programs would expand wildcards in it.
    fn stem(self, name: &str) -> Result<&str> {
        if operand("name", name)?.contains(['/', '*', '?', '[', ' ']) {
            bail!("{name:?} is not the name of an Apache {}", self.noun);
        }
        Ok(name.strip_suffix(self.suffix).or(name.strip_suffix(".conf")).unwrap_or(name))
    }

    fn is_enabled(self, name: &str) -> Result<bool> {
        let (Self { folder, suffix, .. }, stem) = (self, self.stem(name)?);
        let linked = |stem: &str| {
            Path::new(&format!("/etc/apache2/{folder}-enabled/{stem}{suffix}")).is_symlink()
        };
        Ok(linked(stem) || folder == "sites" && stem == "default" && linked("000-default"))
    }

    fn switch(self, cx: &Ctx, name: &str, on: bool) -> Result<Output> {
        let program = format!("a2{}{}", if on { "en" } else { "dis" }, self.short.to_lowercase());
        Command::new(program).arg(self.stem(name)?).run(cx)
    }

    fn report(self, cx: &Ctx, name: &str, on: bool) -> Result<Map> {
        let (output, short) = (self.switch(cx, name, on)?, self.short);
        let (verb, done) = if on { ("Enable", "enabled") } else { ("Disable", "disabled") };
        let missing = output.complaint().contains("does not exist");
        let status = if missing { "Not found" } else { output.check().map(|_| done)? };
        Ok(map! {
            "Name" => format!("Apache2 {verb} {short}"),
            short => name,
            "Status" => format!("{short} {name} {status}"),
        })
    }

    fn plan(self, name: &str, on: bool) -> Result<Plan<'_>> {
        let (noun, verb) = (self.noun, if on { "enable" } else { "disable" });
        if self.is_enabled(name)? == on {
            return Ok(Plan::satisfied(format!("{name} already {verb}d.")));
        }
        let changes = map! { "old" => (!on).then_some(name), "new" => on.then_some(name) };
        let preview = Outcome::pending(format!("Apache {noun} {name} is set to be {verb}d."));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            let switched = self.switch(cx, name, on).and_then(Output::check);
            switched.context(|| format!("Failed to {verb} {name} Apache {noun}"))?;
            Ok(Outcome::success("").with_changes(changes))
        }))
    }
}

/// Declares the function and the state that switch one kind of thing one way.
macro_rules! switch {
    ($doc:literal, $kind:ident, $on:literal, $function:ident($argument:literal) = $called:literal, $state:ident = $named:literal) => {
        #[doc = $doc]
        #[function($called)]
        fn $function(cx: &Ctx, #[name($argument)] name: String) -> Result<Map> {
            $kind.report(cx, &name, $on)
        }

        #[doc = $doc]
        #[derive(Args)]
        #[args(state = $named)]
        struct $state {
            /// Its name.
            name: String,
        }

        impl State for $state {
            fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
                $kind.plan(&self.name, $on)
            }
        }
    };
}

switch!(
    "Enables a module.",
    MOD,
    true,
    a2enmod("mod") = "apache.a2enmod",
    ModuleOn = "apache_module.enabled"
);
switch!(
    "Disables a module.",
    MOD,
    false,
    a2dismod("mod") = "apache.a2dismod",
    ModuleOff = "apache_module.disabled"
);
switch!(
    "Enables a site.",
    SITE,
    true,
    a2ensite("site") = "apache.a2ensite",
    SiteOn = "apache_site.enabled"
);
switch!(
    "Disables a site.",
    SITE,
    false,
    a2dissite("site") = "apache.a2dissite",
    SiteOff = "apache_site.disabled"
);
switch!(
    "Enables a configuration snippet.",
    CONF,
    true,
    a2enconf("conf") = "apache.a2enconf",
    ConfOn = "apache_conf.enabled"
);
switch!(
    "Disables a configuration snippet.",
    CONF,
    false,
    a2disconf("conf") = "apache.a2disconf",
    ConfOff = "apache_conf.disabled"
);

/// Returns whether a module is enabled.
#[function("apache.check_mod_enabled")]
fn check_mod_enabled(_cx: &Probe, r#mod: String) -> Result<bool> {
    MOD.is_enabled(&r#mod)
}

/// Returns whether a site is enabled.
#[function("apache.check_site_enabled")]
fn check_site_enabled(_cx: &Probe, site: String) -> Result<bool> {
    SITE.is_enabled(&site)
}

/// Returns whether a configuration snippet is enabled.
#[function("apache.check_conf_enabled")]
fn check_conf_enabled(_cx: &Probe, conf: String) -> Result<bool> {
    CONF.is_enabled(&conf)
}
