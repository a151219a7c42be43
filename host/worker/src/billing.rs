//! Gathers usage, and stores it every second. A daemon that is killed leaves its last second uncounted.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use jobcell_queue::{Client, JobType, QueueName, TenantName, Usage};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

const STORE_EVERY: Duration = Duration::from_secs(1);
const TENANTS_AT_ONCE: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Billing(Arc<Mutex<HashMap<TenantName, HashMap<JobType, Usage>>>>);

impl Billing {
    pub(crate) fn add(&self, queue: &QueueName, usage: Usage) {
        if usage != Usage::default() {
            *self
                .0
                .lock()
                .entry(queue.tenant.clone())
                .or_default()
                .entry(queue.job_type.clone())
                .or_default() += usage;
        }
    }

    pub(crate) async fn store_until(self, has_stopped: CancellationToken, client: Client) {
        while has_stopped.run_until_cancelled(tokio::time::sleep(STORE_EVERY)).await.is_some() {
            self.store(&client).await;
        }
        self.store(&client).await;
    }

    /// What may have been stored is not sent again later: nobody is to be billed twice.
    async fn store(&self, client: &Client) {
        let gathered = std::mem::take(&mut *self.0.lock());
        let store = |(tenant, usage): (TenantName, HashMap<JobType, Usage>)| async move {
            if let Err(error) = client.tenant_named(tenant.clone()).charge(&Vec::from_iter(usage)).await {
                tracing::warn!(%tenant, error = error.to_string(), "some usage may have gone uncounted");
            }
        };
        stream::iter(gathered).for_each_concurrent(TENANTS_AT_ONCE, store).await;
    }
}
