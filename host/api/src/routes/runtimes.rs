//! The runtimes, which run handlers that are deployed as source.

use axum::{
    Json,
    body::{Body, Bytes},
    extract::State,
    http::StatusCode,
};
use jiff::Timestamp;
use jobcell_queue::{Digest, JobType, Scope, internal::Runtime};
use jobcell_sandbox::{Language, Limits, Purpose, Source};

use crate::{
    Api,
    caller::Caller,
    problem::{Problem, Reply},
    request::{self, Path, Query},
    wire,
};

/// List the runtimes that have been installed, oldest first.
#[utoipa::path(
    get, path = "/v1/runtimes", operation_id = "runtimes_list", security(("token" = ["read"])),
    params(wire::PageQuery),
    responses((status = 200, description = "The runtimes", body = wire::Items<wire::Runtime>)),
)]
pub(super) async fn list(
    caller: Caller,
    State(api): State<Api>,
    Query(page): Query<wire::PageQuery>,
) -> Reply<wire::Items<wire::Runtime>> {
    caller.tenant_for_any_type(Scope::Read).await?;
    let runtimes = api.client.runtimes().await?;
    let listed = runtimes.iter().enumerate().map(|(index, runtime)| {
        describe(runtime, runtimes[index + 1..].iter().all(|later| later.language != runtime.language))
    });
    Ok(Json(page.cut(listed.collect())?))
}

/// Install the runtime in the body, as `jobcell runtime build` makes it.
///
/// It is for the operator. Later deploys of source get it, and no version that is deployed changes.
#[utoipa::path(
    put, path = "/v1/runtimes/{language}", operation_id = "runtimes_install", security(("token" = ["admin"])),
    params(("language" = String, Path, description = "`js` or `python`")),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "It is installed", body = wire::Runtime)),
)]
pub(super) async fn install(
    caller: Caller,
    State(api): State<Api>,
    Path(language): Path<Language>,
    body: Body,
) -> Reply<wire::Runtime> {
    let client = caller.operator()?;
    let owner = client.all_tenants();
    let _permit = api.deploys.acquire().await;
    let component =
        request::bytes(body, api.limits.component, "runtime", "raise `component` under [limits]").await?;
    let (sandbox, name) = ((api.sandbox)()?, owner.name().as_str());
    let guest = sandbox.load(component.clone(), name, &Limits::default()).await?;
    let digest = guest.digest().parse()?;

    // A runtime for another language refuses the first, and what is no runtime takes the second too.
    let (file, good) = match language {
        Language::Js => ("probe.js", "const probe = 1;"),
        Language::Python => ("probe.py", "def probe(): pass"),
    };
    for (text, is_valid) in [(good, true), ("(", false)] {
        let source = Source::new(file, text.into());
        if sandbox.load_source(guest.clone(), &source, Purpose::Compile, name).await.is_ok() != is_valid {
            let language = language.as_str();
            let detail = format!(
                "this is no runtime for {language}\nhelp: make one with `jobcell runtime build {language}`"
            );
            return Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail));
        }
    }

    api.files.store_component(&owner, &digest, component).await?;
    let runtime = Runtime { language: language.as_str().into(), digest, installed_at: Timestamp::now() };
    client.add_runtime(&runtime).await?;
    caller
        .audit_as_operator("install-runtime", &format!("{} {:.12}", runtime.language, runtime.digest))
        .await;
    Ok(Json(describe(&runtime, true)))
}

/// Download the runtime that deploys get.
#[utoipa::path(
    get, path = "/v1/runtimes/{language}", operation_id = "runtimes_download", security(("token" = ["deploy"])),
    params(("language" = String, Path, description = "`js` or `python`")),
    responses((status = 200, description = "The runtime", body = String, content_type = "application/octet-stream")),
)]
pub(super) async fn download(
    caller: Caller,
    State(api): State<Api>,
    Path(language): Path<Language>,
) -> Result<Bytes, Problem> {
    caller.tenant_for_any_type(Scope::Deploy).await?;
    let (digest, no_type): (_, JobType) = (current(&api, language).await?, language.as_str().parse()?);
    api.files
        .component(&api.client.all_tenants(), &no_type, &digest)
        .await?
        .ok_or_else(|| not_installed(language))
}

pub(super) async fn current(api: &Api, language: Language) -> Result<Digest, Problem> {
    let newest = api.client.runtimes().await?.into_iter().rfind(|it| it.language == language.as_str());
    newest.map(|runtime| runtime.digest).ok_or_else(|| not_installed(language))
}

fn not_installed(language: Language) -> Problem {
    let language = language.as_str();
    let help = format!("have the operator run `jobcell runtime install {language}`");
    Problem::new(StatusCode::CONFLICT, format!("no runtime for {language} is installed\nhelp: {help}"))
}

fn describe(runtime: &Runtime, current: bool) -> wire::Runtime {
    wire::Runtime {
        language: runtime.language.clone(),
        digest: runtime.digest.to_string(),
        installed_at: wire::time(runtime.installed_at),
        current,
    }
}
