//! Deploying handlers.

use std::time::Duration;

use axum::{Json, body::Body, extract::State, http::StatusCode};
use jobcell_queue::{Digest, Handler, JobType, Policy, Scope};
use jobcell_sandbox::Limits;

use super::Reply;
use crate::{
    Api,
    caller::Caller,
    problem::Problem,
    request::{self, Path, Query},
    wire,
};

/// Nothing is stored until the component has been compiled and checked.
pub(super) async fn deploy(
    caller: Caller,
    State(api): State<Api>,
    Path(job_type): Path<JobType>,
    Query(options): Query<wire::HandlerOptions>,
    body: Body,
) -> Reply<wire::Handler> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    let _turn = api.deploys.acquire().await;
    let help = "make a release build, or raise `component` under [limits]";
    let component = request::bytes(body, api.limits.component, "component", help).await?;
    let (limits, policy) = (limits(&options, api.limits.attempt)?, policy(&options)?);

    let guest = (api.sandbox)()?.load(component.clone()).await?;
    guest.check_limits(&limits)?;

    let mut handler = Handler::new(guest.digest().parse::<Digest>()?, limits.timeout, limits.memory);
    handler.policy = policy;
    tenant.deploy(&job_type, &handler, &component).await?;
    tracing::info!(tenant = %tenant.name(), r#type = %job_type, digest = %handler.digest, "handler deployed");
    Ok(Json(wire::Handler::new(tenant.name(), &job_type, handler)))
}

pub(super) async fn show(caller: Caller, Path(job_type): Path<JobType>) -> Reply<wire::Handler> {
    let tenant = caller.tenant(Scope::Read).await?;
    let Some(deployment) = tenant.deployment(&job_type).await? else {
        let detail =
            format!("the job type `{job_type}` has no handler\nhelp: give it one with `jobcell deploy`");
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    };
    Ok(Json(wire::Handler::new(tenant.name(), &job_type, deployment.handler)))
}

fn limits(options: &wire::HandlerOptions, default: Limits) -> Result<Limits, Problem> {
    default.with(options.timeout, options.memory).map_err(Problem::bad_request)
}

fn policy(options: &wire::HandlerOptions) -> Result<Policy, Problem> {
    let mut policy = Policy::default();
    let set = |field: &mut Duration, asked: Option<Duration>| *field = asked.unwrap_or(*field);
    set(&mut policy.backoff, options.backoff);
    set(&mut policy.max_backoff, options.max_backoff);
    set(&mut policy.keep_results_for, options.keep_results_for);
    set(&mut policy.keep_abandoned_for, options.keep_abandoned_for);
    policy.max_attempts = options.max_attempts.unwrap_or(policy.max_attempts);
    policy.keep_results = options.keep_results.unwrap_or(policy.keep_results);
    policy.raw_php = options.raw_php;
    policy.validate()?;
    Ok(policy)
}
