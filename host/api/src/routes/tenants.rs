//! Creating, changing and deleting tenants.

use axum::{Json, body::Body, extract::State};
use jobcell_connections::ServerPattern;
use jobcell_queue::{Scope, Tenant, TenantName, TenantSettings};
use jobcell_sandbox::Origin;
use serde_json::{Map, Value, json};

use crate::{
    Api,
    all_tenants::{self, Unreachable},
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query, SMALL_BODY},
    wire,
};

/// Settings by name. A null lifts a ceiling.
type Patch = Map<String, Value>;

/// Create a tenant from its `name` and any settings.
#[utoipa::path(
    post, path = "/v1/tenants", operation_id = "tenants_create", security(("token" = ["operator"])),
    request_body = Object, responses((status = 200, body = wire::Tenant)),
)]
pub(super) async fn create(caller: Caller, body: Body) -> Reply<wire::Tenant> {
    let client = caller.operator()?;
    let mut patch: Patch = request::json(body, SMALL_BODY).await?;
    let name = patch.remove("name");
    let tenant = client.tenant(
        name.as_ref().and_then(Value::as_str).ok_or_else(|| Problem::bad_request("give a `name`"))?,
    )?;
    tenant.create_with(patched(&TenantSettings::for_new_tenant(), &patch)?).await?;
    caller.audit_as_operator("create-tenant", &format!("{} {}", tenant.name(), Value::from(patch))).await;
    describe(&tenant).await
}

/// List the tenants.
#[utoipa::path(
    get, path = "/v1/tenants", operation_id = "tenants_list", security(("token" = ["operator"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::Tenant>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Result<(Unreachable, Json<wire::Items<wire::Tenant>>), Problem> {
    let (tenants, unreachable) = all_tenants::tenants(caller.operator()?, caller.accepts_part).await?;
    let listed = tenants.into_iter().map(|(tenant, settings)| wire::Tenant {
        name: tenant.name().to_string(),
        settings,
        used: None,
    });
    Ok((unreachable, Json(page.cut(listed.collect())?)))
}

/// Show a tenant, with what it has used.
#[utoipa::path(
    get, path = "/v1/tenants/{name}", operation_id = "tenants_show", security(("token" = ["read"])),
    responses((status = 200, body = wire::Tenant)),
)]
pub(super) async fn show(caller: Caller, Path(name): Path<TenantName>) -> Reply<wire::Tenant> {
    describe(&caller.naming(name).tenant(Scope::Read).await?).await
}

/// The rules for a Redis user that is limited to this tenant's keys.
#[utoipa::path(
    get, path = "/v1/tenants/{name}/acl", operation_id = "tenants_acl", security(("token" = ["operator"])),
    responses((status = 200, body = wire::Acl)),
)]
pub(super) async fn acl(caller: Caller, Path(name): Path<TenantName>) -> Reply<wire::Acl> {
    let client = caller.operator()?;
    client.tenant_named(name.clone()).settings().await?;
    Ok(Json(wire::Acl { rules: client.acl_rules_of(&name)? }))
}

/// Change the settings that are given. A null lifts a ceiling.
#[utoipa::path(
    patch, path = "/v1/tenants/{name}", operation_id = "tenants_change", security(("token" = ["operator"])),
    request_body = Object, responses((status = 200, body = wire::Tenant)),
)]
pub(super) async fn change(caller: Caller, Path(name): Path<TenantName>, body: Body) -> Reply<wire::Tenant> {
    let tenant = caller.operator()?.tenant_named(name);
    let patch: Patch = request::json(body, SMALL_BODY).await?;
    tenant.change(|settings| patched(settings, &patch).map(|patched| *settings = patched)).await?;
    caller.audit_as_operator("change-tenant", &format!("{} {}", tenant.name(), Value::from(patch))).await;
    describe(&tenant).await
}

/// Daemons store usage every second, so by then they have stored that of the tenant's last jobs.
const LAST_USAGE: std::time::Duration = std::time::Duration::from_secs(2);

/// Delete a tenant with all that it has, and give its final usage.
#[utoipa::path(
    delete, path = "/v1/tenants/{name}", operation_id = "tenants_delete", security(("token" = ["operator"])),
    responses((status = 200, body = wire::DeletedTenant)),
)]
pub(super) async fn delete(
    caller: Caller,
    State(api): State<Api>,
    Path(name): Path<TenantName>,
) -> Reply<wire::DeletedTenant> {
    let tenant = caller.operator()?.tenant_named(name.clone());
    if !name.is_default() && !api.client.living_daemons().await?.is_empty() {
        let suspend = |settings: &mut TenantSettings| {
            settings.suspended = true;
            Ok::<_, jobcell_queue::Error>(())
        };
        if tenant.change(suspend).await.is_ok() {
            tokio::time::sleep(LAST_USAGE).await;
        }
    }
    let usage =
        tenant.delete_with_usage().await?.into_iter().map(|day| wire::Usage::new(&name, day)).collect();
    if let Err(error) = api.files.delete_orphans(&tenant).await {
        tracing::warn!(tenant = %name, error = error.to_string(), "its files stay until a daemon searches the store");
    }
    caller.audit_as_operator("delete-tenant", name.as_str()).await;
    Ok(Json(wire::DeletedTenant { deleted: 1, usage }))
}

async fn describe(tenant: &Tenant) -> Reply<wire::Tenant> {
    let (settings, used) = tokio::try_join!(tenant.settings(), tenant.totals())?;
    Ok(Json(wire::Tenant { name: tenant.name().to_string(), settings, used: Some(used) }))
}

fn patched(settings: &TenantSettings, patch: &Patch) -> Result<TenantSettings, Problem> {
    let mut fields = json!(settings);
    fields["type_limits"] = json!(settings.type_limits);
    for (name, value) in patch {
        let unknown = || {
            Problem::bad_request(format!(
                "there is no setting {name:.80?}\nhelp: docs/operate/tenants.md lists them"
            ))
        };
        *fields.get_mut(name).ok_or_else(unknown)? = value.clone();
    }
    let mut settings: TenantSettings = serde_json::from_value(fields)
        .map_err(|error| Problem::bad_request(format!("a setting is not valid: {error}")))?;
    for origin in settings.allow_http.iter_mut().flatten() {
        *origin = origin.parse::<Origin>().map_err(Problem::bad_request)?.to_string();
    }
    for server in settings.allow_server.iter().flatten() {
        server
            .parse::<ServerPattern>()
            .map_err(|error| Problem::bad_request(error).about("`allow_server`"))?;
    }
    Ok(settings)
}
