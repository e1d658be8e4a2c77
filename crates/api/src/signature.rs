//! What a function takes, as declared once for binding, `sys.doc` and the reference.

use value::Value;

#[derive(Debug, Clone, Copy)]
pub struct Signature {
    /// The full name, such as `file.managed`.
    pub name: &'static str,
    pub doc: &'static str,
    pub params: &'static [Param],
    /// Salt takes `**kwargs` here, so trees pass strays: one is a warning and not an error.
    pub open: bool,
    /// It was declared on a [`Probe`](crate::Probe), so it cannot write.
    pub read_only: bool,
    /// It is quick and harmless enough to answer inside the minion daemon.
    pub inline: bool,
    /// The outputter that suits its result.
    pub outputter: Option<&'static str>,
}

#[derive(Debug, Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub doc: &'static str,
    pub kind: ParamKind,
}

#[derive(Debug, Clone, Copy)]
pub enum ParamKind {
    Required,
    Optional {
        default: fn() -> Value,
    },
    /// Optional, with a default that was not known at compile time.
    Defaulted(&'static Value),
    /// Python's `*args`.
    Rest,
    /// Python's `**kwargs`.
    Keywords,
    /// Parameters shared with other functions.
    Group(&'static [Param]),
    /// Salt has it and we lack it: switching it on is an error.
    Unsupported,
    /// Salt takes it and does nothing with it on Linux, and neither do we.
    Inert,
}

impl Param {
    /// Whether a keyword argument can set it.
    pub fn takes_a_name(&self) -> bool {
        !matches!(self.kind, ParamKind::Rest | ParamKind::Keywords | ParamKind::Group(_))
    }
}

impl Signature {
    /// `file` for `file.managed`.
    pub fn module(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(module, _)| module)
    }

    /// How it is called, as in `grains.get(key, default='', delimiter=':')`.
    pub fn usage(&self) -> String {
        let shown = |param: &Param| match param.kind {
            ParamKind::Required => Some(param.name.to_string()),
            ParamKind::Optional { default } => Some(format!("{}={:?}", param.name, default())),
            ParamKind::Defaulted(default) => Some(format!("{}={default:?}", param.name)),
            ParamKind::Rest => Some(format!("*{}", param.name)),
            ParamKind::Keywords => Some("**kwargs".into()),
            _ => None,
        };
        let params: Vec<_> = self.parameters().into_iter().filter_map(shown).collect();
        format!("{}({})", self.name, params.join(", "))
    }

    /// Its usage, its description and those of its parameters.
    pub fn manual(&self) -> String {
        let described = self.parameters().into_iter().filter(|param| !param.doc.is_empty());
        let arguments =
            described.map(|it| format!("\n{}\n    {}\n", it.name, it.doc.replace('\n', "\n    ")));
        format!("{}\n\n{}\n{}", self.usage(), self.doc, arguments.collect::<String>())
    }

    /// The parameters in order, with groups opened.
    pub fn parameters(&self) -> Vec<&'static Param> {
        fn open(params: &'static [Param], all: &mut Vec<&'static Param>) {
            all.reserve(params.len());
            for param in params {
                match param.kind {
                    ParamKind::Group(group) => open(group, all),
                    _ => all.push(param),
                }
            }
        }
        let mut all = Vec::new();
        open(self.params, &mut all);
        all
    }

    /// The parameter that a keyword argument of this name would set.
    pub fn parameter(&self, name: &str) -> Option<&'static Param> {
        fn find(params: &'static [Param], name: &str) -> Option<&'static Param> {
            params.iter().find_map(|param| match param.kind {
                ParamKind::Group(group) => find(group, name),
                _ => (param.name == name && param.takes_a_name()).then_some(param),
            })
        }
        find(self.params, name)
    }

    /// Whether it makes use of keyword arguments of any name.
    pub fn takes_any_keyword(&self) -> bool {
        self.parameters().iter().any(|param| matches!(param.kind, ParamKind::Keywords))
    }

    /// The parameter that a mistyped name is nearest to.
    pub fn nearest_parameter(&self, typed: &str) -> Option<&'static str> {
        crate::nearest(typed, self.parameters().iter().map(|param| param.name))
    }
}
