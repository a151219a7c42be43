//! Uploading and downloading files, and uploading assets.

use std::ops::{Bound, Range};

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use headers::{ContentLength, HeaderMapExt};
use jobcell_queue::{
    Digest, Error, JobId, Queue, Scope, Tenant,
    details::{FileId, FileName, JobFile},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::jobs::not_found;
use crate::{
    Api,
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query},
    wire,
};

const IN_HEADER: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// Upload a file for a job.
///
/// The request needs a `Content-Length`. Give the `id` of the reply to an enqueue, under `files`.
#[utoipa::path(
    post, path = "/v1/files", operation_id = "files_upload", security(("token" = ["enqueue"])),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "The file is stored", body = wire::Upload)),
)]
pub(super) async fn upload(
    caller: Caller,
    State(api): State<Api>,
    headers: HeaderMap,
    body: Body,
) -> Reply<wire::Upload> {
    let tenant = caller.tenant_for_any_type(Scope::Enqueue).await?;
    let Some(ContentLength(size)) = headers.typed_get() else {
        let detail =
            "the upload does not say how large it is\nhelp: send a Content-Length, as `curl -T FILE` does";
        return Err(Problem::new(StatusCode::LENGTH_REQUIRED, detail));
    };
    if size > api.limits.file.as_u64() {
        let detail = format!(
            "the file is over the limit of {}\nhelp: split it, or have the operator raise `file` under [limits]",
            api.limits.file
        );
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    let (id, sha256) = api.files.upload(&tenant, size, body.into_data_stream()).await?;
    Ok(Json(wire::Upload { id: id.to_string(), size, sha256: sha256.to_string() }))
}

/// Upload a handler's assets, as a tar archive.
///
/// Give the `digest` of the reply to a deploy within ten minutes, as `assets`.
#[utoipa::path(
    post, path = "/v1/assets", operation_id = "files_upload_assets", security(("token" = ["deploy"])),
    params(wire::HandlerQuery),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "The assets are stored", body = wire::Assets)),
)]
pub(super) async fn upload_assets(
    caller: Caller,
    State(api): State<Api>,
    Query(query): Query<wire::HandlerQuery>,
    body: Body,
) -> Reply<wire::Assets> {
    let tenant = match query.all_tenants {
        true => caller.operator()?.all_tenants(),
        false => caller.tenant_for_any_type(Scope::Deploy).await?,
    };
    let _one_at_a_time = api.deploying_tenants.lock(tenant.name().as_str()).await;
    let _permit = api.deploys.acquire().await;
    let help = "leave some out, or have the operator raise `component` under [limits]";
    let archive = request::bytes(body, api.limits.component, "archive of assets", help).await?;
    Ok(Json(wire::Assets { digest: api.files.store_assets(&tenant, archive).await?.to_string() }))
}

/// Download a file that a job was given, until the job is done.
///
/// It takes a `Range`. A `/` in the name is written `%2F`.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/files/{name}", operation_id = "files_input", security(("token" = ["read"])),
    responses((status = 200, description = "The file", body = String, content_type = "application/octet-stream")),
)]
pub(super) async fn input(
    caller: Caller,
    State(api): State<Api>,
    Path((id, name)): Path<(JobId, FileName)>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let tenant = caller.tenant_for(Scope::Read, &id.job_type()?).await?;
    let job = tenant.queue_of(&id)?.job(&id).await?.ok_or_else(|| not_found(&id))?;
    if job.payload.is_none() {
        let detail = format!("job {id} is {}, so the files that it was given are gone", job.state);
        return Err(Problem::new(StatusCode::GONE, detail));
    }
    send(&api, &tenant, find(&job.files, &id, &name)?, &headers).await
}

/// Download a file that a done job has written.
///
/// It takes a `Range`. A `/` in the name is written `%2F`.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/output-files/{name}", operation_id = "files_output", security(("token" = ["read"])),
    responses((status = 200, description = "The file", body = String, content_type = "application/octet-stream")),
)]
pub(super) async fn output(
    caller: Caller,
    State(api): State<Api>,
    Path((id, name)): Path<(JobId, FileName)>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let tenant = caller.tenant_for(Scope::Read, &id.job_type()?).await?;
    let job = tenant.queue_of(&id)?.job(&id).await?.ok_or_else(|| not_found(&id))?;
    send(&api, &tenant, find(&job.output_files, &id, &name)?, &headers).await
}

/// The uploads that a new job names.
pub(super) async fn named_by(
    job: &wire::NewJob,
    queue: &Queue,
    tenant: &Tenant,
) -> Result<Vec<JobFile>, Problem> {
    let Some(named) = &job.files else { return Ok(Vec::new()) };
    let found = match (tenant.uploaded_files(&Vec::from_iter(named.values())).await, &job.idempotency_key) {
        // The first job has taken its files with it. The script drops the repeat, or else refuses these ids.
        (Err(Error::UnknownFile(_)), Some(key)) if queue.find(key).await?.is_some() => {
            let gone = |name: &FileName| JobFile::new(FileId::random(), name.clone(), 0, Digest::of(b""));
            return Ok(named.keys().map(gone).collect());
        }
        (found, _) => found?,
    };
    let files = named.iter().zip(found);
    Ok(files
        .map(|((name, id), (size, sha256))| JobFile::new(id.clone(), name.clone(), size, sha256))
        .collect())
}

fn find<'a>(files: &'a [JobFile], id: &JobId, name: &FileName) -> Result<&'a JobFile, Problem> {
    files.iter().find(|file| file.name == *name).ok_or_else(|| {
        Problem::new(
            StatusCode::NOT_FOUND,
            format!("job {id} has no such file `{name}`\nhelp: `jobcell job` lists its files"),
        )
    })
}

/// Always as an attachment: a tenant's HTML must never be a page of the dashboard's origin.
async fn send(api: &Api, tenant: &Tenant, file: &JobFile, request: &HeaderMap) -> Result<Response, Problem> {
    let etag = format!("\"{}\"", file.sha256);
    let is_same_file = request.get(header::IF_RANGE).is_none_or(|seen| *seen == etag);
    let range = request.typed_get().filter(|_| is_same_file).and_then(|asked| one_range(&asked, file.size));
    if range.as_ref().is_some_and(Range::is_empty) {
        let detail = format!("the range lies outside the file, which has {} bytes", file.size);
        let whole = [(header::CONTENT_RANGE, format!("bytes */{}", file.size))];
        return Ok((whole, Problem::new(StatusCode::RANGE_NOT_SATISFIABLE, detail)).into_response());
    }

    let body = Body::from_stream(api.files.download(tenant, file, range.clone()).await?);
    let last_part = file.name.as_str().rsplit('/').next().unwrap_or_default();
    let name = utf8_percent_encode(last_part, IN_HEADER);
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::CONTENT_SECURITY_POLICY, "sandbox".into()),
        (header::ACCEPT_RANGES, "bytes".into()),
        (header::CONTENT_LENGTH, range.as_ref().map_or(file.size, |it| it.end - it.start).to_string()),
        (header::ETAG, etag),
    ];
    Ok(match range {
        Some(Range { start, end }) => {
            let part = [(header::CONTENT_RANGE, format!("bytes {start}-{}/{}", end - 1, file.size))];
            (StatusCode::PARTIAL_CONTENT, headers, part, body).into_response()
        }
        None => (headers, body).into_response(),
    })
}

/// `None` sends the whole file, which HTTP allows for several ranges. It is empty if it lies outside the file.
fn one_range(asked: &headers::Range, size: u64) -> Option<Range<u64>> {
    let [(first, last)] = asked.satisfiable_ranges(size).collect::<Vec<_>>()[..] else { return None };
    let start = if let Bound::Included(start) = first { start } else { 0 };
    let end = if let Bound::Included(last) = last { last.saturating_add(1).min(size) } else { size };
    Some(start..end)
}
