//! Following a path such as `a:b:0` into nested data.

use crate::{Map, Tree, Value, argument};

/// What separates the keys of a path unless the user says otherwise.
pub const DELIMITER: &str = ":";

/// What `path` leads to. In a list, a key finds the first map that has it, and else counts as an
/// index. In a map, a key that is not there as text is tried as YAML, so `80` finds the number.
pub fn traverse<T: Tree>(data: &T, path: &str, delimiter: &str) -> Option<T> {
    if delimiter.is_empty() {
        return step(data, &path.into());
    }
    traverse_keys(data, path.split(delimiter).map(Value::from))
}

/// [`traverse`] with a path that is already split.
pub fn traverse_keys<T: Tree>(data: &T, keys: impl IntoIterator<Item = Value>) -> Option<T> {
    keys.into_iter().try_fold(data.clone(), |data, key| step(&data, &key))
}

/// [`traverse`] from a map.
pub fn in_map(data: &Map, path: &str, delimiter: &str) -> Option<Value> {
    traverse(&Value::from(data), path, delimiter)
}

fn step<T: Tree>(data: &T, key: &Value) -> Option<T> {
    if data.is_map() {
        return data.entry(key).or_else(|| data.entry(&argument::parse(key.as_str()?)));
    }
    let items = data.items()?;
    let index = key.as_int().or_else(|| key.as_str()?.trim().parse().ok());
    let key = index.map_or_else(|| key.clone(), Value::Int);
    items.iter().find_map(|item| item.entry(&key)).or_else(|| {
        let index = index.map(|at| if at < 0 { at + items.len() as i128 } else { at })?;
        items.get(usize::try_from(index).ok()?).cloned()
    })
}

#[cfg(test)]
mod tests {
    use crate::{Value, yaml};

    #[test]
    fn follows_maps_lists_and_typed_keys() {
        let data = yaml::load("{a: {b: [x, {c: 1}, {0: zero}], 80: web, true: t}, l: [p, q]}");
        let data = data.unwrap();
        for (path, expected) in [
            ("a:b:c", Some(Value::from(1))),
            ("a:b:0", Some("zero".into())),
            ("a:80", Some("web".into())),
            ("a:yes", Some("t".into())),
            ("l:-1", Some("q".into())),
            ("l:2", None),
            ("l:-3", None),
            ("l:0:0", None),
            ("", None),
        ] {
            assert_eq!(super::traverse(&data, path, ":"), expected, "{path}");
        }
    }
}
