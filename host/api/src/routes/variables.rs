//! A handler's config values and secrets.

use axum::{body::Body, http::StatusCode};
use jobcell_queue::{Error, JobType, Scope, SecretHeader, Tenant};
use jobcell_sandbox::{HttpAccess, Origin};

use super::handlers::describe;
use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query, SMALL_BODY},
    wire,
};

type Named = Path<(JobType, String)>;

/// Set a config value to the body.
#[utoipa::path(
    put, path = "/v1/handlers/{type}/config/{name}", operation_id = "variables_set_config", security(("token" = ["deploy"])),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = wire::Handler)),
)]
pub(super) async fn set_config(
    caller: Caller,
    Path((job_type, name)): Named,
    body: Body,
) -> Reply<wire::Handler> {
    let tenant = caller.tenant_for(Scope::Deploy, &job_type).await?;
    tenant.set_config(&job_type, &name, Some(&text(body).await?)).await?;
    changed(&caller, &tenant, "set-config", (&job_type, &name)).await
}

/// Remove a config value.
#[utoipa::path(
    delete, path = "/v1/handlers/{type}/config/{name}", operation_id = "variables_unset_config", security(("token" = ["deploy"])),
    responses((status = 200, body = wire::Handler)),
)]
pub(super) async fn unset_config(caller: Caller, Path((job_type, name)): Named) -> Reply<wire::Handler> {
    let tenant = caller.tenant_for(Scope::Deploy, &job_type).await?;
    tenant.set_config(&job_type, &name, None).await?;
    changed(&caller, &tenant, "unset-config", (&job_type, &name)).await
}

/// Set a secret to the body.
#[utoipa::path(
    put, path = "/v1/handlers/{type}/secrets/{name}", operation_id = "variables_set_secret", security(("token" = ["deploy"])),
    params(wire::SecretOptions),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = wire::Handler)),
)]
pub(super) async fn set_secret(
    caller: Caller,
    Path((job_type, name)): Named,
    Query(options): Query<wire::SecretOptions>,
    body: Body,
) -> Reply<wire::Handler> {
    let tenant = caller.tenant_for(Scope::Deploy, &job_type).await?;
    let value = text(body).await?;
    match tenant.set_secret(&job_type, &name, &value, secret_header(options, &value)?).await {
        Err(Error::NoHandler(_)) => {
            let help = "deploy it first; or leave --type out to set the tenant's secret, and deploy with --allow-secrets";
            let detail = format!("the job type `{job_type}` has no handler\nhelp: {help}");
            return Err(Problem::new(StatusCode::NOT_FOUND, detail));
        }
        set => set?,
    }
    changed(&caller, &tenant, "set-secret", (&job_type, &name)).await
}

/// Remove a secret.
#[utoipa::path(
    delete, path = "/v1/handlers/{type}/secrets/{name}", operation_id = "variables_unset_secret", security(("token" = ["deploy"])),
    responses((status = 200, body = wire::Handler)),
)]
pub(super) async fn unset_secret(caller: Caller, Path((job_type, name)): Named) -> Reply<wire::Handler> {
    let tenant = caller.tenant_for(Scope::Deploy, &job_type).await?;
    tenant.remove_secret(&job_type, &name).await?;
    changed(&caller, &tenant, "unset-secret", (&job_type, &name)).await
}

async fn changed(
    caller: &Caller,
    tenant: &Tenant,
    action: &str,
    (job_type, name): (&JobType, &str),
) -> Reply<wire::Handler> {
    caller.audit(tenant, action, &format!("{job_type} {name}")).await;
    describe(tenant, job_type, false).await
}

pub(super) async fn text(body: Body) -> Result<String, Problem> {
    let bytes = request::bytes(body, SMALL_BODY, "value", "keep it short").await?;
    String::from_utf8(bytes.into())
        .map_err(|_| Problem::bad_request("the value is not UTF-8 text\nhelp: give it in base64"))
}

fn secret_header(options: wire::SecretOptions, value: &str) -> Result<Option<SecretHeader>, Problem> {
    let (name, origin) = match (options.header, options.origin) {
        (Some(name), Some(origin)) => (name, origin.parse::<Origin>().map_err(Problem::bad_request)?),
        (None, None) => return Ok(None),
        _ => return Err(Problem::bad_request("`header` and `origin` mean nothing alone\nhelp: give both")),
    };
    if !HttpAccess::default().add_secret_header(origin.clone(), &name, value) {
        let help = "give one origin and no pattern, a header that a client may set, and a value of one line";
        return Err(Problem::bad_request(format!(
            "the secret cannot go to {origin} as the header {name:.80?}\nhelp: {help}"
        )));
    }
    Ok(Some(SecretHeader { name, origin: origin.to_string() }))
}
