//! The content types of requests and of answers.

use hyper::StatusCode;
use hyper::header::{self, HeaderMap};
use value::{Map, Value, argument, json, yaml};

use crate::failure::{Failure, Result};
use crate::message::{Response, response};

const JSON: &str = "application/json";
const YAML: &str = "application/x-yaml";
const FORM: &str = "application/x-www-form-urlencoded";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    /// The one that `Accept` rates highest. Of two that it rates alike, one that it names wins.
    pub fn wanted(headers: &HeaderMap) -> Result<Self> {
        let accept = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok());
        let accept = accept.filter(|text| !text.is_empty()).unwrap_or(JSON).to_ascii_lowercase();
        let offers = accept.rsplit(',').filter_map(|entry| {
            let mut parts = entry.split(';').map(str::trim);
            let (format, is_named) = match parts.next()? {
                JSON => (Self::Json, true),
                YAML => (Self::Yaml, true),
                "*/*" | "application/*" => (Self::Json, false),
                _ => return None,
            };
            let quality = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok());
            let rating = (quality.unwrap_or(1.0) * 1000.0) as u16;
            (rating > 0).then_some(((rating, is_named), format))
        });
        offers.max_by_key(|(rating, _)| *rating).map(|(_, format)| format).ok_or_else(|| {
            Failure::new(StatusCode::NOT_ACCEPTABLE, format!("Answers are {JSON} or {YAML}."))
        })
    }

    pub fn respond(self, answer: impl Into<Value>) -> Response {
        match self {
            Self::Json => response(JSON, json::dump(&answer.into())),
            Self::Yaml => response(YAML, yaml::dump(&answer.into(), &yaml::Style::BLOCK)),
        }
    }
}

/// An empty body is `None`, whatever its type.
pub fn decode(headers: &HeaderMap, body: &[u8]) -> Result<Value> {
    if body.is_empty() {
        return Ok(Value::Null);
    }
    let named =
        headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()?.split(';').next());
    let text = || str::from_utf8(body).map_err(|_| Failure::bad_request("The body is not UTF-8."));
    let invalid = |kind, error| Failure::bad_request(format!("Invalid {kind} document: {error}"));
    match named.unwrap_or(FORM).trim().to_ascii_lowercase().as_str() {
        FORM => Ok(form(body).into()),
        JSON => json::load(text()?).map_err(|error| invalid("JSON", error.to_string())),
        YAML | "text/yaml" => {
            yaml::load(text()?).map_err(|error| invalid("YAML", error.to_string()))
        }
        "text/plain" => text().map(|text| json::load(text).unwrap_or_else(|_| text.into())),
        other => Err(Failure::new(
            StatusCode::NOT_ACCEPTABLE,
            format!("Content type not supported: {other}. Send JSON, YAML or a form."),
        )),
    }
}

/// A repeated field is a list, and an empty one is left out. `arg` and `kwarg` are typed as on a
/// command line.
fn form(body: &[u8]) -> Map {
    let mut fields = Map::new();
    for (name, text) in form_urlencoded::parse(body).filter(|(_, text)| !text.is_empty()) {
        let is_typed = matches!(&*name, "arg" | "kwarg");
        let value = if is_typed { argument::parse(&text) } else { Value::from(&*text) };
        if let Some(values) = fields.get_or_insert(&*name, value::list![]).as_list_mut() {
            values.push(value);
        }
    }
    let unwrapped = |(name, values): (Value, Value)| match values.as_list() {
        Some([only]) if name != "arg" => (name, only.clone()),
        _ => (name, values),
    };
    fields.into_iter().map(unwrapped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: header::HeaderName, value: &str) -> HeaderMap {
        [(name, value.parse().unwrap())].into_iter().collect()
    }

    #[test]
    fn the_best_accepted_format_is_chosen() {
        for (accept, expected) in [
            ("", Some(Format::Json)),
            ("*/*, application/x-yaml", Some(Format::Yaml)),
            ("application/x-yaml, application/json", Some(Format::Yaml)),
            ("application/x-yaml;q=0.5, application/json; q=0.6", Some(Format::Json)),
            ("text/html, image/gif, *; q=.2, */*; q=.2", Some(Format::Json)),
            ("text/html, application/json;q=0", None),
        ] {
            assert_eq!(Format::wanted(&headers(header::ACCEPT, accept)).ok(), expected, "{accept}");
        }
    }

    #[test]
    fn bodies_are_read_by_their_type() {
        let deep = "[".repeat(100_000);
        for (kind, body, expected) in [
            (FORM, "a=1&a=2&b=x+y%21&c=&arg=1", "{'a': ['1', '2'], 'b': 'x y!', 'arg': [1]}"),
            (FORM, "kwarg={a: 1}&arg=[1]", "{'kwarg': {'a': 1}, 'arg': [[1]]}"),
            ("Application/JSON; charset=utf-8", "[1]", "[1]"),
            ("text/yaml", "a: 1", "{'a': 1}"),
            ("text/plain", "a: 1", "'a: 1'"),
            ("text/xml", "", "None"),
            ("text/xml", "<a/>", "406"),
            (JSON, &deep, "400"),
            (YAML, &deep, "400"),
        ] {
            let read = decode(&headers(header::CONTENT_TYPE, kind), body.as_bytes());
            let shown = read.map_or_else(|it| it.status.as_str().into(), |it| format!("{it:?}"));
            assert_eq!(shown, expected);
        }
    }
}
