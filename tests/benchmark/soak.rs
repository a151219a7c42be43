//! A million mixed jobs and 200 redeploys in half an hour: nothing may grow with them, or with time.

use std::{
    fs,
    time::{Duration, Instant},
};

use jobcell_queue::NewJob;
use jobcell_test_support::{Redis, wait_until};

use crate::site::{Running, Site, puppet};

const DEPLOYS: u32 = 200;
const DEPLOY_EVERY: Duration = Duration::from_secs(9);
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

const FIGURES: [&str; 6] = [
    "resident KiB",
    "mappings",
    "descriptors",
    "the launcher's descriptors",
    "keys in Redis",
    "KiB in Redis",
];

/// In the order of `FIGURES`.
fn holdings(site: &Site, daemon: &Running) -> [u64; FIGURES.len()] {
    let pid = daemon.process.0.id().to_string();
    let read = |name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    let descriptors = |pid: &str| fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64;
    [
        daemon.kib("VmRSS"),
        read("maps").lines().count() as u64,
        descriptors(&pid),
        descriptors(read(&format!("task/{pid}/children")).trim()),
        site.redis().query(&["DBSIZE"]),
        site.redis().info("used_memory").unwrap().parse::<u64>().unwrap() / 1024,
    ]
}

pub(crate) fn measure() -> bool {
    // Redis would keep a histogram of 24 kB for each command, from whenever that is first called.
    let site = Site::on(Some(Redis::start_with(&["--latency-tracking", "no"])));
    let component = fs::read(puppet()).unwrap();
    // A slot keeps some memory once it has been used. So few are all used early, and what grows later is a leak.
    let daemon = site.start(&["serve", "--log-level", "error", "--concurrency", "32"]);
    let flags = "--timeout 50ms --max-attempts 1 --allow-state --keep-results-for 1s --keep-abandoned-for 1s";
    let mut held = Vec::new();
    let work = |deploy: u32| {
        let file =
            site.write("version.wasm", [&component[..], b"\0\x06\x01t", &deploy.to_le_bytes()].concat());
        site.with_client(async |client| {
            let jobs = PAYLOADS.iter().cycle().take(JOBS_PER_DEPLOY).map(|&payload| NewJob::new(payload));
            client.queue("work").unwrap().enqueue_many(jobs).await.unwrap();
        });
        // Another data directory, so that the daemon has to compile it too.
        let deploy = ["deploy", &file, "--type", "work", "--data", "of-deploys"];
        site.ok(&Vec::from_iter(deploy.into_iter().chain(flags.split(' '))));
        wait_until("the jobs to end", || site.count("work", "ready") + site.count("work", "claimed") == 0);
    };
    // Redis keeps its scripts, and figures on each command, so its first size is taken once it has seen them.
    let at_rest = || {
        site.ok(&["handler", "remove", "work"]);
        // Its charts stay for a day.
        wait_until("the queue to go", || {
            site.redis().keys("*:work:*").iter().all(|key| key.ends_with("h-history"))
        });
        // The log is capped, and would expire in a day.
        site.redis().keys("*:x-log").iter().for_each(|log| site.redis().run(&["DEL", log]));
        site.redis().info("used_memory").unwrap().parse::<f64>().unwrap() / 1024.0
    };
    work(0);
    let first = at_rest();
    let began = Instant::now();
    for deploy in 1..=DEPLOYS {
        work(deploy);
        // The load's pace, and no wait for anything.
        std::thread::sleep((DEPLOY_EVERY * deploy).saturating_sub(began.elapsed()));
        let kept = || [site.redis().keys("*:l-results"), site.redis().keys("*:z-abandoned")].concat();
        wait_until("the ended jobs to be pruned", || kept().is_empty());
        held.push(holdings(&site, &daemon));
    }
    let last = at_rest();

    let usage = |figure| site.used("default", figure);
    println!(
        "Soak: {} attempts, of which {} succeeded, and {DEPLOYS} redeploys, in {:.0} minutes",
        usage("attempts"),
        usage("jobs"),
        began.elapsed().as_secs_f64() / 60.0
    );
    let mut is_level = true;
    for (index, name) in FIGURES.into_iter().enumerate() {
        let peaks = Vec::from_iter(
            held.chunks(held.len() / 4).map(|part| part.iter().map(|it| it[index]).max().unwrap()),
        );
        println!(
            "  {name:<28} at most, in each quarter: {peaks:?} (target: the last within 10% of the second)"
        );
        is_level &= peaks[3] <= peaks[1] * 11 / 10 + 4;
    }
    println!("  Redis, in KiB: {first:.0} before and {last:.0} after (target: within 10%)");
    is_level && last <= first * 1.1
}
