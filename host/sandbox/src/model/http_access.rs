//! Decides whether a request may go out. No I/O.

use http::{HeaderMap, HeaderName, HeaderValue};
use jobcell_connections::{Reach, is_public};
use url::{Host, Url};

use crate::Origin;

/// Where a handler may send requests.
#[derive(Clone, Default)]
pub struct HttpAccess {
    /// What the handler was deployed with.
    allowed: Vec<Origin>,
    allowed_by_operator: bool,
    /// What the operator lets its tenant ask for.
    ceiling: Option<Vec<Origin>>,
    secret_headers: Vec<(Origin, HeaderName, String)>,
}

impl HttpAccess {
    /// Without a `ceiling`, only origins that the operator named count.
    pub fn new(allowed: Vec<Origin>, allowed_by_operator: bool, ceiling: Option<Vec<Origin>>) -> Self {
        Self { allowed, allowed_by_operator, ceiling, secret_headers: Vec::new() }
    }

    /// Has every request to `origin` carry the header. Returns false if HTTP cannot carry it.
    pub fn add_secret_header(&mut self, origin: Origin, name: &str, value: &str) -> bool {
        let name = name
            .parse()
            .ok()
            .filter(|name| !is_the_host_s(name) && origin.is_exact() && HeaderValue::from_str(value).is_ok());
        name.map(|name| self.secret_headers.push((origin, name, value.into()))).is_some()
    }

    pub(crate) fn allowed(&self) -> &[Origin] {
        &self.allowed
    }

    /// The first origin that the handler asks for and its tenant may not have.
    pub fn beyond_ceiling(&self) -> Option<&Origin> {
        self.allowed.iter().find(|origin| !self.is_within_ceiling(origin))
    }

    fn is_within_ceiling(&self, origin: &Origin) -> bool {
        self.ceiling
            .as_ref()
            .map_or(self.allowed_by_operator, |ceiling| ceiling.iter().any(|it| it.covers(origin)))
    }

    /// The half of `check` that needs no tenant and no address.
    pub(crate) fn check_origin(&self, url: &Url) -> Result<Origin, String> {
        let origin = Origin::of(url).ok_or("its URL has a user name, or no usable host")?;
        if !self.allowed.iter().any(|allowed| allowed.covers(&origin)) {
            return Err(format!(
                "deploy the handler with `--allow-http {origin}`, or add that to `allow_http` in its manifest"
            ));
        }
        Ok(origin)
    }

    /// A refusal names the setting that would allow the request.
    pub(crate) fn check(&self, url: &Url) -> Result<(Origin, Reach), String> {
        let origin = self.check_origin(url)?;
        if !self.is_within_ceiling(&origin) {
            return Err(format!(
                "the operator can allow it with `jobcell tenant set NAME --allow-http {origin}`"
            ));
        }
        let by_operator =
            self.allowed.iter().filter(|_| self.allowed_by_operator).chain(self.ceiling.iter().flatten());
        if by_operator.into_iter().any(|named| *named == origin) {
            return Ok((origin, Reach::Any));
        }
        // An address in the URL never reaches the resolver.
        match url.host() {
            Some(Host::Ipv4(address)) if !is_public(address.into()) => Err(not_public(&origin)),
            Some(Host::Ipv6(address)) if !is_public(address.into()) => Err(not_public(&origin)),
            _ => Ok((origin, Reach::Public)),
        }
    }

    pub(crate) fn add_secrets(&self, origin: &Origin, headers: &mut HeaderMap) {
        for (_, name, secret) in self.secret_headers.iter().filter(|(wanted, ..)| wanted == origin) {
            if let Ok(mut value) = HeaderValue::from_str(secret) {
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
    }

    pub(crate) fn secret_values(&self) -> impl Iterator<Item = &str> {
        // Of `Bearer abc`, the second word alone is what gets echoed.
        let words = self
            .secret_headers
            .iter()
            .filter_map(|(.., value)| Some(value.split_once(' ')?.1).filter(|it| it.len() >= 4));
        self.secret_headers.iter().map(|(.., value)| value.as_str()).chain(words)
    }
}

fn is_the_host_s(name: &HeaderName) -> bool {
    name == http::header::CONTENT_LENGTH || wasmtime_wasi_http::DEFAULT_FORBIDDEN_HEADERS.contains(name)
}

pub(crate) fn not_public(origin: &Origin) -> String {
    format!(
        "its address is not public, so the operator must name that very origin, with `--allow-http {origin}`"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(allowed: &str, by_operator: bool, ceiling: Option<&str>, url: &str) -> Result<Reach, String> {
        let list = |origins: &str| origins.split_whitespace().map(|origin| origin.parse().unwrap()).collect();
        HttpAccess::new(list(allowed), by_operator, ceiling.map(list))
            .check(&url.parse().unwrap())
            .map(|(_, reach)| reach)
    }

    #[test]
    fn only_an_origin_that_the_operator_named_may_be_private() {
        let origin = "http://inside.test";
        let url = "http://inside.test/path";
        assert_eq!(check(origin, true, None, url), Ok(Reach::Any));
        assert_eq!(check("*", false, Some(origin), url), Ok(Reach::Any));
        assert_eq!(check("*", true, None, url), Ok(Reach::Public));
        assert_eq!(check(origin, false, Some("*"), url), Ok(Reach::Public));
        for url in ["http://127.0.0.1", "http://2130706433", "http://[::1]", "http://[::ffff:7f00:1]"] {
            assert!(check(url, false, Some("*"), url).unwrap_err().contains("not public"), "{url}");
        }
    }

    #[test]
    fn a_request_needs_both_the_handler_s_and_the_tenant_s_leave() {
        let origin = "https://a.test";
        assert!(
            check("", true, Some("*"), origin)
                .unwrap_err()
                .contains("deploy the handler with `--allow-http https://a.test`")
        );
        assert!(check(origin, false, None, origin).unwrap_err().contains("tenant set"));
        assert!(check(origin, true, Some("https://b.test"), origin).unwrap_err().contains("tenant set"));
        assert!(check(origin, true, None, "https://a.test@b.test").is_err());
    }
}
