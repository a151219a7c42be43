//! Reading a tenant's usage and audit log.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use jobcell_queue::{DailyUsage, Scope, Tenant};

use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::Query,
    wire,
};

const TENANTS_AT_ONCE: usize = 32;

/// Show what each job type has used, by day.
#[utoipa::path(
    get, path = "/v1/usage", operation_id = "records_usage", security(("token" = ["read"])),
    params(wire::UsageQuery),
    responses((status = 200, content((wire::Items<wire::Usage> = "application/json"), (String = "text/csv")))),
)]
pub(super) async fn usage(
    caller: Caller,
    Query(query): Query<wire::UsageQuery>,
) -> Result<Response, Problem> {
    let (tenants, unreachable) = caller.tenants(Scope::Read).await?;
    let tenants = stream::iter(tenants);
    let rows: Vec<_> =
        tenants.map(|tenant| usage_of(tenant, &query)).buffered(TENANTS_AT_ONCE).try_concat().await?;
    if !query.csv {
        let page = wire::PageQuery { cursor: query.cursor, limit: query.limit }.cut(rows)?;
        return Ok((unreachable, Json(page)).into_response());
    }
    let csv = to_csv(&rows).map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok((unreachable, [(header::CONTENT_TYPE, "text/csv; charset=utf-8")], csv).into_response())
}

async fn usage_of(tenant: Tenant, query: &wire::UsageQuery) -> jobcell_queue::Result<Vec<wire::Usage>> {
    let is_asked = |it: &DailyUsage| {
        query.from.is_none_or(|from| from <= it.day) && query.to.is_none_or(|to| it.day <= to)
    };
    Ok(tenant
        .usage()
        .await?
        .into_iter()
        .filter(is_asked)
        .map(|day| wire::Usage::new(tenant.name(), day))
        .collect())
}

/// Every text is quoted. No name can begin with a character that would make it a spreadsheet's formula.
fn to_csv(rows: &[wire::Usage]) -> csv::Result<Vec<u8>> {
    let mut bytes =
        b"day,tenant,type,jobs,attempts,cpu_us,peak_memory_bytes,http_sent_bytes,http_received_bytes,slot_us,peak_stored_bytes\n"
            .to_vec();
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(&mut bytes);
    rows.iter().try_for_each(|row| writer.serialize(row))?;
    drop(writer);
    Ok(bytes)
}

/// Show who changed what, newest first.
#[utoipa::path(
    get, path = "/v1/audit", operation_id = "records_audit", security(("token" = ["admin"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::AuditEntry>)),
)]
pub(super) async fn audit(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::AuditEntry>> {
    let entries = caller.tenant(Scope::Admin).await?.audit_log().await?.into_iter();
    let entries = entries.map(|it| wire::AuditEntry {
        at: it.at.map(wire::time),
        token: it.token,
        action: it.action,
        subject: it.subject,
    });
    Ok(Json(page.cut(entries.collect())?))
}
