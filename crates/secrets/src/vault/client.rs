//! Requests to Vault's HTTP interface.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use api::{Context, Error, Probe, Result, bail};
use host::http::Request;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use value::{Map, Value, json};

use super::login::Session;
use super::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: u64 = 64 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

pub struct Client<'a> {
    cx: &'a Probe,
    session: Arc<Session>,
}

/// Where in the interface a secret is.
pub struct Place {
    pub route: String,
    pub is_versioned: bool,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl<'a> Client<'a> {
    pub fn new(cx: &'a Probe) -> Result<Self> {
        Ok(Self { cx, session: Session::shared(&cx.config().secrets.vault)? })
    }

    /// `aspect` is what version 2 has between the store and the secret: `data` or `metadata`.
    pub fn locate(&self, path: &str, aspect: &str) -> Result<Place> {
        let (mount, is_versioned) = self.mount_of(path)?;
        let route = match format!("{path}/").strip_prefix(&mount).filter(|_| is_versioned) {
            Some(rest) => format!("{mount}{aspect}/{}", rest.strip_prefix("data/").unwrap_or(rest)),
            None => path.into(),
        };
        Ok(Place { route: escaped(route.trim_end_matches('/')), is_versioned })
    }

    fn mount_of(&self, path: &str) -> Result<(String, bool)> {
        let mounts = &self.session.mounts;
        if let Some(known) = mounts.lock().iter().find(|(mount, _)| path.starts_with(mount)) {
            return Ok(known.clone());
        }
        let answer =
            self.send("GET", &format!("sys/internal/ui/mounts/{}", escaped(path)), None)?;
        let field = |name| value::lookup::traverse(answer.as_ref()?, name, ":");
        let mount = field("data:path").context(|| format!("Vault has no store at {path}"))?;
        let found = (mount.to_string(), field("data:options:version").is_some_and(|it| it == "2"));
        mounts.lock().push(found.clone());
        Ok(found)
    }

    /// `None` if there is nothing there.
    pub fn send(&self, method: &str, route: &str, body: Option<Map>) -> Result<Option<Value>> {
        let settings = &self.session.settings;
        let attempt =
            |token: &str| exchange(self.cx, settings, (method, route), token, body.as_ref());
        let token = self.session.token(self.cx)?;
        let mut answer = attempt(&token)?;
        if answer.status == 403 && self.session.drop_if_revoked(self.cx, &token) {
            answer = attempt(&self.session.token(self.cx)?)?;
        }
        if answer.status == 404 {
            // The store may have been moved or upgraded, which is no reason to do without a secret.
            if answer.body.get("warnings").is_some_and(Value::is_truthy)
                || answer.complaint().contains("no handler")
            {
                self.session.mounts.lock().clear();
                bail!("Vault has no store for {route}; it may have been moved or upgraded");
            }
            return Ok(None);
        }
        answer.require(route).map(Some)
    }
}

impl Answer {
    pub fn require(self, route: &str) -> Result<Value> {
        match self.status {
            200..300 => Ok(self.body),
            status => bail!("Vault answered {status} for {route}: {}", self.complaint()),
        }
    }

    fn complaint(&self) -> String {
        let errors = self.body.get("errors").and_then(Value::as_list).unwrap_or_default();
        let all = Vec::from_iter(errors.iter().map(Value::to_string)).join("; ");
        Vec::from_iter(all.split_whitespace()).join(" ")
    }
}

fn escaped(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// `token` is empty for a login.
pub fn exchange(
    cx: &Probe,
    settings: &Settings,
    (method, route): (&str, &str),
    token: &str,
    body: Option<&Map>,
) -> Result<Answer> {
    let headers = [
        ("X-Vault-Token", token),
        ("X-Vault-Namespace", settings.namespace.as_deref().unwrap_or_default()),
    ];
    let headers = headers.into_iter().filter(|(_, value)| !value.is_empty());
    let request = Request {
        method,
        url: &format!("{}/v1/{route}", settings.url),
        headers: headers.map(|(name, value)| (name.into(), value.into())).collect(),
        body: body.map(|body| json::dump(&body.into()).into()),
        insecure: settings.verify.as_bool() == Some(false),
        ca_bundle: settings.verify.as_str().map(Into::into),
        timeout: Some(TIMEOUT),
        ..Request::default()
    };
    let receive = || {
        let (response, mut text) = (request.send(cx)?, String::new());
        response.body.take(LARGEST_ANSWER).read_to_string(&mut text)?;
        let body = match json::load(&text) {
            Err(_) if response.status == 404 => bail!("what answers there is not Vault"),
            loaded => loaded.unwrap_or_default(),
        };
        Ok::<_, Error>(Answer { status: response.status, body })
    };
    receive().context(|| format!("Cannot reach Vault at {}", host::url::redact(&settings.url)))
}
