//! Puts the routes together.

use axum::{
    Extension, Router,
    http::StatusCode,
    middleware::{from_fn, map_request},
};
use jobcell_queue::{Grant, internal::Placement};
use jobcell_worker::Health;

use crate::{
    Api, RequestLimits, dashboard, lingering::linger, problem::Problem, request_limits::Limiter,
    routes::table::v1, telemetry, tenant_errors::hide_causes,
};

impl Api {
    /// For a daemon to serve. All data needs a token.
    pub fn daemon_router(mut self, health: Health, placement: Placement, limits: RequestLimits) -> Router {
        if self.client.only_tenant().is_some() {
            let message = "this daemon's Redis user has one tenant's keys, so it serves no API\nhelp: call another daemon";
            return telemetry::health_router(health)
                .fallback(async move || Problem::new(StatusCode::NOT_FOUND, message));
        }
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
