//! `/login`, `/logout` and `/token`. A session is a token of the master's, so none is kept here.

use std::net::IpAddr;

use client::Credentials;
use hyper::header;
use proto::message::ClearRequest;
use value::{Map, Value, map};

use crate::Service;
use crate::failure::{Failure, Result};
use crate::formats::Format;
use crate::message::{Amend, COOKIE, Request, Response, TOKEN_HEADER};

/// The token of the request's session, once the master has vouched for it.
pub fn session<'a>(service: &Service, request: &'a Request) -> Result<&'a str> {
    let missing = "No authentication credentials given. Send X-Auth-Token or the session's cookie.";
    let token = request.token().ok_or_else(|| Failure::unauthorized(missing))?;
    service.master.check_token(token).map(|()| token)
}

/// Every password passes through here, and so under `api_acl` and the limit on failures. It gives
/// the token's record.
pub fn make_token(service: &Service, fields: &Map, from: IpAddr) -> Result<Map> {
    let text = |name| fields.get(name)?.to::<String>().ok();
    let (Some(eauth), Some(username), Some(password)) =
        (text("eauth"), text("username"), text("password"))
    else {
        return Err(Failure::unauthorized("A login needs 'username', 'password' and 'eauth'."));
    };
    let refusal = || Failure::unauthorized("Could not authenticate using provided credentials");
    let log_in = || {
        if !service.settings.may_log_in(&username, from) {
            tracing::warn!("api_acl does not let {username:.64?} log in from {from}");
            return Err(refusal());
        }
        let load = fields.iter().filter(|(name, _)| **name == "token_expire").collect();
        let credentials = Credentials::Password { eauth, username, password };
        let reply = service.master.ask(&ClearRequest::MakeToken { load, credentials })?;
        reply.as_map().filter(|record| record.contains_key("token")).cloned().ok_or_else(refusal)
    };
    service.lockout.attempt(from, log_in)
}

pub fn log_in(service: &Service, request: &Request, format: Format) -> Result<Response> {
    let record = make_token(service, &request.first_chunk()?, request.from)?;
    let token = record.get_str("token").unwrap_or_default();
    let time = |name| record.get(name).and_then(Value::as_float).unwrap_or_default();
    let session = map! {
        "token" => token,
        "expire" => time("expire"),
        "start" => time("start"),
        "user" => record.get("name"),
        "eauth" => record.get("eauth"),
        "perms" => permissions(&service.master.config.access.external_auth, &record),
    };
    let cookie = cookie(service, token, (time("expire") - time("start")).round() as u64);
    let response = format.respond(map! { "return" => value::list![session] });
    Ok(response.with_header(TOKEN_HEADER, token).with_header(header::SET_COOKIE, &cookie))
}

pub fn log_out(service: &Service, request: &Request, format: Format) -> Result<Response> {
    service.master.revoke(session(service, request)?)?;
    let response = format.respond(map! { "return" => "Your token has been cleared" });
    Ok(response.with_header(header::SET_COOKIE, &cookie(service, "", 0)))
}

/// Tokens for `/run`.
pub fn tokens(service: &Service, request: &Request) -> Result<Vec<Map>> {
    let token_for = |fields: &Map| {
        if !["username", "password", "eauth"].iter().all(|name| fields.contains_key(*name)) {
            return Err(Failure::bad_request(
                r#"Require "username", "password", and "eauth" params"#,
            ));
        }
        make_token(service, fields, request.from)
    };
    request.chunks()?.iter().map(token_for).collect()
}

fn cookie(service: &Service, token: &str, seconds: u64) -> String {
    let secure = if service.settings.tls.is_some() { "; Secure" } else { "" };
    format!("{COOKIE}={token}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}")
}

/// Salt's summary, for display: the rules under the user's name, `*` and their groups, text first.
fn permissions(external_auth: &Map, record: &Map) -> Value {
    let table = record.get("eauth").and_then(|eauth| external_auth.get(eauth));
    let groups = record.get("groups").and_then(Value::as_list).unwrap_or_default();
    let own = [record.get_str("name").unwrap_or_default().to_owned(), "*".into()];
    let entries = own.into_iter().chain(groups.iter().map(|group| format!("{group}%")));
    let lists = entries.filter_map(|entry| table?.get(entry.as_str())?.as_list());
    let mut rules: Vec<Value> = lists.flatten().cloned().collect();
    rules.sort_by_cached_key(|rule| (rule.as_str().is_none(), rule.to_string()));
    rules.dedup();
    if rules.is_empty() { Map::new().into() } else { rules.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permissions_are_gathered_sorted_and_listed_once() {
        let read = |text| value::yaml::load(text).unwrap().to::<Map>().unwrap();
        let table =
            read("{pam: {ann: [{web: [a]}, z], '*': [b, z], ops%: [a], dev%: [x]}, file: {}}");
        let of = |record| format!("{:?}", permissions(&table, &read(record)));
        assert_eq!(of("{eauth: pam, name: ann, groups: [ops]}"), "['a', 'b', 'z', {'web': ['a']}]");
        assert_eq!(of("{eauth: file, name: ann}"), "{}");
    }
}
