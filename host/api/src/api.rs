//! What the routes work with.

use std::sync::Arc;

use bytesize::ByteSize;
use jobcell_queue::Client;
use jobcell_sandbox::{KeyedLocks, Limits, Sandbox, StartError};
use jobcell_worker::FileStore;
use tokio::sync::Semaphore;

use crate::request_limits::Limiter;

/// Each holds a component in memory. One fewer than the sandbox compiles at once, which leaves room for
/// the handlers that jobs are waiting for.
const DEPLOYS_AT_ONCE: usize = 3;

/// Each takes up to 64 MiB while it is read.
const LONG_JOURNALS_AT_ONCE: usize = 2;

/// The limits that the API applies, apart from the payload's, which is the client's.
#[derive(Debug, Clone, Copy)]
pub struct ApiLimits {
    /// The largest component.
    pub component: ByteSize,
    /// The largest upload.
    pub file: ByteSize,
    /// What a deploy gets where it asks for nothing else.
    pub attempt: Limits,
}

/// What the routes work with. Cheap to clone.
#[derive(Clone)]
pub struct Api {
    pub(crate) client: Client,
    pub(crate) files: FileStore,
    pub(crate) limits: ApiLimits,
    /// Only a daemon has one.
    pub(crate) limiter: Option<Arc<Limiter>>,
    pub(crate) deploys: Arc<Semaphore>,
    pub(crate) long_journals: Arc<Semaphore>,
    pub(crate) deploying_tenants: Arc<KeyedLocks>,
    pub(crate) connecting_tenants: Arc<KeyedLocks>,
    pub(crate) sandbox: Arc<dyn Fn() -> Result<Sandbox, StartError> + Send + Sync>,
}

impl Api {
    /// `sandbox` is called only for a deploy, so other calls need no engine.
    pub fn new(
        client: Client,
        files: FileStore,
        limits: ApiLimits,
        sandbox: impl Fn() -> Result<Sandbox, StartError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            client,
            files,
            limits,
            limiter: None,
            deploys: Arc::new(Semaphore::new(DEPLOYS_AT_ONCE)),
            long_journals: Arc::new(Semaphore::new(LONG_JOURNALS_AT_ONCE)),
            deploying_tenants: Arc::default(),
            connecting_tenants: Arc::default(),
            sandbox: Arc::new(sandbox),
        }
    }
}
