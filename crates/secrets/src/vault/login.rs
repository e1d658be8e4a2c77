//! Gets a token, and keeps it alive. Tokens are held in memory alone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use api::{Context, Probe, Result};
use parking_lot::Mutex;
use value::{Map, Value, map};

use super::client::exchange;
use super::settings::{self, Login, Settings};

/// A master compiles each pillar in a fresh context, and must not log in for each.
static SESSION: Mutex<Option<Arc<Session>>> = Mutex::new(None);

const LOOK_UP: (&str, &str) = ("GET", "auth/token/lookup-self");
const RENEW: (&str, &str) = ("POST", "auth/token/renew-self");
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Session {
    pub settings: Settings,
    /// Each store's path, and whether it has versions.
    pub mounts: Mutex<Vec<(String, bool)>>,
    lease: Mutex<Option<Lease>>,
}

#[derive(Clone)]
struct Lease {
    token: String,
    /// How long it was first granted for. Zero means for ever.
    term: Duration,
    /// When half of its time is over.
    renew_at: Option<Instant>,
}

impl Lease {
    fn new(token: String, term: Duration) -> Self {
        let renew_at = Instant::now().checked_add(term / 2).filter(|_| !term.is_zero());
        Self { token, term, renew_at }
    }
}

impl Session {
    pub fn shared(given: &Map) -> Result<Arc<Self>> {
        let (settings, mut shared) = (Settings::read(given)?, SESSION.lock());
        shared.take_if(|session| session.settings != settings);
        let new = || {
            settings::warn_of_unknown(given);
            Arc::new(Self { settings, mounts: Mutex::default(), lease: Mutex::default() })
        };
        Ok(shared.get_or_insert_with(new).clone())
    }

    pub fn token(&self, cx: &Probe) -> Result<String> {
        let mut slot = self.lease.lock();
        let kept = match slot.take() {
            Some(due) if due.renew_at.is_some_and(|it| it <= Instant::now()) => self.renew(cx, due),
            current => current,
        };
        let lease = kept.map_or_else(|| self.log_in(cx), Ok)?;
        Ok(slot.insert(lease).token.clone())
    }

    /// Tells a token that is gone from one that may not read a path.
    pub fn drop_if_revoked(&self, cx: &Probe, token: &str) -> bool {
        let answer = exchange(cx, &self.settings, LOOK_UP, token, None);
        let is_revoked = answer.is_ok_and(|answer| answer.status == 403);
        self.lease.lock().take_if(|lease| is_revoked && lease.token == token);
        is_revoked
    }

    /// `None` if it is better to log in again: a shorter term means that its end is near.
    fn renew(&self, cx: &Probe, lease: Lease) -> Option<Lease> {
        let answer = exchange(cx, &self.settings, RENEW, &lease.token, Some(&Map::new()));
        let answer = answer.and_then(|answer| answer.require(RENEW.1));
        let answer =
            answer.inspect_err(|error| tracing::warn!("The token was not renewed: {error}"));
        let term = seconds(&answer.ok()?, "auth", "lease_duration");
        (term >= lease.term).then(|| Lease { term: lease.term, ..Lease::new(lease.token, term) })
    }

    fn log_in(&self, cx: &Probe) -> Result<Lease> {
        let (mount, proof) = match &self.settings.login {
            Login::Token(token) => return self.look_up(cx, token),
            Login::AppRole { mount, role_id, secret_id } => {
                (mount, map! { "role_id" => role_id, "secret_id" => secret_id.as_ref() })
            }
            Login::Kubernetes { mount, role, jwt_file } => {
                // Read each time, since the kubelet replaces it.
                let jwt = std::fs::read_to_string(jwt_file).context(|| jwt_file.display())?;
                (mount, map! { "role" => role, "jwt" => jwt.trim() })
            }
        };
        let route = format!("auth/{mount}/login");
        let answer =
            exchange(cx, &self.settings, ("POST", &route), "", Some(&proof))?.require(&route)?;
        let token = answer.get("auth").and_then(|auth| auth.get("client_token")?.as_str());
        let token = token.context(|| "Vault's answer to the login has no token")?;
        Ok(Lease::new(token.into(), seconds(&answer, "auth", "lease_duration")))
    }

    /// A token may be good for secrets and yet not be allowed to look itself up.
    fn look_up(&self, cx: &Probe, token: &str) -> Result<Lease> {
        let answer = exchange(cx, &self.settings, LOOK_UP, token, None)?;
        if answer.status == 403 {
            return Ok(Lease::new(token.into(), Duration::ZERO));
        }
        let answer = answer.require(LOOK_UP.1)?;
        let is_renewable = answer.get("data").and_then(|it| it.get("renewable")?.as_bool());
        let left = seconds(&answer, "data", "ttl");
        Ok(Lease::new(token.into(), if is_renewable == Some(true) { left } else { Duration::ZERO }))
    }
}

fn seconds(answer: &Value, part: &str, name: &str) -> Duration {
    answer.get(part).and_then(|part| part.get(name)?.to().ok()).unwrap_or_default()
}

/// Renews the token if that is due, and says how long it may now be left alone. A configured token
/// would otherwise run out on a master that compiles no pillar for a while.
pub fn keep_alive(cx: &Probe) -> Result<Option<Duration>> {
    let session = Session::shared(&cx.config().secrets.vault)?;
    session.token(cx)?;
    let renew_at = session.lease.lock().as_ref().and_then(|lease| lease.renew_at);
    Ok(renew_at.map(|time| time.saturating_duration_since(Instant::now()).max(SHORTEST_PAUSE)))
}
