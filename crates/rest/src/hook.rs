//! `/hook`: puts a request on the master's event bus, for a reactor.

use value::{Map, Value, map};

use crate::failure::{Failure, Result};
use crate::message::{Request, TOKEN_HEADER};
use crate::{Service, logins};

/// They would give the sender's session to whoever reads events.
const WITHHELD: [&str; 2] = [TOKEN_HEADER, "cookie"];

pub fn fire(service: &Service, request: &Request, path: &[String]) -> Result<Map> {
    if !service.settings.hook_is_open {
        logins::session(service, request)?;
    }
    let tag = path.iter().fold("salt/netapi/hook".to_owned(), |tag, part| tag + "/" + part);
    if tag.contains(char::is_control) {
        return Err(Failure::bad_request("An event's tag cannot hold control characters."));
    }
    let data = map! {
        "body" => Value::text_or_bytes(&request.body),
        "post" => Some(request.data()?).filter(Value::is_truthy).unwrap_or_else(|| Map::new().into()),
        "headers" => headers(request),
    };
    service.master.fire(tag, data)?;
    Ok(map! { "success" => true })
}

/// Reactors look them up by CherryPy's spelling, as in `X-Hub-Signature-256`.
fn headers(request: &Request) -> Map {
    let given = &request.head.headers;
    let entry = |name: &hyper::header::HeaderName| {
        let lines = given.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        (title(name.as_str()), lines.collect::<Vec<_>>().join(", "))
    };
    let mut headers: Map =
        given.keys().filter(|it| !WITHHELD.contains(&it.as_str())).map(entry).collect();
    // Last, so that the sender cannot choose it.
    headers.insert("Remote-Addr", request.from.to_string());
    headers
}

/// Python's `str.title`, for a name in lower case.
fn title(name: &str) -> String {
    let before = std::iter::once('-').chain(name.chars());
    let spell = |(before, letter): (char, char)| match before.is_ascii_alphabetic() {
        true => letter,
        false => letter.to_ascii_uppercase(),
    };
    before.zip(name.chars()).map(spell).collect()
}
