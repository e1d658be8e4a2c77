//! One connection: reads whole requests within limits, and has the routes answer them.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::failure::{Failure, Result};
use crate::formats::Format;
use crate::message::{Request, Response};
use crate::{Service, routes};

/// For the TLS handshake, for the head of the next request, and for its body.
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_HEAD: usize = 64 << 10;
/// How much of a body that is too large is read and dropped. Most clients look for no answer until
/// they have sent it all, and would see only a reset.
const DRAINED: usize = 32 << 20;

pub async fn serve(
    service: Arc<Service>,
    stream: TcpStream,
    from: IpAddr,
    tls: Option<TlsAcceptor>,
) -> api::Result<()> {
    stream.set_nodelay(true)?;
    let answer = service_fn(move |request| answer(service.clone(), request, from));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    http.max_buf_size(LONGEST_HEAD).title_case_headers(true);
    match tls {
        Some(tls) => {
            let stream = timeout(PATIENCE, tls.accept(stream)).await??;
            Ok(http.serve_connection(TokioIo::new(stream), answer).await?)
        }
        None => Ok(http.serve_connection(TokioIo::new(stream), answer).await?),
    }
}

async fn answer(
    service: Arc<Service>,
    request: hyper::Request<Incoming>,
    from: IpAddr,
) -> Result<Response, Infallible> {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let origin = request.headers().get(header::ORIGIN).cloned();
    let format = Format::wanted(request.headers()).unwrap_or(Format::Json);
    let mut response = route(service, request, from).await.unwrap_or_else(|failure| {
        tracing::warn!("{method} {:.200} from {from} failed: {failure}", uri.path());
        failure.into_response(format)
    });
    tracing::info!("{from} {method} {:.200} {}", uri.path(), response.status().as_u16());
    allow_origin(response.headers_mut(), origin);
    Ok(response)
}

async fn route(
    service: Arc<Service>,
    request: hyper::Request<Incoming>,
    from: IpAddr,
) -> Result<Response> {
    if !service.settings.authorized_ips.contain(from) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            format!("Bad IP. {from} is not in authorized_ips."),
        ));
    }
    let (head, body) = request.into_parts();
    let late = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time.");
    let body = timeout(PATIENCE, read(body, &head.headers, service.settings.max_body));
    let body = body.await.map_err(late)??;
    let request = Request { head, body, from };
    // It waits here and not in the runtime's queue, so that it goes if its sender does.
    let turn = service.turns.clone().acquire_owned().await;
    let answered = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        routes::answer(&service, &request)
    });
    let answered = answered.await;
    answered.map_err(|error| Failure::internal(format!("An unexpected error occurred: {error}")))?
}

async fn read(mut body: Incoming, headers: &HeaderMap, limit: usize) -> Result<Vec<u8>> {
    let too_large = || {
        let message = format!("The body is over max_request_body_size, which is {limit} bytes.");
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if headers.contains_key(header::EXPECT) && body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut kept, mut size) = (Vec::new(), 0);
    while size <= limit.saturating_add(DRAINED)
        && let Some(frame) = body.frame().await
    {
        let frame =
            frame.map_err(|error| Failure::bad_request(format!("The body is broken: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        size += data.len();
        if size <= limit {
            kept.extend_from_slice(&data);
        }
    }
    if size > limit { Err(too_large()) } else { Ok(kept) }
}

/// Pages of any origin may call, as in Salt. Another site's page gets no cookie to do it with.
fn allow_origin(headers: &mut HeaderMap, origin: Option<HeaderValue>) {
    let text = HeaderValue::from_static;
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.unwrap_or(text("*")));
    headers.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, text("true"));
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, text("X-Auth-Token"));
}
