//! Fairness between tenants, and what many of them cost.

use std::time::{Duration, Instant};

use jobcell_queue::{Digest, Handler, NewJob, State};
use jobcell_test_support::{DEADLINE, wait_for, wait_until};

use crate::{drain::PAYLOAD, site::Site};

const FLOOD: usize = 100_000;
const QUIET_JOBS: usize = 200;

pub(crate) fn measure_shares() -> bool {
    println!(
        "CPU of a tenant with 1 ms jobs over that of one with 1 s jobs, against their weights (target: within 10%)"
    );
    let is_fair = [(1, 1), (3, 1), (1, 3)].map(|(short, long)| {
        let site = Site::new();
        site.deploy_puppet("work", &["--all-tenants", "--keep-results", "0"]);
        for (tenant, weight, payload) in [("long", long, "compute 1000"), ("short", short, "compute 1")] {
            site.ok(&["tenant", "create", tenant, "--weight", &weight.to_string()]);
            site.flood(tenant, "work", payload, 30_000);
        }
        let _daemon = site.serve(&[]);
        let cpu_after = |seconds: f64| {
            wait_for("CPU time", || {
                std::thread::sleep(Duration::from_millis(300));
                let rows = site.json_lines(&["usage"]);
                let cpu =
                    [0, 1].map(|row| rows.get(row).and_then(|row| row["cpu_us"].as_f64()).unwrap_or(0.0));
                (cpu[0] + cpu[1] > seconds * 1e6).then_some(cpu)
            })
        };
        let (first, last) = (cpu_after(1.0), cpu_after(9.0));
        let (ratio, wanted) =
            ((last[1] - first[1]) / (last[0] - first[0]), f64::from(short) / f64::from(long));
        println!("  weights {short} to {long}: {ratio:.3}");
        (ratio / wanted - 1.0).abs() <= 0.1
    });
    is_fair == [true; 3]
}

pub(crate) fn measure_beside_flood() -> bool {
    println!(
        "A quiet tenant's job from enqueue to done beside {FLOOD} others, in ms, of {QUIET_JOBS} (target: p99 under 50)"
    );
    let mut is_met = true;
    for flood in ["spin", "sleep 3000000"] {
        let site = Site::new();
        site.deploy_puppet("work", &["--all-tenants", "--timeout", "1h"]);
        site.ok(&["tenant", "create", "loud"]);
        site.flood("loud", "work", flood, FLOOD);
        let _daemon = site.serve(&[]);
        wait_until("the flood to run", || site.count("work", "claimed") >= 8);
        site.ok(&["enqueue", "work", "--wait"]);
        for payload in ["trivial", "compute 5", "sleep 1"] {
            let mut took = site.with_client(async |client| {
                let (queue, mut took) = (client.queue("work").unwrap(), Vec::new());
                for _ in 0..QUIET_JOBS {
                    let began = Instant::now();
                    let id = queue.enqueue(NewJob::new(payload)).await.unwrap().id;
                    assert_eq!(queue.wait(&id, DEADLINE).await.unwrap().unwrap().state, State::Done);
                    took.push(began.elapsed().as_secs_f64() * 1000.0);
                }
                took
            });
            took.sort_by(f64::total_cmp);
            let (p50, p99) = (took[QUIET_JOBS / 2], took[QUIET_JOBS * 99 / 100]);
            println!("  beside {flood:<14} {payload:<10} p50 {p50:>5.1}  p99 {p99:>5.1}");
            is_met &= p99 < 50.0;
        }
    }
    is_met
}

pub(crate) fn tenant_name(number: u32) -> String {
    format!("tenant-{number}")
}

/// A custom section makes each tenant's component a different one.
pub(crate) fn create_tenants(site: &Site, count: u32, component: &[u8], job: NewJob, jobs: usize) {
    site.with_client(async |client| {
        for number in 0..count {
            let tenant = client.tenant(&tenant_name(number)).unwrap();
            let own = [component, b"\0\x06\x01t", &number.to_le_bytes()].concat();
            let mut handler = Handler::new(Digest::of(&own), DEADLINE, bytesize::ByteSize::mib(16));
            handler.policy.keep_results = 0;
            tenant.create().await.unwrap();
            tenant.deploy(&"work".parse().unwrap(), &handler, &own).await.unwrap();
            tenant.queue("work").unwrap().enqueue_many(vec![job.clone(); jobs]).await.unwrap();
        }
    });
}

pub(crate) fn measure_idle() -> bool {
    const WATCHED: Duration = Duration::from_secs(8);
    let site = Site::new();
    create_tenants(&site, 10_000, b"never loaded", NewJob::new(PAYLOAD).delay(60 * DEADLINE), 1);
    let daemon = site.serve(&[]);
    let now = || jiff::Timestamp::now().as_millisecond().to_string();
    wait_until("the first housekeeping", || {
        site.redis()
            .keys("*:z-due")
            .iter()
            .all(|key| site.redis().query::<u64>(&["ZCOUNT", key, "0", &now()]) == 0)
    });
    let before = daemon.cpu_seconds();
    std::thread::sleep(WATCHED);
    let percent = (daemon.cpu_seconds() - before) / WATCHED.as_secs_f64() * 100.0;
    println!("A daemon beside 10,000 tenants with idle queues: {percent:.2}% of a core (target: under 1%)");
    percent < 1.0
}
