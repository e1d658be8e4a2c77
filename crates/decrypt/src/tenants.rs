//! The setting `tenants`: which minions may use which keys and Vault paths.

use std::path::PathBuf;

use api::{Context, Result, bail};
use config::Config;
use pattern::glob;
use target::{Options, Target};
use value::{FromValue, Map, OneOrMany, Value};

const KEYS: [&str; 4] = ["minions", "vault_paths", "gpg_keydir", "age_key_file"];

pub struct Tenant {
    pub name: String,
    pub gpg_keydir: Option<PathBuf>,
    pub age_key_file: Option<PathBuf>,
    vault_paths: Vec<String>,
}

/// The tenants as one minion sees them.
pub struct Tenancy {
    pub own: Vec<Tenant>,
    /// Whether any tenant has Vault paths, so that a minion may read only those of its own.
    pub binds_vault: bool,
    id: String,
}

impl Tenancy {
    /// For the minion that the `id` setting names. A mistake in any tenant is an error.
    pub fn of(config: &Config) -> Result<Self> {
        let mut tenancy =
            Self { own: Vec::new(), binds_vault: false, id: config.common.id.clone() };
        for (name, settings) in &config.secrets.tenants {
            let place = || format!("setting 'tenants', '{name}'");
            let (tenant, is_member) = read(config, name, settings).context(place)?;
            tenancy.binds_vault |= !tenant.vault_paths.is_empty();
            tenancy.own.extend(is_member.then_some(tenant));
        }
        Ok(tenancy)
    }

    /// `path` has no empty, `.` or `..` parts.
    pub fn may_read(&self, path: &str) -> bool {
        let mut patterns = self.own.iter().flat_map(|tenant| &tenant.vault_paths);
        let for_this_minion =
            |pattern: &String| pattern.replace("{minion}", &glob::escape(&self.id));
        !self.binds_vault || patterns.any(|pattern| glob::matches(&for_this_minion(pattern), path))
    }
}

fn read(config: &Config, name: &Value, settings: &Value) -> Result<(Tenant, bool)> {
    let settings: Map = settings.to()?;
    if let Some(stray) = settings.keys().find(|key| !KEYS.iter().any(|known| *key == known)) {
        bail!("'{stray}' is not one of {}", KEYS.join(", "));
    }
    let mut is_member = false;
    for minions in field::<OneOrMany<String>>(&settings, "minions")?.iter() {
        is_member |= includes(config, minions)?;
    }
    let tenant = Tenant {
        name: name.to_string(),
        gpg_keydir: field(&settings, "gpg_keydir")?,
        age_key_file: field(&settings, "age_key_file")?,
        vault_paths: field::<OneOrMany<String>>(&settings, "vault_paths")?.0,
    };
    Ok((tenant, is_member))
}

fn field<T: FromValue>(settings: &Map, name: &str) -> Result<T> {
    Value::from(settings.get(name)).to().context(|| format!("'{name}'"))
}

/// Pillar is no safer than grains, since its top file may match on them.
fn includes(config: &Config, minions: &str) -> Result<bool> {
    let options = Options { delimiter: None, nodegroups: Some(&config.common.nodegroups) };
    let target = Target::parse(&minions.into(), "compound", &options)?;
    let by_id = target.by_id(&config.common.id);
    by_id.filter(|_| !target.needs_grains() && !target.needs_pillar()).context(|| {
        format!("'{minions}' goes by grains, pillar or addresses, which a minion can choose itself")
    })
}

#[cfg(test)]
mod tests {
    use config::Role;

    use super::*;

    fn tenancy(id: &str, tenants: &str) -> Result<Tenancy> {
        let groups = "nodegroups: {a: 'L@a1,a2', role: 'G@role:a'}";
        let settings = value::yaml::load(&format!("id: '{id}'\n{groups}\ntenants: {tenants}"));
        Tenancy::of(&Config::defaults(Role::Master).with(&settings.unwrap().to().unwrap()).unwrap())
    }

    #[test]
    fn a_minion_reads_only_the_paths_of_its_tenants() {
        let tenants = "{a: {minions: N@a, vault_paths: kv/a/*}, all: {minions: '*', vault_paths: ['kv/{minion}']}}";
        let readable = |id| {
            let tenancy = tenancy(id, tenants).unwrap();
            ["kv/a/db", "kv/b/db", "kv/a1"].map(|path| tenancy.may_read(path))
        };
        assert_eq!(readable("a1"), [true, false, true]);
        assert_eq!(readable("b1"), [false; 3]);
        assert_eq!(readable("*"), [false; 3]);
    }

    #[test]
    fn what_a_minion_says_of_itself_cannot_make_it_a_member() {
        for minions in ["G@role:a", "a* or I@team:a", "N@role", "S@10.0.0.0/8"] {
            let error = tenancy("a1", &format!("{{a: {{minions: '{minions}'}}}}")).err().unwrap();
            assert!(error.to_string().ends_with("which a minion can choose itself"), "{error}");
        }
    }
}
