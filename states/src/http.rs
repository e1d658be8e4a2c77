//! The `http` states.

use std::time::{Duration, Instant};

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use pattern::Regex;
use value::{Map, Value};

pub const MODULE: Module = Module::new("http", &[Query::STATE, Wait::STATE]);

#[derive(Args)]
struct Expectation {
    /// The URL.
    name: String,
    /// Text that the body must hold.
    r#match: Option<String>,
    /// `string`, or `pcre` if that is a regular expression.
    #[default("string")]
    match_type: String,
    /// The status that the response must have.
    #[default]
    status: Value,
    /// `string`, `pcre` or `list`.
    #[default("string")]
    status_type: String,
}

impl Expectation {
    /// A dry run sends nothing, unless to `test_url`.
    fn plan<'a>(
        &'a self,
        request: &'a Map,
        patience: Duration,
        interval: Duration,
    ) -> Result<Plan<'a>> {
        if self.r#match.is_none() && self.status.is_null() {
            bail!("Either match text (match) or a status code (status) is required.");
        }
        Ok(Plan::delegate(move |cx| {
            let deadline = Instant::now() + patience;
            loop {
                let outcome = self.attempt(cx, request)?;
                if !outcome.failed() || Instant::now() >= deadline {
                    return Ok(outcome);
                }
                std::thread::sleep(interval);
            }
        }))
    }

    fn attempt(&self, cx: &Ctx, request: &Map) -> Result<Outcome> {
        let args =
            Args::from(request.clone()).arg(&self.name).with("text", true).with("status", true);
        let data = cx.call("http.query", args.with("test", cx.scope.test))?;
        let field = |key| data.get(key).map(Value::to_string).unwrap_or_default();
        let checks: Vec<_> = self
            .check_text(&field("text"))?
            .into_iter()
            .chain(self.check_status(&field("status"))?)
            .collect();
        let sentence = |(what, found): &(String, bool)| match (what.starts_with("Statuses"), found)
        {
            (true, _) => format!("{what} were not found."),
            (false, found) => format!("{what} was {}found.", if *found { "" } else { "not " }),
        };
        let mut outcome = Outcome::new(
            Some(checks.iter().all(|it| it.1)),
            checks.iter().map(sentence).collect::<Vec<_>>().join(" "),
        );
        if cx.scope.test {
            let url = request
                .get("test_url")
                .map(|url| format!(", TEST URL WAS: {url}"))
                .unwrap_or_default();
            outcome = Outcome::pending(format!("{} (TEST MODE{url})", outcome.comment));
        }
        Ok(outcome.with_extra("data", data))
    }

    fn check_text(&self, body: &str) -> Result<Option<(String, bool)>> {
        let Some(wanted) = &self.r#match else { return Ok(None) };
        Ok(Some(match &*self.match_type {
            "string" => (format!("Match text \"{wanted}\""), body.contains(wanted)),
            "pcre" => (format!("Match pattern \"{wanted}\""), Regex::new(wanted)?.is_found(body)?),
            other => bail!("Unknown match_type '{other}'"),
        }))
    }

    fn check_status(&self, status: &str) -> Result<Option<(String, bool)>> {
        let wanted = &self.status;
        let is_it = |wanted: &Value| wanted.to::<String>().is_ok_and(|wanted| wanted == status);
        Ok(Some(match (&*self.status_type, wanted.as_list()) {
            _ if wanted.is_null() => return Ok(None),
            (_, Some(all)) if all.iter().any(is_it) => (format!("Status {status}"), true),
            (_, Some(_)) => (format!("Statuses {wanted}"), false),
            ("pcre", _) => (
                format!("Status pattern \"{wanted}\""),
                Regex::new(&wanted.to_string())?.is_found(status)?,
            ),
            _ => (format!("Status {wanted}"), is_it(wanted)),
        }))
    }
}

/// Makes a request and checks its answer. Other arguments go to the function `http.query`.
#[derive(Args)]
#[args(state = "http.query")]
struct Query {
    #[flatten]
    expectation: Expectation,
    /// Seconds for which to keep trying.
    #[default(0)]
    wait_for: Duration,
    /// Seconds between tries.
    #[default(0.1)]
    request_interval: Duration,
    #[keywords]
    request: Map,
}

impl State for Query {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        self.expectation.plan(&self.request, self.wait_for, self.request_interval)
    }
}

/// Repeats a request until its answer is as expected. Other arguments go to the function
/// `http.query`.
#[derive(Args)]
#[args(state = "http.wait_for_successful_query")]
struct Wait {
    #[flatten]
    expectation: Expectation,
    /// Seconds for which to keep trying.
    #[default(300)]
    wait_for: Duration,
    /// Seconds between tries.
    #[default(0.1)]
    request_interval: Duration,
    #[keywords]
    request: Map,
}

impl State for Wait {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        self.expectation.plan(&self.request, self.wait_for, self.request_interval)
    }
}
