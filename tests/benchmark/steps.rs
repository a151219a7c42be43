//! Runs: their speed against Restate's, the cost of a long one, and that of many that sleep.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use jobcell_queue::NewJob;
use jobcell_test_support::{Redis, repository};

use crate::{
    drain::{NO_RESULTS, time_daemon},
    footprint::report,
    handlers::install_runtime,
    samples::{compare, in_turns},
    site::Site,
};

const STEPS: u64 = 10;

const TEN_STEPS: &str = r#"import { handler, steps } from "jobcell";

export default handler(async () => {
  let sum = 0;
  for (let step = 0; step < 10; step++) sum += await steps.run("step", () => step);
  if (sum !== 45) throw new Error(`a run has summed up to ${sum}`);
});
"#;

/// As durable as Restate is by default.
fn durable_site() -> Site {
    Site::on(Some(Redis::start_with(&["--appendonly", "yes", "--appendfsync", "always"]))).sharing_cache()
}

/// Steps per second.
fn jobcell(runs: u64) -> f64 {
    let site = durable_site();
    let source = site.write("flow.js", TEN_STEPS);
    install_runtime(&site, &source);
    site.ok(&[&["deploy", &source, "--type", "flow", "--allow-steps"], NO_RESULTS].concat());
    site.with_client(async |client| {
        let queue = client.queue("flow").unwrap();
        queue.enqueue_many((0..runs).map(|_| NewJob::new(""))).await.unwrap();
        time_daemon(&site, &queue, runs).await * STEPS as f64
    })
}

/// Steps per second, in a network namespace that has only loopback.
fn restate(runs: u64, setting: &str) -> f64 {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "-"]);
    command.args(["target/tools/node22/bin/node", "tests/benchmark/restate/runs.js"]);
    let ran = command.args([&runs.to_string(), setting]).current_dir(repository()).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    (runs * STEPS) as f64 / String::from_utf8_lossy(&ran.stdout).trim().parse::<f64>().unwrap()
}

pub(crate) fn measure_rate() -> bool {
    const RUNS: u64 = 5000;
    let settings = ["1/100", "1/1000", "1/24000", "2/1000", "4/1000", "24/24000"];
    let trials = settings.map(|setting| (setting, restate(RUNS / 2, setting) as u64));
    let (best, _) = trials.into_iter().max_by_key(|&(_, rate)| rate).unwrap();
    println!("  Restate is best with partitions/concurrency {best}: {trials:?}");
    let [ours, theirs] = in_turns(
        "Steps a second, in JavaScript runs of ten steps, each synced to disk",
        [("jobcell", &|| jobcell(RUNS)), ("Restate", &|| restate(RUNS, best))],
    );
    compare("against Restate", &ours, &theirs, 2.0)
}

pub(crate) fn measure_long() -> bool {
    let site = durable_site();
    site.deploy_with_steps("flow", &[]);
    let _daemon = site.serve(&[]);
    let time = |steps: u32| {
        let began = Instant::now();
        site.ok(&["enqueue", "flow", &format!("repeat {steps} run step say 1"), "--wait"]);
        began.elapsed().as_secs_f64() * 1000.0
    };
    let [short, long] = in_turns(
        "Milliseconds for one run",
        [("1,000 steps", &|| time(1000)), ("10,000 steps", &|| time(10_000))],
    );
    report("the long run, in short ones", long.median() / short.median(), 12.0)
}

pub(crate) fn measure_sleeping() -> bool {
    const RUNS: usize = 1_000_000;
    const WARM_UP: usize = RUNS / 10;
    println!("A million runs that have taken a step and sleep");
    let site = Site::new();
    site.deploy_with_steps("flow", &[]);
    let used = || site.redis().info("used_memory").unwrap().parse::<f64>().unwrap();
    let (daemon, empty) = (site.serve(&[]), used());
    let mut resident = Vec::new();
    for asleep in (WARM_UP..=RUNS).step_by(WARM_UP) {
        site.flood("default", "flow", "run charge say 1; sleep month 2592000000", WARM_UP);
        site.wait_for_count("flow", "delayed", asleep as u64);
        resident.push(daemon.kib("VmRSS") as f64 / 1024.0);
    }
    println!("  the daemon's MiB after each 100,000: {resident:.0?}");
    let (began, before) = (Instant::now(), daemon.cpu_seconds());
    std::thread::sleep(Duration::from_secs(20));
    let percent = (daemon.cpu_seconds() - before) / began.elapsed().as_secs_f64() * 100.0;
    let met = [
        report("the daemon's growth over the last 900,000, in MiB", resident[9] - resident[0], 10.0),
        report("the daemon, in percent of a core", percent, 1.0),
        report("each in Redis, in bytes", (used() - empty) / RUNS as f64, 1024.0),
    ];
    !met.contains(&false)
}
