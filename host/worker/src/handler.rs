//! Gets a queue's current handler ready to run.

use std::sync::Arc;

use bytesize::ByteSize;
use jobcell_queue::{Client, Deployment, Policy, QueueName, Revision};
use jobcell_sandbox::{Guest, Limits, Sandbox};

use crate::printable;

/// One deploy of one queue's handler. Running jobs keep theirs after a later deploy.
pub(crate) struct LoadedHandler {
    pub(crate) guest: Guest,
    pub(crate) limits: Limits,
    pub(crate) policy: Policy,
    pub(crate) revision: Revision,
    pub(crate) tenant: Arc<str>,
    pub(crate) job_type: Arc<str>,
}

pub(crate) enum Load {
    Loaded(Arc<LoadedHandler>),
    /// It does not load on this machine, and the log says why.
    Broken(Revision),
    /// There is none, Redis is away, or it is the one to skip. The watcher will bring the queue up again.
    Nothing,
}

#[derive(Clone)]
pub(crate) struct Loader {
    pub(crate) client: Client,
    pub(crate) sandbox: Sandbox,
    /// The limits that are the daemon's to set.
    pub(crate) limits: Limits,
}

impl Loader {
    pub(crate) async fn load(&self, queue: &QueueName, skip: Option<Revision>) -> Load {
        self.try_load(queue, skip).await.unwrap_or_else(|error| {
            tracing::warn!(%queue, error = error.to_string(), "cannot read the handler");
            Load::Nothing
        })
    }

    async fn try_load(&self, queue: &QueueName, skip: Option<Revision>) -> jobcell_queue::Result<Load> {
        let tenant = self.client.tenant_named(queue.tenant.clone());
        let deployment = tenant.deployment(&queue.job_type).await?;
        let Some(Deployment { handler, revision, .. }) =
            deployment.filter(|it| Some(&it.revision) != skip.as_ref())
        else {
            return Ok(Load::Nothing);
        };

        let loaded = match self.sandbox.load_cached(handler.digest.as_str()).await {
            Some(guest) => Ok(guest),
            None => match tenant.component(&queue.job_type, &handler.digest).await? {
                Some(component) => self.sandbox.load(component).await.map_err(|error| error.to_string()),
                None => Err("its component is not in Redis; deploy it again".into()),
            },
        };
        match loaded {
            Ok(guest) => {
                tracing::info!(%queue, digest = %handler.digest, "handler loaded");
                Ok(Load::Loaded(Arc::new(LoadedHandler {
                    guest,
                    limits: Limits {
                        timeout: handler.timeout,
                        memory: ByteSize(handler.memory_bytes),
                        ..self.limits
                    },
                    policy: handler.policy,
                    revision,
                    tenant: queue.tenant.as_str().into(),
                    job_type: queue.job_type.as_str().into(),
                })))
            }
            Err(error) => {
                tracing::error!(%queue, error = &*printable(&error), "cannot load the handler, so its jobs wait");
                Ok(Load::Broken(revision))
            }
        }
    }
}
