//! Runs an attempt in a fresh instance.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use bytesize::ByteSize;
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::{
    Attempt, Limits, LoadError, Outcome, diagnose,
    host::{Host, bindings::PluginPre},
    limits::HOST_RESOURCES,
    ticker::Ticker,
};

thread_local! {
    /// Tells the poll in progress that its guest was interrupted, and is not waiting for anything.
    static PREEMPTED: Cell<bool> = const { Cell::new(false) };
}

/// A component that is compiled, checked and linked. Cheap to clone.
#[derive(Clone)]
pub struct Guest {
    pub(crate) linked: PluginPre<Host>,
    pub(crate) digest: Arc<str>,
    pub(crate) initial_memory: ByteSize,
    pub(crate) ticker: Arc<Ticker>,
}

impl Guest {
    /// The SHA-256 of the component, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Refuses limits under which the component could not even start.
    pub fn check_limits(&self, limits: &Limits) -> Result<(), LoadError> {
        if self.initial_memory > limits.memory {
            return Err(LoadError::MemoryTooSmall { needed: self.initial_memory, limit: limits.memory });
        }
        Ok(())
    }

    /// Runs one attempt. The guest gives up its thread every few milliseconds, and dropping the future
    /// stops it. `on_wait` hears `true` when it begins to wait in a host call, and `false` when it goes on.
    pub async fn run(
        &self,
        attempt: Attempt,
        payload: &[u8],
        limits: &Limits,
        mut on_wait: impl FnMut(bool),
    ) -> Outcome {
        let began = Instant::now();
        let deadline = began + limits.timeout.min(Limits::MAX_TIMEOUT);
        let mut store = self.new_store(Host::new(attempt, limits, deadline), limits);
        let mut busy = Duration::ZERO;

        let returned = {
            // The epoch cannot stop a guest in a host call, and this timeout cannot stop one that computes.
            let mut call = pin!(tokio::time::timeout_at(deadline.into(), async {
                let plugin = self.linked.instantiate_async(&mut store).await?;
                plugin.jobcell_job_handler().call_run(&mut store, payload).await
            }));
            let mut is_waiting = false;
            let metered = poll_fn(|context| {
                if std::mem::take(&mut is_waiting) {
                    on_wait(false);
                }
                let (_ticking, resumed) = (self.ticker.keep_ticking(), Instant::now());
                let polled = call.as_mut().poll(context);
                busy += resumed.elapsed();
                if !PREEMPTED.take() && polled.is_pending() {
                    is_waiting = true;
                    on_wait(true);
                }
                polled
            });
            metered.await.unwrap_or_else(|_| Err(Trap::Interrupt.into()))
        };

        let host = store.data();
        Outcome {
            verdict: diagnose::verdict(returned, &host.limiter, limits),
            output: host.output.text(),
            busy,
            peak_memory: ByteSize(host.limiter.used),
        }
    }

    fn new_store(&self, host: Host, limits: &Limits) -> Store<Host> {
        let mut store = Store::new(self.linked.engine(), host);
        store.limiter(|host| &mut host.limiter);
        store.set_hostcall_fuel(limits.per_call().as_u64() as usize);
        store.set_max_component_handles(2 * HOST_RESOURCES);
        // The first tick can come at once; a short job should not be interrupted by it.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(|store| {
            if Instant::now() >= store.data().deadline {
                return Ok(UpdateDeadline::Interrupt);
            }
            PREEMPTED.set(true);
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}
