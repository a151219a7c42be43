//! A tenant's connections to databases and mail servers.

use std::sync::Arc;

use axum::{Json, body::Body, extract::State, http::StatusCode};
use bytesize::ByteSize;
use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_connections::{Connection, Connections, Target};
use jobcell_queue::{Daemon, Scope, Tenant, internal::StoredConnection};
use jobcell_worker::{find_connection, reach};

use crate::{
    Api,
    all_tenants::{COUNTED_AT_ONCE, Unreachable},
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query},
    wire,
};

/// Amazon's bundle of authorities has about 170 kB.
const BODY_LIMIT: ByteSize = ByteSize::kib(256);

/// List the connections.
#[utoipa::path(
    get, path = "/v1/connections", operation_id = "connections_list", security(("token" = ["read"])),
    params(wire::PageQuery), responses((status = 200, description = "The connections", body = wire::Items<wire::Connection>)),
)]
pub(super) async fn list(
    caller: Caller,
    State(api): State<Api>,
    Query(page): Query<wire::PageQuery>,
) -> Result<(Unreachable, Json<wire::Items<wire::Connection>>), Problem> {
    let of_tenant = |tenant: Tenant| async move {
        tenant.connections().await.map(|all| Vec::from_iter(all.into_iter().map(|it| (tenant.clone(), it))))
    };
    let (tenants, unreachable) = caller.tenants(Scope::Read).await?;
    let all: Vec<_> = stream::iter(tenants).map(of_tenant).buffered(COUNTED_AT_ONCE).try_concat().await?;
    let (daemons, mut listed) = (api.client.living_daemons().await?, Vec::new());
    for (tenant, (name, stored)) in all {
        listed.push(describe(&tenant, name, stored, &daemons).await?);
    }
    Ok((unreachable, Json(page.cut(listed)?)))
}

/// Make or change a connection.
///
/// It is not tried. Handlers have it from their next job on.
#[utoipa::path(
    put, path = "/v1/connections/{name}", operation_id = "connections_set", security(("token" = ["deploy"])),
    request_body = wire::NewConnection, responses((status = 200, description = "It is stored", body = wire::Connection)),
)]
pub(super) async fn set(caller: Caller, Path(name): Path<String>, body: Body) -> Reply<wire::Connection> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    // Serde's own message would quote the URL.
    let not_json = |_| Problem::bad_request("the request is not JSON with a `url`\nhelp: see /openapi.json");
    let body = request::bytes(body, BODY_LIMIT, "request", "give fewer certificates").await?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let wire::NewConnection { url, ca } = serde_json::from_slice(body).map_err(not_json)?;
    let target = Target::parse(&url, ca.as_deref()).map_err(Problem::bad_request)?;
    let by_operator = caller.operator().is_ok();
    reach(&tenant, &tenant.settings().await?, &target, by_operator)?;

    tenant.set_connection(&name, &url, target.shown(), ca, by_operator).await?;
    changed(&caller, &tenant, "set-connection", name).await
}

/// Remove a connection. The jobs of the handlers that use it wait.
#[utoipa::path(
    delete, path = "/v1/connections/{name}", operation_id = "connections_remove", security(("token" = ["deploy"])),
    responses((status = 200, description = "It is removed", body = wire::Deleted)),
)]
pub(super) async fn remove(caller: Caller, Path(name): Path<String>) -> Reply<wire::Deleted> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    tenant.connection(&name).await?;
    tenant.remove_connection(&name).await?;
    caller.audit(&tenant, "remove-connection", &name).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

/// Log in to a connection's server.
///
/// It changes nothing, and sends no mail. A server that fails gives the status 502.
#[utoipa::path(
    post, path = "/v1/connections/{name}/test", operation_id = "connections_test", security(("token" = ["deploy"])),
    responses((status = 200, description = "It works", body = wire::TestedConnection)),
)]
pub(super) async fn test(
    caller: Caller,
    State(api): State<Api>,
    Path(name): Path<String>,
) -> Reply<wire::TestedConnection> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    let _one_at_a_time = api.connecting_tenants.lock(tenant.name().as_str()).await;
    let connection = find(&tenant, &name).await?;
    let server = connection.probe().await?;
    let outbox = match tenant.has_outbox(&name).await? {
        true => Some(connection.outbox().await?.counts().await?),
        false => None,
    };
    let outbox = outbox.map(|it| wire::OutboxRows { waiting: it.waiting, refused: it.refused });
    let Target { has_tls, pool_size, .. } = *connection.target();
    Ok(Json(wire::TestedConnection { name, server, tls: has_tls, pool_size, outbox }))
}

/// Make the table `jobcell_outbox` in a connection's database, and have the daemons drain it.
#[utoipa::path(
    put, path = "/v1/connections/{name}/outbox", operation_id = "connections_start_outbox", security(("token" = ["deploy", "enqueue"])),
    responses((status = 200, description = "It is drained", body = wire::Connection)),
)]
pub(super) async fn start_outbox(
    caller: Caller,
    State(api): State<Api>,
    Path(name): Path<String>,
) -> Reply<wire::Connection> {
    // Whoever has the database can then enqueue.
    caller.tenant(Scope::Enqueue).await?;
    let tenant = caller.tenant(Scope::Deploy).await?;
    let _one_at_a_time = api.connecting_tenants.lock(tenant.name().as_str()).await;
    find(&tenant, &name).await?.outbox().await?.create().await?;
    tenant.set_outbox(&name, true).await?;
    changed(&caller, &tenant, "start-outbox", name).await
}

/// Stop draining a connection's outbox. Its table stays.
#[utoipa::path(
    delete, path = "/v1/connections/{name}/outbox", operation_id = "connections_stop_outbox", security(("token" = ["deploy"])),
    responses((status = 200, description = "It is not drained", body = wire::Connection)),
)]
pub(super) async fn stop_outbox(caller: Caller, Path(name): Path<String>) -> Reply<wire::Connection> {
    let tenant = caller.tenant(Scope::Deploy).await?;
    tenant.set_outbox(&name, false).await?;
    changed(&caller, &tenant, "stop-outbox", name).await
}

async fn find(tenant: &Tenant, name: &str) -> Result<Arc<Connection>, Problem> {
    Ok(find_connection(&Connections::default(), tenant, &tenant.settings().await?, name).await?)
}

/// Refuses a handler whose jobs would only wait.
pub(super) async fn check_handler(tenant: &Tenant, handler: &jobcell_queue::Handler) -> Result<(), Problem> {
    for name in handler.connections() {
        let stored = tenant.connection(name).await?;
        if handler.transactional.as_deref() == Some(name) && stored.shown.starts_with("smtp") {
            let detail = format!(
                "`{name}` is a mail server, and has no transactions\nhelp: give `transactional` a database"
            );
            return Err(Problem::new(StatusCode::BAD_REQUEST, detail));
        }
    }
    Ok(())
}

async fn changed(caller: &Caller, tenant: &Tenant, action: &str, name: String) -> Reply<wire::Connection> {
    let stored = tenant.connection(&name).await?;
    caller.audit(tenant, action, &format!("{name} {}", stored.shown)).await;
    Ok(Json(describe(tenant, name, stored, &[]).await?))
}

async fn describe(
    tenant: &Tenant,
    name: String,
    stored: StoredConnection,
    daemons: &[Daemon],
) -> Result<wire::Connection, Problem> {
    let problem = problem_of(daemons, &format!("{}/{name}", tenant.name())).cloned();
    let outbox = tenant.has_outbox(&name).await?;
    Ok(wire::Connection { tenant: tenant.name().to_string(), name, url: stored.shown, outbox, problem })
}

/// `connection` is as `TENANT/NAME`.
pub(super) fn problem_of<'a>(daemons: &'a [Daemon], connection: &str) -> Option<&'a String> {
    daemons.iter().find_map(|daemon| daemon.connection_problems.get(connection))
}
