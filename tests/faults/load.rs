//! Producers that never stop, and their ledger of what was accepted.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use jobcell_queue::{BatchId, Client, NewJob, Queue};

use crate::producer::{gap, is_outage};

pub(crate) const PAUSE_MS: u64 = 80;

#[derive(Clone)]
pub(crate) struct Sent {
    pub(crate) number: u64,
    pub(crate) tenant: &'static str,
    /// Otherwise the enqueue failed, and may or may not have made a job.
    pub(crate) is_accepted: bool,
}

pub(crate) struct Load {
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
struct Shared {
    sent: Mutex<Vec<Sent>>,
    accepted: Mutex<HashMap<&'static str, usize>>,
    numbers: AtomicU64,
    is_over: AtomicBool,
}

pub(crate) fn always_fails(number: u64) -> bool {
    number.is_multiple_of(23)
}

/// Each job tells the ledger at `url` that it runs, and commits two counts and a child.
fn job(number: u64, url: &str) -> NewJob {
    let pause = if number.is_multiple_of(29) { "spin-and-GET" } else { "sleep-and-GET" };
    let end = if always_fails(number) {
        "abandon"
    } else if number.is_multiple_of(5) {
        "panic-once"
    } else {
        ""
    };
    let steps = format!(
        "steps {pause} {url}/{number} {PAUSE_MS}; add {number} 1; add all 1; children child 1; {end}"
    );
    let job = NewJob::new(steps);
    match number % 11 {
        0 => job.delay(Duration::from_millis(200)),
        1 => job.order_key((number % 3).to_string()),
        _ => job,
    }
}

impl Load {
    pub(crate) fn start(
        connect: impl AsyncFnOnce() -> Client + Send + 'static,
        batches: Vec<(&'static str, BatchId)>,
        ledger_url: String,
    ) -> Self {
        let shared = Arc::<Shared>::default();
        let producing = shared.clone();
        let thread = thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let (client, mut producers) = (connect().await, tokio::task::JoinSet::new());
                for (tenant, batch) in batches {
                    let queue = client.tenant(tenant).unwrap().queue("work").unwrap();
                    producers.spawn(producing.clone().produce(tenant, queue, batch, ledger_url.clone()));
                }
                producers.join_all().await;
            });
        });
        Self { shared, thread }
    }

    pub(crate) fn accepted(&self, tenant: &str) -> usize {
        self.shared.accepted.lock().unwrap().get(tenant).copied().unwrap_or(0)
    }

    pub(crate) fn stop(self) -> Vec<Sent> {
        self.shared.is_over.store(true, SeqCst);
        self.thread.join().unwrap();
        self.shared.sent.lock().unwrap().clone()
    }
}

impl Shared {
    /// Half the jobs have an idempotency key, and are sent until they are confirmed. The others rely on the library.
    async fn produce(self: Arc<Self>, tenant: &'static str, queue: Queue, batch: BatchId, url: String) {
        for has_key in [true, false].into_iter().cycle() {
            // The run may have failed, and dropped its side.
            let is_abandoned = || Arc::strong_count(&self) == 1;
            if self.is_over.load(SeqCst) || is_abandoned() {
                return;
            }
            let number = self.numbers.fetch_add(1, SeqCst);
            let job = job(number, &url).batch(batch.clone());
            let job = if has_key { job.idempotency_key(number.to_string()) } else { job };
            let is_accepted = loop {
                let enqueued = queue.enqueue(job.clone()).await;
                tokio::time::sleep(gap() * 3 / 5).await;
                match enqueued {
                    Ok(_) => break true,
                    Err(error) if is_outage(&error) && has_key => {}
                    Err(error) if is_outage(&error) => break false,
                    Err(error) => panic!("{error}"),
                }
            };
            *self.accepted.lock().unwrap().entry(tenant).or_default() += usize::from(is_accepted);
            self.sent.lock().unwrap().push(Sent { number, tenant, is_accepted });
        }
    }
}
