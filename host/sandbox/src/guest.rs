//! Runs an attempt in a fresh instance.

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
    Attempt, Limits, LoadError, Outcome,
    deadline::Deadline,
    diagnose,
    host::{Host, bindings::PluginPre},
    limits::HOST_RESOURCES,
    ticker::Ticker,
};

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
        let deadline = Arc::new(Deadline::after(limits.timeout.min(Limits::MAX_TIMEOUT)));
        let mut store = self.new_store(Host::new(attempt, limits, deadline.clone()), limits);
        let mut busy = Duration::ZERO;

        let returned = {
            let mut call = pin!(async {
                let plugin = self.linked.instantiate_async(&mut store).await?;
                plugin.jobcell_job_handler().call_run(&mut store, payload).await
            });
            // The epoch cannot stop a guest that waits in a host call, so it gets a timer.
            let mut waiting = pin!(None);
            let metered = poll_fn(|context| {
                if waiting.is_some() {
                    waiting.set(None);
                    on_wait(false);
                }
                let (_ticking, resumed) = (self.ticker.keep_ticking(), Instant::now());
                deadline.note_resumed(resumed);
                let polled = call.as_mut().poll(context);
                busy += resumed.elapsed();
                if polled.is_ready() || deadline.is_preempted() {
                    return polled;
                }
                waiting.set(Some(tokio::time::sleep_until(deadline.at().into())));
                let is_late =
                    waiting.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready());
                if is_late || deadline.time_left().is_zero() {
                    return Poll::Ready(Err(Trap::Interrupt.into()));
                }
                on_wait(true);
                Poll::Pending
            });
            metered.await
        };

        let host = store.data();
        let output = host.output.text();
        Outcome {
            verdict: diagnose::verdict(returned, &host.limiter, limits, &output),
            output,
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
            if store.data().deadline.time_left().is_zero() {
                return Ok(UpdateDeadline::Interrupt);
            }
            store.data().deadline.note_preempted();
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}
