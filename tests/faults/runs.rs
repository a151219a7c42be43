//! Runs with steps among the load, and their own ledger.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use jobcell_queue::{Client, Error, JobId, NewJob, Queue, State, details::Signal};
use jobcell_test_support::{DEADLINE, HttpMock};

use crate::{audit::Report, site::Site};

const TENANT: &str = "fern";
const GAP: Duration = Duration::from_millis(100);

pub(crate) struct Runs {
    ledger: HttpMock,
    is_over: Arc<AtomicBool>,
    /// Gives each run's id, if it and both its signals were accepted.
    producer: JoinHandle<Vec<Option<JobId>>>,
}

/// Each step tells the ledger that it runs. The last wait would take a signal that had come twice.
fn code(number: usize, url: &str) -> String {
    let step = |name| format!("run {name} pause 20, GET {url}/{number}/{name}, add {name}{number}");
    let [a, b, c] = ["a", "b", "c"].map(step);
    format!(
        "{a}; wait go; {b}; map parts flow 2 run it add part{number}, say {{}}; wait go; sleep nap 30; {c}; wait go 0"
    )
}

async fn until_confirmed<T>(mut call: impl AsyncFnMut() -> Result<T, Error>) -> Option<T> {
    loop {
        let called = call().await;
        tokio::time::sleep(GAP).await;
        match called {
            Ok(reply) => return Some(reply),
            Err(Error::Unreachable { .. } | Error::NotDurable { .. } | Error::RedisFull { .. }) => {}
            Err(Error::SignalRefused { .. }) => return None,
            Err(error) => panic!("{error}"),
        }
    }
}

async fn send(queue: &Queue, number: usize, url: &str) -> Option<JobId> {
    let job = NewJob::new(code(number, url)).idempotency_key(number.to_string());
    let id = until_confirmed(async || queue.enqueue(job.clone()).await).await?.id;
    for payload in ["one", "two"] {
        let signal = Signal::new("go", payload).idempotency_key(payload);
        until_confirmed(async || queue.signal(&id, &signal).await).await?;
    }
    Some(id)
}

impl Runs {
    /// Returns the ledger.
    pub(crate) fn deploy(site: &Site) -> HttpMock {
        let ledger = HttpMock::start(|_, _| ("200 OK", String::new()));
        let flags = "--all-tenants --keep-results 1000000 --max-attempts 100 --backoff 10ms --max-backoff 100ms --allow-state --allow-http";
        site.deploy_with_steps("flow", &Vec::from_iter(flags.split(' ').chain([&*ledger.url()])));
        ledger
    }

    pub(crate) fn start(ledger: HttpMock, connect: impl AsyncFnOnce() -> Client + Send + 'static) -> Self {
        let (is_over, url) = (Arc::<AtomicBool>::default(), ledger.url());
        let has_to_stop = is_over.clone();
        let producer = thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let (queue, mut ids) =
                    (connect().await.tenant(TENANT).unwrap().queue("flow").unwrap(), Vec::new());
                // The test may have failed, and dropped its side.
                while !has_to_stop.load(SeqCst) && Arc::strong_count(&has_to_stop) > 1 {
                    ids.push(send(&queue, ids.len(), &url).await);
                }
                ids
            })
        });
        Self { ledger, is_over, producer }
    }

    /// A step is not waited for as a signal is, so only where `keeps_every_write` can none run again.
    pub(crate) async fn audit(self, client: &Client, keeps_every_write: bool, report: &mut Report) {
        self.is_over.store(true, SeqCst);
        let (ids, tenant) = (self.producer.join().unwrap(), client.tenant(TENANT).unwrap());
        let (queue, began) = (tenant.queue("flow").unwrap(), Instant::now());
        while queue.counts().await.is_ok_and(|it| it.pending() > it.blocked) && began.elapsed() < DEADLINE {
            tokio::time::sleep(GAP).await;
        }
        report.runs = ids.len();
        for (number, id) in ids.iter().enumerate() {
            let Some(job) = (match id {
                Some(id) => queue.job(id).await.unwrap(),
                None => None,
            }) else {
                report.lost += 1;
                continue;
            };
            let (lines, _) = queue.journal(&job.id).next_page().await.unwrap();
            if job.state == State::Waiting
                && String::from_utf8_lossy(&lines).matches(r#"{"signal":"#).count() < 2
            {
                report.lost += 1;
                continue;
            }
            let mut counts = Vec::new();
            for name in ["a", "b", "c", "part"] {
                counts.extend(tenant.state(&format!("{name}{number}")).await.unwrap());
            }
            if job.result.as_deref() != Some(b"one 0,1 two timeout") || counts != ["1", "1", "1", "2"] {
                report.violations.push(format!(
                    "run {number} is {}, with {:?} and the counts {counts:?}",
                    job.state, job.result
                ));
            }
        }

        // A step has finished once the next has begun.
        let mut finished = HashSet::new();
        for request in self.ledger.requests() {
            let (run, step) = request.path().rsplit_once('/').unwrap();
            if finished.contains(request.path()) && keeps_every_write {
                report.violations.push(format!("a finished step has run again: {}", request.path()));
            }
            finished.extend(
                ["a", "b"]
                    .iter()
                    .filter(|earlier| **earlier < step)
                    .map(|earlier| format!("{run}/{earlier}")),
            );
        }
    }
}
