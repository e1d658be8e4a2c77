//! Merging nested maps, by each of Salt's strategies.

use crate::{Map, Tree, Value};

/// How two maps are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Strategy {
    /// Maps are merged at every depth; otherwise the later value wins.
    #[default]
    Recurse,
    /// The later map's top-level entries replace the earlier one's.
    Overwrite,
    /// A key in both gets a list of both values. Keys of the later map alone are dropped.
    List,
    /// Top-level entries are combined; below them the later value wins.
    Aggregate,
    /// As `Recurse`, but lists are never merged. Pillar reads it as "do not merge environments".
    None,
}

impl Strategy {
    /// The strategy of that name, where `smart` depends on the `renderer` setting. Salt warns about
    /// an unknown name, and then merges as [`Strategy::None`] does.
    pub fn named(name: &str, renderer: &str) -> Option<Self> {
        let yamlex =
            renderer.rsplit('|').next() == Some("yamlex") || renderer.starts_with("yamlex_");
        Some(match name {
            "smart" if yamlex => Self::Aggregate,
            "smart" | "recurse" => Self::Recurse,
            "overwrite" => Self::Overwrite,
            "list" => Self::List,
            "aggregate" => Self::Aggregate,
            "none" => Self::None,
            _ => return Option::None,
        })
    }
}

/// Writes `source` into `dest`, recursing where both hold a map. With `merge_lists`, a list gains
/// the items that it lacks. Nothing happens unless both are maps.
pub fn update<T: Tree>(dest: &mut T, source: &T, merge_lists: bool) {
    for (key, new) in source.entries().unwrap_or_default() {
        let (was_map, was_list) =
            dest.entry(&key).map_or((false, false), |old| (old.is_map(), old.is_list()));
        if was_map && new.is_map() {
            dest.modify(&key, |old| update(old, &new, merge_lists));
        } else if merge_lists && was_list && new.is_list() {
            dest.modify(&key, |old| *old = union(&old.deep_copy(), &new));
        } else {
            dest.set(key, new);
        }
    }
}

/// A new map made of `base` and `over`.
pub fn merge<T: Tree>(base: &T, over: &T, strategy: Strategy, merge_lists: bool) -> T {
    let mut merged = base.deep_copy();
    merge_into(&mut merged, over, strategy, merge_lists);
    merged
}

/// [`update`] for maps.
pub fn update_map(dest: &mut Map, source: &Map, merge_lists: bool) {
    merge_map(dest, source, Strategy::Recurse, merge_lists);
}

/// [`merge`] for maps, in place.
pub fn merge_map(dest: &mut Map, over: &Map, strategy: Strategy, merge_lists: bool) {
    let mut merged = Value::Map(std::mem::take(dest));
    merge_into(&mut merged, &over.into(), strategy, merge_lists);
    if let Value::Map(merged) = merged {
        *dest = merged;
    }
}

fn merge_into<T: Tree>(dest: &mut T, over: &T, strategy: Strategy, merge_lists: bool) {
    match strategy {
        Strategy::Recurse => update(dest, over, merge_lists),
        Strategy::None => update(dest, over, false),
        Strategy::Overwrite | Strategy::Aggregate => {
            for (key, value) in over.entries().unwrap_or_default() {
                dest.set(key, value);
            }
        }
        Strategy::List => {
            let paired = |(key, old): (Value, T)| match over.entry(&key) {
                Some(new) => (key, T::new_list(vec![old, new])),
                None => (key, old),
            };
            *dest = T::new_map(dest.entries().into_iter().flatten().map(paired).collect());
        }
    }
}

fn union<T: Tree>(old: &T, new: &T) -> T {
    let mut items = old.items().unwrap_or_default();
    let mut added = new.items().unwrap_or_default();
    added.retain(|item| !items.iter().any(|known| known.equals(item)));
    items.append(&mut added);
    T::new_list(items)
}

#[cfg(test)]
mod tests {
    use super::{Strategy, merge};
    use crate::yaml::load;

    #[test]
    fn each_strategy() {
        let base = load("{a: {x: 1, l: [1, 2]}, b: 1}").unwrap();
        let over = load("{a: {y: 2, l: [2, 3, 3]}, c: 3}").unwrap();
        for (name, lists, expected) in [
            ("smart", false, "{'a': {'x': 1, 'l': [2, 3, 3], 'y': 2}, 'b': 1, 'c': 3}"),
            ("recurse", true, "{'a': {'x': 1, 'l': [1, 2, 3, 3], 'y': 2}, 'b': 1, 'c': 3}"),
            ("none", true, "{'a': {'x': 1, 'l': [2, 3, 3], 'y': 2}, 'b': 1, 'c': 3}"),
            ("overwrite", true, "{'a': {'y': 2, 'l': [2, 3, 3]}, 'b': 1, 'c': 3}"),
            ("aggregate", false, "{'a': {'y': 2, 'l': [2, 3, 3]}, 'b': 1, 'c': 3}"),
            ("list", false, "{'a': [{'x': 1, 'l': [1, 2]}, {'y': 2, 'l': [2, 3, 3]}], 'b': 1}"),
        ] {
            let strategy = Strategy::named(name, "jinja|yaml").unwrap();
            assert_eq!(merge(&base, &over, strategy, lists).to_string(), expected, "{name}");
        }
    }
}
