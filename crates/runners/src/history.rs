//! Jobs as the `jobs` runner describes them, and the filters over them.

use api::{Args, Context, Probe, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use proto::Jid;
use store::Job;
use value::{Map, OneOrMany, Value, list, map};

/// The ways in which a time may be written, besides ISO 8601.
const TIME_FORMATS: &[&str] =
    &["%Y, %b %d", "%Y %b %d", "%b %d %Y", "%b %d, %Y", "%d %b %Y", "%Y/%m/%d"];

/// Salt's summary of a job's fields, as published or as a minion reports them.
pub fn summary(load: &Map) -> Map {
    let field = |name, default: &str| load.get(name).cloned().unwrap_or_else(|| default.into());
    let mut summary = map! {
        "Function" => field("fun", "unknown-function"),
        "Arguments" => load.get("arg").cloned().unwrap_or_else(|| list![]),
        "Target" => field("tgt", "unknown-target"),
        "Target-type" => field("tgt_type", "list"),
        "User" => field("user", "root"),
    };
    summary.extend(metadata(load).map(|metadata| ("Metadata", metadata)));
    summary
}

fn metadata(load: &Map) -> Option<Value> {
    let option = load.get("metadata").or_else(|| load.get("kwargs")?.get("metadata"));
    option
        .cloned()
        .or_else(|| Args::from_wire(load.get("arg")?.as_list()?).named.remove("metadata"))
}

fn started(jid: &str) -> Option<Timestamp> {
    Jid::new(jid).ok()?.time()
}

fn shown(time: Timestamp) -> String {
    time.strftime("%Y, %b %d %H:%M:%S.%6f").to_string()
}

/// Empty for an id that tells no time.
pub fn start_time(jid: &str) -> String {
    started(jid).map(shown).unwrap_or_default()
}

pub fn end_time(cx: &Probe, job: &Job) -> Option<(&'static str, String)> {
    let ended = job.ended.filter(|_| cx.config().client.job_cache_store_endtime)?;
    Some(("EndTime", shown(ended.try_into().ok()?)))
}

/// Which jobs are wanted. Each part that is given must match.
#[derive(Args)]
pub struct Filter {
    /// A map, of which one entry must be in the job's metadata.
    #[default]
    pub search_metadata: Map,
    /// Globs for the function: a list, or separated by commas.
    #[default]
    pub search_function: OneOrMany<String>,
    /// Globs for the target as it was written, likewise.
    #[default]
    pub search_target: OneOrMany<String>,
    /// The earliest start, in UTC, such as `2026-03-16 19:00`.
    pub start_time: Option<String>,
    /// The latest start.
    pub end_time: Option<String>,
}

impl Default for Filter {
    fn default() -> Self {
        let (search_function, search_target) = Default::default();
        Self {
            search_metadata: Map::new(),
            search_function,
            search_target,
            start_time: None,
            end_time: None,
        }
    }
}

impl Filter {
    pub fn apply(&self, mut jobs: Vec<Job>) -> Result<Vec<Job>> {
        let earliest = self.start_time.as_deref().map(parse_time).transpose()?;
        let latest = self.end_time.as_deref().map(parse_time).transpose()?;
        jobs.retain(|job| {
            let started = || started(&job.jid);
            earliest.is_none_or(|earliest| started().is_some_and(|at| at >= earliest))
                && latest.is_none_or(|latest| started().is_some_and(|at| at <= latest))
                && any_matches(&self.search_function, job.load.get("fun"))
                && any_matches(&self.search_target, job.load.get("tgt"))
                && self.has_metadata(job)
        });
        Ok(jobs)
    }

    fn has_metadata(&self, job: &Job) -> bool {
        let shares =
            |own: Value| self.search_metadata.iter().any(|(key, it)| own.get(key) == Some(it));
        self.search_metadata.is_empty() || metadata(&job.load).is_some_and(shares)
    }
}

/// A list target or a compound job has several names, of which one must match.
fn any_matches(globs: &[String], names: Option<&Value>) -> bool {
    let names = names.map_or(&[][..], |it| it.as_list().unwrap_or(std::slice::from_ref(it)));
    let matches =
        |glob: &str| names.iter().any(|it| pattern::glob::matches(glob.trim(), &it.to_string()));
    globs.is_empty() || globs.iter().flat_map(|it| it.split(',')).any(matches)
}

fn parse_time(text: &str) -> Result<Timestamp> {
    let clocks = [" %H:%M:%S%.f", " %H:%M", ""];
    let formats = TIME_FORMATS.iter().flat_map(|date| clocks.map(|clock| format!("{date}{clock}")));
    let written = || formats.into_iter().find_map(|format| DateTime::strptime(format, text).ok());
    let civil = || TimeZone::UTC.to_timestamp(text.parse().ok().or_else(written)?).ok();
    let time = text.parse().ok().or_else(civil);
    time.context(|| format!("'{text}' is not a time; write it like 2026-03-16 19:00"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_the_usual_forms() {
        let forms = [
            "2026, Mar 16 19:00",
            "2026-03-16 19:00",
            "2026-03-16T20:00:00+01:00",
            "Mar 16 2026 19:00:00",
        ];
        for text in forms {
            assert_eq!(shown(parse_time(text).unwrap()), "2026, Mar 16 19:00:00.000000", "{text}");
        }
        assert!(parse_time("2026, Mar 16").is_ok() && parse_time("yesterday").is_err());
    }

    #[test]
    fn every_part_of_a_filter_must_match() {
        let job = |jid: &str, load| Job { jid: jid.into(), load, ..Job::default() };
        let jobs = vec![
            job(
                "20260101000000000000",
                map! { "fun" => "test.ping", "tgt" => list!["db1", "web1"] },
            ),
            job(
                "20260201000000000000",
                map! { "fun" => "cmd.run", "tgt" => "web*", "metadata" => map! { "k" => 1 } },
            ),
        ];
        let months = |filter: Filter| -> Vec<String> {
            filter.apply(jobs.clone()).unwrap().iter().map(|job| job.jid[4..6].into()).collect()
        };
        let globs = |text: &str| OneOrMany(vec![text.to_string()]);
        assert_eq!(
            months(Filter { search_target: globs("web*"), ..Filter::default() }),
            ["01", "02"]
        );
        assert_eq!(
            months(Filter { search_function: globs("x, test.*"), ..Filter::default() }),
            ["01"]
        );
        assert_eq!(
            months(Filter { search_metadata: map! { "k" => 1 }, ..Filter::default() }),
            ["02"]
        );
        assert_eq!(
            months(Filter { end_time: Some("2026-01-15".into()), ..Filter::default() }),
            ["01"]
        );
    }
}
