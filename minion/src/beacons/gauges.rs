//! The beacons that read numbers: `load`, `memusage`, `diskusage` and `status`.

use api::{Args, Context, Ctx, Result, bail};
use pattern::Regex;
use value::{Map, OneOrMany, Value, list, map};

use super::{Beacon, setting};

/// The names of the load averages in events, and in `status.loadavg`.
const AVERAGES: [(&str, &str); 3] = [("1m", "1-min"), ("5m", "5-min"), ("15m", "15-min")];

fn percentage(written: &Value) -> Result<f64> {
    Ok(Value::from(written.to::<String>()?.trim_end_matches('%')).to()?)
}

fn reading(value: &Value, key: &str) -> Result<f64> {
    value.get(key).and_then(Value::as_float).context(|| format!("There is no reading of '{key}'"))
}

struct Load {
    /// The lowest and highest value that is normal, for each average that is watched.
    bounds: [Option<(f64, f64)>; 3],
    on_change_only: bool,
    last: Option<[f64; 3]>,
}

pub fn load(settings: &Map) -> Result<Box<dyn Beacon>> {
    let (averages, mut bounds) = (setting::<Map>(settings, "averages")?, [None; 3]);
    for (bound, (name, _)) in bounds.iter_mut().zip(AVERAGES) {
        *bound = match setting::<Vec<f64>>(&averages, name)?[..] {
            [] => None,
            [low, high] => Some((low, high)),
            _ => bail!(
                "'{name}' must be a list of two numbers: the lowest and the highest normal load"
            ),
        };
    }
    if bounds == [None; 3] {
        bail!("'averages' must have one of 1m, 5m and 15m");
    }
    Ok(Box::new(Load { bounds, on_change_only: setting(settings, "onchangeonly")?, last: None }))
}

impl Load {
    fn is_alarming(&mut self, now: [f64; 3]) -> bool {
        let side =
            |value: f64, (low, high): (f64, f64)| i8::from(value > high) - i8::from(value < low);
        let last = self.last.replace(now).unwrap_or(now);
        (0..3).any(|index| {
            let sides = self.bounds[index]
                .map(|bounds| (side(now[index], bounds), side(last[index], bounds)));
            sides.is_some_and(|(now, last)| now != 0 && (now != last || !self.on_change_only))
        })
    }
}

impl Beacon for Load {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        let averages = cx.call("status.loadavg", Args::new())?;
        let [one, five, fifteen] = AVERAGES.map(|(_, key)| reading(&averages, key));
        let now = [one?, five?, fifteen?];
        let event = AVERAGES.iter().map(|(name, _)| *name).zip(now).collect();
        Ok(self.is_alarming(now).then_some(event).into_iter().collect())
    }
}

struct MemoryUsage(f64);

pub fn memory_usage(settings: &Map) -> Result<Box<dyn Beacon>> {
    Ok(Box::new(MemoryUsage(percentage(&setting(settings, "percent")?).context(|| "'percent'")?)))
}

impl Beacon for MemoryUsage {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        let used = reading(&cx.call("ps.virtual_memory", Args::new())?, "percent")?;
        Ok((used >= self.0).then(|| map! { "memusage" => used }).into_iter().collect())
    }
}

/// Patterns for mount points, each with its threshold.
struct DiskUsage(Vec<(Regex, f64)>);

pub fn disk_usage(settings: &Map) -> Result<Box<dyn Beacon>> {
    let limit = |(mount, threshold): (&Value, &Value)| {
        let read = || Result::<_>::Ok((Regex::new(&mount.to_string())?, percentage(threshold)?));
        read().context(|| format!("'{mount}'"))
    };
    Ok(Box::new(DiskUsage(settings.iter().map(limit).collect::<Result<_>>()?)))
}

impl Beacon for DiskUsage {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        let partitions: Vec<Map> =
            cx.call("ps.disk_partitions", Args::new().with("all", true))?.to()?;
        let mut mounts: Vec<_> =
            partitions.iter().filter_map(|it| it.get_str("mountpoint")).collect();
        // One that is mounted over another is listed twice.
        mounts.sort_unstable();
        mounts.dedup();
        let mut events = Vec::new();
        for (pattern, threshold) in &self.0 {
            for mount in
                mounts.iter().filter(|mount| matches!(pattern.fullmatch(mount), Ok(Some(_))))
            {
                match cx
                    .call("ps.disk_usage", Args::new().arg(*mount))
                    .and_then(|it| reading(&it, "percent"))
                {
                    Ok(used) if used >= *threshold => {
                        events.push(map! { "diskusage" => used, "mount" => *mount })
                    }
                    Ok(_) => {}
                    Err(error) => tracing::warn!("The diskusage beacon skips {mount}: {error}"),
                }
            }
        }
        Ok(events)
    }
}

/// `status` functions, each with the items of its result to send.
struct Status(Map);

pub fn status(settings: &Map) -> Result<Box<dyn Beacon>> {
    let usual =
        ["loadavg", "cpustats", "meminfo", "vmstats", "time"].map(|name| (name, list!["all"]));
    Ok(Box::new(Status(if settings.is_empty() {
        usual.into_iter().collect()
    } else {
        settings.clone()
    })))
}

impl Beacon for Status {
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>> {
        let mut data = Map::new();
        for (name, items) in &self.0 {
            let (result, items) =
                (cx.call(&format!("status.{name}"), Args::new())?, items.to::<OneOrMany<Value>>()?);
            let pick = |item: &Value| {
                let found =
                    result.get(item).or_else(|| result.as_list()?.get(item.to::<usize>().ok()?));
                Ok((
                    item.clone(),
                    found.cloned().context(|| format!("status.{name} has no '{item}'"))?,
                ))
            };
            match items.iter().any(|item| *item == "all") {
                true => data.insert(name, &result),
                false => data.insert(name, items.iter().map(pick).collect::<Result<Map>>()?),
            };
        }
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.%6f").to_string();
        Ok(vec![map! { "tag" => now, "data" => data }])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn load_alarms_outside_its_bounds_or_only_on_leaving_them() {
        let alarms = |on_change_only| {
            let mut load =
                Load { bounds: [None, Some((1.0, 2.0)), None], on_change_only, last: None };
            [3.0, 1.5, 3.0, 4.0, 0.5].map(|value| load.is_alarming([9.0, value, 9.0]))
        };
        assert_eq!(alarms(false), [true, false, true, true, true]);
        assert_eq!(alarms(true), [false, false, true, false, true]);
    }
}
