//! The keys of jobcell's own backend.

use crate::{
    Partition, QueueName,
    backends::shared::keys::{BASE_QUEUE, FORMAT, RECORDS},
    redis::key_table::{Key, KeyTable},
};

pub(crate) const TENANTS: &str = "h-tenants";

pub(crate) const HANDLERS: &str = "h-handlers";

pub(super) const COMPONENTS: &str = "h-components";

pub(super) const VERSIONS: &str = "h-versions";

pub(crate) const VARIABLES: &str = "h-variables";

pub(crate) const MEMBERS: &str = "z-members";

pub(crate) const FILES: &str = "h-files";

pub(crate) const UNUSED_FILES: &str = "z-files";

pub(crate) const FILE_STORE: &str = "file-store";

pub(crate) const DAEMONS: &str = "h-daemons";

pub(crate) const ACTIVITY: &str = "h-activity";

pub(crate) const HISTORY: &str = "h-history";
pub(crate) const RANKINGS: [&str; 2] = ["z-cpu-0", "z-cpu-1"];

const OF_PARTITION: &[Key] = &[
    FORMAT,
    // A tenant's own Redis user may not ask about it with EXISTS.
    Key::hash("tenants", TENANTS).usual(),
    Key::hash("handlers", HANDLERS).usual(),
    Key::set("queues", "s-queues").usual(),
    Key::set("ready", "s-ready").usual(),
    Key::zset("due", "z-due").usual(),
    Key::zset("ticks", "z-ticks"),
    Key::zset("unused_files", UNUSED_FILES).usual(),
    Key::zset("due_tenants", "z-due-tenants"),
];

pub(super) const OF_TENANT: &[Key] = &[
    Key::hash("totals", "h-totals").usual(),
    Key::hash("handler_state", "h-values"),
    Key::zset("state_keys", "z-values"),
    Key::zset("state_expiries", "z-expiries"),
    Key::set("paused", "s-paused"),
    Key::hash("batches", "h-batches"),
    Key::zset("batch_ends", "z-batches"),
    Key::zset("members", MEMBERS),
    Key::zset("outbox", "z-outbox"),
    Key::hash("outbox_data", "h-outbox"),
    Key::hash("files", FILES).usual(),
];

const OF_FLOW: &[Key] = &[
    Key::list("high", "l-high"),
    Key::list("low", "l-low"),
    Key::zset("waiting", "z-waiting"),
    Key::hash("order", "h-order"),
    Key::set("cancelled", "s-cancelled"),
    Key::set("with_files", "s-files"),
    Key::zset("awaiting", "z-awaiting"),
    Key::hash("steps", "h-steps"),
];

pub(super) static TABLE: KeyTable = KeyTable {
    backend: "native",
    shared: &[OF_PARTITION, OF_TENANT],
    of_jobs: &[BASE_QUEUE, RECORDS, OF_FLOW],
    of_handler: &[
        Key::hash("components", COMPONENTS),
        Key::hash("variables", VARIABLES),
        Key::hash("versions", VERSIONS).usual(),
    ],
};

pub(super) fn partition_prefix(prefix: &str, partition: Partition) -> String {
    format!("{prefix}:{{{}}}:", partition.tag())
}

pub(super) fn of_partition(prefix: &str, partition: Partition) -> Vec<String> {
    let prefix = partition_prefix(prefix, partition);
    OF_PARTITION.iter().map(|key| [&prefix, key.stored].concat()).collect()
}

#[derive(Debug)]
pub(super) struct QueueKeys {
    partition_prefix: String,
    tenant_prefix: String,
    queue_prefix: String,
}

impl QueueKeys {
    pub(super) fn new(prefix: &str, queue: &QueueName) -> Self {
        let partition_prefix = partition_prefix(prefix, Partition::of(&queue.tenant));
        Self {
            tenant_prefix: format!("{partition_prefix}{}:", queue.tenant),
            queue_prefix: format!("{partition_prefix}{}:", queue.encode()),
            partition_prefix,
        }
    }

    pub(crate) fn all(&self) -> Vec<String> {
        let of_tenant = OF_TENANT.iter().map(|key| [&self.tenant_prefix, key.stored].concat());
        OF_PARTITION
            .iter()
            .map(|key| self.in_partition(key.stored))
            .chain(of_tenant)
            .chain(self.of_queue())
            .collect()
    }

    pub(super) fn of_queue(&self) -> impl Iterator<Item = String> {
        TABLE.of_queue().map(|key| self.in_queue(key.stored))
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
