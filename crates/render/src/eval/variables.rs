//! The variables that Salt gives every template.

use api::Template;
use value::{Map, Value, map};

use super::{Functions, Purpose, Scope, Vm};
use crate::fault::Res;
use crate::globals;
use crate::obj::{Dict, Obj, Undefined};
use crate::source::folder_of;
use crate::syntax::Name;

/// The names that are looked up only when a template uses them.
const PROVIDED: &[&str] = &["salt", "grains", "pillar", "opts"];

impl Vm {
    pub fn variable(&self, name: &Name, scope: &Scope) -> Res<Obj> {
        if let Some(found) = scope.get(name) {
            return Ok(found);
        }
        Ok(match &**name {
            "salt" => Obj::object(Functions::all(&self.cx)),
            "grains" => self.data.variables.grains.clone().into(),
            "pillar" => self.data.pillar(&self.cx)?,
            "opts" => self.data.variables.opts(&self.cx),
            "proxy" => Dict::default().into(),
            "self" => Obj::object(super::Blocks),
            _ => globals::find(name, scope)
                .unwrap_or_else(|| Undefined::variable(name, self.is_strict())),
        })
    }

    /// Every name that a template can use here.
    pub fn variable_names(&self, scope: &Scope) -> Vec<Name> {
        let built_in = PROVIDED.iter().copied().chain(globals::names());
        scope.names().into_iter().chain(built_in.map(Name::from)).collect()
    }
}

/// The caller's variables, and those that follow from the template's name.
pub fn given(template: &Template<'_>, purpose: Purpose) -> Map {
    let mut variables = map! { "saltenv" => template.saltenv };
    if template.sls.is_some() || purpose == Purpose::Pipe {
        let sls = template.sls.unwrap_or_default();
        variables.insert("sls", sls);
        variables.extend(file_variables(template, sls));
    } else if let Some(sls) = template.context.get_str("sls") {
        variables.extend(folder_variables(sls.replace('.', "/").trim_end_matches('/')));
    }
    variables.extend(&template.context);
    variables
}

fn file_variables(template: &Template<'_>, sls: &str) -> Map {
    let base_name = template.name.rsplit('/').next().unwrap_or_default();
    let file = if sls.is_empty() { base_name } else { template.name };
    let folder = folder_of(file);
    let mut variables = map! {
        "tplpath" => template.path.map_or_else(|| template.name.into(), Value::from),
        "tplfile" => file,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => folder.replace('/', "."),
    };
    variables.extend(folder_variables(folder));
    variables
}

fn folder_variables(folder: &str) -> Map {
    map! {
        "slspath" => folder,
        "slsdotpath" => folder.replace('/', "."),
        "slscolonpath" => folder.replace('/', ":"),
        "sls_path" => folder.replace('/', "_"),
    }
}
