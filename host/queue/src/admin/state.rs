//! Reading and changing a tenant's key-value state.

use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    Error, Result, Tenant, Write,
    backends::native::effects::add_state_changes,
    model::{duration::check_duration, json::timestamp},
};

/// As for a handler.
const MAX_KEY_BYTES: usize = 1024;

const MAX_PAGE_SIZE: usize = 500;

/// One key of a tenant's state.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the type's documentation names each field")]
pub struct StateEntry {
    pub key: String,
    pub value: Bytes,
    pub expires_at: Option<Timestamp>,
}

/// Part of a listing of the state.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct StatePage {
    /// In order of key. There can be none although more pages follow.
    pub entries: Vec<StateEntry>,
    /// The key to go on after, if there may be more.
    pub next: Option<String>,
}

/// The reply of `list_state.lua`.
type Listed = (bool, Option<String>, Vec<(String, Bytes, Option<i64>)>);

impl Tenant {
    /// The largest value of the state.
    pub const MAX_STATE_VALUE_BYTES: usize = 1 << 20;

    /// A value of its state.
    pub async fn state(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(self.state_entry(key).await?.map(|entry| entry.value))
    }

    /// A value of its state, with its expiry.
    pub async fn state_entry(&self, key: &str) -> Result<Option<StateEntry>> {
        let mut call = self.store().tenant_call("jobs/get_state", self.name(), &[]);
        let (value, expires_ms): (Option<Bytes>, Option<i64>) =
            self.store().connection.call(call.arg(key)).await?;
        Ok(value.map(|value| StateEntry {
            key: key.into(),
            value,
            expires_at: expires_ms.and_then(timestamp),
        }))
    }

    /// Up to `limit` keys (at most 500, or about 1 MiB) that begin with `prefix`, after the key `after`.
    pub async fn list_state(&self, prefix: &str, after: Option<&str>, limit: usize) -> Result<StatePage> {
        let after = after.filter(|&after| after >= prefix);
        let mut call = self.store().tenant_call("jobs/list_state", self.name(), &[]);
        call.arg(prefix).arg(if after.is_some() { "after" } else { "first" }).arg(after.unwrap_or_default());
        call.arg(limit.clamp(1, MAX_PAGE_SIZE));
        let mut listed: Listed = self.store().connection.call(&call).await?;
        if let (false, ..) = listed {
            self.index_state().await?;
            listed = self.store().connection.call(&call).await?;
        }
        let (_, next, entries) = listed;
        let entry = |(key, value, expires_ms)| StateEntry {
            key,
            value,
            expires_at: Option::and_then(expires_ms, timestamp),
        };
        Ok(StatePage { entries: entries.into_iter().map(entry).collect(), next })
    }

    /// Sets a value. A running job that has read the old one runs again.
    pub async fn set_state(&self, key: &str, value: Bytes, expires_in: Option<Duration>) -> Result<()> {
        if key.len() > MAX_KEY_BYTES {
            return Err(Error::invalid("key of the state", key, format!("use up to {MAX_KEY_BYTES} bytes")));
        }
        if value.len() > Self::MAX_STATE_VALUE_BYTES {
            return Err(Error::invalid(
                "size for a value of the state",
                &value.len().to_string(),
                "use up to 1 MiB",
            ));
        }
        expires_in
            .iter()
            .try_for_each(|&after| check_duration("time to expire in", after, Duration::from_millis(1)))?;
        let expiries = Vec::from_iter(expires_in.map(|after| (key.into(), after)));
        self.change_state(&[(key.into(), Write::Set(value))], &expiries).await
    }

    /// Returns whether there was such a key.
    pub async fn delete_state(&self, key: &str) -> Result<bool> {
        let existed = self.state(key).await?.is_some();
        self.change_state(&[(key.into(), Write::Delete)], &[]).await.map(|()| existed)
    }

    /// Deletes the keys that begin with `prefix`, in short steps, and returns their number.
    pub async fn delete_state_by_prefix(&self, prefix: &str) -> Result<u64> {
        let mut deleted = 0;
        let mut after = None;
        loop {
            let page = self.list_state(prefix, after.as_deref(), MAX_PAGE_SIZE).await?;
            let writes = Vec::from_iter(page.entries.into_iter().map(|entry| (entry.key, Write::Delete)));
            self.change_state(&writes, &[]).await?;
            deleted += writes.len() as u64;
            after = page.next;
            if after.is_none() {
                return Ok(deleted);
            }
        }
    }

    /// For workers: one bounded step of removing state that has expired, and batches that finished long ago.
    #[doc(hidden)]
    pub async fn housekeep(&self) -> Result<()> {
        self.store()
            .connection
            .call(&self.store().tenant_call("daemon/housekeep_tenant", self.name(), &[]))
            .await
    }

    async fn change_state(&self, writes: &[(String, Write)], expiries: &[(String, Duration)]) -> Result<()> {
        let mut call = self.store().tenant_call("admin/change_state", self.name(), &[]);
        add_state_changes(&mut call, writes, expiries);
        self.store().connection.call(&call).await
    }

    /// Puts the keys that release 0.1.0 has written in order.
    async fn index_state(&self) -> Result<()> {
        for phase in ["add", "remove"] {
            let mut cursor = 0;
            loop {
                let mut call = self.store().tenant_call("admin/index_state", self.name(), &[]);
                cursor = self.store().connection.call::<u64>(call.arg(phase).arg(cursor)).await?;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(())
    }
}
