//! The daemon's side of one attempt.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use bytes::Bytes;
use jobcell_queue::{BatchId, Claim, Error, JobId, Progress, Report, Tenant, internal::RunningStep};
use jobcell_sandbox::{
    BatchFailure, BatchResult, Read, ReadError, Services, Span, Standalone, Traffic, replay::Blob,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{lease_guard::LeaseGuard, running_jobs::RunningJobs};
use crate::{handlers::loaded::LoadedHandler, scheduling::memory::Account, telemetry::spans::OpenSpan};

pub(crate) struct AttemptServices {
    pub(crate) account: Account,
    pub(super) running: Arc<RunningJobs>,
    lease: Arc<LeaseGuard>,
    id: JobId,
    span: Option<Arc<OpenSpan>>,
    /// Its latest.
    report: Mutex<Report>,
    has_reported: AtomicBool,
    tenant: Tenant,
    control: Handle,
    began: Instant,
    is_waiting: AtomicBool,
    has_left_core: AtomicBool,
}

impl AttemptServices {
    pub(crate) fn new(
        account: Account,
        running: Arc<RunningJobs>,
        handler: &LoadedHandler,
        claim: &Claim,
        lease: Arc<LeaseGuard>,
        span: Option<Arc<OpenSpan>>,
    ) -> Self {
        running.metrics.all.slots_used.inc();
        let mut usage = running.usage.lock();
        usage.attempts += 1;
        usage.waited_ms += claim.waited().as_millis() as u64;
        drop(usage);
        let tenant = handler.tenant.clone();
        let control = handler.control.clone();
        Self {
            account,
            running,
            lease,
            span,
            id: claim.id.clone(),
            report: claim.blank_report().into(),
            has_reported: false.into(),
            tenant,
            control,
            began: Instant::now(),
            is_waiting: false.into(),
            has_left_core: false.into(),
        }
    }

    /// For when the attempt has ended, however that came about.
    pub(crate) fn end(&self) {
        self.note_wait(false);
        self.leave_core();
        self.account.close();
        self.running.metrics.all.slots_used.dec();
        if self.has_reported.load(Relaxed) {
            self.running.progress.lock().remove(&self.id);
        }
        let mut usage = self.running.usage.lock();
        usage.slot_us += self.began.elapsed().as_micros() as u64;
        usage.peak_memory_bytes = usage.peak_memory_bytes.max(self.account.peak());
    }

    pub(super) fn note_steps(&self, running: Vec<RunningStep>) {
        self.change_report(|report| report.set_steps(running));
    }

    pub(super) fn note_checkpoint(&self) {
        self.report.lock().restart_attempts();
    }

    fn change_report(&self, change: impl FnOnce(&mut Report)) {
        let mut report = self.report.lock();
        change(&mut report);
        self.has_reported.store(true, Relaxed);
        self.running.progress.lock().insert(self.id.clone(), report.clone());
    }

    /// Runs on the thread that has the connections to Redis.
    fn read<T: Send + 'static, F>(&self, reading: impl FnOnce(Tenant) -> F) -> Read<T>
    where
        F: Future<Output = jobcell_queue::Result<T>> + Send + 'static,
    {
        if !self.holds_job() {
            return Box::pin(std::future::pending());
        }
        let read = self.control.spawn(reading(self.tenant.clone()));
        Box::pin(async {
            read.await.map_err(|error| ReadError::Unavailable(error.to_string()))?.map_err(read_error)
        })
    }

    /// Only a batch's follow-up can read it.
    fn read_batch<T: Send + 'static, F>(
        &self,
        after: Option<&str>,
        reading: impl FnOnce(Tenant, BatchId, Option<JobId>) -> F,
    ) -> Read<T>
    where
        F: Future<Output = jobcell_queue::Result<T>> + Send + 'static,
    {
        let batch = BatchId::followed_up_by(&self.id).filter(|_| self.running.queue.source.is_none());
        let refusal = match (batch, after.map(str::parse).transpose()) {
            (Some(batch), Ok(after)) => return self.read(|tenant| reading(tenant, batch, after)),
            (None, _) => {
                ReadError::Refused("the handler read a batch, and only the follow-up of a batch can".into())
            }
            (_, Err(error)) => read_error(error),
        };
        Box::pin(std::future::ready(Err(refusal)))
    }

    /// Returns whether this is the first time.
    fn leave_core(&self) -> bool {
        let is_first = !self.has_left_core.swap(true, Relaxed);
        self.running.left_core.fetch_add(is_first.into(), Relaxed);
        is_first
    }
}

fn read_error(error: Error) -> ReadError {
    match error {
        Error::Invalid { .. }
        | Error::UnknownBatch(_)
        | Error::NoSecretKey
        | Error::WrongSecretKey { .. }
        | Error::Damaged { .. } => ReadError::Refused(error.to_string()),
        _ => ReadError::Unavailable(error.to_string()),
    }
}

impl Services for AttemptServices {
    fn charge(&self, bytes: u64) -> bool {
        self.account.charge(bytes)
    }

    fn refund(&self, bytes: u64) {
        self.account.refund(bytes);
    }

    fn note_progress(&self, percent: u8, message: &str) {
        self.change_report(|report| *report = report.with(Progress::new(percent, message)));
    }

    fn note_traffic(&self, more: Traffic) {
        let mut usage = self.running.usage.lock();
        usage.http_sent_bytes += more.sent;
        usage.http_received_bytes += more.received;
    }

    fn read_state(&self, key: &str) -> Read<Option<Bytes>> {
        let key = key.to_owned();
        self.read(|tenant| async move { tenant.state(&key).await })
    }

    fn scan_state(&self, prefix: &str, after: Option<&str>) -> Read<Vec<(String, Bytes)>> {
        let (prefix, mut after) = (prefix.to_owned(), after.map(String::from));
        self.read(|tenant| async move {
            loop {
                let page = tenant.list_state(&prefix, after.as_deref(), Standalone::PAGE_SIZE).await?;
                if !page.entries.is_empty() || page.next.is_none() {
                    return Ok(page.entries.into_iter().map(|entry| (entry.key, entry.value)).collect());
                }
                after = page.next;
            }
        })
    }

    fn read_secret(&self, name: &str) -> Read<Option<String>> {
        let name = name.to_owned();
        self.read(|tenant| async move { tenant.reveal_tenant_secret(&name).await })
    }

    fn batch_results(&self, after: Option<&str>) -> Read<Vec<BatchResult>> {
        self.read_batch(after, |tenant, batch, after| async move {
            let page = tenant.batch_results(&batch, after.as_ref()).await?.into_iter();
            Ok(page.map(|it| BatchResult { id: it.id.to_string(), result: it.result.map(Blob) }).collect())
        })
    }

    fn batch_failures(&self, after: Option<&str>) -> Read<Vec<BatchFailure>> {
        self.read_batch(after, |tenant, batch, after| async move {
            let page =
                tenant.batch_failures(&batch, after.as_ref()).await?.into_iter().map(|it| BatchFailure {
                    id: it.id.to_string(),
                    state: it.state.to_string(),
                    cause: it.cause.map(|cause| cause.to_string()),
                    message: it.message,
                });
            Ok(page.collect())
        })
    }

    /// A type that is not valid fails the attempt at its end.
    fn new_id(&self, job_type: Option<&str>) -> String {
        match job_type {
            Some(name) => {
                name.parse().map(|job_type| JobId::generate(&job_type).to_string()).unwrap_or_default()
            }
            None => BatchId::generate().to_string(),
        }
    }

    fn span(&self) -> Option<Arc<dyn Span>> {
        Some(self.span.clone()?)
    }

    fn holds_job(&self) -> bool {
        self.lease.lasts(Instant::now())
    }

    fn note_wait(&self, waits: bool) {
        match (self.is_waiting.swap(waits, Relaxed), waits) {
            (false, true) => {
                self.running.waiting.fetch_add(1, Relaxed);
                // Its core is free for another job.
                if self.leave_core() {
                    self.running.wake_dispatcher.notify_one();
                }
            }
            (true, false) => _ = self.running.waiting.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}
