//! A tenant's secrets, and rotating the key that all secrets are encrypted with.

use std::collections::BTreeMap;

use axum::{Json, body::Body, http::StatusCode};
use bytesize::ByteSize;
use jobcell_queue::{Scope, admin::Rotation, internal::check_secret};

use super::variables::text;
use crate::{
    all_tenants,
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query},
    wire,
};

/// Room for the most secrets at their largest.
const BODY: ByteSize = ByteSize::mib(16);

/// Set one of the tenant's secrets to the body.
#[utoipa::path(
    put, path = "/v1/secrets/{name}", operation_id = "secrets_set", security(("token" = ["deploy"])),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = wire::SecretsSet)),
)]
pub(super) async fn set(caller: Caller, Path(name): Path<String>, body: Body) -> Reply<wire::SecretsSet> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    tenant.set_tenant_secrets(&[(name.clone(), text(body).await?)].into()).await?;
    caller.audit(&tenant, "set-secret", &name).await;
    Ok(Json(wire::SecretsSet { set: 1 }))
}

/// Set up to 500 of the tenant's secrets, all or none.
#[utoipa::path(
    post, path = "/v1/secrets", operation_id = "secrets_set_many", security(("token" = ["deploy"])),
    request_body = Vec<wire::NewSecret>, responses((status = 200, body = wire::SecretsSet)),
)]
pub(super) async fn set_many(caller: Caller, body: Body) -> Reply<wire::SecretsSet> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    // The parser's message can quote a value.
    let help = r#"send a list such as [{"name": "customer/7", "value": "…"}]"#;
    let listed: Vec<wire::NewSecret> =
        request::json(body, BODY).await.map_err(|problem| match problem.is_bad_request() {
            true => Problem::bad_request(format!("the request is not a list of secrets\nhelp: {help}")),
            false => problem,
        })?;
    let mut secrets = BTreeMap::new();
    for (number, wire::NewSecret { name, value }) in (1..).zip(listed) {
        check_secret(&name, &value)
            .map_err(|error| Problem::from(error).about(format!("nothing was set; secret {number}")))?;
        secrets.insert(name, value);
    }
    tenant.set_tenant_secrets(&secrets).await?;
    if let Some(first) = secrets.keys().next() {
        caller.audit(&tenant, "set-secrets", &format!("{}, from {first}", secrets.len())).await;
    }
    Ok(Json(wire::SecretsSet { set: secrets.len() as u64 }))
}

/// Remove one of the tenant's secrets.
#[utoipa::path(
    delete, path = "/v1/secrets/{name}", operation_id = "secrets_unset", security(("token" = ["deploy"])),
    responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn unset(caller: Caller, Path(name): Path<String>) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    if !tenant.remove_tenant_secret(&name).await? {
        let help = "`jobcell secret list` shows the tenant's; for a handler's own, give --type";
        return Err(Problem::new(
            StatusCode::NOT_FOUND,
            format!("the tenant has no secret {name:.200?}\nhelp: {help}"),
        ));
    }
    caller.audit(&tenant, "unset-secret", &name).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

/// List the names of the tenant's secrets, in no order.
///
/// A page can be empty before the end, and a name can come twice.
#[utoipa::path(
    get, path = "/v1/secrets", operation_id = "secrets_list", security(("token" = ["read"])),
    params(wire::SecretsQuery), responses((status = 200, body = wire::Items<wire::TenantSecret>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(query): Query<wire::SecretsQuery>,
) -> Reply<wire::Items<wire::TenantSecret>> {
    let tenant = caller.tenant(Scope::Read).await?;
    let (items, next) =
        tenant.tenant_secrets(&query.prefix.unwrap_or_default(), query.cursor.unwrap_or(0)).await?;
    let page = wire::Items { items, next: (next != 0).then(|| next.to_string()) };
    Ok(Json(page.map(|(name, secret)| wire::TenantSecret { name, key_id: secret.key_id().into() })))
}

/// Encrypt every tenant's secrets and connections with the first of the secret keys.
#[utoipa::path(
    post, path = "/v1/secret-key/rotate", operation_id = "secrets_rotate", security(("token" = ["operator"])),
    responses((status = 200, body = wire::Rotation)),
)]
pub(super) async fn rotate(caller: Caller) -> Reply<wire::Rotation> {
    let mut rotation = Rotation::default();
    for (tenant, _) in all_tenants::tenants(caller.operator()?, false).await?.0 {
        rotation += tenant.rotate_secret_key().await?;
    }
    let Rotation { rotated, current, unreadable, unreadable_names, .. } = rotation;
    caller.audit_as_operator("rotate-secret-key", &format!("{rotated} encrypted again")).await;
    Ok(Json(wire::Rotation { rotated, current, unreadable, unreadable_names }))
}
