//! The `http` functions.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use api::{Args, Context, Ctx, Module, Probe, Result, bail, function};
use host::file::{self, FilePath};
use host::http::{Request, Response, form_encode};
use value::{Map, OneOrMany, Value, json, map, yaml};

pub const MODULE: Module = Module::new("http", &[QUERY, WAIT_FOR_SUCCESSFUL_QUERY]);

/// The most that is read into memory.
const LARGEST_BODY: u64 = 1 << 30;

#[derive(Args)]
#[args(
    unsupported(
        "cookies",
        "persist_session",
        "data_render",
        "header_render",
        "header_file",
        "formdata",
        "headers_out",
        "decode_out",
        "opts"
    ),
    inert(
        "backend",
        "node",
        "port",
        "stream",
        "hide_fields",
        "cookie_jar",
        "cookie_format",
        "data_renderer",
        "header_renderer",
        "template_dict"
    )
)]
struct Query {
    /// The method.
    #[default("GET")]
    method: String,
    /// Parameters to add to the URL.
    #[default]
    params: Map,
    /// The body: text, or a dictionary that is sent as a form.
    #[default]
    data: Value,
    /// A file that holds the body.
    data_file: Option<FilePath>,
    /// Headers by name.
    #[default]
    header_dict: Map,
    /// Headers as `Name: value`.
    #[default]
    header_list: Vec<String>,
    /// The user for basic authentication.
    username: Option<String>,
    /// That user's password.
    password: Option<String>,
    /// The user and password as a pair.
    #[default]
    auth: Vec<String>,
    /// Adds the body as data, under `dict`.
    decode: bool,
    /// `json`, `yaml` or `plain`; `auto` goes by the content type.
    #[default("auto")]
    decode_type: String,
    /// Adds the status code.
    status: bool,
    /// Adds the response's headers.
    headers: bool,
    /// Adds the body under `text` too.
    text: bool,
    /// Whether the body is taken for text.
    #[default(true)]
    decode_body: bool,
    /// A file to write the body to.
    text_out: Option<FilePath>,
    /// Whether a status of 400 or above is reported under `error`.
    #[default(true)]
    raise_error: bool,
    /// Sends nothing, unless to `test_url`.
    test: bool,
    /// The URL to use with `test`.
    test_url: Option<String>,
    /// A file of certificates to trust.
    ca_bundle: Option<PathBuf>,
    /// Whether the server's certificate is checked.
    #[default(true)]
    verify_ssl: bool,
    /// The client certificate's file, or it and its key's.
    #[default]
    cert: OneOrMany<PathBuf>,
    /// The `User-Agent` header.
    agent: Option<String>,
    /// Seconds that the request may take.
    timeout: Option<Duration>,
}

/// Makes an HTTP request and returns its `body`. A failure is reported under `error`.
#[function("http.query", open)]
fn query(cx: &Ctx, url: String, #[flatten] query: Query) -> Result<Map> {
    query.run(cx, &url)
}

/// Repeats a request until it succeeds or `wait_for` seconds have passed.
#[function("http.wait_for_successful_query", open)]
fn wait_for_successful_query(
    cx: &Ctx,
    url: String,
    #[default(300)] wait_for: Duration,
    #[flatten] query: Query,
    #[default(0.1)] request_interval: Duration,
) -> Result<Map> {
    let deadline = Instant::now() + wait_for;
    loop {
        let result = query.run(cx, &url)?;
        if !result.contains_key("error") || Instant::now() > deadline {
            return Ok(result);
        }
        std::thread::sleep(request_interval);
    }
}

impl Query {
    fn run(&self, cx: &Ctx, url: &str) -> Result<Map> {
        let mut result = if self.test {
            map! { "test" => true }
        } else {
            Map::new()
        };
        let Some(url) = (if self.test { self.test_url.as_deref() } else { Some(url) }) else {
            return Ok(result);
        };
        let (mut response, mut bytes) = match self.send(cx, url)? {
            Ok(response) => (response, Vec::new()),
            Err(error) => {
                return Ok(self
                    .status
                    .then_some(("status", Value::from(0)))
                    .into_iter()
                    .chain([("error", error.to_string().into())])
                    .collect());
            }
        };
        response
            .body
            .by_ref()
            .take(LARGEST_BODY)
            .read_to_end(&mut bytes)
            .context(|| "Cannot read the response")?;
        if bytes.len() as u64 == LARGEST_BODY {
            bail!("The response is 1 GiB or larger. Download it with cp.get_url.");
        }
        let body =
            if self.decode_body { Value::text_or_bytes(&bytes) } else { Value::bytes(&*bytes) };
        if let Some(failure) = response.failure().filter(|_| self.raise_error) {
            return Ok(map! { "status" => response.status, "error" => failure, "body" => body });
        }
        result.insert("body", &body);
        self.text_out.iter().try_for_each(|path| file::write(cx, path, &*bytes))?;
        result.extend(self.status.then_some(("status", response.status)));
        result.extend(self.headers.then(|| ("headers", headers(&response))));
        let data = if self.decode { self.decoded(&response, &bytes)? } else { None };
        result.extend((self.text || self.decode && data.is_none()).then_some(("text", body)));
        result.extend(data.map(|data| ("dict", data)));
        Ok(result)
    }

    /// The outer error is in the arguments, and the inner one in the network.
    fn send(&self, cx: &Probe, url: &str) -> Result<Result<Response>> {
        let joint = if self.params.is_empty() {
            ""
        } else if url.contains('?') {
            "&"
        } else {
            "?"
        };
        let (url, method) =
            (format!("{url}{joint}{}", form_encode(&self.params)), self.method.to_uppercase());
        let body = match (&self.data_file, &self.data) {
            (Some(path), _) => Some(file::read(path)?),
            (_, Value::Null) => matches!(&*method, "POST" | "PUT" | "PATCH").then(Vec::new),
            (_, Value::Map(form)) => Some(form_encode(form).into()),
            (_, data) => Some(data.as_bytes().map_or_else(|| data.to_string().into(), Vec::from)),
        };
        let mut headers: Vec<_> = self
            .header_dict
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        headers.extend(
            self.header_list
                .iter()
                .filter_map(|it| it.split_once(':'))
                .map(|(name, value)| (name.into(), value.trim().into())),
        );
        headers.extend(self.agent.clone().map(|agent| ("User-Agent".into(), agent)));
        if method == "POST"
            && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"))
        {
            headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
        }
        let credentials = self.username.clone().zip(self.password.clone()).or(self
            .auth
            .first()
            .cloned()
            .zip(self.auth.get(1).cloned()));
        let (insecure, ca_bundle, client_cert) =
            (!self.verify_ssl, self.ca_bundle.clone(), self.cert.to_vec());
        Ok(Request {
            method: &method,
            url: &url,
            headers,
            body,
            credentials,
            insecure,
            ca_bundle,
            client_cert,
            timeout: self.timeout,
        }
        .send(cx))
    }

    /// `None` for plain text.
    fn decoded(&self, response: &Response, body: &[u8]) -> Result<Option<Value>> {
        let kind = if self.decode_type == "auto" {
            response.header("content-type").unwrap_or("json")
        } else {
            &self.decode_type
        };
        Ok(match ["xml", "json", "yaml"].into_iter().find(|name| kind.contains(name)) {
            Some("json") => Some(json::load(str::from_utf8(body)?)?),
            Some("yaml") => Some(yaml::load(str::from_utf8(body)?)?),
            Some(_) => bail!("Sylvite does not support decoding XML"),
            None if matches!(&*self.decode_type, "auto" | "plain") => None,
            None => bail!("Invalid decode_type '{kind}'. It can be auto, json, yaml or plain."),
        })
    }
}

/// With names as people write them, such as `Content-Type`.
fn headers(response: &Response) -> Map {
    let capital =
        |word: &str| word.get(..1).unwrap_or("").to_uppercase() + word.get(1..).unwrap_or("");
    response
        .headers
        .iter()
        .map(|(name, value)| (name.split('-').map(capital).collect::<Vec<_>>().join("-"), value))
        .collect()
}
