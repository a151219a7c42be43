//! The names of the keys, in the order that `lua/native/include/keys.lua` binds them.

use super::Partition;
use crate::QueueName;

pub(super) const TENANTS: &str = "h-tenants";
pub(super) const HANDLERS: &str = "h-handlers";
pub(super) const COMPONENTS: &str = "h-components";

const OF_PARTITION: [&str; 6] = ["format", TENANTS, HANDLERS, "s-queues", "s-ready", "z-due"];

const OF_QUEUE: [&str; 18] = [
    "l-unclaimed",
    "z-delayed",
    "z-claimed",
    "z-abandoned",
    "h-idBySha1",
    "h-sha1ById",
    "h-attempts",
    "h-data",
    "h-meta",
    "h-failures",
    "h-leases",
    "z-leases",
    "h-results",
    "l-results",
    "h-memos",
    "z-memos",
    "h-state",
    COMPONENTS,
];

pub(super) fn partition_prefix(prefix: &str, partition: Partition) -> String {
    format!("{prefix}:{{{}}}:", partition.tag())
}

pub(super) fn of_partition(prefix: &str, partition: Partition) -> Vec<String> {
    let prefix = partition_prefix(prefix, partition);
    OF_PARTITION.iter().map(|name| [&prefix, *name].concat()).collect()
}

#[derive(Debug)]
pub(super) struct QueueKeys {
    partition_prefix: String,
    queue_prefix: String,
    all: Vec<String>,
}

impl QueueKeys {
    pub(super) fn new(prefix: &str, queue: &QueueName) -> Self {
        let partition = Partition::of(&queue.tenant);
        let partition_prefix = partition_prefix(prefix, partition);
        let queue_prefix = format!("{partition_prefix}{}:", queue.encode());
        let mut all = of_partition(prefix, partition);
        all.extend(OF_QUEUE.iter().map(|name| [&queue_prefix, *name].concat()));
        Self { partition_prefix, queue_prefix, all }
    }

    pub(super) fn all(&self) -> &[String] {
        &self.all
    }

    pub(super) fn partition_prefix(&self) -> &str {
        &self.partition_prefix
    }

    pub(super) fn in_partition(&self, name: &str) -> String {
        [&self.partition_prefix, name].concat()
    }

    pub(super) fn in_queue(&self, name: &str) -> String {
        [&self.queue_prefix, name].concat()
    }

    pub(super) fn root(&self, signature_sha1: &str) -> String {
        [&self.queue_prefix, "rootjob:", signature_sha1].concat()
    }
}
