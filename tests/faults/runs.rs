//! Runs with steps among the load, and their own ledger.

use std::collections::HashSet;

use jobcell_queue::{Client, JobId, NewJob, Queue, State, details::Signal};
use jobcell_test_support::HttpMock;

use crate::{
    audit::{Report, wait_until_drained},
    producer::{Producer, until_confirmed},
    run::RETRYING,
    site::Site,
};

const TENANT: &str = "fern";

pub(crate) struct Runs {
    ledger: HttpMock,
    /// Gives each run's id, if it and both its signals were accepted.
    producer: Producer<Option<JobId>>,
}

/// Each step tells the ledger that it runs. The last wait would take a signal that had come twice.
fn code(number: usize, url: &str) -> String {
    let step = |name| format!("run {name} pause 20, GET {url}/{number}/{name}, add {name}{number}");
    let [a, b, c] = ["a", "b", "c"].map(step);
    format!(
        "{a}; wait go; {b}; map parts flow 2 run it add part{number}, say {{}}; wait go; sleep nap 30; {c}; wait go 0"
    )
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
        let origin = ledger.url();
        site.deploy_with_steps(
            "flow",
            &Vec::from_iter(RETRYING.split(' ').chain(["--allow-state", "--allow-http", &origin])),
        );
        ledger
    }

    pub(crate) fn start(ledger: HttpMock, connect: impl AsyncFnOnce() -> Client + Send + 'static) -> Self {
        let url = ledger.url();
        let open = async || connect().await.tenant(TENANT).unwrap().queue("flow").unwrap();
        let producer =
            Producer::start(open, async move |queue: &mut Queue, number| send(queue, number, &url).await);
        Self { ledger, producer }
    }

    /// A step is not waited for as a signal is, so only where `keeps_every_write` can none run again.
    pub(crate) async fn audit(self, client: &Client, keeps_every_write: bool, report: &mut Report) {
        let (ids, tenant) = (self.producer.stop(), client.tenant(TENANT).unwrap());
        let queue = tenant.queue("flow").unwrap();
        wait_until_drained(&queue).await;
        report.count("runs", ids.len() as u64);
        for (number, id) in ids.iter().enumerate() {
            // A signal is refused for a run that Redis has lost.
            let Some(job) = (match id {
                Some(id) => queue.job(id).await.unwrap(),
                None => None,
            }) else {
                report.count("runs lost", 1);
                continue;
            };
            let (lines, _) = queue.journal(&job.id).next_page().await.unwrap();
            if job.state == State::Waiting
                && String::from_utf8_lossy(&lines).matches(r#"{"signal":"#).count() < 2
            {
                report.count("runs lost", 1);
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
