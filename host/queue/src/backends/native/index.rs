//! Reading a partition's index, and the hints that it has changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::StreamExt;
use jiff::Timestamp;
use redis::aio::{PubSubSink, PubSubStream};
use tokio::time::timeout;

use super::store::Store;
use crate::{Partition, QueueName, Result, TenantName};

/// Which of a partition's queues need a worker.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Attention {
    /// Those with ready jobs and a handler.
    pub ready: Vec<QueueName>,
    /// Those whose housekeeping is due.
    pub due: Vec<QueueName>,
    /// The schedules whose tick is due, by tenant and name.
    pub ticks: Vec<(TenantName, String)>,
    /// For each tenant, what is due to be removed of its files.
    pub unused_files: BTreeMap<TenantName, Vec<String>>,
    /// The tenants whose own housekeeping is due.
    pub due_tenants: Vec<TenantName>,
    /// Redis's time.
    pub now: Timestamp,
    /// How long until something else falls due.
    pub next_due: Option<Duration>,
}

impl Attention {
    fn keep_to(&mut self, tenant: &TenantName) {
        self.ready.retain(|queue| queue.tenant == *tenant);
        self.due.retain(|queue| queue.tenant == *tenant);
        self.due_tenants.retain(|name| name == tenant);
    }
}

/// The reply of `read_index.lua`.
type IndexPage = (String, Vec<String>, Vec<String>, Vec<String>, Option<u64>, i64, Vec<String>, Vec<String>);

fn decode(names: Vec<String>) -> impl Iterator<Item = QueueName> {
    names.into_iter().filter_map(|name| QueueName::decode(&name))
}

impl Store {
    pub(crate) async fn read_index(&self, partition: Partition) -> Result<Attention> {
        let mut index = Attention::default();
        let mut cursor = "0".to_owned();
        loop {
            let mut call = self.partition_call("daemon/read_index", partition);
            let (next, ready, due, ticks, next_due_ms, now, unused_files, tenants): IndexPage = self
                .connection
                .call(call.arg(&cursor).arg(self.only_tenant.get().map_or("", |_| "limited")))
                .await?;
            index.ready.extend(decode(ready));
            if next == "0" {
                index.due = decode(due).collect();
                let ticks = ticks.iter().filter_map(|tick| tick.split_once(':'));
                index.ticks =
                    ticks.filter_map(|(tenant, name)| Some((tenant.parse().ok()?, name.into()))).collect();
                for (owner, field) in unused_files.iter().filter_map(|member| member.split_once(' ')) {
                    if let Some(owner) = TenantName::of_owner(owner) {
                        index.unused_files.entry(owner).or_default().push(field.into());
                    }
                }
                index.due_tenants = tenants.iter().filter_map(|name| name.parse().ok()).collect();
                index.now = Timestamp::from_millisecond(now).unwrap_or_default();
                index.next_due = next_due_ms.map(Duration::from_millis);
                if let Some(tenant) = self.only_tenant.get() {
                    index.keep_to(tenant);
                }
                return Ok(index);
            }
            cursor = next;
        }
    }

    pub(crate) async fn queue_names(&self, partition: Partition, pattern: &str) -> Result<Vec<QueueName>> {
        let mut names = BTreeSet::new();
        let mut cursor = 0;
        loop {
            let mut call = self.partition_call("admin/list", partition);
            let (next, page): (u64, _) = self.connection.call(call.arg(cursor).arg(pattern)).await?;
            names.extend(decode(page).filter(|queue| self.works_for(&queue.tenant)));
            if next == 0 {
                return Ok(names.into_iter().collect());
            }
            cursor = next;
        }
    }
}

/// A change to a partition's index.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// The queue may have become worth claiming from.
    Ready(QueueName),
    /// The queue's housekeeping is due after this long.
    Due(QueueName, Duration),
}

/// A subscription to [`Hint`]s. Hints can be lost, so keep reading the index as well.
pub struct Hints {
    sink: PubSubSink,
    stream: PubSubStream,
}

impl Hints {
    /// How long a silence lasts before the server is asked whether it is still there.
    const PING_AFTER: Duration = Duration::from_secs(5);

    pub(crate) async fn subscribe(store: &Store) -> Result<Self> {
        let (sink, stream) = store.connection.subscribe(&store.channel).await?.split();
        Ok(Self { sink, stream })
    }

    /// The next hint, or `None` once the subscription has broken.
    pub async fn next(&mut self) -> Option<Hint> {
        loop {
            match timeout(Self::PING_AFTER, self.stream.next()).await {
                Ok(message) => {
                    if let Some(hint) = message?.get_payload::<String>().ok().as_deref().and_then(parse_hint)
                    {
                        return Some(hint);
                    }
                }
                Err(_) => _ = timeout(Self::PING_AFTER, self.sink.ping::<redis::Value>()).await.ok()?.ok()?,
            }
        }
    }
}

pub(crate) fn parse_hint(message: &str) -> Option<Hint> {
    Some(match message.split_once(' ') {
        Some((queue, ms)) => Hint::Due(QueueName::decode(queue)?, Duration::from_millis(ms.parse().ok()?)),
        None => Hint::Ready(QueueName::decode(message)?),
    })
}
