//! `/minions`, `/jobs` and `/keys`: short forms of calls, under the same rules and settings.

use hyper::header;
use value::{Map, Value, list, map};

use crate::failure::{Failure, Result};
use crate::message::{Amend, Request, Response, response};
use crate::{Service, calls, logins};

fn call(service: &Service, request: &Request, chunk: Map) -> Result<Value> {
    let results = calls::run(service, vec![chunk], logins::session(service, request)?)?;
    Ok(results.into_iter().next().into())
}

pub fn minions(service: &Service, request: &Request, id: Option<&str>) -> Result<Map> {
    let chunk = map! { "client" => "local", "tgt" => id.unwrap_or("*"), "fun" => "grains.items" };
    Ok(map! { "return" => list![call(service, request, chunk)?] })
}

pub fn start_jobs(service: &Service, request: &Request) -> Result<Map> {
    let (token, mut chunks) = (logins::session(service, request)?, request.chunks()?);
    for chunk in &mut chunks {
        chunk.insert("client", "local_async");
    }
    let receipts = calls::run(service, chunks, token)?;
    let prefix: String = service.settings.prefix.iter().map(|part| format!("/{part}")).collect();
    let jids = receipts.iter().filter_map(|receipt| receipt.get("jid"));
    let links: Value = jids.map(|jid| map! { "href" => format!("{prefix}/jobs/{jid}") }).collect();
    Ok(map! { "return" => receipts, "_links" => map! { "jobs" => links } })
}

pub fn jobs(service: &Service, request: &Request) -> Result<Map> {
    let jobs = call(service, request, map! { "client" => "runner", "fun" => "jobs.list_jobs" })?;
    Ok(map! { "return" => list![found(jobs)?] })
}

pub fn job(service: &Service, request: &Request, jid: &str) -> Result<Map> {
    let chunk = map! { "client" => "runner", "fun" => "jobs.list_job", "jid" => jid };
    let info = found(call(service, request, chunk)?)?;
    let results = info.get("Result").and_then(Value::as_map).into_iter().flatten();
    let returns: Map = results.map(|(minion, result)| (minion, result.get("return"))).collect();
    Ok(map! { "info" => list![info], "return" => list![returns] })
}

/// These runners give a map, or else the text of their error.
fn found(result: Value) -> Result<Map> {
    result.as_map().cloned().ok_or_else(|| Failure::internal(result.to_string()))
}

pub fn keys(service: &Service, request: &Request, id: Option<&str>) -> Result<Map> {
    let chunk = match id {
        Some(id) => map! { "client" => "wheel", "fun" => "key.finger", "match" => id },
        None => map! { "client" => "wheel", "fun" => "key.list_all" },
    };
    Ok(map! { "return" => wheel_result(&call(service, request, chunk)?) })
}

fn wheel_result(reply: &Value) -> Value {
    reply.get("data").and_then(|data| data.get("return")).into()
}

/// Makes and accepts a key pair, and gives it as a tar file. As for `/run`, the body has the login.
pub fn make_key(service: &Service, request: &Request) -> Result<Response> {
    let mut chunk = request.first_chunk()?;
    let id = chunk.remove("mid").or_else(|| chunk.remove("id_"));
    let id = id
        .ok_or_else(|| Failure::bad_request("The call needs 'mid', the minion's id."))?
        .to_string();
    chunk.extend(map! { "client" => "wheel", "fun" => "key.gen_accept", "id_" => &id });
    let pair = wheel_result(&calls::run_alone(service, vec![chunk], request.from)?.pop().into());
    let part = |name| pair.get(name).and_then(Value::as_str);
    let (Some(public), Some(private)) = (part("pub"), part("priv")) else {
        return Err(match pair.as_str() {
            Some(error) => Failure::bad_request(error),
            None => Failure::new(
                hyper::StatusCode::CONFLICT,
                format!("{id} has a key. 'force' replaces it."),
            ),
        });
    };
    let archive = archive([("minion.pub", 0o644, public), ("minion.pem", 0o600, private)]);
    let archive = archive.map_err(|error| Failure::internal(error.to_string()))?;
    let name = id.replace(|c: char| !(c.is_ascii_alphanumeric() || ".-_".contains(c)), "_");
    let disposition = format!("attachment; filename=\"saltkeys-{name}.tar\"");
    Ok(response("application/x-tar", archive)
        .with_header(header::CONTENT_DISPOSITION, &disposition))
}

fn archive(files: [(&str, u32, &str); 2]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, mode, text) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, name, text.as_bytes())?;
    }
    archive.into_inner()
}
