//! Headers.

/// Names the tenant to act on, where that is not the token's own.
pub const TENANT_HEADER: &str = "jobcell-tenant";

/// With this value in the header `Prefer`, a listing of every tenant leaves out the servers that are away.
pub const ACCEPT_PART: &str = "handling=lenient";

/// Names those servers.
pub const UNREACHABLE_HEADER: &str = "jobcell-unreachable";

/// Stands for the option `idempotency_key`.
pub const IDEMPOTENCY_HEADER: &str = "idempotency-key";

/// Puts that header into an operation's description.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IdempotencyHeader {
    /// A repeat of the request with the same key has no second effect. In a bulk request, job N gets the key
    /// `KEY:N`. The option `idempotency_key` overrides it.
    #[param(rename = "Idempotency-Key", nullable = false)]
    pub key: Option<String>,
}
