//! Reading a zone file.

use std::path::PathBuf;

use api::{Context, Probe, Result, function};
use value::{Map, Value, list, map};

/// Returns the directives, the SOA's fields and the records of a zone file, or of the text `zone`.
#[function("dnsutil.parse_zone")]
pub fn parse_zone(_: &Probe, zonefile: Option<PathBuf>, zone: Option<String>) -> Result<Value> {
    let text = zonefile.and_then(|path| crate::kernel::read(path).ok()).or(zone);
    let Some(text) = text.filter(|text| !text.is_empty()) else {
        return Ok("Error: Zone data was not found".into());
    };
    let (mut zone, mut pending) = (Map::new(), String::new());
    for (index, line) in text.lines().enumerate() {
        pending.extend([line.split(';').next().unwrap_or_default(), " "]);
        if pending.contains('(') && !pending.contains(')') {
            continue;
        }
        let origin = zone.get_str("ORIGIN").unwrap_or("@");
        let record = std::mem::take(&mut pending).replace(['(', ')'], " ").replace('@', origin);
        add(&mut zone, &record).context(|| format!("Line {} is not a record", index + 1))?;
    }
    Ok(zone.into())
}

fn add(zone: &mut Map, record: &str) -> Option<()> {
    let words: Vec<_> = record.split_whitespace().collect();
    let Some(first) = words.first() else { return Some(()) };
    if let Some(directive) = first.strip_prefix('$') {
        zone.insert(directive, *words.get(1)?);
        return Some(());
    }
    let (before, after) = words.split_at(words.iter().position(|word| *word == "IN")?);
    let origin = zone.get_str("ORIGIN").unwrap_or_default();
    let name = match before.first() {
        Some(name) if name.ends_with('.') => name.to_string(),
        Some(name) => format!("{name}.{origin}"),
        None => origin.into(),
    };
    match after[1..] {
        ["SOA", source, contact, serial, refresh, retry, expire, least] => zone.extend(map! {
            "ORIGIN" => name, "NETWORK" => "IN", "SOURCE" => source,
            "CONTACT" => contact.replacen('.', "@", 1), "SERIAL" => serial,
            "REFRESH" => seconds(refresh)?, "RETRY" => seconds(retry)?,
            "EXPIRE" => seconds(expire)?, "MINTTL" => seconds(least)?,
        }),
        ["NS", server] => zone.get_or_insert("NS", list![]).as_list_mut()?.push(server.into()),
        ["MX", priority, host] => {
            let server = map! { "priority" => priority, "host" => host };
            zone.get_or_insert("MX", list![]).as_list_mut()?.push(server.into());
        }
        [kind, target, ..] => {
            let ttl = before.get(1).filter(|_| matches!(kind, "A" | "AAAA"));
            let data = ttl.map_or(Value::from(target), |ttl| {
                map! { "TARGET" => target, "TTL" => *ttl }.into()
            });
            zone.get_or_insert(kind, Map::new()).as_map_mut()?.insert(name, data);
        }
        _ => return None,
    }
    Some(())
}

fn seconds(time: &str) -> Option<u64> {
    let digits = time.trim_end_matches(char::is_alphabetic);
    let unit = match time[digits.len()..].to_ascii_uppercase().as_str() {
        "" | "S" => 1,
        "M" => 60,
        "H" => 3600,
        "D" => 86400,
        "W" => 604_800,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(unit)
}
