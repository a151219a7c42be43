//! Gets a queue's current handler ready to run.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use jobcell_connections::Connections;
use jobcell_queue::{Client, Deployment, QueueName, Revision, Tenant, internal::RunVersion};
use jobcell_sandbox::{Limits, Sandbox};
use tokio::{runtime::Handle, sync::Mutex};

use super::{
    code::{Code, CodeError, version_of},
    grants::grants,
    instance_pool::InstancePool,
    loaded::{LoadVersion, LoadedCanary, LoadedHandler, NoVersion},
};
use crate::{
    ConnectionError, FileError, FileStore, Health, find_connection, printable, scheduling::slots::Share,
    telemetry::tenant_logs::TenantLogs,
};

/// Of one queue, beside its current one and its canary.
const KEPT_VERSIONS: usize = 16;

pub(crate) enum Load {
    Loaded(Arc<LoadedHandler>),
    /// It does not load on this machine, and the log says why.
    Broken(Revision),
    /// There is none, its tenant may not run, Redis or the file store is away, or it is the one to skip. The watcher will bring
    /// the queue up again.
    Nothing,
}

#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error(transparent)]
    Queue(#[from] jobcell_queue::Error),
    #[error(transparent)]
    Files(FileError),
    #[error(transparent)]
    Code(CodeError),
    #[error(transparent)]
    Connection(ConnectionError),
}

impl From<ConnectionError> for Obstacle {
    fn from(error: ConnectionError) -> Self {
        match error {
            ConnectionError::Queue(error) => Self::Queue(error),
            error => Self::Connection(error),
        }
    }
}

impl From<CodeError> for Obstacle {
    fn from(error: CodeError) -> Self {
        match error {
            CodeError::Files(error) => error.into(),
            error => Self::Code(error),
        }
    }
}

impl From<FileError> for Obstacle {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Queue(error) => Self::Queue(error),
            error => Self::Files(error),
        }
    }
}

impl Obstacle {
    /// Whether it is Redis or the file store that is in the way, and not the handler.
    fn is_outage(&self) -> bool {
        use jobcell_queue::Error::{MissingPermissions, Refused, Unreachable};
        matches!(
            self,
            Self::Queue(Unreachable { .. } | Refused { .. } | MissingPermissions { .. })
                | Self::Files(FileError::Away(_))
        )
    }
}

#[derive(Clone)]
pub(crate) struct Loader {
    pub(crate) client: Client,
    pub(crate) sandbox: Sandbox,
    pub(crate) files: FileStore,
    pub(crate) pools: Connections,
    /// The limits that are the daemon's to set.
    pub(crate) limits: Limits,
    pub(crate) instances: InstancePool,
    pub(crate) tenant_logs: TenantLogs,
    pub(crate) health: Health,
}

impl Loader {
    pub(crate) async fn load(&self, queue: &QueueName, skip: Option<Revision>) -> Load {
        let tenant = self.client.tenant_named(queue.tenant.clone());
        let deployment = match tenant.deployment(&queue.job_type).await {
            Ok(Some(deployment)) if deployment.may_run && Some(&deployment.revision) != skip.as_ref() => {
                deployment
            }
            Ok(_) => return Load::Nothing,
            Err(error) => {
                tracing::warn!(%queue, error = error.to_string(), "cannot read the handler");
                return Load::Nothing;
            }
        };
        match self.prepare(queue, tenant.clone(), &deployment).await {
            Ok(mut handler) => {
                self.health.note_load(queue, None);
                match self.load_canary(queue, tenant, &deployment).await {
                    Ok(canary) => handler.canary = canary,
                    Err(error) if error.is_outage() => {
                        tracing::warn!(%queue, error = error.to_string(), "cannot read the canary");
                        return Load::Nothing;
                    }
                    // It gets no jobs here, and holds none up.
                    Err(error) => {
                        tracing::error!(%queue, error = &*printable(&error.to_string()), "cannot load the canary");
                    }
                }
                handler.load_version = Some(self.version_loader(queue));
                tracing::info!(%queue, digest = %deployment.handler.digest, "handler loaded");
                Load::Loaded(Arc::new(handler))
            }
            Err(Obstacle::Queue(
                jobcell_queue::Error::Unreachable { .. } | jobcell_queue::Error::Changed(_),
            )) => Load::Nothing,
            Err(error @ Obstacle::Files(FileError::Away(_))) => {
                if self.files.problem().is_none() {
                    tracing::warn!(%queue, error = error.to_string(), "cannot load the handler yet");
                }
                self.health.note_load(queue, Some(&error.to_string()));
                self.files.note_problem(Some(error.to_string()));
                Load::Nothing
            }
            Err(error) => {
                tracing::error!(%queue, error = &*printable(&error.to_string()), "cannot load the handler, so its jobs wait");
                self.health.note_load(queue, Some(&error.to_string()));
                Load::Broken(deployment.revision)
            }
        }
    }

    async fn load_canary(
        &self,
        queue: &QueueName,
        tenant: Tenant,
        stable: &Deployment,
    ) -> Result<Option<Box<LoadedCanary>>, Obstacle> {
        let Some(canary) = stable.canary.clone() else { return Ok(None) };
        let mut deployment = stable.clone();
        deployment.handler = canary.handler;
        let handler = Arc::new(self.prepare(queue, tenant, &deployment).await?);
        Ok(Some(Box::new(LoadedCanary { version: canary.version, percent: canary.percent, handler })))
    }

    /// It keeps the versions that it has loaded last.
    fn version_loader(&self, queue: &QueueName) -> Box<LoadVersion> {
        let shared = Arc::new((self.clone(), queue.clone(), Mutex::new(VecDeque::new())));
        Box::new(move |version| {
            let shared = shared.clone();
            Box::pin(async move {
                let (loader, queue, kept) = &*shared;
                let mut kept = kept.lock().await;
                if let Some((_, handler)) = kept.iter().find(|(other, _)| *other == version) {
                    return Ok(Arc::clone(handler));
                }
                let loaded = loader.load_version(queue, &version).await;
                let handler =
                    loaded.map_err(|error| NoVersion::NotNow(format!("cannot load its version: {error}")))?;
                let handler = Arc::new(handler.ok_or(NoVersion::Gone)?);
                kept.push_front((version, handler.clone()));
                kept.truncate(KEPT_VERSIONS);
                Ok(handler)
            })
        })
    }

    /// With today's config, secrets and ceilings. If the handler has been removed and deployed again, the same code will do.
    async fn load_version(
        &self,
        queue: &QueueName,
        version: &RunVersion,
    ) -> Result<Option<LoadedHandler>, Obstacle> {
        let tenant = self.client.tenant_named(queue.tenant.clone());
        let no_handler = || jobcell_queue::Error::NoHandler(queue.job_type.clone());
        let mut deployment = tenant.deployment(&queue.job_type).await?.ok_or_else(no_handler)?;
        let owner = self.client.handler_owner(&tenant, &deployment);
        let kept = owner.versions(&queue.job_type).await?.kept.into_iter();
        let fitting = kept.filter(|it| it.handler.allow_steps && version.has_code(&it.handler.digest));
        let Some(found) = fitting.max_by_key(|it| it.number == version.number()) else { return Ok(None) };
        deployment.handler = found.handler;
        self.prepare(queue, tenant, &deployment).await.map(Some)
    }

    async fn prepare(
        &self,
        queue: &QueueName,
        tenant: Tenant,
        deployment: &Deployment,
    ) -> Result<LoadedHandler, Obstacle> {
        static LOADED: AtomicU64 = AtomicU64::new(0);
        let handler = &deployment.handler;
        let settings = &deployment.tenant;
        let mut grants = grants(queue, &tenant, deployment, self.limits)?;
        for name in handler.connections() {
            grants
                .connections
                .insert(name.into(), Some(find_connection(&self.pools, &tenant, settings, name).await?));
        }
        let owner = self.client.handler_owner(&tenant, deployment);
        let version = match handler.allow_steps {
            true => Some(version_of(&owner, &queue.job_type, handler).await?),
            false => None,
        };
        if grants.files && queue.source.is_none() {
            self.files.check().await?;
        }
        let code =
            Code { sandbox: &self.sandbox, files: &self.files, owner: &owner, job_type: &queue.job_type };
        let guest = code.load(handler).await?;
        let assets = match &handler.assets {
            Some(digest) => Some(self.files.unpack_assets(code.fetch(digest).await?).await?),
            None => None,
        };
        grants.assets = assets.as_ref().map(|assets| assets.folder());
        Ok(LoadedHandler {
            guest,
            grants: Arc::new(grants),
            files: self.files.clone(),
            has_lost_store: false.into(),
            _assets: assets,
            policy: handler.policy.clone(),
            share: Share {
                weight: settings.weight.max(1),
                max_concurrency: settings.max_concurrency.map_or(usize::MAX, |max| max as usize),
            },
            revision: deployment.revision.clone(),
            native_queue: tenant.queue(queue.job_type.as_str())?,
            tenant,
            tenant_name: queue.tenant.as_str().into(),
            job_type: queue.job_type.as_str().into(),
            control: Handle::current(),
            instances: self.instances.clone(),
            tenant_logs: self.tenant_logs.clone(),
            log_all: handler.log_all,
            canary: None,
            version,
            load_version: None,
            number: LOADED.fetch_add(1, Ordering::Relaxed),
        })
    }
}
