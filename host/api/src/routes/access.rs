//! Creating tenants and tokens.

use axum::{Json, body::Body};
use bytesize::ByteSize;
use jobcell_queue::Scope;

use super::Reply;
use crate::{caller::Caller, request, wire};

const BODY_LIMIT: ByteSize = ByteSize::kib(64);

pub(super) async fn create_token(caller: Caller, body: Body) -> Reply<wire::Token> {
    let tenant = caller.tenant(Scope::Admin).await?;
    let wire::NewToken { scopes } = request::json(body, BODY_LIMIT).await?;
    Ok(Json(wire::Token {
        token: tenant.create_token(&scopes).await?,
        tenant: tenant.name().to_string(),
        scopes: scopes.iter().map(Scope::to_string).collect(),
    }))
}

pub(super) async fn create_tenant(caller: Caller, body: Body) -> Reply<wire::Tenant> {
    let client = caller.operator()?;
    let wire::NewTenant { name } = request::json(body, BODY_LIMIT).await?;
    client.tenant_named(name.clone()).create().await?;
    Ok(Json(wire::Tenant { name: name.to_string() }))
}
