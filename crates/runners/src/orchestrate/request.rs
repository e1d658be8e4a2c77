//! What an orchestration is asked to do, which is what a resumed one inherits.

use api::{Args, Result, bail};
use value::{Map, OneOrMany, Value, map, merge};

#[derive(Clone, Default)]
pub struct Request {
    pub mods: Value,
    pub saltenv: String,
    pub exclude: Value,
    pub pillar: Option<Map>,
    pub pillarenv: Option<String>,
    pub parallel: Option<bool>,
    pub teardown: Option<bool>,
}

impl Request {
    pub fn to_map(&self) -> Map {
        let mut map = self.inputs().named;
        map.extend(map! { "mods" => &self.mods, "exclude" => &self.exclude });
        map.extend(map! { "parallel" => self.parallel, "teardown" => self.teardown });
        map
    }

    pub fn from_map(map: &Map) -> Result<Self> {
        let field = |name| map.get(name).cloned().unwrap_or_default();
        Ok(Self {
            mods: field("mods"),
            saltenv: field("saltenv").to()?,
            exclude: field("exclude"),
            pillar: field("pillar").to()?,
            pillarenv: field("pillarenv").to()?,
            parallel: field("parallel").to()?,
            teardown: field("teardown").to()?,
        })
    }

    /// What the steps are rendered and run with.
    pub fn inputs(&self) -> Args {
        let args = Args::new().with("saltenv", &self.saltenv).with("pillar", self.pillar.as_ref());
        args.with("pillarenv", self.pillarenv.as_ref())
    }

    /// The arguments of `state.sls`.
    pub fn args(&self) -> Args {
        self.inputs().arg(&self.mods).with("exclude", &self.exclude)
    }

    pub fn names(&self) -> Vec<String> {
        split(&self.mods.to().unwrap_or_default())
    }

    /// `original`, with what this request may change in it.
    pub fn over(self, mut original: Self) -> Result<Self> {
        if self.mods.is_truthy() && self.names() != original.names() {
            bail!("it ran {}, not {}", original.names().join(","), self.names().join(","));
        }
        // `base` is also what the argument holds when it is not given.
        if self.saltenv != "base" && self.saltenv != original.saltenv {
            bail!("it ran with saltenv={}", original.saltenv);
        }
        if self.teardown.is_some_and(|it| it != original.is_teardown()) {
            bail!("it ran with teardown={}", Value::from(original.is_teardown()));
        }
        if let Some(pillar) = &self.pillar {
            merge::update_map(original.pillar.get_or_insert_default(), pillar, false);
        }
        Ok(Self {
            exclude: if self.exclude.is_null() { original.exclude.clone() } else { self.exclude },
            pillarenv: self.pillarenv.or(original.pillarenv.clone()),
            parallel: self.parallel.or(original.parallel),
            ..original
        })
    }

    pub fn is_teardown(&self) -> bool {
        self.teardown == Some(true)
    }
}

/// The items of a list, or of text with commas between them.
pub fn split(written: &OneOrMany<String>) -> Vec<String> {
    let names = written.iter().flat_map(|names| names.split(',')).map(str::trim);
    names.filter(|name| !name.is_empty()).map(String::from).collect()
}
