//! `publisher_acl_blacklist`, which comes before every rule and binds root too.

use api::{Args, Context, Result, bail};
use value::{Map, OneOrMany};

use super::{Denial, Principal, name_matches};

pub struct Blacklist {
    users: Vec<String>,
    modules: Vec<String>,
}

impl Blacklist {
    /// A mistake here would let through what was meant to be stopped, so it stops the start.
    pub fn parse(setting: &Map) -> Result<Self> {
        const PLACE: &str = "setting 'publisher_acl_blacklist'";
        if let Some(other) = setting.keys().find(|key| **key != "users" && **key != "modules") {
            bail!("{PLACE}: it takes 'users' and 'modules', and not '{other}'");
        }
        let list = |name: &str| {
            let listed = setting.get(name).cloned().unwrap_or_default().to::<OneOrMany<String>>();
            listed.map(|it| it.0).context(|| format!("{PLACE}: '{name}'"))
        };
        Ok(Self { users: list("users")?, modules: list("modules")? })
    }

    pub fn check(&self, sender: &Principal, calls: &[(String, Args)]) -> Result<(), Denial> {
        let refuse = |list: &[String], part: &str, name: &str| {
            let Some(entry) = list.iter().find(|it| name_matches(it, name)) else { return Ok(()) };
            let cause = format!("{name} matches '{entry}' in publisher_acl_blacklist:{part}.");
            Err(Denial::unauthorized(cause))
        };
        refuse(&self.users, "users", sender.name())?;
        calls.iter().try_for_each(|(fun, _)| refuse(&self.modules, "modules", fun))
    }
}
