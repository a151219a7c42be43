//! The Redis that holds jobcell's own keys.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::keys;
use crate::{
    ClientOptions, Partition, QueueName, Result, TenantName,
    backends::{shared::keys::FORMAT, waiting::Waiters},
    model::json::from_json,
    redis::{
        connection::{Connection, Shard},
        script::Call,
    },
};

#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) connection: Arc<Connection>,
    pub(crate) options: ClientOptions,
    pub(crate) channel: String,
    pub(crate) waiters: Waiters,
    /// Set where the Redis user has only this tenant's keys.
    pub(crate) only_tenant: OnceLock<TenantName>,
}

impl Store {
    pub(crate) fn new(connection: Connection, options: ClientOptions) -> Self {
        Self {
            connection: Arc::new(connection),
            channel: format!("{}:hints", options.prefix),
            options,
            waiters: Waiters::default(),
            only_tenant: OnceLock::new(),
        }
    }

    pub(crate) fn works_for(&self, tenant: &TenantName) -> bool {
        self.only_tenant.get().is_none_or(|only| only == tenant)
    }

    /// What the keys of receipts and probes begin with.
    pub(crate) fn scratch_prefix(&self, tenant: &TenantName) -> String {
        match self.only_tenant.get() {
            Some(_) => self.tenant_key(tenant, ""),
            None => self.partition_key(tenant, ""),
        }
    }

    /// A key of the tenant's partition.
    pub(crate) fn partition_key(&self, tenant: &TenantName, name: &str) -> String {
        self.key_in(Partition::of(tenant), name)
    }

    pub(crate) fn key_in(&self, partition: Partition, name: &str) -> String {
        keys::partition_prefix(&self.options.prefix, partition) + name
    }

    pub(crate) fn tenant_key(&self, tenant: &TenantName, name: &str) -> String {
        self.partition_key(tenant, &format!("{tenant}:{name}"))
    }

    pub(crate) fn queue_key(&self, queue: &QueueName, name: &str) -> String {
        keys::QueueKeys::new(&self.options.prefix, queue).in_queue(name)
    }

    pub(super) fn partition_call(&self, script: &'static str, partition: Partition) -> Call {
        Call::new(
            &keys::TABLE,
            script,
            [&keys::of_partition(&self.options.prefix, partition), &[]],
            r#"{"tenant":"_all"}"#,
        )
    }

    /// For a script that needs one key of the partition of `default`, and nothing of that tenant.
    pub(crate) fn fleet_call(&self, script: &'static str, own_key: String) -> Call {
        let format = self.partition_key(&TenantName::default(), FORMAT.stored);
        Call::new(&keys::TABLE, script, [&[format], &[own_key]], "{}")
    }

    pub(crate) fn tenant_call(&self, script: &'static str, tenant: &TenantName, own_keys: &[String]) -> Call {
        let mut keys = keys::of_partition(&self.options.prefix, Partition::of(tenant));
        keys.extend(keys::OF_TENANT.iter().map(|key| self.tenant_key(tenant, key.stored)));
        let settings = serde_json::json!({ "tenant": tenant, "channel": self.channel });
        Call::new(&keys::TABLE, script, [&keys, own_keys], &settings.to_string())
    }

    /// The time of the tenant's Redis, which is the only one that counts.
    pub(crate) async fn now(&self, tenant: &TenantName) -> Result<Timestamp> {
        let shard = Shard::of_tag(Partition::of(tenant).tag());
        let (seconds, micros): (i64, i64) = self.connection.query_at(shard, &redis::cmd("TIME")).await?;
        Ok(Timestamp::from_microsecond(seconds * 1_000_000 + micros).unwrap_or_default())
    }

    pub(crate) async fn field(&self, key: &str, name: &str) -> Result<Option<String>> {
        self.connection.query(redis::cmd("HGET").arg(key).arg(name)).await
    }

    /// The JSON fields of a hash whose names match a pattern, read a page at a time.
    pub(crate) async fn records<T: DeserializeOwned>(
        &self,
        key: &str,
        pattern: &str,
    ) -> Result<Vec<(String, T)>> {
        let mut fields = std::collections::BTreeMap::new();
        let mut cursor = 0;
        loop {
            let (next, page) = self.scan_fields(key, pattern, cursor).await?;
            fields.extend(page);
            if next == 0 {
                return fields
                    .into_iter()
                    .map(|(name, json)| Ok((name, from_json(key, json.as_bytes())?)))
                    .collect();
            }
            cursor = next;
        }
    }

    /// One page of a hash, and the cursor of the next. That is 0 at both ends.
    pub(crate) async fn scan_fields(
        &self,
        key: &str,
        pattern: &str,
        cursor: u64,
    ) -> Result<(u64, Vec<(String, String)>)> {
        let mut scan = redis::cmd("HSCAN");
        self.connection.query(scan.arg(key).arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(500)).await
    }

    /// Each is a field's name, what was read of it, and its new value. One that has changed since stays as it is.
    pub(crate) async fn replace_fields(
        &self,
        tenant: &TenantName,
        key: &str,
        fields: &[(String, String, String)],
    ) -> Result<()> {
        let mut call = self.tenant_call("admin/replace_fields", tenant, &[key.into()]);
        self.connection.call(call.arg(fields)).await
    }

    pub(crate) async fn delete_matching(&self, pattern: &str) -> Result<()> {
        for keys in self.connection.scan(pattern).await?.chunks(1000) {
            self.connection.query::<()>(redis::cmd("UNLINK").arg(keys)).await?;
        }
        Ok(())
    }
}
