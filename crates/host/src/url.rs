//! Takes URLs apart without judging them, since users' URLs are often not quite legal.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Url<'a> {
    pub scheme: &'a str,
    /// `user` or `user:password`.
    pub credentials: Option<&'a str>,
    /// With the port, if there is one.
    pub host: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> Url<'a> {
    /// `None` for text that does not start with `scheme://`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        if scheme.is_empty() || !scheme.chars().all(|it| it.is_alphanumeric() || it == '+') {
            return None;
        }
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (credentials, host) =
            authority.rsplit_once('@').map_or((None, authority), |(who, host)| (Some(who), host));
        let (path, query) = rest.split_once('?').map_or((rest, None), |(p, q)| (p, Some(q)));
        Some(Self { scheme, credentials, host, path, query })
    }

    pub fn is_http(&self) -> bool {
        matches!(self.scheme, "http" | "https")
    }

    pub fn without_credentials(&self) -> String {
        let query = self.query.map(|query| format!("?{query}")).unwrap_or_default();
        format!("{}://{}{}{query}", self.scheme, self.host, self.path)
    }
}

/// A URL or path that is safe to show.
pub fn redact(text: &str) -> Cow<'_, str> {
    match Url::parse(text) {
        Some(url) if url.is_http() && url.credentials.is_some() => {
            url.without_credentials().replacen("://", "://<redacted>@", 1).into()
        }
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden() {
        let shown = redact("https://me:p@ss@example.org:8443/a@b?c=d");
        assert_eq!(shown, "https://<redacted>@example.org:8443/a@b?c=d");
        assert_eq!(redact("/srv/a://b@c"), "/srv/a://b@c");
    }
}
