//! What a daemon and a job take of memory, and an idle daemon of the CPU.

use std::{
    io::Write,
    time::{Duration, Instant},
};

use jobcell_test_support::{SilentServer, wait_until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{drain::PAYLOAD, site::Site};

const MIB: f64 = 1024.0;

pub(crate) fn report(name: &str, found: f64, limit: f64) -> bool {
    println!("  {name:<50}{found:>8.2} (target: under {limit})");
    found < limit
}

pub(crate) fn measure() -> bool {
    println!("Footprints");
    let ((idle_mib, idle_percent), waiting_mib) = (idle(), waiting());
    let met = [
        report("a new, idle daemon, in MiB", idle_mib, 40.0),
        report("the same, in percent of a core", idle_percent, 0.5),
        report("2,000 jobs that wait on HTTP, in MiB", waiting_mib, 1536.0),
        report("a queued job in Redis, in bytes beyond its payload", queued(), 200.0),
    ];
    !met.contains(&false)
}

fn idle() -> (f64, f64) {
    let site = Site::new();
    let daemon = site.serve(&[]);
    wait_until("it to be ready", || daemon.is_ready());
    let (began, before) = (Instant::now(), daemon.cpu_seconds());
    std::thread::sleep(Duration::from_secs(8));
    (
        daemon.kib("VmRSS") as f64 / MIB,
        (daemon.cpu_seconds() - before) / began.elapsed().as_secs_f64() * 100.0,
    )
}

/// The server answers nobody until all have called.
fn waiting() -> f64 {
    const JOBS: usize = 2000;
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (site, server) = (Site::new(), SilentServer::start());
    let url = server.url();
    site.deploy_puppet("work", &["--allow-http", &url, "--timeout", "2m", "--max-attempts", "1"]);
    site.flood("default", "work", &format!("steps GET {url}"), JOBS);
    // A tenant may not take the last slots, which are kept for others.
    let daemon = site.serve(&["--concurrency", "2500"]);
    let mut callers = server.wait_for_requests(JOBS);
    for caller in &mut callers {
        caller.write_all(b"HTTP/1.1 204 Done\r\n\r\n").unwrap();
    }
    site.wait_for_count("work", "done", JOBS as u64);
    daemon.kib("VmHWM") as f64 / MIB
}

fn queued() -> f64 {
    const JOBS: usize = 200_000;
    let site = Site::new();
    let used = || site.redis().info("used_memory").unwrap().parse::<f64>().unwrap();
    let before = used();
    site.flood("default", "work", PAYLOAD, JOBS);
    (used() - before) / JOBS as f64 - PAYLOAD.len() as f64
}
