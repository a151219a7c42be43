//! Errors, as RFC 9457 problem details.

use axum::{
    Json,
    http::{HeaderName, HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use jobcell_queue::Error;
use jobcell_sandbox::{AssetsError, LoadError, StartError};
use jobcell_worker::{CodeError, ConnectionError, FileError, MigrationError};

use crate::wire;

const TELL_OPERATOR: &str =
    "help: try again later and, if it lasts, tell the operator; the daemon's log has the cause";

const NOT_DURABLE: &str = "the daemon cannot confirm that this is stored safely, and it may have taken effect\n\
    help: send it again; an idempotency key keeps that from making a second job";

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    status: StatusCode,
    detail: String,
    /// What a tenant is told instead, if the detail is the operator's business.
    tenant_detail: Option<String>,
    headers: Vec<(HeaderName, &'static str)>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        let trouble = match status {
            StatusCode::INTERNAL_SERVER_ERROR => Some("the daemon has failed at this"),
            StatusCode::SERVICE_UNAVAILABLE => Some("the daemon cannot reach Redis or its file store"),
            StatusCode::INSUFFICIENT_STORAGE => Some("the daemon has no room to store this"),
            _ => None,
        };
        let tenant_detail = trouble.map(|trouble| format!("{trouble}\n{TELL_OPERATOR}"));
        Self { status, detail: detail.to_string(), tenant_detail, headers: Vec::new() }
    }

    /// For a limit that a moment's patience gets past, unlike a quota.
    pub(crate) fn too_many_requests(detail: String) -> Self {
        Self { headers: vec![(header::RETRY_AFTER, "1")], ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }

    pub(crate) fn closing(mut self) -> Self {
        self.headers.push((header::CONNECTION, "close"));
        self
    }

    pub(crate) fn detail(&self) -> &str {
        &self.detail
    }

    pub(crate) fn for_tenant(self) -> Self {
        Self { detail: self.tenant_detail.unwrap_or(self.detail), tenant_detail: None, ..self }
    }

    pub(crate) fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn is_bad_request(&self) -> bool {
        self.status == StatusCode::BAD_REQUEST
    }

    pub(crate) fn is_outage(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }

    /// Says which part of the request it is about.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        let about = |detail| format!("{subject}: {detail}");
        Self { detail: about(self.detail), tenant_detail: self.tenant_detail.map(about), ..self }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let title = self.status.canonical_reason().unwrap_or_default().to_owned();
        let body = Json(wire::Problem { title, status: self.status.as_u16(), detail: self.detail.clone() });
        let mut response =
            (self.status, [(header::CONTENT_TYPE, "application/problem+json")], body).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        for (name, value) in &self.headers {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        if self.tenant_detail.is_some() {
            response.extensions_mut().insert(self);
        }
        response
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid { .. } | Error::Unsupported { .. } => StatusCode::BAD_REQUEST,
            Error::TokenExpired(_) => StatusCode::UNAUTHORIZED,
            Error::PayloadTooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Error::QuotaExceeded { .. } => StatusCode::TOO_MANY_REQUESTS,
            Error::NoHandler(_)
            | Error::UnknownTenant(_)
            | Error::UnknownSource(_)
            | Error::UnknownConnection(_)
            | Error::UnknownBatch(_)
            | Error::UnknownSchedule(_)
            | Error::UnknownFile(_) => StatusCode::NOT_FOUND,
            Error::TenantExists(_)
            | Error::BatchSealed(_)
            | Error::Changed(_)
            | Error::NoSecretKey
            | Error::SignalRefused { .. } => StatusCode::CONFLICT,
            Error::RedisFull { .. } | Error::DiskFull { .. } => StatusCode::INSUFFICIENT_STORAGE,
            Error::Unreachable { .. } | Error::NotDurable { .. } => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let problem = Self::new(status, &error);
        match error {
            Error::NotDurable { .. } => Self { tenant_detail: Some(NOT_DURABLE.into()), ..problem },
            Error::WrongSecretKey { .. } => Self { tenant_detail: None, ..problem },
            _ => problem,
        }
    }
}

impl From<LoadError> for Problem {
    fn from(error: LoadError) -> Self {
        let is_ours = matches!(error, LoadError::Host { .. });
        Self::new(
            if is_ours { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::UNPROCESSABLE_ENTITY },
            error,
        )
    }
}

impl From<CodeError> for Problem {
    fn from(error: CodeError) -> Self {
        match error {
            CodeError::Load(error) => error.into(),
            CodeError::Files(error) => error.into(),
            CodeError::NotStored => Error::Changed("the handler".into()).into(),
        }
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        let status = match error {
            FileError::Queue(error) => return error.into(),
            FileError::BrokenUpload(_) => StatusCode::BAD_REQUEST,
            FileError::Assets(AssetsError::Invalid(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            FileError::Away(_) | FileError::OtherStore { .. } => StatusCode::SERVICE_UNAVAILABLE,
            FileError::Disk(_) | FileError::Assets(AssetsError::Host(_)) => StatusCode::INSUFFICIENT_STORAGE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<MigrationError> for Problem {
    fn from(error: MigrationError) -> Self {
        match error {
            MigrationError::Queue(error) => error.into(),
            MigrationError::Code(error) => error.into(),
            MigrationError::Files(error) => error.into(),
        }
    }
}

impl From<ConnectionError> for Problem {
    fn from(error: ConnectionError) -> Self {
        match error {
            ConnectionError::Queue(error) => error.into(),
            ConnectionError::Invalid(error) => Self::bad_request(error),
            error @ ConnectionError::BeyondCeiling { .. } => Self::new(StatusCode::FORBIDDEN, error),
        }
    }
}

impl From<jobcell_connections::Error> for Problem {
    fn from(error: jobcell_connections::Error) -> Self {
        let help = "mend that on the server, or give another URL with `jobcell connection set`";
        Self::new(StatusCode::BAD_GATEWAY, format!("{}\nhelp: {help}", error.message))
    }
}

impl From<StartError> for Problem {
    fn from(error: StartError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

pub(crate) type Reply<T> = Result<Json<T>, Problem>;

pub(crate) async fn wrong_method(method: Method, uri: Uri) -> Problem {
    no_route(StatusCode::METHOD_NOT_ALLOWED, &method, &uri)
}

pub(crate) fn no_route(status: StatusCode, method: &Method, uri: &Uri) -> Problem {
    Problem::new(
        status,
        format!("there is no route {method} {:.200}\nhelp: /openapi.json lists the routes", uri.path()),
    )
}
