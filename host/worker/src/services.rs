//! The daemon's side of one attempt.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use jobcell_queue::Tenant;
use jobcell_sandbox::{Services, Traffic};
use tokio::runtime::Handle;

use crate::{activity::Activity, budget::Account, handler::LoadedHandler};

pub(crate) struct AttemptServices {
    pub(crate) account: Account,
    activity: Arc<Activity>,
    tenant: Tenant,
    control: Handle,
    is_waiting: AtomicBool,
    has_left_core: AtomicBool,
    memory: AtomicU64,
    peak_memory: AtomicU64,
}

impl AttemptServices {
    pub(crate) fn new(account: Account, activity: Arc<Activity>, handler: &LoadedHandler) -> Self {
        let (tenant, control) = (handler.tenant.clone(), handler.control.clone());
        Self {
            account,
            activity,
            tenant,
            control,
            is_waiting: false.into(),
            has_left_core: false.into(),
            memory: 0.into(),
            peak_memory: 0.into(),
        }
    }

    /// For when the attempt has ended, however that came about.
    pub(crate) fn end(&self) {
        self.note_wait(false);
        self.leave_core();
        self.account.close();
        let mut usage = self.activity.usage.lock();
        usage.peak_memory_bytes = usage.peak_memory_bytes.max(self.peak_memory.load(Relaxed));
    }

    /// Returns whether this is the first time.
    fn leave_core(&self) -> bool {
        let is_first = !self.has_left_core.swap(true, Relaxed);
        self.activity.left_core.fetch_add(is_first.into(), Relaxed);
        is_first
    }
}

impl Services for AttemptServices {
    fn charge(&self, bytes: u64) -> bool {
        let fits = self.account.charge(bytes);
        if fits {
            self.peak_memory.fetch_max(self.memory.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        }
        fits
    }

    fn refund(&self, bytes: u64) {
        self.account.refund(bytes);
        self.memory.fetch_sub(bytes, Relaxed);
    }

    fn note_traffic(&self, more: Traffic) {
        let mut usage = self.activity.usage.lock();
        usage.http_sent_bytes += more.sent;
        usage.http_received_bytes += more.received;
    }

    fn read_state(&self, key: &str) -> BoxFuture<'static, Result<Option<Bytes>, String>> {
        let (tenant, key) = (self.tenant.clone(), key.to_owned());
        let read =
            self.control.spawn(async move { tenant.state(&key).await.map_err(|error| error.to_string()) });
        Box::pin(async { read.await.map_err(|error| error.to_string())? })
    }

    fn note_wait(&self, waits: bool) {
        match (self.is_waiting.swap(waits, Relaxed), waits) {
            (false, true) => {
                self.activity.waiting.fetch_add(1, Relaxed);
                // Its core is free for another job.
                if self.leave_core() {
                    self.activity.news.notify_one();
                }
            }
            (true, false) => _ = self.activity.waiting.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}
