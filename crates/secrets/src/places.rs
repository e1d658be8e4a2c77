//! Paths with placeholders, such as `secret/{tenant}/{minion}`.

use api::{Context, Probe, Result, bail};
use decrypt::tenants::Tenancy;
use value::{Map, Value, lookup};

/// One path for each value of a placeholder that has several, and none if one has no value.
pub fn expand(cx: &Probe, pattern: &str, pillar: &Map) -> Result<Vec<String>> {
    let tenants = Vec::from_iter(Tenancy::of(cx.config())?.own.into_iter().map(|it| it.name));
    fill(pattern, &|field| match field {
        "minion" => Ok(vec![cx.config().common.id.clone()]),
        "tenant" => Ok(tenants.clone()),
        _ => in_pillar(field, pillar),
    })
}

fn fill(pattern: &str, values: &dyn Fn(&str) -> Result<Vec<String>>) -> Result<Vec<String>> {
    let Some((before, rest)) = pattern.split_once('{') else { return Ok(vec![pattern.into()]) };
    let (field, after) = rest.split_once('}').context(|| format!("'{{{rest}' lacks its '}}'"))?;
    let (endings, mut paths) = (fill(after, values)?, Vec::new());
    for value in values(field)? {
        if value.split('/').any(|part| matches!(part, "" | "." | "..")) {
            bail!("{{{field}}} is {value:?}, which would lead to another path");
        }
        paths.extend(endings.iter().map(|ending| format!("{before}{value}{ending}")));
    }
    Ok(paths)
}

fn in_pillar(field: &str, pillar: &Map) -> Result<Vec<String>> {
    let Some(keys) = field.strip_prefix("pillar[").and_then(|keys| keys.strip_suffix(']')) else {
        bail!("{{{field}}} is not one of {{minion}}, {{tenant}} and {{pillar[key]}}");
    };
    Ok(match lookup::in_map(pillar, keys, "][").unwrap_or_default() {
        Value::Null => Vec::new(),
        Value::Map(map) => map.keys().map(Value::to_string).collect(),
        Value::List(items) => items.iter().map(Value::to_string).collect(),
        one => vec![one.to_string()],
    })
}

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn lists_multiply_and_nothing_climbs() {
        let pillar = map! { "app" => map! { "roles" => list!["db", "{x}"] }, "up" => "../b" };
        let check =
            |pattern| fill(pattern, &|it| in_pillar(it, &pillar)).map_err(|it| it.to_string());
        assert_eq!(check("kv/{pillar[app][roles]}/a").unwrap(), ["kv/db/a", "kv/{x}/a"]);
        assert!(check("kv/{pillar[none]}").unwrap().is_empty());
        assert!(check("kv/{pillar[up]}").unwrap_err().ends_with("would lead to another path"));
        assert!(
            check("kv/{grains[team]}").unwrap_err().starts_with("{grains[team]} is not one of")
        );
    }
}
