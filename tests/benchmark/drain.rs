//! How fast a backlog drains, against BullMQ.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use jobcell_queue::{Client, NewJob, Queue};
use jobcell_test_support::{DEADLINE, Redis, repository, test_guest};

use crate::{
    samples::{ROUNDS, Samples},
    site::Site,
};

const JOBS: u64 = 200_000;
pub(crate) const PAYLOAD: &str =
    r#"{"user":"user-48151623","action":"send-receipt","order":4815162342,"locale":"en-GB","retry":false}"#;
const BULLMQ_CONCURRENCIES: [u32; 5] = [50, 200, 500, 1000, 2000];
const TARGET: f64 = 2.0;

pub(crate) fn measure() -> bool {
    println!("Draining {JOBS} jobs of {} bytes, in jobs/s: median (range) of {ROUNDS} rounds", PAYLOAD.len());
    let trials = BULLMQ_CONCURRENCIES.map(|concurrency| (concurrency, bullmq(JOBS / 4, concurrency).round()));
    let (concurrency, _) = trials.into_iter().max_by(|one, other| one.1.total_cmp(&other.1)).unwrap();
    println!("  BullMQ at each concurrency, on a quarter of the jobs: {trials:?}");

    let [mut ours, mut ours_keeping, mut theirs] = <[Samples; 3]>::default();
    for _ in 0..ROUNDS {
        ours.add(jobcell(&["--keep-results", "0"]));
        ours_keeping.add(jobcell(&[]));
        theirs.add(bullmq(JOBS, concurrency));
    }
    let ratio = ours.median() / theirs.median();
    println!("  jobcell, fresh sandbox, results not kept  {ours}");
    println!("  jobcell, fresh sandbox, results kept      {ours_keeping}");
    println!("  BullMQ in process, concurrency {concurrency:<4}       {theirs}");
    println!("  ratio, results not kept: {ratio:.2} (target {TARGET})");
    ratio >= TARGET
}

/// Starts a daemon, and returns its jobs per second up to the last acknowledgement.
pub(crate) async fn time_daemon(site: &Site, queue: &Queue, jobs: u64) -> f64 {
    let began = Instant::now();
    let _daemon = site.start(&["serve"]);
    while queue.counts().await.unwrap().done < jobs {
        assert!(began.elapsed() < DEADLINE, "the jobs did not all succeed");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    jobs as f64 / began.elapsed().as_secs_f64()
}

fn jobcell(flags: &[&str]) -> f64 {
    let site = Site::new();
    site.ok(&[&["deploy", test_guest("field").to_str().unwrap(), "--type", "field"], flags].concat());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let queue = Client::connect(&site.redis().url()).await.unwrap().queue("field").unwrap();
        queue.enqueue_many((1..JOBS).map(|_| NewJob::new(PAYLOAD))).await.unwrap();
        let last = queue.enqueue(NewJob::new(PAYLOAD).awaited()).await.unwrap().id;

        let rate = time_daemon(&site, &queue, JOBS).await;
        assert_eq!(queue.job(&last).await.unwrap().unwrap().result.unwrap(), "user-48151623");
        rate
    })
}

fn bullmq(jobs: u64, concurrency: u32) -> f64 {
    let redis = Redis::start();
    let drained = Command::new("node")
        .arg(repository().join("tests/benchmark/bullmq/drain.js"))
        .args([redis.port().to_string(), jobs.to_string(), concurrency.to_string(), PAYLOAD.into()])
        .output()
        .expect("node is installed");
    assert!(drained.status.success(), "{}", String::from_utf8_lossy(&drained.stderr));
    jobs as f64 / String::from_utf8_lossy(&drained.stdout).trim().parse::<f64>().unwrap()
}
