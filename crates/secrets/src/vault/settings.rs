//! The setting `vault`, in the form that Salt's Vault extension has.

use std::path::PathBuf;

use api::{Context, Result, bail};
use value::{FromValue, Map, Value, lookup};

const POD_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "url", "namespace", "verify", "server:url", "server:namespace", "server:verify", "auth:method",
    "auth:token", "auth:role_id", "auth:secret_id", "auth:approle_mount", "auth:role",
    "auth:kubernetes_mount", "auth:jwt_file",
];

/// It has no `Debug`.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub url: String,
    pub namespace: Option<String>,
    /// `False`, or the certificates to trust.
    pub verify: Value,
    pub login: Login,
}

#[derive(Clone, PartialEq)]
pub enum Login {
    Token(String),
    AppRole { mount: String, role_id: String, secret_id: Option<String> },
    Kubernetes { mount: String, role: String, jwt_file: PathBuf },
}

pub fn url(given: &Map) -> Option<Value> {
    of_server(given, "url")
}

/// The extension's first releases had these at the top.
fn of_server(given: &Map, name: &str) -> Option<Value> {
    given.get(name).or_else(|| given.get("server")?.get(name)).cloned()
}

impl Settings {
    pub fn read(given: &Map) -> Result<Self> {
        let read = || -> Result<Self> {
            let url: String = url(given).context(|| "server:url is required")?.to()?;
            Ok(Self {
                url: url.trim_end_matches('/').into(),
                namespace: Value::from(of_server(given, "namespace")).to()?,
                verify: of_server(given, "verify").into(),
                login: Login::read(given)?,
            })
        };
        read().context(|| "Invalid vault configuration")
    }
}

impl Login {
    fn read(given: &Map) -> Result<Self> {
        let optional = |name| auth::<Option<String>>(given, name);
        let or = |name, usual: &str| Ok::<_, api::Error>(optional(name)?.unwrap_or(usual.into()));
        let method = or("method", "token")?;
        let required =
            |name| optional(name)?.context(|| format!("auth:{name} is required for {method} auth"));
        Ok(match &*method {
            "token" => Self::Token(required("token")?),
            "approle" => Self::AppRole {
                mount: or("approle_mount", "approle")?,
                role_id: required("role_id")?,
                secret_id: optional("secret_id")?,
            },
            "kubernetes" => Self::Kubernetes {
                mount: or("kubernetes_mount", "kubernetes")?,
                role: required("role")?,
                jwt_file: or("jwt_file", POD_TOKEN)?.into(),
            },
            _ => bail!("auth:method is token, approle or kubernetes, and not '{method}'"),
        })
    }
}

fn auth<T: FromValue>(given: &Map, name: &str) -> Result<T> {
    let found = lookup::traverse_keys(&Value::from(given), ["auth".into(), name.into()]);
    Value::from(found).to().context(|| format!("auth:{name}"))
}

pub fn warn_of_unknown(given: &Map) {
    let names = given.iter().flat_map(|(name, value)| match value.as_map() {
        Some(inner) => inner.keys().map(|key| format!("{name}:{key}")).collect(),
        None => vec![name.to_string()],
    });
    for name in names.filter(|name| !KNOWN.contains(&name.as_str())) {
        tracing::warn!("Sylvite does not have the setting 'vault:{name}', so it has no effect");
    }
}
