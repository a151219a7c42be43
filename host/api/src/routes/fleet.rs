//! The daemons, the recent activity, and the caller's own standing.

use axum::{Json, extract::State};
use jobcell_queue::{Daemon, Scope};

use crate::{Api, caller::Caller, problem::Reply, request::Query, wire};

const BUSIEST: usize = 10;

const SILENT: &str = "it has stopped reporting, so it was killed, is frozen, or cannot reach Redis";

/// List the daemons.
#[utoipa::path(
    get, path = "/v1/daemons", operation_id = "fleet_daemons", security(("token" = ["operator"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::Daemon>)),
)]
pub(super) async fn daemons(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Daemon>> {
    let describe = |daemon: Daemon| wire::Daemon {
        alive: daemon.is_alive(),
        only: wire::texts(&daemon.placement.only),
        except: wire::texts(&daemon.placement.except),
        problems: (!daemon.is_alive())
            .then(|| SILENT.to_owned())
            .into_iter()
            .chain(daemon.obstacle)
            .chain(daemon.file_problem)
            .chain(
                daemon
                    .broken
                    .iter()
                    .chain(&daemon.connection_problems)
                    .map(|(what, why)| format!("{what}: {why}")),
            )
            .collect(),
        confinement: daemon.confinement,
        id: daemon.id,
        host: daemon.host,
        pid: daemon.pid,
        version: daemon.version,
        started_at: daemon.started_at.map(wire::time),
        concurrency: daemon.concurrency,
        running: daemon.running,
        memory_bytes: daemon.memory_bytes,
    };
    Ok(Json(page.cut(caller.operator()?.daemons().await?)?.map(describe)))
}

/// Give the last ten minutes in figures.
#[utoipa::path(
    get, path = "/v1/activity", operation_id = "fleet_activity", security(("token" = ["read"])),
    responses((status = 200, body = wire::Activity)),
)]
pub(super) async fn activity(caller: Caller) -> Reply<wire::Activity> {
    let (activity, busiest) = match caller.everybody() {
        Some(client) => tokio::try_join!(client.activity(), client.busiest_tenants(BUSIEST))?,
        None => (caller.tenant(Scope::Read).await?.activity().await?, Vec::new()),
    };
    let tenants =
        busiest.into_iter().map(|(tenant, cpu)| wire::TenantCpu { tenant, cpu_ms: cpu.as_millis() as u64 });
    Ok(Json(wire::Activity { tenants: tenants.collect(), ..activity.into() }))
}

/// Say whose token this is.
#[utoipa::path(
    get, path = "/v1/me", operation_id = "fleet_identity", security(("token" = [])),
    responses((status = 200, body = wire::Identity)),
)]
pub(super) async fn identity(caller: Caller) -> Reply<wire::Identity> {
    let grant = caller.grant();
    let scopes = grant.scopes.iter().map(Scope::to_string).collect();
    Ok(Json(wire::Identity {
        tenant: grant.tenant.to_string(),
        scopes,
        operator: grant.is_operator(),
        types: grant.types.as_ref().map(wire::texts),
        expires_at: grant.expires_at.map(wire::time),
    }))
}

/// Give the largest payload and component.
#[utoipa::path(
    get, path = "/v1/limits", operation_id = "fleet_limits", security(("token" = [])),
    responses((status = 200, body = wire::Limits)),
)]
pub(super) async fn limits(_: Caller, State(api): State<Api>) -> Reply<wire::Limits> {
    let payload_bytes = api.client.options().payload_limit.as_u64();
    Ok(Json(wire::Limits {
        payload_bytes,
        component_bytes: api.limits.component.as_u64(),
        file_bytes: Some(api.limits.file.as_u64()),
    }))
}
