//! A million mixed jobs and 200 redeploys: nothing may grow with them.

use std::fs;

use jobcell_queue::NewJob;
use jobcell_test_support::wait_until;

use crate::site::{Running, Site, puppet};

const DEPLOYS: u32 = 200;
const JOBS_PER_DEPLOY: usize = 5000;
/// A third trap or time out.
const PAYLOADS: [&str; 12] = [
    "panic",
    "plain",
    "print a line",
    "panic",
    "steps add count 1",
    "plain",
    "panic",
    "return 5000",
    "plain",
    "sleep 60000",
    "allocate 1",
    "plain",
];

/// Resident KiB, mappings and descriptors.
fn holdings(daemon: &Running) -> [u64; 3] {
    let process = format!("/proc/{}", daemon.process.0.id());
    let mappings = fs::read_to_string(format!("{process}/maps")).unwrap().lines().count();
    [daemon.kib("VmRSS"), mappings as u64, fs::read_dir(format!("{process}/fd")).unwrap().count() as u64]
}

pub(crate) fn measure() -> bool {
    let (site, component) = (Site::new(), fs::read(puppet()).unwrap());
    let daemon = site.start(&["serve", "--log-level", "error"]);
    let flags = "--timeout 50ms --max-attempts 1 --allow-state --keep-results-for 1s --keep-abandoned-for 1s";
    let mut held = Vec::new();
    let work = |deploy: u32| {
        let file =
            site.write("version.wasm", [&component[..], b"\0\x06\x01t", &deploy.to_le_bytes()].concat());
        site.with_client(async |client| {
            let jobs = PAYLOADS.iter().cycle().take(JOBS_PER_DEPLOY).map(|&payload| NewJob::new(payload));
            client.queue("work").unwrap().enqueue_many(jobs).await.unwrap();
        });
        site.ok(&Vec::from_iter(["deploy", &file, "--type", "work"].into_iter().chain(flags.split(' '))));
        wait_until("the jobs to end", || site.count("work", "ready") + site.count("work", "claimed") == 0);
    };
    // Redis keeps its scripts, and figures on each command, so its first size is taken once it has seen them.
    let at_rest = || {
        site.ok(&["handler", "remove", "work"]);
        wait_until("the queue to go", || site.redis().keys("*:work:*").is_empty());
        // The log is capped, and would expire in a day.
        site.redis().keys("*:x-log").iter().for_each(|log| site.redis().run(&["DEL", log]));
        site.redis().info("used_memory").unwrap().parse::<f64>().unwrap() / 1024.0
    };
    work(0);
    let first = at_rest();
    for deploy in 1..=DEPLOYS {
        work(deploy);
        held.push(holdings(&daemon));
    }
    let last = at_rest();

    let usage = |figure| site.used("default", figure);
    println!(
        "Soak: {} attempts, of which {} succeeded, and {DEPLOYS} redeploys",
        usage("attempts"),
        usage("jobs")
    );
    let mut is_level = true;
    for (index, name) in ["resident KiB", "mappings", "descriptors"].into_iter().enumerate() {
        let peaks = Vec::from_iter(
            held.chunks(held.len() / 4).map(|part| part.iter().map(|it| it[index]).max().unwrap()),
        );
        println!(
            "  {name:<14} at most, in each quarter: {peaks:?} (target: the last within 10% of the second)"
        );
        is_level &= peaks[3] <= peaks[1] * 11 / 10 + 4;
    }
    println!("  Redis, in KiB: {first:.0} before and {last:.0} after (target: within 10%)");
    is_level && last <= first * 1.1
}
