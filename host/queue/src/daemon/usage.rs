//! What tenants' jobs have used.

use std::ops::AddAssign;

use jiff::{Span, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{
    JobType, QueueName, Result, Tenant,
    backends::native::keys::{ACTIVITY, HISTORY, RANKINGS},
    model::json::to_json,
};

/// What some jobs of one type have used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Jobs that succeeded.
    pub jobs: u64,
    /// Times that a handler was started, whatever came of it.
    pub attempts: u64,
    /// Attempts that failed.
    pub failures: u64,
    /// How long the attempts had been ready before they were claimed, in milliseconds.
    pub waited_ms: u64,
    /// CPU time, in microseconds.
    pub cpu_us: u64,
    /// How long the attempts held a slot, computing or waiting, in microseconds.
    pub slot_us: u64,
    /// The most that the queue was seen to store in Redis. Charging reads that itself.
    pub peak_stored_bytes: u64,
    /// The most memory that one attempt had.
    pub peak_memory_bytes: u64,
    /// Bytes of HTTP request bodies.
    pub http_sent_bytes: u64,
    /// Bytes of HTTP response bodies.
    pub http_received_bytes: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.jobs += more.jobs;
        self.attempts += more.attempts;
        self.failures += more.failures;
        self.waited_ms += more.waited_ms;
        self.cpu_us += more.cpu_us;
        self.slot_us += more.slot_us;
        self.peak_stored_bytes = self.peak_stored_bytes.max(more.peak_stored_bytes);
        self.peak_memory_bytes = self.peak_memory_bytes.max(more.peak_memory_bytes);
        self.http_sent_bytes += more.http_sent_bytes;
        self.http_received_bytes += more.http_received_bytes;
    }
}

/// One job type's usage on one day, in UTC.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the type's documentation names each field")]
pub struct DailyUsage {
    pub day: Date,
    pub job_type: JobType,
    pub usage: Usage,
}

impl Tenant {
    /// For workers: adds to today's usage, once however often the call is sent.
    #[doc(hidden)]
    pub async fn charge(&self, usage: &[(JobType, Usage)]) -> Result<()> {
        let store = self.store();
        let receipt = store.connection.receipts.take();
        let mut keys =
            ["h-usage", "l-usage", ACTIVITY].map(|name| store.tenant_key(self.name(), name)).to_vec();
        keys.extend([ACTIVITY, RANKINGS[0], RANKINGS[1]].map(|name| store.partition_key(self.name(), name)));
        keys.push(receipt.key(&store.scratch_prefix(self.name())));
        for (job_type, _) in usage {
            let queue = QueueName::native(self.name(), job_type);
            keys.extend(["h-state", HISTORY].map(|name| store.queue_key(&queue, name)));
        }
        let mut call = store.tenant_call("daemon/charge", self.name(), &keys);
        call.arg(receipt.call);
        for (job_type, used) in usage {
            call.arg(job_type.as_str()).arg(to_json(used));
        }
        store.connection.call(&call).await
    }

    /// Its usage of the last 400 days, in order of day and type. Deleting a queue does not change it.
    pub async fn usage(&self) -> Result<Vec<DailyUsage>> {
        let entries =
            self.store().records::<Usage>(&self.store().tenant_key(self.name(), "h-usage"), "*").await?;
        let daily = entries.into_iter().filter_map(|(field, usage)| {
            let (days, job_type) = field.split_once(' ')?;
            let day = Date::constant(1970, 1, 1)
                .checked_add(Span::new().try_days(days.parse::<i64>().ok()?).ok()?)
                .ok()?;
            Some(DailyUsage { day, job_type: job_type.parse().ok()?, usage })
        });
        let mut daily: Vec<_> = daily.collect();
        daily.sort_by(|one, other| (one.day, &one.job_type).cmp(&(other.day, &other.job_type)));
        Ok(daily)
    }
}
