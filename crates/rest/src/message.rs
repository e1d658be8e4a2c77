//! Requests and responses, as the routes see them.

use std::convert::Infallible;
use std::net::IpAddr;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue, IntoHeaderName};
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use value::{Map, Value};

use crate::failure::{Failure, Result};
use crate::formats;

pub const TOKEN_HEADER: &str = "x-auth-token";
pub const COOKIE: &str = "session_id";

pub type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

pub struct Request {
    pub head: Parts,
    pub body: Vec<u8>,
    pub from: IpAddr,
}

impl Request {
    pub fn segments(&self) -> Vec<String> {
        let parts = self.head.uri.path().split('/').filter(|part| !part.is_empty());
        parts.map(|part| percent_decode_str(part).decode_utf8_lossy().into()).collect()
    }

    /// The header's token, or else the cookie's.
    pub fn token(&self) -> Option<&str> {
        let texts = |name| self.head.headers.get_all(name).iter().filter_map(|it| it.to_str().ok());
        let cookies = texts("cookie").flat_map(|line| line.split(';'));
        let of_cookies = cookies.filter_map(|it| it.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        texts(TOKEN_HEADER).chain(of_cookies).find(|token| !token.is_empty())
    }

    /// The body, read as its content type says.
    pub fn data(&self) -> Result<Value> {
        formats::decode(&self.head.headers, &self.body)
    }

    /// The body as a list of calls, which Salt calls the lowstate. A map is a list of one.
    pub fn chunks(&self) -> Result<Vec<Map>> {
        let data = self.data()?;
        let chunks = match &data {
            Value::Map(chunk) if !chunk.is_empty() => Some(vec![Map::clone(chunk)]),
            _ => {
                data.as_list().and_then(|list| list.iter().map(|it| it.as_map().cloned()).collect())
            }
        };
        chunks.ok_or_else(|| Failure::bad_request("Lowstates must be a list of maps, or one map."))
    }

    /// For the routes that take one map.
    pub fn first_chunk(&self) -> Result<Map> {
        self.chunks()?.into_iter().next().ok_or_else(|| Failure::bad_request("The list is empty."))
    }
}

pub fn response(content_type: &str, body: impl Into<Bytes>) -> Response {
    Response::new(Full::new(body.into()).boxed())
        .with_header(header::CONTENT_TYPE, content_type)
        .with_header(header::CACHE_CONTROL, "no-store")
}

pub trait Amend {
    fn with_status(self, status: StatusCode) -> Self;

    /// A value that no header can hold is left out.
    fn with_header(self, name: impl IntoHeaderName, value: &str) -> Self;
}

impl Amend for Response {
    fn with_status(mut self, status: StatusCode) -> Self {
        *self.status_mut() = status;
        self
    }

    fn with_header(mut self, name: impl IntoHeaderName, value: &str) -> Self {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.headers_mut().insert(name, value);
        }
        self
    }
}
