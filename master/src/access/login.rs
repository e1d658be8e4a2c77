//! `external_auth`: passwords, and the tokens that stand for them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use api::{Context, Result};
use config::Config;
use digest::HashType;
use proto::crypto::random_bytes;
use proto::message::Credentials;
use store::{Change, Token};
use sys::account::{Group, User};
use tokio::time::{Instant, sleep_until};
use value::{Map, Value, map};

use super::Denial;
use super::password_file::PasswordFile;
use super::rules::{Rules, UserTable};
use crate::master::Master;
use crate::pool::{Pool, Turnstile};

/// A failure takes at least this long, which hides why it failed and slows guessing.
const FAILURE_TIME: Duration = Duration::from_secs(1);

/// A name, and the kind of login that vouches for it.
#[derive(Clone)]
pub struct Login {
    pub eauth: String,
    pub name: String,
}

pub struct Logins {
    kinds: BTreeMap<String, (Backend, UserTable)>,
    attempts: Turnstile,
}

enum Backend {
    Pam { service: String },
    File(PasswordFile),
}

impl Logins {
    pub fn new(config: &Config) -> Result<Self> {
        let mut kinds = BTreeMap::new();
        for (kind, entries) in &config.access.external_auth {
            let setting = format!("external_auth:{kind}");
            let entries: Map = entries.to().context(|| format!("setting '{setting}'"))?;
            let (options, users): (Map, Map) =
                entries.into_iter().fold(Default::default(), |mut parts, (key, value)| {
                    match key.to_string().strip_prefix('^') {
                        Some(option) => parts.0.insert(option, value),
                        None => parts.1.insert(key, value),
                    };
                    parts
                });
            match Backend::new(config, &kind.to_string(), &options) {
                Ok(backend) => {
                    let table = UserTable::parse(config, &setting, &users);
                    kinds.insert(kind.to_string(), (backend, table));
                }
                Err(error) => tracing::warn!("setting '{setting}' lets nobody in: {error}"),
            }
        }
        Ok(Self { kinds, attempts: Turnstile::new(4) })
    }

    /// Groups are looked up each time, so that leaving one ends a token's rights too. It blocks.
    pub fn rules(&self, config: &Config, login: &Login) -> Rules {
        let Some((backend, table)) = self.kinds.get(&login.eauth) else { return Rules::default() };
        table.for_login(&login.name, &backend.groups(&login.name), config.access.permissive_acl)
    }
}

impl Backend {
    fn new(config: &Config, kind: &str, options: &Map) -> Result<Self> {
        match kind {
            "pam" => {
                let service = config.opts().get_str("auth.pam.service").unwrap_or("login");
                Ok(Self::Pam { service: service.into() })
            }
            "file" => PasswordFile::new(options).map(Self::File),
            _ => api::bail!("Sylvite has only 'pam' and 'file' logins"),
        }
    }

    fn verify(&self, name: &str, password: &str) -> Result<()> {
        match self {
            Self::Pam { service } => Ok(sys::pam::authenticate(service, name, password)?),
            Self::File(file) => file.verify(name, password),
        }
    }

    /// Whether the account behind a token may still be used.
    fn still_admits(&self, name: &str) -> Result<()> {
        match self {
            Self::Pam { service } => Ok(sys::pam::check_account(service, name)?),
            Self::File(file) => file.secret_of(name).map(drop),
        }
    }

    fn groups(&self, name: &str) -> Vec<String> {
        let user = matches!(self, Self::Pam { .. }).then(|| User::by_name(name)).flatten();
        let ids = user.map(|user| user.group_ids()).unwrap_or_default();
        ids.into_iter().filter_map(Group::by_gid).map(|group| group.name).collect()
    }
}

fn backend<'a>(master: &'a Master, eauth: &str) -> Result<&'a Backend> {
    let kind = master.access.logins.kinds.get(eauth);
    Ok(&kind.context(|| format!("external_auth has no {eauth:.32?} logins."))?.0)
}

pub async fn by_password(
    master: &Arc<Master>,
    login: Login,
    password: String,
    from: SocketAddr,
) -> Result<Login, Denial> {
    backend(master, &login.eauth).map_err(Denial::unauthenticated)?;
    let _turn = master.access.logins.attempts.enter(from.ip()).await?;
    let (earliest_failure, tried) = (Instant::now() + FAILURE_TIME, login.clone());
    let verify = move |it: &Master| backend(it, &tried.eauth)?.verify(&tried.name, &password);
    if let Err(error) = master.work(Pool::Login, verify).await {
        tracing::warn!(
            "The {} login of {:.64?} from {from} failed: {error}",
            login.eauth,
            login.name
        );
        sleep_until(earliest_failure).await;
        return Err(Denial::unauthenticated("The name or the password was not accepted."));
    }
    Ok(login)
}

pub async fn by_token(master: &Arc<Master>, secret: String) -> Result<Login, Denial> {
    let look_up = move |master: &Master| {
        let token = master.store.token(&secret)?.context(|| "it is unknown or has expired")?;
        let field = |name| token.record.get_str(name).unwrap_or_default().to_owned();
        let login = Login { eauth: field("eauth"), name: field("name") };
        backend(master, &login.eauth)?.still_admits(&login.name).map(|()| login)
    };
    master.work(Pool::Login, look_up).await.map_err(|error| {
        tracing::warn!("A token was refused: {error}");
        Denial::unauthenticated("The token is not good, or no longer.")
    })
}

/// The token's record.
pub async fn make_token(
    master: &Arc<Master>,
    credentials: Credentials,
    options: &Map,
    from: SocketAddr,
) -> Result<Map, Denial> {
    let Credentials::Password { eauth, username, password } = credentials else {
        return Err(Denial::unauthenticated("A token is given only for a password."));
    };
    let login = by_password(master, Login { eauth, name: username }, password, from).await?;
    let start = SystemTime::now();
    let expires = start + lifetime(&master.config, &login, options);
    let seconds =
        |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    let mut record = map! {
        "start" => seconds(start),
        "expire" => seconds(expires),
        "name" => &login.name,
        "eauth" => &login.eauth,
    };
    let groups = move |it: &Master| Ok(backend(it, &login.eauth)?.groups(&login.name));
    let groups = master.work(Pool::Login, groups).await?;
    record.extend((!groups.is_empty()).then_some(("groups", groups)));
    let secret = HashType::Sha256.hex(&random_bytes::<32>());
    let token = Token { expires, record: record.clone() };
    let saved = master.writer.apply([Change::SaveToken { secret: secret.clone(), token }]).await;
    saved.context(|| "Cannot keep the token")?;
    record.insert("token", secret);
    Ok(record)
}

fn lifetime(config: &Config, login: &Login, options: &Map) -> Duration {
    let may_choose = match &config.access.token_expire_user_override {
        Value::Map(kinds) => {
            let users = kinds.get(&login.eauth).and_then(Value::as_list).unwrap_or_default();
            users.iter().any(|user| user.as_str() == Some(&login.name))
        }
        flag => flag.as_bool() == Some(true),
    };
    let chosen = options.get("token_expire").filter(|_| may_choose).and_then(|it| it.to().ok());
    chosen.unwrap_or(config.access.token_expire)
}

/// The token's record, or an empty map.
pub async fn get_token(master: &Arc<Master>, secret: String) -> Result<Map> {
    let look_up = move |master: &Master| {
        let Some(Token { mut record, .. }) = master.store.token(&secret)? else {
            return Ok(map! {});
        };
        record.insert("token", secret);
        Ok(record)
    };
    master.work(Pool::Login, look_up).await
}

/// For what no rule covers, such as the API's event stream. With `pam` every account of the host can
/// log in, so a token alone is not enough: its user must have some rule.
pub async fn check_token(master: &Arc<Master>, secret: String) -> Result<Map, Denial> {
    let login = by_token(master, secret).await?;
    let (name, eauth) = (login.name.clone(), login.eauth.clone());
    let look_up = move |it: &Master| Ok(it.access.logins.rules(&it.config, &login));
    match !master.work(Pool::Login, look_up).await?.is_empty() {
        true => Ok(map! { "name" => name }),
        false => {
            Err(Denial::unauthorized(format!("external_auth:{eauth} has no rule for {name}.")))
        }
    }
}

/// Only a token that exists leads to a write, since anyone can ask.
pub async fn revoke_token(master: &Arc<Master>, secret: String) -> Result<bool> {
    if get_token(master, secret.clone()).await?.is_empty() {
        return Ok(false);
    }
    let forgotten = master.writer.apply([Change::ForgetToken { secret }]).await;
    forgotten.context(|| "Cannot revoke the token").map(|_| true)
}
