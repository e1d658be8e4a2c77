//! What commands on the master's own host ask of it. These requests are not encrypted.

use std::time::Duration;

use value::{Map, Value, map};

use super::fields::{field, into_map, put, take};
use super::{Tiers, unpack, wrap_clear};
use crate::zmtp::Client;
use crate::{Error, Jid, Result};

/// Parsing takes these out of the request, so that they cannot reach an event or the job cache.
#[derive(Clone, PartialEq, Eq)]
pub enum Credentials {
    None,
    /// The contents of `<cachedir>/.<user>_key`.
    Key(String),
    Password {
        eauth: String,
        username: String,
        password: String,
    },
    Token(String),
}

#[derive(Clone, PartialEq)]
pub struct Publish {
    pub tgt: Value,
    pub tgt_type: String,
    /// A name, or a list of names for a compound job.
    pub fun: Value,
    pub arg: Vec<Value>,
    pub ret: String,
    /// `None` has the master choose.
    pub jid: Option<Jid>,
    /// Who the sender says it is. Only the credentials can show that.
    pub user: Option<String>,
    /// Options: `delimiter`, `metadata`, `auth_list` …
    pub kwargs: Map,
    /// The timeout in seconds, for syndics.
    pub to: Value,
}

#[derive(Clone, PartialEq)]
pub enum ClearRequest {
    Publish {
        publish: Publish,
        credentials: Credentials,
    },
    /// A publication that may have been sent before, under the same [`REQUEST_ID`](super::REQUEST_ID).
    /// It is a command of its own, so that a master that could not tell refuses it.
    Republish {
        publish: Publish,
        credentials: Credentials,
    },
    /// What has become of a job on these minions, or without any on all of its own.
    Fates {
        jid: Jid,
        minions: Vec<String>,
        with_returns: bool,
        user: Option<String>,
        credentials: Credentials,
    },
    /// `load` holds the rest: `arg`, `kwarg`, `user`, or the function's arguments by name.
    Runner {
        fun: String,
        load: Map,
        credentials: Credentials,
    },
    Wheel {
        fun: String,
        load: Map,
        credentials: Credentials,
    },
    /// `load` holds the rest, such as `token_expire`.
    MakeToken {
        load: Map,
        credentials: Credentials,
    },
    GetToken {
        token: String,
    },
    /// Whether a token is good, and its user has any rule. The reply has their `name`.
    CheckToken {
        token: String,
    },
    /// Ends a token before its time.
    RevokeToken {
        token: String,
    },
    /// For the syndic on this host: what has changed among the minions since `cursor`.
    Census {
        cursor: Value,
        credentials: Credentials,
    },
    /// Answered with its own load.
    Ping {
        load: Map,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PublishReply {
    Published {
        jid: Jid,
        minions: Vec<String>,
        missing: Vec<String>,
        tiers: Tiers,
    },
    NoMatch {
        error: String,
    },
    /// `name` is that of Salt's exception: `AuthenticationError`, `AuthorizationError` …
    Refused {
        name: String,
        message: String,
    },
}

impl Credentials {
    /// A token counts before a password, and a password before a key, as in Salt.
    fn take_from(load: &mut Map) -> Result<Self> {
        let mut text = |name| take::<Option<String>>(load, name);
        let (key, token) = (text("key")?, text("token")?);
        let Some(eauth) = text("eauth")? else {
            return Ok(token.map(Self::Token).or(key.map(Self::Key)).unwrap_or(Self::None));
        };
        let (username, password) = (text("username")?, text("password")?);
        let (username, password) = (username.unwrap_or_default(), password.unwrap_or_default());
        Ok(token.map_or(Self::Password { eauth, username, password }, Self::Token))
    }

    fn to_fields(&self) -> Map {
        match self {
            Self::None => Map::new(),
            Self::Key(key) => map! { "key" => key },
            Self::Token(token) => map! { "token" => token },
            Self::Password { eauth, username, password } => {
                map! { "eauth" => eauth, "username" => username, "password" => password }
            }
        }
    }
}

impl ClearRequest {
    /// `None` for a command that does not exist, to which Salt replies with an empty map.
    pub fn parse(mut load: Map) -> Result<Option<Self>> {
        let command: Option<String> = field(&load, "cmd")?;
        if command.as_deref() == Some("ping") {
            return Ok(Some(Self::Ping { load }));
        }
        load.remove("cmd");
        let credentials = Credentials::take_from(&mut load)?;
        Ok(Some(match (command.as_deref(), credentials) {
            (Some("publish"), outer) => {
                let (publish, credentials) = Publish::parse(&load, outer)?;
                Self::Publish { publish, credentials }
            }
            (Some("republish"), outer) => {
                let (publish, credentials) = Publish::parse(&load, outer)?;
                Self::Republish { publish, credentials }
            }
            (Some("job_fates"), credentials) => Self::Fates {
                jid: field(&load, "jid")?,
                minions: field(&load, "minions")?,
                with_returns: field(&load, "with_returns")?,
                user: field(&load, "user")?,
                credentials,
            },
            (Some("runner"), credentials) => {
                Self::Runner { fun: take(&mut load, "fun")?, load, credentials }
            }
            (Some("wheel"), credentials) => {
                Self::Wheel { fun: take(&mut load, "fun")?, load, credentials }
            }
            (Some("census"), credentials) => {
                Self::Census { cursor: take(&mut load, "cursor")?, credentials }
            }
            (Some("mk_token"), credentials) => Self::MakeToken { load, credentials },
            (Some("get_token"), Credentials::Token(token)) => Self::GetToken { token },
            (Some("check_token"), Credentials::Token(token)) => Self::CheckToken { token },
            (Some("revoke_token"), Credentials::Token(token)) => Self::RevokeToken { token },
            _ => return Ok(None),
        }))
    }

    pub fn to_load(&self) -> Map {
        let join = |head: Map, rest: &Map, credentials: &Credentials| {
            rest.clone().into_iter().chain(head).chain(credentials.to_fields()).collect()
        };
        match self {
            Self::Publish { publish, credentials } => publish.to_load("publish", credentials),
            Self::Republish { publish, credentials } => publish.to_load("republish", credentials),
            Self::Fates { jid, minions, with_returns, user, credentials } => {
                let load = map! {
                    "jid" => jid,
                    "minions" => &minions[..],
                    "with_returns" => *with_returns,
                    "user" => user.as_ref(),
                };
                join(map! { "cmd" => "job_fates" }, &load, credentials)
            }
            Self::Runner { fun, load, credentials } => {
                join(map! { "cmd" => "runner", "fun" => fun }, load, credentials)
            }
            Self::Wheel { fun, load, credentials } => {
                join(map! { "cmd" => "wheel", "fun" => fun }, load, credentials)
            }
            Self::MakeToken { load, credentials } => {
                join(map! { "cmd" => "mk_token" }, load, credentials)
            }
            Self::Census { cursor, credentials } => {
                join(map! { "cmd" => "census", "cursor" => cursor }, &Map::new(), credentials)
            }
            Self::GetToken { token } => map! { "cmd" => "get_token", "token" => token },
            Self::CheckToken { token } => map! { "cmd" => "check_token", "token" => token },
            Self::RevokeToken { token } => map! { "cmd" => "revoke_token", "token" => token },
            Self::Ping { load } => join(map! { "cmd" => "ping" }, load, &Credentials::None),
        }
    }

    /// Sends it once, and returns the master's reply.
    pub fn send(&self, client: &mut Client, patience: Duration) -> Result<Value> {
        unpack(&client.request(&wrap_clear(self.to_load()), patience)?)
    }
}

impl Publish {
    /// A key travels beside the job, and other credentials among its options.
    fn parse(load: &Map, outer: Credentials) -> Result<(Self, Credentials)> {
        let mut kwargs = field(load, "kwargs")?;
        let credentials = match Credentials::take_from(&mut kwargs)? {
            Credentials::None | Credentials::Key(_) => outer,
            inner => inner,
        };
        let has_jid = load.get("jid").is_some_and(Value::is_truthy);
        let publish = Self {
            tgt: field(load, "tgt")?,
            tgt_type: field::<Option<_>>(load, "tgt_type")?.unwrap_or_else(|| "glob".into()),
            fun: field(load, "fun")?,
            arg: field(load, "arg")?,
            ret: field::<Option<_>>(load, "ret")?.unwrap_or_default(),
            jid: has_jid.then(|| field(load, "jid")).transpose()?,
            user: field(load, "user")?,
            kwargs,
            to: field(load, "to")?,
        };
        Ok((publish, credentials))
    }

    fn to_load(&self, command: &str, credentials: &Credentials) -> Map {
        let mut load = map! {
            "cmd" => command,
            "tgt" => &self.tgt,
            "fun" => &self.fun,
            "arg" => &self.arg[..],
            "key" => "",
            "tgt_type" => &self.tgt_type,
            "ret" => &self.ret,
            "jid" => self.jid.as_deref().unwrap_or_default(),
        };
        let mut kwargs = self.kwargs.clone();
        match credentials {
            Credentials::Key(_) => load.extend(credentials.to_fields()),
            _ => kwargs.extend(credentials.to_fields()),
        }
        put(&mut load, "kwargs", Some(kwargs).filter(|kwargs| !kwargs.is_empty()));
        put(&mut load, "user", self.user.as_ref());
        put(&mut load, "to", &self.to);
        load
    }
}

impl PublishReply {
    pub fn parse(reply: Value) -> Result<Self> {
        let reply =
            into_map(reply).map_err(|_| Error::malformed("the master refused the request"))?;
        if let Some(error) = reply.get("error") {
            let part = |name| error.get(name).map(Value::to_string);
            let message = part("message").unwrap_or_else(|| error.to_string());
            return Ok(Self::Refused { name: part("name").unwrap_or_default(), message });
        }
        let load: Map = field(&reply, "load")?;
        Ok(match field(&load, "jid")? {
            None => {
                Self::NoMatch { error: field::<Option<_>>(&load, "error")?.unwrap_or_default() }
            }
            Some(jid) => Self::Published {
                jid,
                minions: field(&load, "minions")?,
                missing: field(&load, "missing")?,
                tiers: Tiers::parse(&load)?,
            },
        })
    }

    pub fn to_value(&self) -> Value {
        let load = match self {
            Self::Published { jid, minions, missing, tiers } => {
                let load =
                    map! { "jid" => jid, "minions" => &minions[..], "missing" => &missing[..] };
                load.into_iter().chain(tiers.to_fields()).collect()
            }
            Self::NoMatch { error } => {
                map! { "jid" => (), "minions" => value::list![], "error" => error }
            }
            Self::Refused { name, message } => {
                return map! { "error" => map! { "name" => name, "message" => message } }.into();
            }
        };
        map! { "enc" => "clear", "load" => load }.into()
    }
}
