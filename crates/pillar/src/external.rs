//! The sources in `ext_pillar`, which are entries of the registry.

use api::{Args, Diagnostic, Error, Kind, Lookup, Result};
use value::{Map, Value};

use crate::Compilation;

impl Compilation<'_> {
    /// Each source sees what those before it gave. One that fails is a pillar error, since states
    /// would otherwise run without data that they count on.
    pub(crate) fn merge_external_sources(&mut self, pillar: &mut Map) {
        let settings = self.cx.config().clone();
        for entry in &settings.pillar.ext_pillar {
            let Some(sources) = entry.as_map() else {
                let error = Diagnostic::error("The \"ext_pillar\" option is malformed");
                self.errors
                    .plain(error.with_hint(format!("write '{entry}' as '- NAME: ARGUMENTS'")));
                continue;
            };
            for (name, arguments) in sources {
                let name = name.to_string();
                if !settings.pillar.exclude_ext_pillar.contains(&name)
                    && let Err(error) = self.merge_source(pillar, &name, arguments)
                {
                    self.errors.external(&name, &error);
                }
            }
        }
    }

    fn merge_source(&mut self, pillar: &mut Map, name: &str, arguments: &Value) -> Result<()> {
        let cx = self.cx.with_pillar(pillar.clone());
        let source = match cx.registry().lookup(&cx, Kind::Pillar, &format!("{name}.ext_pillar")) {
            Lookup::Found(source) => source,
            Lookup::Unknown if name == "git" => return self.merge_repositories(pillar, arguments),
            Lookup::Unavailable { reason } => return Err(Error::new(reason)),
            Lookup::Unknown => {
                return Err(Error::new(format!("Sylvite does not have ext_pillar {name}")));
            }
        };
        let mut args = Args::new().arg(&cx.config().common.id).arg(&*pillar);
        match arguments {
            Value::Map(named) => args.named = named.clone(),
            Value::List(items) => args.positional.extend(items.iter().cloned()),
            single => args.positional.push(single.clone()),
        }
        let mut found = cx.invoke(&*source, args)?;
        if let Value::Tuple(pair) = found.clone()
            && let [Value::Map(edited), more] = &pair[..]
        {
            (*pillar, found) = (edited.clone(), more.clone());
        }
        // Ours know better which of their values are secrets.
        if !source.is_builtin() {
            cx.note_secret(name, &found);
        }
        if found.is_truthy() {
            let kind = found.type_name();
            let wrong = || Error::new(format!("it returned a {kind}, and not a dictionary"));
            self.merge(pillar, found.as_map().ok_or_else(wrong)?);
        }
        Ok(())
    }
}
