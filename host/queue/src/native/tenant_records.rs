//! A tenant's small records: its own, and those of its tokens.

use serde::{Serialize, de::DeserializeOwned};

use super::{Partition, Store, keys};
use crate::{Error, QueueName, Result, TenantName, keyspace::records::to_json};

pub(crate) struct TenantRecords<'a> {
    store: &'a Store,
    tenant: &'a TenantName,
    partition: Partition,
}

impl<'a> TenantRecords<'a> {
    pub(crate) fn new(store: &'a Store, tenant: &'a TenantName) -> Self {
        Self { store, tenant, partition: Partition::of(tenant) }
    }

    pub(crate) fn tenants_key(&self) -> String {
        keys::partition_prefix(&self.store.options.prefix, self.partition) + keys::TENANTS
    }

    pub(crate) fn tokens_key(&self) -> String {
        format!(
            "{}{}:h-tokens",
            keys::partition_prefix(&self.store.options.prefix, self.partition),
            self.tenant
        )
    }

    /// Returns false if `name` has another record already.
    pub(crate) async fn register(&self, key: &str, name: &str, record: &impl Serialize) -> Result<bool> {
        let mut call = self.store.partition_call("register", self.partition, &[key.to_owned()]);
        self.store.connection.call(call.arg(name).arg(to_json(record))).await
    }

    pub(crate) async fn read<T: DeserializeOwned>(&self, key: &str, name: &str) -> Result<Option<T>> {
        let json: Option<String> = self.store.connection.query(redis::cmd("HGET").arg(key).arg(name)).await?;
        json.map(|json| serde_json::from_str(&json))
            .transpose()
            .map_err(|error| Error::damaged(format!("an entry of {key}"), error))
    }

    pub(crate) async fn queue_names(&self) -> Result<Vec<QueueName>> {
        self.store.queue_names(self.partition, &format!("{}:*", self.tenant)).await
    }
}
