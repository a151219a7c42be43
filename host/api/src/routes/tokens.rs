//! Creating, listing and revoking tokens.

use axum::{Json, body::Body, http::StatusCode};
use jiff::Timestamp;
use jobcell_queue::{Scope, Tenant, TokenInfo, admin::NewToken};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query, SMALL_BODY},
    wire,
};

/// Make a token. It expires no later than the one that makes it.
#[utoipa::path(
    post, path = "/v1/tokens", operation_id = "tokens_create", security(("token" = ["admin"])),
    request_body = wire::NewToken, responses((status = 200, body = wire::Token)),
)]
pub(super) async fn create(caller: Caller, body: Body) -> Reply<wire::Token> {
    let tenant = caller.tenant(Scope::Admin).await?;
    let wire::NewToken { scopes, name, types, expires_at, expires_in } =
        request::json(body, SMALL_BODY).await?;
    if expires_at.is_some() && expires_in.is_some() {
        return Err(Problem::bad_request("give `expires_at` or `expires_in`, not both"));
    }
    let expires_at =
        expires_at.or(expires_in.map(|after| Timestamp::now().checked_add(after).unwrap_or(Timestamp::MAX)));
    let mut new = NewToken::default();
    new.scopes = scopes.into_iter().collect();
    new.name = name;
    new.types = types.map(FromIterator::from_iter);
    // Or a token could outlive its own expiry through another.
    new.expires_at = expires_at.into_iter().chain(caller.grant().expires_at).min();
    let token = tenant.create_token_with(new).await?;
    let id = TokenInfo::id_of(&token);
    caller.audit(&tenant, "create-token", &id).await;
    let created =
        listed(&tenant).await?.into_iter().find(|listed| listed.id == id).ok_or_else(|| not_found(&id))?;
    Ok(Json(wire::Token { token: Some(token), ..created }))
}

/// List the tenant's tokens.
#[utoipa::path(
    get, path = "/v1/tokens", operation_id = "tokens_list", security(("token" = ["admin"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::Token>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Token>> {
    Ok(Json(page.cut(listed(&caller.tenant(Scope::Admin).await?).await?)?))
}

/// Revoke a token.
#[utoipa::path(
    delete, path = "/v1/tokens/{id}", operation_id = "tokens_revoke", security(("token" = ["admin"])),
    responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn revoke(caller: Caller, Path(id): Path<String>) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Admin).await?;
    if !tenant.revoke_token(&id).await? {
        return Err(not_found(&id));
    }
    caller.audit(&tenant, "revoke-token", &id).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

async fn listed(tenant: &Tenant) -> Result<Vec<wire::Token>, Problem> {
    let describe = |token: TokenInfo| wire::Token {
        token: None,
        tenant: tenant.name().to_string(),
        name: token.name,
        scopes: wire::texts(token.scopes),
        types: token.types.map(wire::texts),
        expires_at: token.expires_at.map(wire::time),
        last_used_at: token.last_used_at.map(wire::time),
        created_at: wire::time(token.created_at),
        id: token.id,
    };
    Ok(tenant.tokens().await?.into_iter().map(describe).collect())
}

fn not_found(id: &str) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        format!("the tenant has no token with the id {id:.12}\nhelp: `jobcell token list` shows the ids"),
    )
}
