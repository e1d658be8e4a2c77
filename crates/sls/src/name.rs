//! SLS names that are relative to the file that includes them.

/// Resolves leading dots. `None` when they climb out of the tree.
pub fn absolute(include: &str, from: &str, from_is_init: bool) -> Option<String> {
    let rest = include.trim_start_matches('.');
    let levels = include.len() - rest.len();
    if levels == 0 {
        return Some(include.into());
    }
    let mut parts: Vec<_> = from.split('.').chain(from_is_init.then_some("init")).collect();
    parts.truncate(parts.len().checked_sub(levels)?);
    parts.push(rest);
    Some(parts.join("."))
}

#[cfg(test)]
mod tests {
    use super::absolute;

    #[test]
    fn dots_climb_from_the_including_file() {
        for (include, from, is_init, expected) in [
            ("x.y", "a.b", false, Some("x.y")),
            (".x", "a.b", false, Some("a.x")),
            (".x", "a.b", true, Some("a.b.x")),
            ("..x", "a.b", false, Some("x")),
            ("...x", "a.b", false, None),
        ] {
            assert_eq!(absolute(include, from, is_init).as_deref(), expected, "{include} {from}");
        }
    }
}
