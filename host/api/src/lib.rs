//! jobcell's HTTP API. Every operation exists once, as a route under `/v1/`; `/openapi.json` lists them.
//!
//! This crate is a part of the `jobcell` binary, and its Rust API follows that binary's needs.

mod all_tenants;
mod api;
mod caller;
mod dashboard;
mod lingering;
mod openapi;
mod paging;
mod problem;
mod queue_metrics;
mod request;
mod request_limits;
mod router;
mod routes;
mod server;
mod telemetry;
mod tenant_errors;
pub mod wire;

pub use crate::{
    api::{Api, ApiLimits},
    request_limits::RequestLimits,
    server::serve,
};
