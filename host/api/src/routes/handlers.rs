//! Deploying, changing and removing handlers.

use std::time::Duration;

use axum::{Json, body::Body, extract::State, http::StatusCode};
use futures_util::future::try_join_all;
use jobcell_queue::{Deployment, Digest, Error, Handler, JobType, Scope, Tenant};
use jobcell_worker::{Code, limits_within};

use super::{
    connections,
    handler_rules::{apply, check_program, check_reach},
    operator_limits,
    upload::{self, Upload},
};
use crate::{
    Api,
    caller::Caller,
    problem::{Problem, Reply},
    request::{DeployQuery, Path, Query},
    wire,
};

const CANARY_TIME: Duration = Duration::from_secs(300);

/// Deploy the component or the source in the body.
///
/// Nothing is stored until it has been compiled and checked.
#[utoipa::path(
    put, path = "/v1/handlers/{type}", operation_id = "handlers_deploy", security(("token" = ["deploy"])),
    params(wire::DeployOptions, wire::HandlerSettings),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = wire::Deployed)),
)]
pub(super) async fn deploy(
    caller: Caller,
    State(api): State<Api>,
    Path(job_type): Path<JobType>,
    DeployQuery(options, settings): DeployQuery,
    body: Body,
) -> Reply<wire::Deployed> {
    let tenant = caller.handler_owner(Scope::Deploy, &job_type, options.all_tenants).await?;
    let ceilings = tenant.settings().await?;
    let default = limits_within(api.limits.attempt, &ceilings);
    let mut handler = Handler::new(Digest::of(&[]), default.timeout, default.memory);
    let limits = apply(&settings, &mut handler, &ceilings, &caller)?;
    // A handler that cannot be read can still be replaced.
    let before = tenant.deployment(&job_type).await.ok().flatten();
    check_reach(&caller, before.as_ref().map(|it| &it.handler), &handler)?;
    if !options.all_tenants {
        connections::check_handler(&tenant, &handler).await?;
    }

    // A tenant's deploys wait for each other first, so that it cannot take every permit.
    let _one_at_a_time = api.deploying_tenants.lock(tenant.name().as_str()).await;
    let _permit = api.deploys.acquire().await;
    let code = Code { sandbox: &(api.sandbox)()?, files: &api.files, owner: &tenant, job_type: &job_type };
    let Upload { guest, stored: component, runtime, own_runtime } =
        upload::read(&api, &code, options.source.as_deref(), body, &limits).await?;
    check_program(&handler, &guest)?;
    handler.digest = guest.digest().parse()?;
    handler.runtime = runtime;

    if let Some((digest, runtime)) = handler.runtime.as_ref().zip(own_runtime) {
        api.files.store_component(&tenant, digest, runtime).await?;
    }
    api.files.store_component(&tenant, &handler.digest, component.clone()).await?;
    match options.canary {
        Some(percent) => {
            tenant
                .deploy_canary(
                    &job_type,
                    &handler,
                    &component,
                    percent,
                    options.canary_time.unwrap_or(CANARY_TIME),
                )
                .await?
        }
        None => tenant.deploy(&job_type, &handler, &component).await?,
    }
    tracing::info!(tenant = %tenant.name(), r#type = %job_type, digest = %handler.digest, "handler deployed");
    audit(
        &caller,
        &tenant,
        options.all_tenants,
        if options.canary.is_some() { "deploy-canary" } else { "deploy" },
        format!("{job_type} {:.12}", handler.digest),
    )
    .await;
    if options.canary.is_none() {
        operator_limits::forget_own(&caller, &tenant, &job_type).await?;
    }

    let now = deployment(&tenant, &job_type).await?;
    let canary = now.canary.as_ref().filter(|_| options.canary.is_some());
    let mut deployed = now.clone();
    deployed.handler = canary.map_or(&now.handler, |canary| &canary.handler).clone();
    let shown =
        |deployment| wire::Handler::new((!options.all_tenants).then(|| tenant.name()), &job_type, deployment);
    let changes = before.map(|before| shown(deployed).changes_since(&shown(before))).unwrap_or_default();
    Ok(Json(wire::Deployed { handler: shown(now), changes }))
}

/// Change the settings that are given.
///
/// A `concurrency` or a `rate` that the operator gives holds until the operator changes it.
#[utoipa::path(
    patch, path = "/v1/handlers/{type}", operation_id = "handlers_change", security(("token" = ["deploy"])),
    params(wire::DeployOptions, wire::HandlerSettings), responses((status = 200, body = wire::Handler)),
)]
pub(super) async fn change(
    caller: Caller,
    State(api): State<Api>,
    Path(job_type): Path<JobType>,
    DeployQuery(options, settings): DeployQuery,
) -> Reply<wire::Handler> {
    let tenant = caller.handler_owner(Scope::Deploy, &job_type, options.all_tenants).await?;
    let Deployment { tenant: ceilings, is_shared, handler: before, .. } =
        deployment(&tenant, &job_type).await?;
    operator_limits::check(&caller, ceilings.type_limits.get(&job_type), &settings)?;
    if is_shared && !options.all_tenants {
        if caller.operator().is_ok() && settings.has_only_limits() {
            apply(&settings, &mut before.clone(), &ceilings, &caller)?;
            operator_limits::set(&caller, &tenant, &job_type, &settings).await?;
            caller.audit(&tenant, "change-handler", job_type.as_str()).await;
            return describe(&tenant, &job_type, false).await;
        }
        let detail = format!(
            "the handler of `{job_type}` serves all tenants\nhelp: the operator can change it with --all-tenants"
        );
        return Err(Problem::new(StatusCode::CONFLICT, detail));
    }
    if options.canary.is_some() || options.canary_time.is_some() {
        return Err(Problem::bad_request("a canary needs a component\nhelp: start one with a deploy"));
    }
    if options.source.is_some() {
        return Err(Problem::bad_request("`source` names a deploy's body\nhelp: send the source with PUT"));
    }
    // The canary changes too, or its promotion would undo the change.
    let mut versions = tenant.versions(&job_type).await?;
    let in_use = [Some(versions.current), versions.trial.as_ref().map(|trial| trial.version)];
    for handler in
        versions.kept.iter_mut().filter(|it| in_use.contains(&Some(it.number))).map(|it| &mut it.handler)
    {
        let unchanged = handler.clone();
        let limits = apply(&settings, handler, &ceilings, &caller)?;
        check_reach(&caller, Some(&unchanged), handler)?;
        if !options.all_tenants && (settings.allow_connection.is_some() || settings.transactional.is_some()) {
            connections::check_handler(&tenant, handler).await?;
        }
        if let Some(digest) = handler.assets.as_ref().filter(|_| settings.assets.is_some())
            && !tenant.has_component(digest).await?
        {
            return Err(Error::UnknownFile(digest.to_string()).into());
        }
        if settings.memory.is_some() || settings.reuse == Some(true) {
            let _permit = api.deploys.acquire().await;
            let code =
                Code { sandbox: &(api.sandbox)()?, files: &api.files, owner: &tenant, job_type: &job_type };
            let guest = code.load(handler).await?;
            guest.check_limits(&limits)?;
            check_program(handler, &guest)?;
        }
    }
    tenant.change_settings(&job_type, &versions).await?;
    if !options.all_tenants {
        operator_limits::set(&caller, &tenant, &job_type, &settings).await?;
    }
    audit(&caller, &tenant, options.all_tenants, "change-handler", job_type.to_string()).await;
    describe(&tenant, &job_type, options.all_tenants).await
}

/// Show a handler.
#[utoipa::path(
    get, path = "/v1/handlers/{type}", operation_id = "handlers_show", security(("token" = ["read"])),
    params(wire::HandlerQuery), responses((status = 200, body = wire::Handler)),
)]
pub(super) async fn show(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::HandlerQuery>,
) -> Reply<wire::Handler> {
    describe(
        &caller.handler_owner(Scope::Read, &job_type, query.all_tenants).await?,
        &job_type,
        query.all_tenants,
    )
    .await
}

/// List the handlers that serve the tenant, in order of type.
#[utoipa::path(
    get, path = "/v1/handlers", operation_id = "handlers_list", security(("token" = ["read"])),
    params(wire::PageQuery), responses((status = 200, body = wire::Items<wire::Handler>)),
)]
pub(super) async fn list(
    caller: Caller,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Handler>> {
    let tenant = caller.tenant_for_any_type(Scope::Read).await?;
    let mut types = tenant.handled_types().await?;
    types.retain(|job_type| caller.grant().covers(job_type));
    let wire::Items { items: types, next } = page.cut(types)?;
    let deployments = try_join_all(types.iter().map(|job_type| tenant.deployment(job_type))).await?;
    let found = types
        .iter()
        .zip(deployments)
        .filter_map(|(job_type, it)| Some(wire::Handler::new(Some(tenant.name()), job_type, it?)));
    Ok(Json(wire::Items { items: found.collect(), next }))
}

/// Remove a handler with all its versions.
#[utoipa::path(
    delete, path = "/v1/handlers/{type}", operation_id = "handlers_remove", security(("token" = ["deploy"])),
    params(wire::HandlerQuery), responses((status = 200, body = wire::Deleted)),
)]
pub(super) async fn remove(
    caller: Caller,
    Path(job_type): Path<JobType>,
    Query(query): Query<wire::HandlerQuery>,
) -> Reply<wire::Deleted> {
    let tenant = caller.handler_owner(Scope::Deploy, &job_type, query.all_tenants).await?;
    if !tenant.undeploy(&job_type).await? {
        return Err(
            Problem::from(Error::NoHandler(job_type)).about("there is none of this tenant's own to remove")
        );
    }
    operator_limits::forget_own(&caller, &tenant, &job_type).await?;
    audit(&caller, &tenant, query.all_tenants, "remove-handler", job_type.to_string()).await;
    Ok(Json(wire::Deleted { deleted: 1 }))
}

pub(super) async fn describe(tenant: &Tenant, job_type: &JobType, all_tenants: bool) -> Reply<wire::Handler> {
    Ok(Json(wire::Handler::new(
        (!all_tenants).then(|| tenant.name()),
        job_type,
        deployment(tenant, job_type).await?,
    )))
}

async fn deployment(tenant: &Tenant, job_type: &JobType) -> Result<Deployment, Error> {
    tenant.deployment(job_type).await?.ok_or_else(|| Error::NoHandler(job_type.clone()))
}

pub(super) async fn audit(
    caller: &Caller,
    tenant: &Tenant,
    all_tenants: bool,
    action: &str,
    subject: String,
) {
    if all_tenants {
        caller.audit_as_operator(action, &format!("{subject} for all tenants")).await;
    } else {
        caller.audit(tenant, action, &subject).await;
    }
}
