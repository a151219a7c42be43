//! One tenant's queues and handlers.

use bytes::Bytes;

use crate::{
    Client, Deployment, Digest, DrupalQueue, Error, Handler, JobId, JobType, Queue, QueueName, Result,
    Source, TenantName,
    native::{NativeQueue, Partition, Store},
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

    /// jobcell's own queue for a job type. A queue needs no creating.
    pub fn queue(&self, job_type: &str) -> Result<Queue> {
        Ok(self.client.native_queue(QueueName::native(&self.name, &job_type.parse()?)))
    }

    /// A wiki's or a Drupal site's queue for a job type.
    pub fn source_queue(&self, source: &str, job_type: &str) -> Result<Queue> {
        let Some(source) = self.sources().find(|known| known.name() == source) else {
            let known: Vec<_> = self.sources().map(Source::name).collect();
            return Err(Error::UnknownSource(format!(
                "the tenant `{}` has no source {source:.200?}, only {known:?}",
                self.name
            )));
        };
        let queue = source.queue(&job_type.parse()?);
        queue.ok_or_else(|| {
            Error::UnknownSource(format!("the source `{}` has no queue `{job_type}`", source.name()))
        })
    }

    /// A Drupal queue. Its source needs naming only if several have a queue of that name.
    pub fn drupal_queue(&self, source: Option<&str>, name: &str) -> Result<DrupalQueue> {
        let name: JobType = name.parse()?;
        let sites = self
            .sources()
            .filter(|site| site.is_drupal() && source.is_none_or(|source| source == site.name()));
        match &sites.filter_map(|site| site.queue(&name)).collect::<Vec<_>>()[..] {
            [queue] => Ok(DrupalQueue(queue.clone())),
            [] => Err(Error::UnknownSource(format!("no such Drupal source has a queue `{name}`"))),
            _ => Err(Error::invalid(
                "Drupal queue on its own",
                name.as_str(),
                "several sites have one; name its source",
            )),
        }
    }

    /// Every queue that the job type's handler serves: jobcell's own first, and then its sources'.
    pub fn queues_of_type(&self, job_type: &JobType) -> Vec<Queue> {
        let native = self.client.native_queue(QueueName::native(&self.name, job_type));
        [native].into_iter().chain(self.sources().filter_map(|source| source.queue(job_type))).collect()
    }

    /// The queue that a job is in.
    pub fn queue_of(&self, id: &JobId) -> Result<Queue> {
        let job_type = id.job_type()?;
        id.source().map_or_else(
            || self.queue(job_type.as_str()),
            |source| self.source_queue(&source, job_type.as_str()),
        )
    }

    /// The queues that hold anything or have a handler, and its sources', in order of name.
    pub async fn queues(&self) -> Result<Vec<Queue>> {
        let native = self.store().queue_names(Partition::of(&self.name), &format!("{}:*", self.name)).await?;
        self.client.gather(native, self.sources().collect()).await
    }

    /// Makes `handler` run this job type from the next claim on. The component is stored as it is:
    /// checking that it can run is the caller's part, as `jobcell deploy` does.
    pub async fn deploy(&self, job_type: &JobType, handler: &Handler, component: &[u8]) -> Result<()> {
        self.native_queue(job_type).deploy(handler, component, "").await
    }

    /// Removes the tenant's own handler, with its config and secrets. Returns whether it had one.
    pub async fn undeploy(&self, job_type: &JobType) -> Result<bool> {
        self.native_queue(job_type).undeploy().await
    }

    /// The job type's current handler: the tenant's own, or else the one for every tenant.
    pub async fn handler(&self, job_type: &JobType) -> Result<Option<Handler>> {
        self.store().handler(&QueueName::native(&self.name, job_type)).await
    }

    /// The job type's current handler, with all else that running it takes.
    pub async fn deployment(&self, job_type: &JobType) -> Result<Option<Deployment>> {
        self.native_queue(job_type).deployment().await
    }

    /// A handler's component, or `None` if no version that is kept has it.
    pub async fn component(&self, job_type: &JobType, digest: &Digest) -> Result<Option<Bytes>> {
        self.native_queue(job_type).component(digest).await
    }

    pub(crate) fn store(&self) -> &Store {
        self.client.store()
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.client.sources().iter().filter(|source| *source.tenant() == self.name)
    }

    pub(crate) fn native_queue(&self, job_type: &JobType) -> NativeQueue {
        NativeQueue::new(self.client.store().clone(), QueueName::native(&self.name, job_type))
    }
}
