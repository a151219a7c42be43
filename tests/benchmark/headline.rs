//! jobcell against the other queues.

use std::time::{Duration, Instant, SystemTime};

use jobcell_queue::NewJob;
use jobcell_test_support::{DEADLINE, test_guest};

use crate::{
    chart,
    drain::{NO_RESULTS, PAYLOAD, REUSE, drain, payload_of, rust_handler},
    handlers,
    peers::{APALIS, BULLMQ, BULLMQ_ENQUEUE, BULLMQ_LATENCY, BULLMQ_SANDBOXED, CELERY, SIDEKIQ},
    samples::{Contender, ROUNDS, Samples, compare, in_turns},
    site::Site,
};

/// Each contender gets a backlog that lasts it some seconds.
pub(crate) fn measure_drain() -> bool {
    let (rust, (_js, js_source, js), (_python, python_source, python)) =
        (rust_handler(), handlers::js(), handlers::python());
    let contenders: [Contender; 14] = [
        ("jobcell, Rust, fresh sandbox", &|| drain(&rust, NO_RESULTS, PAYLOAD, 200_000)),
        (
            "BullMQ, no sandbox",
            &BULLMQ.at_its_best(
                50_000,
                &["200", "500", "2x100", "2x500", "500+pipelined", "2x500+pipelined"],
                PAYLOAD,
            ),
        ),
        ("jobcell, Rust, fresh, results kept", &|| drain(&rust, &[], PAYLOAD, 200_000)),
        (
            "BullMQ, sandboxed",
            &BULLMQ_SANDBOXED.at_its_best(
                12_000,
                &["threads:4", "threads:8", "threads:16", "threads:2x4", "processes:4", "processes:8"],
                PAYLOAD,
            ),
        ),
        ("jobcell, Rust, reused", &|| drain(&rust, REUSE, PAYLOAD, 400_000)),
        (
            "apalis, tuned, no sandbox",
            &APALIS.at_its_best(
                100_000,
                &["tuned:2x500", "tuned:4x500", "tuned:2x2000", "tuned:4x2000", "tuned:4x500@20000"],
                PAYLOAD,
            ),
        ),
        ("jobcell, JavaScript project, fresh", &|| drain(&js, NO_RESULTS, PAYLOAD, 40_000)),
        ("jobcell, JavaScript source, fresh", &|| drain(&js_source, NO_RESULTS, PAYLOAD, 40_000)),
        ("apalis, default, no sandbox", &|| APALIS.rate(20_000, "default@1000", PAYLOAD)),
        ("jobcell, JavaScript, reused", &|| drain(&js, REUSE, PAYLOAD, 100_000)),
        ("Sidekiq, no sandbox", &SIDEKIQ.at_its_best(30_000, &["1x5", "2x2", "2x5", "2x10"], PAYLOAD)),
        ("jobcell, Python project, fresh", &|| drain(&python, NO_RESULTS, PAYLOAD, 15_000)),
        (
            "Celery, no sandbox",
            &CELERY.at_its_best(3000, &["solo:2x1", "solo:3x1", "threads:2x2", "prefork:1x2"], PAYLOAD),
        ),
        ("jobcell, Python source, fresh", &|| drain(&python_source, NO_RESULTS, PAYLOAD, 9000)),
    ];
    let samples = in_turns(&format!("Draining jobs of {} bytes, in jobs/s", PAYLOAD.len()), contenders);
    chart::draw(contenders.iter().map(|(name, _)| *name).zip(&samples).collect());

    let [
        fresh,
        bullmq,
        kept,
        sandboxed,
        reused,
        apalis,
        js_project,
        js_source,
        _,
        js_reused,
        _,
        python,
        celery,
        python_source,
    ] = &samples;
    let met = [
        compare("Rust, fresh, against BullMQ", fresh, bullmq, 3.0),
        compare("Rust, fresh, against BullMQ sandboxed", fresh, sandboxed, 10.0),
        compare("Rust, fresh, against tuned apalis", fresh, apalis, 1.1),
        compare("Rust, reused, against tuned apalis", reused, apalis, 2.5),
        compare("JavaScript project, against BullMQ sandboxed", js_project, sandboxed, 3.0),
        compare("JavaScript source, against BullMQ sandboxed", js_source, sandboxed, 3.0),
        compare("JavaScript, reused, against BullMQ", js_reused, bullmq, 2.0),
        compare("Python project, against Celery", python, celery, 2.0),
        compare("Python source, against Celery", python_source, celery, 2.0),
        compare("results kept, against not kept", kept, fresh, 0.75),
    ];
    !met.contains(&false)
}

pub(crate) fn measure_large() -> bool {
    let (rust, payload) = (rust_handler(), payload_of(64 << 10));
    let [ours, _, apalis] = in_turns(
        "Draining jobs of 64 KiB, in jobs/s",
        [
            ("jobcell, Rust, fresh sandbox", &|| drain(&rust, NO_RESULTS, &payload, 10_000)),
            ("BullMQ, no sandbox", &BULLMQ.at_its_best(3000, &["20", "50", "2x20"], &payload)),
            ("apalis, tuned, no sandbox", &APALIS.at_its_best(3000, &["tuned:2x50", "tuned:4x20"], &payload)),
        ],
    );
    compare("against tuned apalis", &ours, &apalis, 1.0)
}

pub(crate) fn measure_enqueue() -> bool {
    const JOBS: u64 = 500_000;
    let ours = || {
        Site::new().with_client(async |client| {
            let (queue, began) = (client.queue("field").unwrap(), Instant::now());
            queue.enqueue_many((0..JOBS).map(|_| NewJob::new(PAYLOAD))).await.unwrap();
            let rate = JOBS as f64 / began.elapsed().as_secs_f64();
            assert_eq!(queue.counts().await.unwrap().ready, JOBS);
            rate
        })
    };
    let theirs = BULLMQ_ENQUEUE.at_its_best(60_000, &["100", "500", "2000"], PAYLOAD);
    let [ours, theirs] = in_turns("Enqueueing in bulk, in jobs/s", [("jobcell", &ours), ("BullMQ", &theirs)]);
    compare("against BullMQ", &ours, &theirs, 6.0)
}

const LATENCY_JOBS: u64 = 400;
const GAP_MS: u64 = 5;

pub(crate) fn measure_start() -> bool {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.extend(times_to_start());
        theirs.extend(BULLMQ_LATENCY.run(LATENCY_JOBS, &GAP_MS.to_string(), PAYLOAD));
    }
    println!("From enqueue to the handler's first line, in µs, of {} jobs", ours.len());
    let [ours, theirs] = [("jobcell", ours), ("BullMQ", theirs)].map(|(name, times)| {
        let times = Samples::from_iter(times);
        println!("  {name:<10} p50 {:>6.0}  p99 {:>6.0}", times.median(), times.percentile(99));
        times
    });
    let ratio = ours.median() / theirs.median();
    println!("  the medians' ratio is {ratio:.2} (must be at most 0.9)");
    ratio <= 0.9 && ours.percentile(99) <= theirs.percentile(99)
}

fn times_to_start() -> Vec<f64> {
    let site = Site::with_shared_cache();
    site.ok(&[
        "deploy",
        test_guest("clock").to_str().unwrap(),
        "--type",
        "work",
        "--keep-results",
        &LATENCY_JOBS.to_string(),
    ]);
    let _daemon = site.serve(&[]);
    site.ok(&["enqueue", "work", "--wait"]);
    site.with_client(async |client| {
        let (queue, mut sent, mut times) = (client.queue("work").unwrap(), Vec::new(), Vec::new());
        for _ in 0..LATENCY_JOBS {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as f64;
            sent.push((now, queue.enqueue(NewJob::new(PAYLOAD)).await.unwrap().id));
            tokio::time::sleep(Duration::from_millis(GAP_MS)).await;
        }
        for (sent_at, id) in sent {
            let result = queue.wait(&id, DEADLINE).await.unwrap().unwrap().result.unwrap();
            times.push(str::from_utf8(&result).unwrap().parse::<f64>().unwrap() - sent_at);
        }
        times
    })
}
