//! The Docker Engine API, over its Unix socket.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use api::{Context, Ctx, Probe, Result, bail};
use host::process::{Command, Environment};
use host::survey::setting;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use value::{Value, json};

use crate::data::Fields;

const USUAL_URL: &str = "unix:///var/run/docker.sock";
const USUAL_PATIENCE: Duration = Duration::from_secs(60);
/// Anything shorter is only a name. The engine would also take `db` for the start of an id.
const SHORT_ID: usize = 12;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Makes text one segment of a path, or one value in a query.
pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

#[derive(Clone)]
pub struct Engine {
    socket: String,
    /// How long the engine may stay silent.
    patience: Duration,
    /// For the header `X-Registry-Auth`.
    login: Option<String>,
}

struct Reply {
    status: u16,
    body: String,
}

impl Engine {
    pub fn of(cx: &Probe) -> Result<Self> {
        let url = setting(cx, "docker.url")?.or_else(|| Environment::of(cx).get("DOCKER_HOST"));
        let url = url.as_deref().filter(|url| !url.is_empty()).unwrap_or(USUAL_URL);
        let Some(path) = url.strip_prefix("unix://") else {
            bail!("Sylvite reaches Docker only through a unix:// socket, not '{url}'");
        };
        let socket = format!("/{}", path.trim_start_matches('/'));
        Ok(Self { socket, patience: USUAL_PATIENCE, login: None })
    }

    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience: patience.max(Duration::from_secs(1)), ..self.clone() }
    }

    /// For a request that the engine answers only after up to `wait`.
    pub fn allowing(&self, wait: Duration) -> Self {
        self.with_patience(self.patience.saturating_add(wait))
    }

    pub fn with_login(&self, login: Option<String>) -> Self {
        Self { login, ..self.clone() }
    }

    pub fn check_socket(&self) -> Result<()> {
        match Path::new(&self.socket).exists() {
            true => Ok(()),
            false => bail!("Docker's socket {} does not exist", self.socket),
        }
    }

    /// One of Docker's programs, aimed at this engine whatever context its user has chosen.
    pub fn program(&self, name: &str) -> Command {
        let url = format!("unix://{}", self.socket);
        Command::new(name).env("DOCKER_HOST", url).env("DOCKER_CONTEXT", "").keep_locale(true)
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.exchange("GET", path, &Value::Null)?.value()
    }

    /// `None` for what does not exist.
    pub fn find(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.exchange("GET", path, &Value::Null)?;
        if reply.status == 404 { Ok(None) } else { reply.value().map(Some) }
    }

    pub fn image(&self, name: &str) -> Result<Option<Value>> {
        let is_bare = name.len() < SHORT_ID && !name.contains(':');
        let tag = if is_bare { ":latest" } else { "" };
        self.find(&format!("/images/{}{tag}/json", escaped(name)))
    }

    pub fn container(&self, name: &str) -> Result<Option<Value>> {
        let found = self.find(&format!("/containers/{}/json", escaped(name)))?;
        Ok(found.filter(|it| is_called(it, name)))
    }

    pub fn network(&self, name: &str) -> Result<Option<Value>> {
        let found = self.find(&format!("/networks/{}", escaped(name)))?;
        Ok(found.filter(|it| is_called(it, name)))
    }

    pub fn post(&self, _: &Ctx, path: &str, body: impl Into<Value>) -> Result<Value> {
        self.exchange("POST", path, &body.into())?.value()
    }

    /// A request that is answered with reports of progress, any of which may be its failure.
    pub fn post_and_follow(&self, _: &Ctx, path: &str) -> Result<Vec<Value>> {
        let body = self.exchange("POST", path, &Value::Null)?.checked()?;
        let reports = body.lines().filter(|line| !line.trim().is_empty()).map(parse);
        let reports = reports.collect::<Result<Vec<_>>>()?;
        match reports.iter().map(|it| it.text("errorDetail/message")).find(|it| !it.is_empty()) {
            Some(message) => bail!("{message}"),
            None => Ok(reports),
        }
    }

    pub fn delete(&self, _: &Ctx, path: &str) -> Result<Value> {
        self.exchange("DELETE", path, &Value::Null)?.value()
    }

    /// HTTP/1.0, so that the answer is neither in chunks nor followed by another.
    fn exchange(&self, method: &str, path: &str, body: &Value) -> Result<Reply> {
        let body = if body.is_null() { String::new() } else { json::dump(body) };
        let login = self.login.as_ref().map(|it| format!("X-Registry-Auth: {it}\r\n"));
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: docker\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n{}\r\n{body}",
            body.len(),
            login.unwrap_or_default()
        );
        match self.send(&request) {
            Ok(answer) => Reply::parse(&answer),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                bail!("Docker was silent for {} seconds", self.patience.as_secs())
            }
            Err(error) => bail!("Cannot reach Docker at {}: {error}", self.socket),
        }
    }

    fn send(&self, request: &str) -> std::io::Result<Vec<u8>> {
        let mut stream = UnixStream::connect(&self.socket)?;
        stream.set_read_timeout(Some(self.patience))?;
        stream.set_write_timeout(Some(self.patience))?;
        stream.write_all(request.as_bytes())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        Ok(answer)
    }
}

fn is_called(object: &Value, name: &str) -> bool {
    object.text("Name").trim_start_matches('/') == name
        || (name.len() >= SHORT_ID && object.text("Id").starts_with(name))
}

fn parse(text: &str) -> Result<Value> {
    json::load(text).context(|| "Docker's answer")
}

impl Reply {
    fn parse(answer: &[u8]) -> Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Response::new(&mut headers);
        let parsed = head.parse(answer).context(|| "Docker's answer")?;
        let (httparse::Status::Complete(length), Some(status)) = (parsed, head.code) else {
            bail!("Docker closed the connection without an answer");
        };
        Ok(Self { status, body: String::from_utf8_lossy(&answer[length..]).into() })
    }

    /// 304 says that a container was already started, or stopped.
    fn checked(self) -> Result<String> {
        if matches!(self.status, 200..300 | 304) {
            return Ok(self.body);
        }
        let message = parse(&self.body).map_or(self.body, |it| it.text("message").into());
        bail!("Error {}: {}", self.status, message.trim())
    }

    fn value(self) -> Result<Value> {
        match self.checked()?.trim() {
            "" => Ok(Value::Null),
            text => parse(text),
        }
    }
}
