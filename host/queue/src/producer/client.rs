//! The way in: a connection to jobcell's Redis.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::source::gather;
use crate::{
    ClientOptions, Partition, Queue, QueueName, Result, ServerInfo, Source, Tenant, TenantName,
    backends::native::store::Store, redis::connection::Connection,
};

/// A connection to jobcell's Redis, which mends itself when it breaks. Clones share it.
#[derive(Debug, Clone)]
pub struct Client {
    pub(crate) store: Arc<Store>,
    sources: Arc<[Source]>,
}

impl Client {
    /// Connects to a `redis://`, `redis+unix://`, `redis+sentinel://` or `redis+cluster://` URL; `rediss` is with TLS.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::connect_with(url, ClientOptions::default()).await
    }

    /// Connects with settings other than the defaults.
    pub async fn connect_with(url: &str, options: ClientOptions) -> Result<Self> {
        options.validate()?;
        let store = Arc::new(Store::new(Connection::open(url, options.durability).await?, options));
        Ok(Self { sources: Source::all(&store)?.into(), store })
    }

    /// The settings in use.
    pub fn options(&self) -> &ClientOptions {
        &self.store.options
    }

    /// The queue for a job type of the tenant `default`.
    pub fn queue(&self, job_type: &str) -> Result<Queue> {
        self.tenant_named(TenantName::default()).queue(job_type)
    }

    /// A tenant, by a name that may not be valid.
    pub fn tenant(&self, name: &str) -> Result<Tenant> {
        Ok(self.tenant_named(name.parse()?))
    }

    /// A tenant.
    pub fn tenant_named(&self, name: TenantName) -> Tenant {
        Tenant::new(self.store.clone(), self.sources.clone(), name)
    }

    /// Stands for every tenant when deploying: its handlers serve each tenant that has none of its own for
    /// the type. It has no jobs.
    pub fn all_tenants(&self) -> Tenant {
        self.tenant_named(TenantName::all())
    }

    /// Who keeps the versions and the code of the handler that `tenant` runs.
    #[doc(hidden)]
    pub fn handler_owner(&self, tenant: &Tenant, deployment: &crate::Deployment) -> Tenant {
        if deployment.is_shared { self.all_tenants() } else { tenant.clone() }
    }

    /// The wikis and Drupal sites of every tenant.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// A queue of any tenant.
    pub fn queue_named(&self, name: &QueueName) -> Result<Queue> {
        match &name.source {
            Some(source) => {
                self.tenant_named(name.tenant.clone()).source_queue(source, name.job_type.as_str())
            }
            None => Ok(Queue::native(&self.store, name.clone())),
        }
    }

    /// Every tenant's queues that hold anything or have a handler, and their sources', in order of name.
    pub async fn queues(&self) -> Result<Vec<Queue>> {
        let listings = self.partitions().into_iter().map(|partition| self.store.queue_names(partition, "*"));
        gather(&self.store, try_join_all(listings).await?.concat(), self.sources.iter().collect()).await
    }

    /// For listings that go on while a shard is down: the names of one partition's queues.
    #[doc(hidden)]
    pub async fn queue_names_in(&self, partition: Partition) -> Result<Vec<QueueName>> {
        self.store.queue_names(partition, "*").await
    }

    /// Whether its Redis is a Cluster.
    pub fn is_cluster(&self) -> bool {
        self.store.connection.is_cluster()
    }

    /// One round trip.
    pub async fn ping(&self) -> Result<()> {
        self.store.now(&TenantName::default()).await.map(drop)
    }

    /// What each primary says of its version, eviction and persistence. Only a Cluster has more than one.
    pub async fn servers(&self) -> Result<Vec<Result<ServerInfo>>> {
        ServerInfo::read_all(&self.store.connection).await
    }

    /// The same client with sockets of its own, which the caller's runtime drives. `url` is the one that it has.
    #[doc(hidden)]
    pub async fn connect_again(&self, url: &str) -> Result<Self> {
        let connection =
            Connection::open(url, self.options().durability).await?.sharing_with(&self.store.connection);
        let only_tenant = self.store.only_tenant.clone();
        let store = Arc::new(Store { only_tenant, ..Store::new(connection, self.options().clone()) });
        Ok(Self { sources: Source::all(&store)?.into(), store })
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.store
    }
}
