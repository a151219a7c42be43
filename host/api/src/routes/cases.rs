//! What it takes to run a failed job again elsewhere.

use axum::{Json, body::Bytes, extract::State, http::StatusCode};
use jobcell_queue::{Cause, Digest, Failure, Handler, Job, JobId, JobType, Scope, Variables};
use jobcell_sandbox::{
    HIDDEN, Limits,
    journal::Journal,
    replay::{Blob, Case, CaseFile, Context, Expectation, Settings},
};
use jobcell_worker::guest_info;

use super::{jobs::not_found, journals};
use crate::{
    Api,
    caller::Caller,
    problem::{Problem, Reply},
    request::Path,
};

/// Give a job's last failed attempt as a case.
///
/// The recording of the job's last failed attempt or, without one, what is known of the job.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/case", operation_id = "cases_export", security(("token" = ["read"])),
    responses((status = 200, body = Object)),
)]
pub(super) async fn export(caller: Caller, State(api): State<Api>, Path(id): Path<JobId>) -> Reply<Case> {
    let queue = caller.queue_of(Scope::Read, &id).await?;
    let tenant = caller.owner_of(&queue);
    let (job, recording) = tokio::try_join!(queue.job(&id), queue.recording(&id))?;
    let recorded = recording.map(|json| serde_json::from_slice::<Case>(&json)).transpose();
    let recorded = recorded.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    // A later attempt may have failed without one.
    let last = job.as_ref().filter(|job| job.payload.is_some()).and_then(last_failure);
    let is_run = job.as_ref().is_some_and(|job| job.has_journal);
    let recorded =
        recorded.filter(|case| is_run || last.is_none_or(|last| case.context.attempt == Some(last.attempt)));
    let mut journal = Vec::new();
    if let Some(job) = &job {
        journals::read_pages(&api, &queue, job, |lines| journal.extend_from_slice(lines)).await?;
    }
    let mut case = match (recorded, &job) {
        (Some(case), _) => case,
        (None, Some(job)) => {
            let deployment = tenant.deployment(&job.queue.job_type).await?;
            let owner = deployment.as_ref().map(|it| api.client.handler_owner(&tenant, it)).unwrap_or(tenant);
            let (mut handler, variables) = deployment.map(|it| (it.handler, it.variables)).unzip();
            let mut contents = Journal::default();
            if let (Some(handler), Some(number)) =
                (&mut handler, contents.read(&journal).ok().and(contents.version()))
            {
                let kept = owner
                    .versions(&job.queue.job_type)
                    .await?
                    .kept
                    .into_iter()
                    .find(|it| it.number == number);
                kept.into_iter().for_each(|version| *handler = version.handler);
            }
            let Variables { config, secrets, .. } = variables.unwrap_or_default();
            let readable = secrets.into_iter().filter(|(_, secret)| secret.header.is_none());
            let secrets = readable.map(|(name, _)| (name, HIDDEN.into())).collect();
            Case { config, secrets, ..unrecorded(job, handler) }
        }
        (None, None) => return Err(not_found(&id)),
    };
    case.journal = String::from_utf8_lossy(&journal).into();
    // The caller downloads them to these paths.
    let files = job
        .iter()
        .filter(|job| job.payload.is_some())
        .flat_map(|job| &job.files)
        .map(|file| file.name.to_string());
    case.files = files.map(|name| (name.clone(), CaseFile::Beside { path: name.into() })).collect();
    case.payload = case.payload.or(job.and_then(|job| job.payload).map(Blob));
    if case.payload.is_none() {
        let help = "export a job before it ends, or deploy its handler with --record";
        return Err(Problem::new(
            StatusCode::CONFLICT,
            format!("job {id} has ended, and its payload is gone\nhelp: {help}"),
        ));
    }
    Ok(Json(case))
}

fn last_failure(job: &Job) -> Option<&Failure> {
    job.failures.iter().rfind(|failure| failure.cause != Cause::LeaseExpired)
}

fn unrecorded(job: &Job, handler: Option<Handler>) -> Case {
    let failure = last_failure(job);
    Case {
        context: Context {
            id: Some(job.id.to_string()),
            tenant: Some(job.queue.tenant.to_string()),
            job_type: Some(job.queue.job_type.to_string()),
            attempt: failure.map(|failure| failure.attempt),
            max_attempts: handler.as_ref().map(|handler| handler.policy.max_attempts),
            enqueued_at: job.enqueued_at,
            info: guest_info(&job.info),
        },
        handler: handler.map(|handler| Settings {
            allow_connection: handler.connections().into_iter().map(Into::into).collect(),
            digest: handler.digest.to_string(),
            timeout: handler.timeout,
            memory_bytes: handler.memory_bytes,
            allow_state: handler.allow_state,
            allow_children: handler.allow_children,
            allow_steps: handler.allow_steps,
            allow_http: handler.allow_http,
            disk_bytes: handler
                .allow_files
                .then(|| handler.disk_bytes.unwrap_or(Limits::default().disk.as_u64())),
            assets_digest: handler.assets.map(|digest| digest.to_string()),
            args: handler.args,
            env: handler.env,
        }),
        started_at: failure.and_then(|failure| failure.started_at),
        unset_state: Some(Default::default()),
        expect: Expectation {
            cause: failure.and_then(|failure| serde_json::from_value(failure.cause.as_str().into()).ok()),
            message: failure.map(|failure| failure.message.clone()),
            ..Expectation::default()
        },
        ..Case::default()
    }
}

/// Download the component, or the archive of assets, of a version that is kept.
///
/// Source comes attached to its runtime. A handler for all tenants is the operator's code, and not theirs to read.
#[utoipa::path(
    get, path = "/v1/handlers/{type}/components/{digest}", operation_id = "cases_component", security(("token" = ["deploy"])),
    responses((status = 200, body = String, content_type = "application/octet-stream")),
)]
pub(super) async fn component(
    caller: Caller,
    State(api): State<Api>,
    Path((job_type, digest)): Path<(JobType, Digest)>,
) -> Result<Bytes, Problem> {
    let own = api
        .files
        .runnable_component(&caller.tenant_for(Scope::Deploy, &job_type).await?, &job_type, &digest)
        .await?;
    let found = match (own, caller.operator()) {
        (None, Ok(client)) => api.files.runnable_component(&client.all_tenants(), &job_type, &digest).await?,
        (own, _) => own,
    };
    let detail = || {
        format!(
            "`{job_type}` has no component {digest:.12} that this token may read\nhelp: `jobcell handler versions` lists those that are kept"
        )
    };
    found.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, detail()))
}
