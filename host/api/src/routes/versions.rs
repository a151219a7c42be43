//! Listing a handler's versions, and switching between them.

use axum::{Json, http::StatusCode};
use jobcell_queue::{JobType, Scope, Tenant, Versions, internal::RunVersion};

use super::{handler_rules::check_reach, handlers::audit};
use crate::{
    caller::Caller,
    problem::{Problem, Reply},
    request::{Path, Query},
    wire,
};

type Listing = Reply<wire::Items<wire::Version>>;

/// List a handler's versions, newest first.
#[utoipa::path(
    get, path = "/v1/handlers/{type}/versions", operation_id = "versions_list", security(("token" = ["read"])),
    params(wire::HandlerQuery), responses((status = 200, body = wire::Items<wire::Version>)),
)]
pub(super) async fn list(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::HandlerQuery>,
) -> Reply<wire::Items<wire::Version>> {
    describe(&caller.handler_owner(Scope::Read, &job_type, query.all_tenants).await?, &job_type).await
}

/// End the canary, or go back to an earlier version.
#[utoipa::path(
    post, path = "/v1/handlers/{type}/rollback", operation_id = "versions_roll_back", security(("token" = ["deploy"])),
    params(wire::RollbackQuery), responses((status = 200, body = wire::Items<wire::Version>)),
)]
pub(super) async fn roll_back(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::RollbackQuery>,
) -> Reply<wire::Items<wire::Version>> {
    let help = "`jobcell handler versions` lists those that --to can name";
    let choose = |seen: &Versions| {
        check_unchanged(seen, query.if_current, query.if_canary.map(|it| it.0))?;
        query
            .to
            .or(seen.before())
            .ok_or(format!("`{job_type}` has no earlier version to go back to\nhelp: {help}"))
    };
    switch(&caller, &job_type, query.all_tenants, "roll-back", choose).await
}

/// Make the canary the handler now.
#[utoipa::path(
    post, path = "/v1/handlers/{type}/promote", operation_id = "versions_promote", security(("token" = ["deploy"])),
    params(wire::PromoteQuery), responses((status = 200, body = wire::Items<wire::Version>)),
)]
pub(super) async fn promote(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::PromoteQuery>,
) -> Reply<wire::Items<wire::Version>> {
    let choose = |seen: &Versions| {
        check_unchanged(seen, None, query.if_canary.map(Some))?;
        seen.trial
            .as_ref()
            .map(|it| it.version)
            .ok_or(format!("`{job_type}` has no canary\nhelp: `jobcell deploy --canary 10%` starts one"))
    };
    switch(&caller, &job_type, false, "promote-canary", choose).await
}

/// `current` and `canary` are what the caller has last seen, if it says.
fn check_unchanged(now: &Versions, current: Option<u32>, canary: Option<Option<u32>>) -> Result<(), String> {
    let trial = now.trial.as_ref().map(|trial| trial.version);
    if current.is_none_or(|seen| seen == now.current) && canary.is_none_or(|seen| seen == trial) {
        return Ok(());
    }
    let canary =
        trial.map_or("there is no canary".into(), |version| format!("version {version} is the canary"));
    Err(format!(
        "nothing was done, because the versions have changed: version {} is current, and {canary}\nhelp: look at them again",
        now.current
    ))
}

async fn switch(
    caller: &Caller,
    job_type: &JobType,
    all_tenants: bool,
    action: &str,
    choose: impl FnOnce(&Versions) -> Result<u32, String>,
) -> Listing {
    let tenant = caller.handler_owner(Scope::Deploy, job_type, all_tenants).await?;
    let seen = tenant.versions(job_type).await?;
    let number = choose(&seen).map_err(|detail| Problem::new(StatusCode::CONFLICT, detail))?;
    check_reach(caller, Some(&seen.get(seen.current)?.handler), &seen.get(number)?.handler)?;
    tenant.switch_to(job_type, &seen, number).await?;
    audit(caller, &tenant, all_tenants, action, format!("{job_type} to version {number}")).await;
    describe(&tenant, job_type).await
}

async fn describe(owner: &Tenant, job_type: &JobType) -> Listing {
    let (Versions { kept, current, trial, .. }, runs) =
        tokio::try_join!(owner.versions(job_type), owner.runs_by_version(job_type))?;
    let versions = kept.into_iter().rev().map(|version| {
        let trial = trial.as_ref().filter(|trial| trial.version == version.number);
        let role = if trial.is_some() {
            "canary"
        } else if version.number == current {
            "current"
        } else {
            "earlier"
        };
        wire::Version {
            version: version.number,
            digest: version.handler.digest.to_string(),
            deployed_at: wire::time(version.handler.deployed_at),
            role: role.into(),
            runs: runs.get(&RunVersion::new(version.number, &version.handler.digest)).copied().unwrap_or(0),
            note: version.note,
            canary: trial.map(|it| wire::Canary {
                percent: it.percent,
                passed: it.passed,
                failed: it.failed,
                due_at: it.due_at.map(wire::time),
            }),
        }
    });
    Ok(Json(Vec::from_iter(versions).into()))
}
