//! How fast the real binary drains a backlog.

use std::time::{Duration, Instant};

use bytes::Bytes;
use jobcell_queue::{NewJob, Queue};
use jobcell_test_support::{DEADLINE, test_guest};

use crate::{handlers::install_runtime, site::Site};

pub(crate) const PAYLOAD: &str =
    r#"{"user":"user-48151623","action":"send-receipt","order":481516234200,"locale":"en-GB","retry":false}"#;
const RESULT: &str = "user-48151623";
pub(crate) const NO_RESULTS: &[&str] = &["--keep-results", "0"];
pub(crate) const REUSE: &[&str] = &["--keep-results", "0", "--reuse"];

/// Of the same shape, with one long field more.
pub(crate) fn payload_of(size: usize) -> String {
    let start = format!(r#"{},"note":""#, PAYLOAD.trim_end_matches('}'));
    format!(r#"{start}{}"}}"#, "x".repeat(size - start.len() - 2))
}

pub(crate) fn rust_handler() -> String {
    test_guest("field").display().to_string()
}

/// Starts a daemon, and returns its jobs per second up to the last acknowledgement.
pub(crate) async fn time_daemon(site: &Site, queue: &Queue, jobs: u64) -> f64 {
    let began = Instant::now();
    let _daemon = site.start(&["serve"]);
    wait_until_done(queue, jobs).await;
    jobs as f64 / began.elapsed().as_secs_f64()
}

pub(crate) async fn wait_until_done(queue: &Queue, jobs: u64) {
    let began = Instant::now();
    while queue.counts().await.unwrap().done < jobs {
        assert!(began.elapsed() < 3 * DEADLINE, "the jobs did not all succeed");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Jobs per second.
pub(crate) fn drain(handler: &str, flags: &[&str], payload: &str, jobs: u64) -> f64 {
    drain_on(&Site::with_shared_cache(), handler, flags, payload, jobs)
}

pub(crate) fn drain_on(site: &Site, handler: &str, flags: &[&str], payload: &str, jobs: u64) -> f64 {
    install_runtime(site, handler);
    site.ok(&[&["deploy", handler, "--type", "field"], flags].concat());
    let job = NewJob::new(Bytes::from(payload.to_owned()));
    let rate = site.with_client(async |client| {
        let queue = client.queue("field").unwrap();
        queue.enqueue_many((0..jobs).map(|_| job.clone())).await.unwrap();
        time_daemon(site, &queue, jobs).await
    });
    // Apart from the backlog, because a job that is awaited is no plain one.
    let _daemon = site.start(&["serve"]);
    assert_eq!(site.ok(&["enqueue", "field", payload, "--wait"]), RESULT);
    rate
}
