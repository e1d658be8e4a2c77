//! Turns the loose shapes that Salt takes into those of the Engine API.

use api::{Context, Result, bail};
use host::arguments::{CommaList, Pairs};
use value::{Map, Value, map};

pub fn text(value: &Value) -> Result<Value> {
    Ok(value.to::<String>()?.into())
}

pub fn number(value: &Value) -> Result<Value> {
    Ok(value.to::<i64>()?.into())
}

pub fn switch(value: &Value) -> Result<Value> {
    Ok(value.to::<bool>()?.into())
}

pub fn words(value: &Value) -> Result<Value> {
    Ok(value.to::<CommaList>()?.0.into())
}

/// The API's sets are maps with empty values.
pub fn set_of(members: impl IntoIterator<Item = String>) -> Value {
    members.into_iter().map(|member| (member, Map::new())).collect::<Map>().into()
}

pub fn command(value: &Value) -> Result<Value> {
    match value.as_list() {
        Some(_) => Ok(value.to::<Vec<String>>()?.into()),
        None => Ok(host::process::split(&value.to::<String>()?)?.into()),
    }
}

/// A map, a list of small maps, or `key=value` texts in a list or between commas.
fn pairs(value: &Value, delimiter: char) -> Result<Vec<(String, Option<String>)>> {
    let items: Vec<Value> = match value {
        Value::Map(_) => vec![value.clone()],
        Value::List(items) => items.to_vec(),
        _ => value.to::<CommaList>()?.iter().map(Value::from).collect(),
    };
    let mut pairs = Vec::new();
    for item in items {
        if let Some(entries) = item.as_map() {
            for (key, value) in entries {
                let value = value.to::<Option<String>>().context(|| format!("'{key}'"))?;
                pairs.push((key.to()?, Some(value.unwrap_or_default())));
            }
            continue;
        }
        let item: String = item.to()?;
        let split = item.split_once(delimiter).map(|(key, it)| (key.into(), Some(it.into())));
        pairs.push(split.unwrap_or((item, None)));
    }
    Ok(pairs)
}

fn full_pairs(value: &Value, delimiter: char) -> Result<Map> {
    let full = |(key, value): (String, Option<String>)| {
        let value =
            value.context(|| format!("'{key}' is not in the format key{delimiter}value"))?;
        Ok((key, value))
    };
    pairs(value, delimiter)?.into_iter().map(full).collect()
}

fn joined(value: &Value, delimiter: char) -> Result<Value> {
    let pairs = full_pairs(value, delimiter)?;
    Ok(pairs.iter().map(|(key, value)| format!("{key}{delimiter}{value}")).collect())
}

pub fn options(value: &Value) -> Result<Value> {
    full_pairs(value, '=').map(Value::from)
}

pub fn variables(value: &Value) -> Result<Value> {
    joined(value, '=')
}

pub fn colon_pairs(value: &Value) -> Result<Value> {
    joined(value, ':')
}

pub fn labels(value: &Value) -> Result<Value> {
    let labels = pairs(value, '=')?.into_iter().map(|(key, it)| (key, it.unwrap_or_default()));
    Ok(labels.collect::<Map>().into())
}

pub fn tmpfs(value: &Value) -> Result<Value> {
    Ok(value.to::<Pairs>()?.variables().collect::<Map>().into())
}

/// A number of bytes, or one with `k`, `m` or `g`.
pub fn bytes(value: &Value) -> Result<Value> {
    let written = value.to::<String>()?.to_lowercase();
    let digits = written.trim_end_matches(char::is_alphabetic);
    let unit: Option<i64> = match written[digits.len()..].trim_end_matches('b') {
        "" => Some(1),
        "k" => Some(1 << 10),
        "m" => Some(1 << 20),
        "g" => Some(1 << 30),
        _ => None,
    };
    let size = unit.and_then(|unit| digits.parse::<i64>().ok()?.checked_mul(unit));
    Ok(size.context(|| format!("'{value}' is not a size, such as 512m"))?.into())
}

pub fn volumes(value: &Value) -> Result<Value> {
    let paths = value.to::<CommaList>()?.0;
    match paths.iter().find(|path| !path.starts_with('/')) {
        Some(path) => bail!("'{path}' is not an absolute path"),
        None => Ok(set_of(paths)),
    }
}

/// `source:target[:mode]` texts, or a map from each source to its `bind` and `mode`.
pub fn binds(value: &Value) -> Result<Value> {
    let Some(sources) = value.as_map() else { return words(value) };
    let bind = |(source, how): (&Value, &Value)| {
        let usual = if how.get("ro").is_some_and(Value::is_truthy) { "ro" } else { "rw" };
        let mode = how.get("mode").and_then(Value::as_str).unwrap_or(usual);
        Ok(format!("{source}:{}:{mode}", how.get("bind").unwrap_or(how).to::<String>()?))
    };
    sources.iter().map(bind).collect()
}

pub fn devices(value: &Value) -> Result<Value> {
    let device = |written: &String| {
        let mut parts = written.splitn(3, ':');
        let outside = parts.next().unwrap_or_default();
        map! {
            "PathOnHost" => outside,
            "PathInContainer" => parts.next().unwrap_or(outside),
            "CgroupPermissions" => parts.next().unwrap_or("rwm"),
        }
    };
    Ok(value.to::<CommaList>()?.iter().map(device).collect())
}

/// `name=soft[:hard]`.
pub fn ulimits(value: &Value) -> Result<Value> {
    let limit = |(name, limits): (Value, Value)| {
        let limits = limits.to_string();
        let (soft, hard) = limits.split_once(':').unwrap_or((&limits, &limits));
        let (Ok(soft), Ok(hard)) = (soft.parse::<i64>(), hard.parse::<i64>()) else {
            bail!("'{name}={limits}' is not in the format name=soft[:hard]");
        };
        Ok(map! { "Name" => name, "Soft" => soft, "Hard" => hard })
    };
    full_pairs(value, '=')?.into_iter().map(limit).collect()
}

/// `policy[:retries]`. YAML reads a bare `no` as false.
pub fn restart_policy(value: &Value) -> Result<Value> {
    if value.as_map().is_some() {
        return Ok(value.clone());
    }
    let written = if value.is_truthy() { value.to::<String>()? } else { "no".into() };
    let (name, retries) = written.split_once(':').unwrap_or((&written, "0"));
    let retries: u32 = retries.parse().context(|| format!("The retry count '{retries}'"))?;
    Ok(map! { "Name" => name, "MaximumRetryCount" => retries }.into())
}

/// Durations are in nanoseconds, as in Salt.
pub fn healthcheck(value: &Value) -> Result<Value> {
    let setting = |(key, value): (Value, Value)| {
        Ok(match key.to_string().to_lowercase().replace('_', "").as_str() {
            "test" if value.as_list().is_some() => ("Test", command(&value)?),
            "test" => ("Test", value::list!["CMD-SHELL", text(&value)?]),
            "interval" => ("Interval", number(&value)?),
            "timeout" => ("Timeout", number(&value)?),
            "retries" => ("Retries", number(&value)?),
            "startperiod" => ("StartPeriod", number(&value)?),
            _ => bail!("'{key}' is not a setting of a health check"),
        })
    };
    value.to::<Pairs>()?.0.into_iter().map(setting).collect::<Result<Map>>().map(Value::from)
}

fn port_range(written: &str) -> Result<Vec<u16>> {
    let (first, last) = written.split_once('-').unwrap_or((written, written));
    match (first.parse::<u16>(), last.parse::<u16>()) {
        (Ok(first), Ok(last)) if first <= last => Ok((first..=last).collect()),
        _ => bail!("'{written}' is not a port or a range of ports"),
    }
}

/// `80-81/udp` as `80/udp` and `81/udp`.
fn container_ports(written: &str) -> Result<Vec<String>> {
    let (range, protocol) = written.split_once('/').unwrap_or((written, "tcp"));
    let protocol = protocol.to_lowercase();
    Ok(port_range(range)?.iter().map(|port| format!("{port}/{protocol}")).collect())
}

pub fn ports(value: &Value) -> Result<Value> {
    let ranges = value.to::<CommaList>()?;
    let ranges = ranges.iter().map(|range| container_ports(range));
    Ok(set_of(ranges.collect::<Result<Vec<_>>>()?.concat()))
}

/// `[[address:]host port:]container port`, where each port may be a range.
pub fn port_bindings(value: &Value) -> Result<Value> {
    let mut bindings = Map::new();
    for written in value.to::<CommaList>()?.iter() {
        let mut parts = written.rsplitn(3, ':');
        let inside = container_ports(parts.next().unwrap_or_default())?;
        let outside = match parts.next().unwrap_or_default() {
            "" => vec![String::new(); inside.len()],
            range => port_range(range)?.iter().map(u16::to_string).collect(),
        };
        if inside.len() != outside.len() {
            bail!("The two ranges of '{written}' do not have the same number of ports");
        }
        let address = parts.next().unwrap_or_default().trim_matches(['[', ']']);
        if !address.is_empty() && address.parse::<std::net::IpAddr>().is_err() {
            bail!("'{address}' is not a valid IP address");
        }
        for (inside, outside) in inside.iter().zip(outside) {
            let binding = map! { "HostIp" => address, "HostPort" => outside };
            crate::data::append(&mut bindings, inside, binding);
        }
    }
    Ok(bindings.into())
}

#[cfg(test)]
mod tests {
    use value::yaml;

    use super::*;

    type Shape = fn(&Value) -> Result<Value>;

    #[test]
    fn salts_shapes_become_the_engines() {
        let table: &[(Shape, &str, &str)] = &[
            (variables, "A=1,B=x=y", "[A=1, B=x=y]"),
            (variables, "[{A: 1}, 'B=x,y']", "[A=1, 'B=x,y']"),
            (labels, "[a, b=1]", "{a: '', b: '1'}"),
            (command, "sh -c 'a b'", "[sh, -c, a b]"),
            (bytes, "512M", "536870912"),
            (bytes, "-1", "-1"),
            (binds, "{/a: {bind: /b, ro: true}}", "['/a:/b:ro']"),
            (restart_policy, "no", "{Name: 'no', MaximumRetryCount: 0}"),
            (restart_policy, "on-failure:5", "{Name: on-failure, MaximumRetryCount: 5}"),
            (ulimits, "nofile=1:2", "[{Name: nofile, Soft: 1, Hard: 2}]"),
            (ports, "[80, 53-54/udp]", "{80/tcp: {}, 53/udp: {}, 54/udp: {}}"),
            (port_bindings, "'[::1]:81:80'", "{80/tcp: [{HostIp: '::1', HostPort: '81'}]}"),
            (port_bindings, "80", "{80/tcp: [{HostIp: '', HostPort: ''}]}"),
        ];
        for (shape, given, expected) in table {
            assert_eq!(shape(&yaml::load(given).unwrap()).unwrap(), yaml::load(expected).unwrap());
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let table: &[(Shape, &str, &str)] = &[
            (variables, "A", "'A' is not in the format"),
            (bytes, "5é", "'5é' is not a size"),
            (bytes, "9999999999999g", "is not a size"),
            (port_bindings, "1-2:80", "the same number of ports"),
            (port_bindings, "web:1:80", "'web' is not a valid IP address"),
            (ports, "70000", "'70000' is not a port"),
        ];
        for (shape, given, expected) in table {
            let error = shape(&Value::from(*given)).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
