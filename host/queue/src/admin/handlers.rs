//! Deploying, reading and removing a tenant's handlers.

use std::collections::BTreeSet;

use bytes::Bytes;
use serde::de::IgnoredAny;

use super::components::FoundComponent;
use crate::{
    Deployment, Digest, Error, Handler, JobType, QueueName, Result, Tenant, TenantName,
    backends::native::keys::HANDLERS, model::text::decode,
};

impl Tenant {
    /// Makes `handler` run this job type from the next claim on. The component is stored as it is:
    /// checking that it can run is the caller's part, as `jobcell deploy` does.
    pub async fn deploy(&self, job_type: &JobType, handler: &Handler, component: &[u8]) -> Result<()> {
        self.add_version(job_type, handler, component, "").await
    }

    /// `canary` is as `native/admin/deploy.lua` takes it.
    pub(super) async fn add_version(
        &self,
        job_type: &JobType,
        handler: &Handler,
        component: &[u8],
        canary: &str,
    ) -> Result<()> {
        let queue = self.native_queue(job_type);
        // A third round means that another deploy has collected the component meanwhile.
        while !queue.deploy(handler, canary).await? {
            self.store_component(&handler.digest, Bytes::copy_from_slice(component)).await?;
        }
        Ok(())
    }

    /// Removes the tenant's own handler, with its config and secrets. Returns whether it had one.
    pub async fn undeploy(&self, job_type: &JobType) -> Result<bool> {
        self.native_queue(job_type).undeploy().await
    }

    /// The job type's current handler: the tenant's own, or else the one for every tenant.
    pub async fn handler(&self, job_type: &JobType) -> Result<Option<Handler>> {
        self.store().handler(&QueueName::native(&self.name, job_type)).await
    }

    /// The job types that have a handler, the tenant's own or one for every tenant, in order.
    pub async fn handled_types(&self) -> Result<Vec<JobType>> {
        let key = self.store().partition_key(&self.name, HANDLERS);
        let mut types = BTreeSet::new();
        for owner in [&self.name, &TenantName::all()] {
            let handlers = self.store().records::<IgnoredAny>(&key, &format!("{owner}:*")).await?;
            let encoded = handlers.iter().filter_map(|(queue, _)| queue.split_once(':'));
            types.extend(encoded.filter_map(|(_, job_type)| decode(job_type).parse::<JobType>().ok()));
        }
        Ok(types.into_iter().collect())
    }

    /// The job type's current handler, with all else that running it takes.
    pub async fn deployment(&self, job_type: &JobType) -> Result<Option<Deployment>> {
        self.native_queue(job_type).deployment().await
    }

    /// A handler's component, or `None` if no version that is kept has it. One that `jobcell deploy` has put into
    /// an S3 file store is an error here: the HTTP API gives it.
    pub async fn component(&self, job_type: &JobType, digest: &Digest) -> Result<Option<Bytes>> {
        match self.find_component(job_type, digest).await? {
            None => Ok(None),
            Some(FoundComponent::Here(component)) => Ok(Some(component)),
            Some(FoundComponent::InFileStore(_)) => {
                let rule = "it is in the file store; download it through the HTTP API";
                Err(Error::invalid("component to read from Redis", digest.as_str(), rule))
            }
        }
    }
}
