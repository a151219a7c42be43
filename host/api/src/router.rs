//! Puts the routes together.

use axum::{
    Extension, Router,
    middleware::{from_fn, map_request},
};
use jobcell_queue::{Grant, internal::Placement};
use jobcell_worker::Health;

use crate::{
    Api, RequestLimits, dashboard, lingering::linger, request_limits::Limiter, routes::table::v1, telemetry,
    tenant_errors::hide_causes,
};

impl Api {
    /// For a daemon to serve. All data needs a token.
    pub fn daemon_router(mut self, health: Health, placement: Placement, limits: RequestLimits) -> Router {
        self.limiter = Some(Limiter::new(limits).into());
        v1(self.clone())
            .layer(map_request(linger))
            .merge(telemetry::router(self, health, placement))
            .layer(from_fn(hide_causes))
            .merge(dashboard::router())
    }

    /// For a process that has Redis access anyway. It acts as the operator, so never serve it.
    pub fn direct_router(self) -> Router {
        v1(self).layer(Extension(Grant::operator()))
    }
}
