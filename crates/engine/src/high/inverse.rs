//! The `_in` requisites and `use`: arguments that one state writes into another.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use value::{Value, list, map};

use super::exclude::Excluded;
use super::extend::{ByArgument, cannot_extend};
use super::{Block, Declaration, High, entry};
use crate::keywords::INVERSE_REQUISITES;
use crate::{Problems, Remote};

/// What `use` leaves with its owner, besides the `_in` requisites.
const NOT_SHARED: &[&str] = &[
    "name",
    "names",
    "onchanges",
    "onfail",
    "onfail_stop",
    "prereq",
    "require",
    "use",
    "use_in",
    "watch",
];

/// A block, by the positions of its declaration and of itself.
type Address = (usize, usize);

/// One target that a state lists under `keyword`.
struct Reference<'a> {
    from: Address,
    keyword: &'a str,
    target: Value,
}

struct Resolver<'a> {
    high: &'a High,
    by_argument: ByArgument,
    by_sls: OnceCell<HashMap<&'a str, Vec<Address>>>,
    /// The IDs that some `_in` requisite has reached.
    reached: HashSet<usize>,
    /// Made together at the end, so that `use` copies only what a state itself declares.
    additions: Vec<(Address, Addition)>,
}

enum Addition {
    Argument(Value),
    /// One more under a requisite's keyword. There can be thousands, so each is kept bare.
    Target(&'static str, Value),
}

pub fn apply(high: &mut High, excluded: &Excluded, disabled: &[String], problems: &mut Problems) {
    let mut resolver = Resolver {
        high,
        by_argument: ByArgument::default(),
        by_sls: OnceCell::new(),
        reached: HashSet::default(),
        additions: Vec::new(),
    };
    for (position, (id, declaration)) in high.declarations.iter().enumerate() {
        for (index, block) in declaration.blocks.iter().enumerate() {
            for reference in references((position, index), block) {
                if !excluded.covers(id, declaration)
                    && !disabled.iter().any(|it| it == reference.keyword)
                {
                    resolver.follow(&reference, problems);
                }
            }
        }
    }
    for ((position, index), addition) in resolver.additions {
        let block = &mut high.declarations[position].blocks[index];
        match addition {
            Addition::Argument(argument) => block.merge(&argument),
            Addition::Target(keyword, target) => {
                block.merge(&map! { keyword => list![target] }.into())
            }
        }
    }
}

fn direct_form(keyword: &str) -> Option<&'static str> {
    INVERSE_REQUISITES.iter().find(|(inverse, _)| *inverse == keyword).map(|(_, direct)| *direct)
}

fn references(from: Address, block: &Block) -> impl Iterator<Item = Reference<'_>> {
    let relevant = |keyword| matches!(keyword, "use" | "use_in") || direct_form(keyword).is_some();
    block.entries().filter(move |(keyword, _)| relevant(keyword)).flat_map(
        move |(keyword, body)| {
            let targets = match body {
                Value::Map(targets) => {
                    targets.iter().map(|(k, v)| map! { k => v }.into()).collect()
                }
                Value::List(targets) | Value::Tuple(targets) => targets.to_vec(),
                Value::Null => Vec::new(),
                // A bare value means nothing to Salt; as a list within the list it is reported.
                _ => vec![list![body]],
            };
            // The check of shapes refuses a remote one.
            let local = targets.into_iter().filter(|it: &Value| Remote::written(it).is_none());
            local.map(move |target| Reference { from, keyword, target })
        },
    )
}

impl<'a> Resolver<'a> {
    fn at(&self, (position, index): Address) -> (&'a Arc<str>, &'a Declaration, &'a Block) {
        let (id, declaration) =
            self.high.declarations.get_index(position).expect("addresses come from this map");
        (id, declaration, &declaration.blocks[index])
    }

    fn follow(&mut self, reference: &Reference<'_>, problems: &mut Problems) {
        let (id, _, block) = self.at(reference.from);
        let targets = self.targets(reference);
        if targets.is_empty() {
            self.report(reference, problems);
        }
        for target in targets {
            match direct_form(reference.keyword) {
                Some(direct) => {
                    let back = map! { block.module.clone() => id.clone() };
                    self.additions.push((target, Addition::Target(direct, back.into())));
                    self.reached.insert(target.0);
                }
                None if reference.keyword == "use" => self.share(target, reference.from),
                None => self.share(reference.from, target),
            }
        }
    }

    fn targets(&self, reference: &Reference<'_>) -> Vec<Address> {
        let declarations = &self.high.declarations;
        let within = |position: usize, module: &str| {
            declarations[position].position(module).map(|index| (position, index))
        };
        if let Some(name) = reference.target.as_str() {
            let by_id = declarations.get_full(name).filter(|(_, _, it)| !it.blocks.is_empty());
            let by_name = || {
                let (position, module) = self.by_argument.named(self.high, name)?;
                within(position, &module)
            };
            return by_id
                .map(|(position, ..)| (position, 0))
                .or_else(by_name)
                .into_iter()
                .collect();
        }
        let Some((module, Value::Str(name))) = entry(&reference.target) else { return Vec::new() };
        if module == "sls" {
            return self.by_sls().get(&**name).cloned().unwrap_or_default();
        }
        if let Some(found) = declarations.get_index_of(name).and_then(|it| within(it, module)) {
            return vec![found];
        }
        let positions = match direct_form(reference.keyword) {
            Some(_) => self.by_argument.only(self.high, module, name).into_iter().collect(),
            None => self.by_argument.all(self.high, module, name),
        };
        positions.into_iter().filter_map(|position| within(position, module)).collect()
    }

    fn by_sls(&self) -> &HashMap<&'a str, Vec<Address>> {
        self.by_sls.get_or_init(|| {
            let mut by_sls = HashMap::<_, Vec<_>>::default();
            for (position, declaration) in self.high.declarations.values().enumerate() {
                let blocks = (0..declaration.blocks.len()).map(|index| (position, index));
                by_sls.entry(declaration.sls_name()).or_default().extend(blocks);
            }
            by_sls
        })
    }

    /// Gives `to` the arguments of `from` that it does not set itself.
    fn share(&mut self, from: Address, to: Address) {
        let ((_, _, giver), (_, _, taker)) = (self.at(from), self.at(to));
        let shared = giver.arguments.iter().filter(|argument| {
            entry(argument).is_some_and(|(name, _)| {
                !NOT_SHARED.contains(&name) && direct_form(name).is_none() && !taker.has(name)
            })
        });
        self.additions.extend(shared.map(|argument| (to, Addition::Argument(argument.clone()))));
    }

    /// Salt passes over some targets that lead nowhere. Working trees have those, so they get a
    /// warning and not an error.
    fn report(&self, Reference { from, keyword, target }: &Reference<'_>, problems: &mut Problems) {
        let (id, declaration, block) = self.at(*from);
        let (sls, locate) = (declaration.sls_name(), || block.origin.item(target));
        let reached = |name: &str| {
            self.high.declarations.get_index_of(name).is_some_and(|it| self.reached.contains(&it))
        };
        match (direct_form(keyword), entry(target)) {
            (direct, Some((module, name))) if module.contains('.') => {
                let message = format!(
                    "Invalid requisite in {}: {module} for {name}, in SLS '{sls}'. Requisites must \
                     not contain dots, did you mean '{}'?",
                    direct.unwrap_or("use"),
                    module.split('.').next().unwrap_or_default(),
                );
                problems.error(message, |error| error.at(locate()));
            }
            (Some(_), Some((module, name))) if module != "sls" && !reached(&name.to_string()) => {
                let name = name.to_string();
                cannot_extend(self.high, &name, declaration, problems, |error| {
                    match self.high.declarations.get(name.as_str()).and_then(|it| it.blocks.first())
                    {
                        Some(it) => {
                            error.with_hint(format!("did you mean '{}: {name}'?", it.module))
                        }
                        None => error,
                    }
                    .at(locate())
                });
            }
            (_, written) => {
                let message = format!(
                    "The {keyword} target {target:?} of state '{id}' in SLS '{sls}' matches no \
                     state, and has no effect"
                );
                let name = written.map_or(target, |(_, name)| name).to_string();
                let ids = self.high.declarations.keys();
                problems.warning(message, |warning| warning.at(locate()).suggesting(&name, ids));
            }
        }
    }
}
