//! Reads the parts of a request, within limits, and refuses with a problem.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{self, FromRequestParts},
    http::{StatusCode, Uri, request::Parts},
};
use bytesize::ByteSize;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use crate::{
    problem::Problem,
    wire::{DeployOptions, HandlerSettings, IDEMPOTENCY_HEADER},
};

/// For a body that is only some settings.
pub(crate) const SMALL_BODY: ByteSize = ByteSize::kib(64);

const BODY_TIMEOUT: Duration = Duration::from_secs(120);

/// The route's path parameters.
pub(crate) struct Path<T>(pub(crate) T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = extract::Path::from_request_parts(request, state).await;
        path.map(|extract::Path(value)| Self(value))
            .map_err(|refusal| Problem::bad_request(refusal.body_text()))
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        parse_query(request.uri.query().unwrap_or_default()).map(Self)
    }
}

/// The header `Idempotency-Key`, without the quotes that the IETF's draft puts around it.
pub(crate) struct IdempotencyKey(pub(crate) Option<String>);

impl<S: Send + Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let Some(header) = request.headers.get(IDEMPOTENCY_HEADER) else { return Ok(Self(None)) };
        let text = str::from_utf8(header.as_bytes())
            .map_err(|_| Problem::bad_request("the header Idempotency-Key is not UTF-8\nhelp: use a UUID"))?;
        let key = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
        Ok(Self((!key.is_empty()).then(|| key.into())))
    }
}

/// Reads a body of at most `limit`. One that declares more is refused unread.
pub(crate) async fn bytes(body: Body, limit: ByteSize, what: &str, help: &str) -> Result<Bytes, Problem> {
    let too_large = || {
        Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the {what} is over the limit of {limit}\nhelp: {help}"),
        )
    };
    if body.size_hint().lower() > limit.as_u64() {
        return Err(too_large());
    }
    let collected =
        tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, limit.as_u64() as usize).collect()).await;
    match collected.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => {
            Err(Problem::bad_request(format!("the {what} broke off: {error}\nhelp: send it again")))
        }
    }
}

pub(crate) async fn json<T: DeserializeOwned>(body: Body, limit: ByteSize) -> Result<T, Problem> {
    let body = bytes(body, limit, "request", "send less at a time").await?;
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)).map_err(|error| {
        Problem::bad_request(format!("the request is not the JSON that this route takes: {error}\nhelp: see /openapi.json; a payload goes into JSON as a string"))
    })
}

/// Proxies close a request that is silent for much longer. A caller that wants more asks again.
pub(crate) const MAX_WAIT: std::time::Duration = std::time::Duration::from_secs(55);

/// The query of a deploy: its own options, and the handler's settings.
pub(crate) struct DeployQuery(pub(crate) DeployOptions, pub(crate) HandlerSettings);

impl<S: Send + Sync> FromRequestParts<S> for DeployQuery {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        // Serde's `flatten` cannot read numbers from a query, nor refuse unknown names.
        let pairs = request.uri.query().unwrap_or_default().split('&');
        let is_option = |pair: &&str| {
            let name = percent_decode_str(pair.split('=').next().unwrap_or_default()).decode_utf8_lossy();
            DeployOptions::NAMES.contains(&&*name)
        };
        let (options, settings): (Vec<_>, Vec<_>) = pairs.partition(is_option);
        Ok(Self(parse_query(&options.join("&"))?, parse_query(&settings.join("&"))?))
    }
}

fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let uri = format!("/?{query}").parse::<Uri>().map_err(Problem::bad_request)?;
    extract::Query::try_from_uri(&uri).map(|extract::Query(value)| value).map_err(|refusal| {
        let reason =
            refusal.body_text().replace("Failed to deserialize query string", "the query is not valid");
        Problem::bad_request(format!(
            "{reason}\nhelp: /openapi.json lists the options; durations read 30s, and sizes 64MiB"
        ))
    })
}
