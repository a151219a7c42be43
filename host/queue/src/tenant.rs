//! One tenant's queues and handlers.

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    Client, Deployment, Digest, Error, Handler, JobId, JobType, Queue, QueueName, Result, TenantName,
    native::{NativeQueue, TenantRecords},
};

/// One tenant's queues and handlers. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Tenant {
    client: Client,
    name: TenantName,
}

impl Tenant {
    pub(crate) fn new(client: Client, name: TenantName) -> Self {
        Self { client, name }
    }

    /// The tenant's name.
    pub fn name(&self) -> &TenantName {
        &self.name
    }

    /// Creates the tenant. Only `default` exists without this.
    pub async fn create(&self) -> Result<()> {
        let records = self.records();
        let record = serde_json::json!({ "created_at": Timestamp::now(), "nonce": rand::random::<u32>() });
        if !self.name.is_default()
            && records.register(&records.tenants_key(), self.name.as_str(), &record).await?
        {
            Ok(())
        } else {
            Err(Error::TenantExists(self.name.clone()))
        }
    }

    /// Fails with [`Error::UnknownTenant`] if it has not been created.
    pub async fn ensure_exists(&self) -> Result<()> {
        if self.name.is_default() {
            return Ok(());
        }
        let records = self.records();
        let record: Option<serde::de::IgnoredAny> =
            records.read(&records.tenants_key(), self.name.as_str()).await?;
        record.map(drop).ok_or_else(|| Error::UnknownTenant(self.name.clone()))
    }

    /// The queue for a job type. A queue needs no creating.
    pub fn queue(&self, job_type: &str) -> Result<Queue> {
        Ok(self.client.queue_named(&self.queue_name(job_type.parse()?)))
    }

    /// The queue that a job is in.
    pub fn queue_of(&self, id: &JobId) -> Result<Queue> {
        Ok(self.client.queue_named(&self.queue_name(id.job_type()?)))
    }

    /// The queues that hold anything or have a handler, in order of name.
    pub async fn queues(&self) -> Result<Vec<Queue>> {
        let mut names = self.records().queue_names().await?;
        names.sort();
        Ok(names.iter().map(|name| self.client.queue_named(name)).collect())
    }

    /// Makes `handler` run this job type from the next claim on. The component is stored as it is:
    /// checking that it can run is the caller's part, as `jobcell deploy` does.
    pub async fn deploy(&self, job_type: &JobType, handler: &Handler, component: &[u8]) -> Result<()> {
        handler.policy.validate()?;
        self.ensure_exists().await?;
        self.native_queue(job_type).deploy(handler, component).await
    }

    /// The job type's current handler.
    pub async fn deployment(&self, job_type: &JobType) -> Result<Option<Deployment>> {
        self.native_queue(job_type).deployment().await
    }

    /// A handler's component, or `None` if a later deploy has replaced it.
    pub async fn component(&self, job_type: &JobType, digest: &Digest) -> Result<Option<Bytes>> {
        self.native_queue(job_type).component(digest).await
    }

    pub(crate) fn records(&self) -> TenantRecords<'_> {
        TenantRecords::new(self.client.store(), &self.name)
    }

    fn queue_name(&self, job_type: JobType) -> QueueName {
        QueueName { tenant: self.name.clone(), job_type }
    }

    fn native_queue(&self, job_type: &JobType) -> NativeQueue {
        NativeQueue::new(self.client.store().clone(), self.queue_name(job_type.clone()))
    }
}
