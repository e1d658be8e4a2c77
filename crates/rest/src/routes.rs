//! Finds the route of a request.

use std::sync::Arc;

use hyper::{Method, StatusCode, header};
use value::map;

use crate::failure::{Failure, Result};
use crate::formats::Format;
use crate::message::{Amend, Request, Response, response};
use crate::settings::Settings;
use crate::{Service, calls, events, hook, logins, resources};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Route<'a> {
    Root,
    Login,
    Logout,
    Token,
    Run,
    Minions(Option<&'a str>),
    Jobs(Option<&'a str>),
    Keys(Option<&'a str>),
    Events,
    Hook(&'a [String]),
}

impl<'a> Route<'a> {
    fn find(settings: &Settings, segments: &'a [String]) -> Option<Self> {
        let segments = segments.strip_prefix(&settings.prefix[..])?;
        if let Some(rest) = segments.strip_prefix(&settings.hook[..]) {
            return Some(Self::Hook(rest));
        }
        let segment = |index: usize| segments.get(index).map(String::as_str);
        Some(match (segment(0), segment(1)) {
            _ if segments.len() > 2 => return None,
            (Some("login" | "logout" | "minions" | "jobs"), _) if !settings.has_sessions => {
                return None;
            }
            (None, _) => Self::Root,
            (Some("login"), None) => Self::Login,
            (Some("logout"), None) => Self::Logout,
            (Some("token"), None) => Self::Token,
            (Some("run"), None) => Self::Run,
            (Some("minions"), id) => Self::Minions(id),
            (Some("jobs"), jid) => Self::Jobs(jid),
            (Some("keys"), id) => Self::Keys(id),
            (Some("events"), None) => Self::Events,
            _ => return None,
        })
    }

    fn methods(self) -> &'static str {
        match self {
            Self::Logout | Self::Hook(_) => "POST",
            Self::Events | Self::Jobs(_) | Self::Minions(Some(_)) | Self::Keys(Some(_)) => {
                "GET, HEAD"
            }
            _ => "GET, HEAD, POST",
        }
    }
}

pub fn answer(service: &Arc<Service>, request: &Request) -> Result<Response> {
    let (segments, method) = (request.segments(), &request.head.method);
    let route = Route::find(&service.settings, &segments).ok_or_else(|| {
        let message = format!("The path '{}' was not found.", request.head.uri.path());
        Failure::new(StatusCode::NOT_FOUND, message)
    })?;
    if method == Method::OPTIONS {
        return Ok(preflight());
    }
    if !route.methods().split(", ").any(|allowed| allowed == method) {
        let message = format!("This path takes {}.", route.methods());
        let failure = Failure::new(StatusCode::METHOD_NOT_ALLOWED, message);
        return Err(failure.with_header(header::ALLOW, route.methods()));
    }
    match (route, method == Method::POST) {
        (Route::Events, _) => events::stream(service, request),
        (Route::Keys(None), true) => resources::make_key(service, request),
        // The format comes first, so that no job is run whose answer cannot be given.
        (_, true) => post(service, request, route, Format::wanted(&request.head.headers)?),
        (_, false) => get(service, request, route, Format::wanted(&request.head.headers)?),
    }
}

fn get(service: &Service, request: &Request, route: Route, format: Format) -> Result<Response> {
    Ok(match route {
        Route::Login => format
            .respond(map! { "status" => (), "return" => "Please log in" })
            .with_header(header::WWW_AUTHENTICATE, "Session"),
        Route::Minions(id) => format.respond(resources::minions(service, request, id)?),
        Route::Jobs(None) => format.respond(resources::jobs(service, request)?),
        Route::Jobs(Some(jid)) => format.respond(resources::job(service, request, jid)?),
        Route::Keys(id) => format.respond(resources::keys(service, request, id)?),
        _ => format.respond(map! { "return" => "Welcome", "clients" => calls::CLIENTS }),
    })
}

fn post(service: &Service, request: &Request, route: Route, format: Format) -> Result<Response> {
    Ok(match route {
        Route::Login => logins::log_in(service, request, format)?,
        Route::Logout => logins::log_out(service, request, format)?,
        Route::Token => format.respond(logins::tokens(service, request)?),
        Route::Hook(path) => format.respond(hook::fire(service, request, path)?),
        Route::Minions(_) => format
            .respond(resources::start_jobs(service, request)?)
            .with_status(StatusCode::ACCEPTED),
        Route::Run => {
            let results = calls::run_alone(service, request.chunks()?, request.from)?;
            format.respond(map! { "return" => results })
        }
        _ => {
            let token = logins::session(service, request)?;
            format.respond(map! { "return" => calls::run(service, request.chunks()?, token)? })
        }
    })
}

fn preflight() -> Response {
    response("text/plain", "")
        .with_header(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST")
        .with_header(
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "Content-Type, X-Auth-Token, X-Requested-With",
        )
        .with_header(header::ACCESS_CONTROL_MAX_AGE, "1400")
}
