//! All that a daemon needs to know to run a job type.

use std::sync::Arc;

use crate::{Handler, TenantSettings, Variables};

/// Changes whenever anything in a [`Deployment`] does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision(pub(crate) Arc<str>);

/// A job type's current handler.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Deployment {
    /// The handler, with the operator's limits on its type applied.
    pub handler: Handler,
    /// Whether it was deployed for every tenant.
    pub is_shared: bool,
    /// Its tenant's ceilings, which hold whatever the handler asks for.
    pub tenant: TenantSettings,
    /// The version that is on trial beside it.
    pub canary: Option<Canary>,
    /// False while the type or the tenant is paused, or the tenant is suspended or has used up its CPU time.
    pub may_run: bool,
    /// The tenant's config values and secrets for it.
    pub variables: Variables,
    /// For [`ClaimRequest::for_handler`](crate::ClaimRequest::for_handler).
    pub revision: Revision,
}

/// A version that is to get a share of the jobs.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the type's documentation names each field")]
pub struct Canary {
    pub version: u32,
    pub percent: u8,
    pub handler: Handler,
}
