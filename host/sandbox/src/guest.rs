//! Runs an attempt, in a fresh instance or one that may be reused.

use std::{
    future::poll_fn,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use bytesize::ByteSize;
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::{
    Attempt, Cause, Grants, Limits, LoadError, Outcome, Services, Verdict,
    deadline::Deadline,
    diagnose,
    host::{
        Host, Job,
        bindings::{Plugin, PluginPre},
    },
    http::Clients,
    limits::HOST_RESOURCES,
    ticker::Ticker,
};

/// A component that is compiled, checked and linked.
pub struct Guest {
    pub(crate) linked: PluginPre<Host>,
    pub(crate) digest: String,
    pub(crate) initial_memory: ByteSize,
    pub(crate) code_size: ByteSize,
    pub(crate) ticker: Arc<Ticker>,
    pub(crate) clients: Arc<Clients>,
}

/// An instance between attempts. It keeps its place in the pool. Give it only to the same [`Guest`], with
/// the same [`Grants`].
pub struct Instance {
    store: Store<Host>,
    plugin: Plugin,
}

impl Instance {
    /// The size of its linear memories.
    pub fn memory(&self) -> ByteSize {
        ByteSize(self.store.data().limiter.linear)
    }
}

impl Guest {
    /// The SHA-256 of the component, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// What it takes to keep it loaded.
    pub fn code_size(&self) -> ByteSize {
        self.code_size
    }

    /// Refuses limits under which the component could not even start.
    pub fn check_limits(&self, limits: &Limits) -> Result<(), LoadError> {
        if self.initial_memory > limits.memory {
            return Err(LoadError::MemoryTooSmall { needed: self.initial_memory, limit: limits.memory });
        }
        Ok(())
    }

    /// Runs one attempt, in `used` if there is one. The guest gives up its thread every few milliseconds,
    /// and dropping the future stops it.
    pub async fn run(
        &self,
        attempt: Attempt,
        payload: &[u8],
        grants: &Arc<Grants>,
        services: Arc<dyn Services>,
        used: Option<Instance>,
    ) -> Outcome {
        let job = Job::new(attempt, grants, services.clone(), &self.clients);
        let deadline = job.deadline.clone();
        let (mut store, mut plugin) = match used {
            Some(Instance { mut store, plugin }) if job.meter.grow(store.data().limiter.linear) => {
                store.data_mut().begin(job);
                (store, Some(plugin))
            }
            _ => (self.new_store(Host::new(job), &grants.limits), None),
        };
        // The first tick can come at once; a short job should not be interrupted by it.
        store.set_epoch_deadline(2);

        let call = async {
            let plugin = match &mut plugin {
                Some(plugin) => plugin,
                none => none.insert(self.linked.instantiate_async(&mut store).await?),
            };
            plugin.jobcell_job_handler().call_run(&mut store, payload).await
        };
        let (returned, busy) = self.drive(call, &deadline, &*services).await;

        let Host { job, limiter, output, loose_children, .. } = store.data_mut();
        let (refusal, memory) = (job.http.end(), job.meter.reading());
        let output = output.take(|text| grants.redact(text));
        let evidence = diagnose::Evidence {
            grants,
            memory,
            refused_table: limiter.refused_table,
            output: &output,
            refusal: refusal.as_deref(),
        };
        let verdict = diagnose::verdict(returned, &evidence);
        let effects = std::mem::take(&mut job.effects);

        let has_ended_well = memory.refused.is_none()
            && !limiter.refused_table
            && *loose_children == 0
            && match &verdict {
                Verdict::Failed(failure) => matches!(failure.cause, Cause::Error | Cause::Rejected),
                other => !matches!(other, Verdict::NotRun(_)),
            };
        let instance =
            plugin.filter(|_| grants.reuse && has_ended_well).map(|plugin| Instance { store, plugin });
        let output = refusal.into_iter().fold(output, |output, refusal| format!("{output}[{refusal}]\n"));
        Outcome { verdict, effects, output, busy, peak_memory: ByteSize(memory.peak), instance }
    }

    /// Polls the call until it ends or waits past its deadline. Also returns the time spent polling.
    async fn drive<T>(
        &self,
        call: impl Future<Output = wasmtime::Result<T>>,
        deadline: &Deadline,
        services: &dyn Services,
    ) -> (wasmtime::Result<T>, Duration) {
        let (mut call, mut busy) = (pin!(call), Duration::ZERO);
        // The epoch cannot stop a guest that waits in a host call, so it gets a timer.
        let mut waiting = pin!(None);
        let metered = poll_fn(|context| {
            if waiting.is_some() {
                waiting.set(None);
                services.note_wait(false);
            }
            let (_ticking, resumed) = (self.ticker.keep_ticking(), Instant::now());
            deadline.note_resumed(resumed);
            let polled = call.as_mut().poll(context);
            busy += resumed.elapsed();
            if polled.is_ready() || deadline.is_preempted() {
                return polled;
            }
            waiting.set(Some(tokio::time::sleep_until(deadline.at().into())));
            let is_late = waiting.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready());
            if is_late || deadline.time_left().is_zero() {
                return Poll::Ready(Err(Trap::Interrupt.into()));
            }
            services.note_wait(true);
            Poll::Pending
        });
        (metered.await, busy)
    }

    fn new_store(&self, host: Host, limits: &Limits) -> Store<Host> {
        let mut store = Store::new(self.linked.engine(), host);
        store.limiter(|host| &mut host.limiter);
        store.set_hostcall_fuel(limits.per_call().as_u64() as usize);
        store.set_max_component_handles(16 * HOST_RESOURCES);
        store.epoch_deadline_callback(|store| {
            let deadline = &store.data().job.deadline;
            if deadline.time_left().is_zero() {
                return Ok(UpdateDeadline::Interrupt);
            }
            deadline.note_preempted();
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}
