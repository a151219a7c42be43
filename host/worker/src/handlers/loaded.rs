//! A handler that is ready to run.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use futures_util::future::BoxFuture;
use jobcell_connections::Connection;
use jobcell_queue::{Policy, Queue, Revision, Tenant, internal::RunVersion};
use jobcell_sandbox::{Assets, Grants, Guest};
use tokio::runtime::Handle;

use super::instance_pool::InstancePool;
use crate::{
    FileStore, files::blocking::RemovedOffThread, scheduling::slots::Share,
    telemetry::tenant_logs::TenantLogs,
};

/// One revision of one queue's handler. Running jobs keep theirs after a later deploy.
pub(crate) struct LoadedHandler {
    pub(crate) guest: Arc<Guest>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) files: FileStore,
    /// A job has found the file store away, or to be another one.
    pub(crate) has_lost_store: AtomicBool,
    /// The folder that its grants name.
    pub(crate) _assets: Option<RemovedOffThread<Assets>>,
    pub(crate) policy: Policy,
    pub(crate) share: Share,
    pub(crate) revision: Revision,
    pub(crate) tenant: Tenant,
    /// jobcell's own queue of this type, which knows what a child job may be like.
    pub(crate) native_queue: Queue,
    pub(crate) tenant_name: Arc<str>,
    pub(crate) job_type: Arc<str>,
    /// Where calls to Redis are made. A connection lives where it was opened, and must not wait for guests.
    pub(crate) control: Handle,
    pub(crate) instances: InstancePool,
    pub(crate) tenant_logs: TenantLogs,
    pub(crate) log_all: bool,
    pub(crate) number: u64,
    pub(crate) canary: Option<Box<LoadedCanary>>,
    /// If it has steps.
    pub(crate) version: Option<RunVersion>,
    pub(crate) load_version: Option<Box<LoadVersion>>,
}

/// Gives another version of the handler, for a run that is on it.
pub(crate) type LoadVersion =
    dyn Fn(RunVersion) -> BoxFuture<'static, Result<Arc<LoadedHandler>, NoVersion>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum NoVersion {
    Gone,
    NotNow(String),
}

pub(crate) struct LoadedCanary {
    pub(crate) version: u32,
    pub(crate) percent: u8,
    pub(crate) handler: Arc<LoadedHandler>,
}

impl LoadedHandler {
    /// The most memory that one of its jobs may use, on either version.
    pub(crate) fn memory_allowance(&self) -> u64 {
        let of_canary = self.canary.as_ref().map_or(0, |canary| canary.handler.memory_allowance());
        self.grants.limits.memory.as_u64().max(of_canary)
    }

    pub(crate) async fn of_version(self: &Arc<Self>, version: &RunVersion) -> Result<Arc<Self>, NoVersion> {
        let mut loaded = [self].into_iter().chain(self.canary.as_ref().map(|canary| &canary.handler));
        if let Some(handler) = loaded.find(|handler| handler.version.as_ref() == Some(version)) {
            return Ok(handler.clone());
        }
        let loading = self.control.spawn(self.load_version.as_ref().ok_or(NoVersion::Gone)?(version.clone()));
        loading.await.map_err(|error| NoVersion::NotNow(error.to_string()))?
    }

    pub(crate) fn transactional(&self) -> Option<&Arc<Connection>> {
        self.grants.connections.get(self.grants.transactional.as_ref()?)?.as_ref()
    }

    /// Loading waits for the file store, so that no job is claimed without it.
    pub(crate) fn must_be_loaded_again(&self) -> bool {
        self.has_lost_store.load(Relaxed)
            || self.canary.as_ref().is_some_and(|it| it.handler.must_be_loaded_again())
    }
}

impl Drop for LoadedHandler {
    fn drop(&mut self) {
        if self.grants.reuse {
            self.instances.clear(self.number);
        }
    }
}
