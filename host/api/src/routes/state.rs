//! Reading and changing a tenant's key-value state.

use axum::{Json, body::Body, http::StatusCode};
use bytesize::ByteSize;
use jobcell_queue::{Scope, Tenant};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query},
    wire,
};

/// Read a value of the tenant's state.
#[utoipa::path(
    get, path = "/v1/state/{key}", operation_id = "records_state", security(("token" = ["read"])),
    responses((status = 200, body = wire::StateValue)),
)]
pub(super) async fn get(caller: Caller, Path(key): Path<String>) -> Reply<wire::StateValue> {
    let entry = caller.tenant(Scope::Read).await?.state_entry(&key).await?;
    Ok(Json(entry.ok_or_else(|| not_found(&key))?.into()))
}

/// List the tenant's state, in order of key. A page can be empty before the end.
#[utoipa::path(
    get, path = "/v1/state", operation_id = "state_list", security(("token" = ["read"])),
    params(wire::StateQuery), responses((status = 200, body = wire::Items<wire::StateValue>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(query): Query<wire::StateQuery>,
) -> Reply<wire::Items<wire::StateValue>> {
    let tenant = caller.tenant(Scope::Read).await?;
    let (prefix, limit) = (query.prefix.unwrap_or_default(), query.limit.unwrap_or(usize::MAX));
    let page = tenant.list_state(&prefix, query.cursor.as_deref(), limit).await?;
    Ok(Json(wire::Items { items: page.entries, next: page.next }.map(Into::into)))
}

/// Set a value of the tenant's state to the body.
#[utoipa::path(
    put, path = "/v1/state/{key}", operation_id = "state_set", security(("token" = ["deploy"])),
    params(wire::StateExpiry),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = wire::StateValue)),
)]
pub(super) async fn set(
    caller: Caller,
    Path(key): Path<String>,
    Query(query): Query<wire::StateExpiry>,
    body: Body,
) -> Reply<wire::StateValue> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    let limit = ByteSize(Tenant::MAX_STATE_VALUE_BYTES as u64);
    let value = request::bytes(body, limit, "value", "split it over several keys").await?;
    tenant.set_state(&key, value.clone(), query.expires_in).await?;
    caller.audit(&tenant, "set-state", &key).await;
    // It may have expired already.
    let expires_at = tenant.state_entry(&key).await?.and_then(|entry| entry.expires_at).map(wire::time);
    let (text, value_base64) = wire::text_or_base64(&value);
    Ok(Json(wire::StateValue { key, value: text, value_base64, size: value.len() as u64, expires_at }))
}

/// Delete a key of the tenant's state.
#[utoipa::path(
    delete, path = "/v1/state/{key}", operation_id = "state_delete", security(("token" = ["deploy"])),
    responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn delete(caller: Caller, Path(key): Path<String>) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    if !tenant.delete_state(&key).await? {
        return Err(not_found(&key));
    }
    caller.audit(&tenant, "delete-state", &key).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

/// Delete the keys that begin with a prefix.
#[utoipa::path(
    delete, path = "/v1/state", operation_id = "state_delete_by_prefix", security(("token" = ["deploy"])),
    params(wire::StatePrefix), responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn delete_by_prefix(
    caller: Caller,
    Query(query): Query<wire::StatePrefix>,
) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    if query.prefix.is_empty() {
        return Err(Problem::bad_request(
            "an empty prefix would delete every key\nhelp: give what the keys begin with",
        ));
    }
    let deleted = tenant.delete_state_by_prefix(&query.prefix).await?;
    caller.audit(&tenant, "delete-state", &format!("{deleted} that begin with {}", query.prefix)).await;
    Ok(Json(wire::Deleted { deleted }))
}

fn not_found(key: &str) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        format!("the state has no key {key:.200?}\nhelp: `jobcell state list` shows the tenant's keys"),
    )
}
