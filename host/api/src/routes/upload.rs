//! What a deploy has in its body: a component, source, or source that is attached to its own runtime.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use jobcell_queue::Digest;
use jobcell_sandbox::{Guest, Limits, Purpose, Source};
use jobcell_worker::Code;

use super::runtimes;
use crate::{Api, problem::Problem, request};

/// It has been compiled and checked, and nothing of it is stored yet.
pub(super) struct Upload {
    pub(super) guest: Arc<Guest>,
    /// The component, or the source as it is stored.
    pub(super) stored: Bytes,
    pub(super) runtime: Option<Digest>,
    /// A runtime that came with the source, and is not one that is installed.
    pub(super) own_runtime: Option<Bytes>,
}

/// `source` is the file's name, if the body is source.
pub(super) async fn read(
    api: &Api,
    code: &Code<'_>,
    source: Option<&str>,
    body: Body,
    limits: &Limits,
) -> Result<Upload, Problem> {
    let owner = code.owner.name().as_str();
    let (runtime, mut source, own_runtime) = if let Some(name) = source {
        let help = "put its data into --assets, or use a project";
        let (source, language) =
            Source::read(name, &request::bytes(body, Source::LIMIT, "source", help).await?)?;
        (code.load_runtime(&runtimes::current(api, language).await?).await?.0, source, None)
    } else {
        let help = "make a release build, or have the operator raise `component` under [limits]";
        let (component, source) =
            Source::detach(request::bytes(body, api.limits.component, "component", help).await?);
        let guest = code.sandbox.load(component.clone(), owner, limits).await?;
        let Some(source) = source else {
            return Ok(Upload { guest, stored: component, runtime: None, own_runtime: None });
        };
        let is_installed = api.files.installer_of(&guest.digest().parse()?).await?.is_some();
        (guest, source, (!is_installed).then_some(component))
    };
    runtime.check_limits(limits)?;
    source.runtime = runtime.digest().into();
    let guest = Arc::new(code.sandbox.load_source(runtime, &source, Purpose::Check, owner).await?);
    Ok(Upload { guest, stored: source.to_bytes(), runtime: Some(source.runtime.parse()?), own_runtime })
}
