//! An HTTP(S) client that trusts the system's certificates and streams what it receives.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use api::{Context, Probe, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Proxy, ProxyProtocol};

use crate::url::{Url, redact};

/// What people leave in URLs although it may not be sent.
const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Default)]
pub struct Request<'a> {
    /// `GET` when empty.
    pub method: &'a str,
    /// A user and password in it are sent as basic authentication.
    pub url: &'a str,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub credentials: Option<(String, String)>,
    /// Accepts any certificate.
    pub insecure: bool,
    /// Certificates to trust in place of the system's.
    pub ca_bundle: Option<PathBuf>,
    /// The files that hold a client certificate and its key.
    pub client_cert: Vec<PathBuf>,
    /// For the whole exchange, in place of the `http_request_timeout` setting.
    pub timeout: Option<Duration>,
}

pub struct Response {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Box<dyn Read>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| &*header.1)
    }

    /// Such as `HTTP 404: Not Found`, unless the request succeeded.
    pub fn failure(&self) -> Option<String> {
        let status = ureq::http::StatusCode::from_u16(self.status).ok()?;
        let reason = status.canonical_reason().unwrap_or("Unknown");
        (!status.is_success()).then(|| format!("HTTP {}: {reason}", self.status))
    }
}

impl Request<'_> {
    /// Follows redirects. A status that means failure is not an error here.
    pub fn send(&self, cx: &Probe) -> Result<Response> {
        let Some(url) = Url::parse(self.url).filter(Url::is_http) else {
            bail!("'{}' is not an http:// or https:// URL", redact(self.url));
        };
        let address = utf8_percent_encode(&url.without_credentials(), UNSENDABLE).to_string();
        let method = if self.method.is_empty() { "GET" } else { self.method };
        let mut request = ureq::http::Request::builder().method(method).uri(address);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(credentials) = self.basic_credentials(&url) {
            request = request.header("Authorization", format!("Basic {credentials}"));
        }
        let agent = self.agent(cx)?;
        let response = match &self.body {
            Some(body) => agent.run(request.body(&body[..])?),
            None => agent.run(request.body(())?),
        };
        let (head, body) = response?.into_parts();
        let text =
            |value: &ureq::http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into();
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), text(value)));
        let (status, body) = (head.status.as_u16(), Box::new(body.into_reader()));
        Ok(Response { status, headers: headers.collect(), body })
    }

    fn basic_credentials(&self, url: &Url<'_>) -> Option<String> {
        if let Some((user, password)) = &self.credentials {
            return Some(BASE64_STANDARD.encode(format!("{user}:{password}")));
        }
        let mut joined: Vec<_> = percent_decode_str(url.credentials?).collect();
        if !joined.contains(&b':') {
            joined.push(b':');
        }
        Some(BASE64_STANDARD.encode(joined))
    }

    fn agent(&self, cx: &Probe) -> Result<Agent> {
        let settings = &cx.config().http;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .user_agent(concat!("Sylvite/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(settings.http_connect_timeout))
            .timeout_global(Some(self.timeout.unwrap_or(settings.http_request_timeout)))
            .proxy(proxy(cx)?)
            .tls_config(self.tls(cx)?);
        Ok(config.build().new_agent())
    }

    fn tls(&self, cx: &Probe) -> Result<TlsConfig> {
        let settings = &cx.config().http;
        let roots = match self.ca_bundle.as_ref().or(settings.ca_bundle.as_ref()) {
            Some(bundle) => RootCerts::new_with_certs(&read_pem(&[bundle])?.0),
            None => cx.job().shared::<SystemRoots>().0.get_or_init(system_roots).clone(),
        };
        let client_cert = match read_pem(&self.client_cert)? {
            (chain, Some(key)) => Some(ClientCert::new_with_certs(&chain, key)),
            (_, None) if self.client_cert.is_empty() => None,
            (_, None) => bail!("The client certificate's files hold no private key"),
        };
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let cryptography = rustls::crypto::ring::default_provider();
        let config = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(cryptography))
            .disable_verification(self.insecure || !settings.verify_ssl)
            .root_certs(roots)
            .client_cert(client_cert);
        Ok(config.build())
    }
}

/// As in a query string or a form. A list gives its key once for each item.
pub fn form_encode(fields: &value::Map) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let encode = |text: &value::Value| {
        utf8_percent_encode(&text.to_string(), RESERVED).to_string().replace("%20", "+")
    };
    let pairs = fields.iter().flat_map(|(key, value)| {
        value
            .as_list()
            .unwrap_or(std::slice::from_ref(value))
            .iter()
            .map(move |item| format!("{}={}", encode(key), encode(item)))
    });
    pairs.collect::<Vec<_>>().join("&")
}

#[derive(Default)]
struct SystemRoots(OnceLock<RootCerts>);

fn system_roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    RootCerts::new_with_certs(&roots)
}

fn read_pem(
    files: &[impl AsRef<Path>],
) -> Result<(Vec<Certificate<'static>>, Option<PrivateKey<'static>>)> {
    let (mut certificates, mut key) = (Vec::new(), None);
    for file in files.iter().map(AsRef::as_ref) {
        for item in ureq::tls::parse_pem(&crate::file::read(file)?) {
            match item.context(|| file.display())? {
                PemItem::Certificate(certificate) => certificates.push(certificate),
                PemItem::PrivateKey(found) => key = Some(found),
                _ => {}
            }
        }
    }
    Ok((certificates, key))
}

/// The one in the settings, or else the one in the environment.
fn proxy(cx: &Probe) -> Result<Option<Proxy>> {
    let settings = &cx.config().http;
    if settings.proxy_host.is_empty() || settings.proxy_port == 0 {
        return Ok(Proxy::try_from_env());
    }
    let host = Url::parse(&settings.proxy_host).map_or(&*settings.proxy_host, |url| url.host);
    let mut proxy = Proxy::builder(ProxyProtocol::Http).host(host).port(settings.proxy_port);
    if !settings.proxy_username.is_empty() {
        proxy = proxy.username(&settings.proxy_username).password(&settings.proxy_password);
    }
    let proxy = settings.no_proxy.iter().fold(proxy, |proxy, host| proxy.no_proxy(host));
    Ok(Some(proxy.build().context(|| "The proxy settings are wrong")?))
}
