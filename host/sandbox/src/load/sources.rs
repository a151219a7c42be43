//! Has a runtime compile a handler's source. That happens in a sandbox, like any job.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use bytes::Bytes;
use bytesize::ByteSize;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::{runtime::Handle, sync::Semaphore};

use crate::{Attempt, Cause, Grants, Guest, KeyedLocks, Limits, LoadError, Source, Standalone, Verdict};

/// Each takes a slot of the pool.
pub(super) const AT_ONCE: u32 = 4;

const TIME: Duration = Duration::from_secs(20);

const MEMORY: ByteSize = ByteSize::mib(256);

const PROGRAM: ByteSize = ByteSize::mib(32);

const KEPT_RUNTIMES: usize = 4;

/// Why source is compiled.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// To run jobs.
    Compile,
    /// To be deployed. Its top level runs too, so that a missing import or handler is refused.
    Check,
}

pub(super) struct Sources {
    permits: Arc<Semaphore>,
    owners: KeyedLocks,
    /// The latest runtimes stay loaded, so that the next deploy need not map one again.
    runtimes: Mutex<VecDeque<Arc<Guest>>>,
}

impl Sources {
    pub(super) fn new() -> Self {
        let permits = Arc::new(Semaphore::new(AT_ONCE as usize));
        Self { permits, owners: KeyedLocks::default(), runtimes: Mutex::default() }
    }

    pub(super) async fn compile(
        &self,
        runtime: &Arc<Guest>,
        source: &Source,
        purpose: Purpose,
        owner: &str,
    ) -> Result<Bytes, LoadError> {
        self.keep(runtime);
        let _one_at_a_time = self.owners.lock(owner).await;
        let permit = self.permits.clone().acquire_owned().await;
        let payload = json!({ "name": source.name, "text": source.text, "purpose": purpose }).to_string();
        // Compiling writes pages that no job does.
        let runtime = Guest { reset_slot_every: 1, ..Guest::clone(runtime) };
        let tasks = Handle::current();
        // On this thread it would hold up lease renewals.
        let compiling = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            tasks.block_on(run(&runtime, payload.into()))
        });
        let host_error = |error| LoadError::Host { action: format!("compile {:.200}", source.name), error };
        match compiling.await.map_err(|panic| host_error(panic.into()))? {
            Verdict::Done(program) => Ok(program.into()),
            Verdict::NotRun(reason) => Err(host_error(io::Error::other(reason))),
            Verdict::Failed(failure) if matches!(failure.cause, Cause::Timeout | Cause::Memory) => {
                Err(LoadError::Source(format!(
                    "{:.200} does not load within {TIME:?} and {MEMORY}\nhelp: do the work inside the handler's function",
                    source.name
                )))
            }
            Verdict::Failed(failure) => Err(LoadError::Source(failure.message)),
            Verdict::Snoozed { message, .. } => Err(LoadError::Source(message)),
        }
    }

    fn keep(&self, runtime: &Arc<Guest>) {
        let mut kept = self.runtimes.lock();
        kept.retain(|other| !Arc::ptr_eq(other, runtime));
        kept.push_front(runtime.clone());
        kept.truncate(KEPT_RUNTIMES);
    }
}

async fn run(runtime: &Guest, payload: Bytes) -> Verdict {
    let limits = Limits { timeout: TIME, memory: MEMORY, result: PROGRAM, ..Limits::default() };
    let grants = Arc::new(Grants { limits, ..Grants::default() });
    let attempt = Attempt::without_job();
    runtime.run(attempt, &payload, &grants, Arc::new(Standalone::default()), None).await.verdict
}
