//! Gets a version's code ready: its component, or its source and the runtime that runs that.

use std::sync::Arc;

use bytes::Bytes;
use jobcell_queue::{Digest, Handler, JobType, Tenant, Version, internal::RunVersion};
use jobcell_sandbox::{Guest, LoadError, Purpose, Sandbox, Source};

use crate::{FileError, FileStore};

/// Why a version's code cannot be run.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum CodeError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Files(#[from] FileError),
    #[error("its component, its source or its assets are not stored; deploy it again")]
    NotStored,
}

/// Which of its owner's kept versions a handler is.
pub(crate) async fn version_of(
    owner: &Tenant,
    job_type: &JobType,
    handler: &Handler,
) -> jobcell_queue::Result<RunVersion> {
    let is_it = |kept: &&Version| {
        (&kept.handler.digest, kept.handler.deployed_at) == (&handler.digest, handler.deployed_at)
    };
    let versions = owner.versions(job_type).await?;
    let found = versions.kept.iter().rfind(is_it).map(|kept| RunVersion::new(kept.number, &handler.digest));
    found.ok_or_else(|| jobcell_queue::Error::Changed(format!("the handler of {job_type}")))
}

/// The code of one owner's handler for one type.
#[allow(missing_docs, reason = "the type's documentation names each field")]
pub struct Code<'a> {
    pub sandbox: &'a Sandbox,
    pub files: &'a FileStore,
    pub owner: &'a Tenant,
    pub job_type: &'a JobType,
}

impl Code<'_> {
    /// Ready to run jobs.
    pub async fn load(&self, handler: &Handler) -> Result<Arc<Guest>, CodeError> {
        let Some(runtime) = &handler.runtime else {
            return self.load_component(self.owner, &handler.digest).await;
        };
        let source = Source::from_bytes(&self.fetch(&handler.digest).await?).ok_or(CodeError::NotStored)?;
        let (runtime, is_installed) = self.load_runtime(runtime).await?;
        let guest =
            self.sandbox.load_source(runtime, &source, Purpose::Compile, self.owner.name().as_str()).await?;
        Ok(Arc::new(if is_installed { guest } else { guest.counting_its_runtime() }))
    }

    /// Also says whether the operator has installed it. Otherwise it came with the owner's source.
    pub async fn load_runtime(&self, digest: &Digest) -> Result<(Arc<Guest>, bool), CodeError> {
        let installer = self.files.installer_of(digest).await?;
        Ok((
            self.load_component(installer.as_ref().unwrap_or(self.owner), digest).await?,
            installer.is_some(),
        ))
    }

    pub(crate) async fn fetch(&self, digest: &Digest) -> Result<Bytes, CodeError> {
        self.fetch_from(self.owner, digest).await
    }

    async fn fetch_from(&self, owner: &Tenant, digest: &Digest) -> Result<Bytes, CodeError> {
        self.files.component(owner, self.job_type, digest).await?.ok_or(CodeError::NotStored)
    }

    async fn load_component(&self, owner: &Tenant, digest: &Digest) -> Result<Arc<Guest>, CodeError> {
        self.sandbox
            .load_by_digest(digest.as_str(), owner.name().as_str(), self.fetch_from(owner, digest))
            .await
    }
}
