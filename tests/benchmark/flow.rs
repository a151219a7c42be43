//! How long the largest moves hold Redis up, and how soon a cancelled guest stops.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use jobcell_queue::{Cause, ClaimRequest, Failure, NewJob, Policy, Queue, Settlement};
use jobcell_test_support::wait_until;

use crate::{
    drain::PAYLOAD,
    samples::{ROUNDS, Samples},
    site::Site,
};

const SCRIPT_TARGET_MS: f64 = 25.0;
const CANCEL_TARGET_MS: f64 = 1000.0;

pub(crate) fn measure() -> bool {
    println!(
        "The longest script in SLOWLOG, in ms, for plain jobs and for jobs with an order key and a batch each"
    );
    let mut is_met = true;
    for (name, scenario) in [
        ("50,000 due in one millisecond", due_together as fn(&Site, bool) -> Vec<&'static str>),
        ("20,000 expired leases", expired_leases),
        ("a bulk retry of 20,000", bulk_retry),
    ] {
        let [plain, tied] = [false, true].map(|is_tied| {
            let site = Site::new();
            site.deploy_puppet("work", &[]);
            let command = scenario(&site, is_tied);
            site.redis().run(&["CONFIG", "SET", "slowlog-log-slower-than", "1000"]);
            site.redis().run(&["CONFIG", "SET", "slowlog-max-len", "100000"]);
            site.redis().run(&["SLOWLOG", "RESET"]);
            site.ok(&command);
            site.ok(&["serve", "--until-idle"]);
            assert!(site.count("work", "done") >= 20_000);
            let entries: Vec<Vec<redis::Value>> = site.redis().query(&["SLOWLOG", "GET", "100000"]);
            let micros = entries.iter().map(|entry| redis::from_redis_value_ref::<u64>(&entry[2]).unwrap());
            micros.max().unwrap_or(0) as f64 / 1000.0
        });
        println!("  {name:<32}{plain:>6.1}{tied:>8.1}");
        is_met &= plain.max(tied) <= SCRIPT_TARGET_MS;
    }
    is_met & cancel()
}

fn with_jobs(site: &Site, count: usize, is_tied: bool, delay: Duration, then: impl AsyncFnOnce(&Queue)) {
    site.with_client(async |client| {
        let batch = client.tenant("default").unwrap().create_batch(None).await.unwrap().id;
        let job = |number: usize| match NewJob::new(PAYLOAD).delay(delay) {
            job if is_tied => job.order_key(number.to_string()).batch(batch.clone()),
            job => job,
        };
        let queue = client.queue("work").unwrap();
        queue.enqueue_many((0..count).map(job)).await.unwrap();
        then(&queue).await;
    });
}

fn due_together(site: &Site, is_tied: bool) -> Vec<&'static str> {
    with_jobs(site, 50_000, is_tied, Duration::from_secs(3600), async |_| {});
    let (delayed, now) =
        (site.redis().keys("*z-delayed").remove(0), Timestamp::now().as_millisecond().to_string());
    let script = "for _, id in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZADD', KEYS[1], ARGV[1], id) end";
    site.redis().run(&["EVAL", script, "1", &delayed, &now]);
    vec!["handler", "set", "work"]
}

fn expired_leases(site: &Site, is_tied: bool) -> Vec<&'static str> {
    with_jobs(site, 20_000, is_tied, Duration::ZERO, async |queue| {
        while !queue
            .claim(&ClaimRequest::new(499, Duration::from_millis(1)), &Policy::default())
            .await
            .unwrap()
            .is_empty()
        {}
    });
    vec!["status"]
}

fn bulk_retry(site: &Site, is_tied: bool) -> Vec<&'static str> {
    with_jobs(site, 20_000, is_tied, Duration::ZERO, async |queue| {
        for _ in 0..40 {
            let claims = queue
                .claim(&ClaimRequest::new(500, Duration::from_secs(60)), &Policy::default())
                .await
                .unwrap();
            let settled = claims
                .into_iter()
                .map(|claim| claim.settle(Settlement::Abandon(Failure::new(Cause::Trap, "boom"))));
            queue.settle(&Vec::from_iter(settled), &Policy::default()).await.unwrap();
        }
    });
    vec!["retry", "--type", "work", "--cause", "trap"]
}

fn cancel() -> bool {
    let site = Site::new();
    site.deploy_puppet("work", &["--timeout", "1h"]);
    let _daemon = site.serve(&[]);
    println!("From `cancel` to the stopped guest's settlement, in ms: median (range) of {ROUNDS} rounds");
    let stops = ["spin", "sleep 3000000"].map(|payload| {
        let mut took = Samples::default();
        for _ in 0..ROUNDS {
            let id = site.enqueue("work", payload);
            site.wait_for_state(&id, "claimed");
            let began = Instant::now();
            site.ok(&["cancel", &id]);
            wait_until("the guest to stop", || site.redis().keys("*z-claimed").is_empty());
            took.add(began.elapsed().as_secs_f64() * 1000.0);
        }
        println!("  {payload:<20}{took}");
        took.max()
    });
    stops.iter().all(|&ms| ms <= CANCEL_TARGET_MS)
}
