//! A quiet tenant's jobs, beside a tenant that strains one of the things that they share.

use std::{
    io::Write,
    net::TcpStream,
    process::Stdio,
    time::{Duration, Instant},
};

use jobcell_queue::{FollowUp, NewJob, State};
use jobcell_test_support::{DEADLINE, Process, wait_until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::site::{BINARY, Running, Site};

const MIB: f64 = (1 << 20) as f64;
/// The largest payload and the largest result, with room for the puppet's command.
const LARGE: usize = (8 << 20) - 100;
const WATCHED: Duration = Duration::from_secs(5);
const BETWEEN_QUIET_JOBS: Duration = Duration::from_millis(10);
const MAX_P99_MS: f64 = 250.0;

/// What a case measured: the quiet tenant's times, and a figure of its own with its upper bound.
struct Measured {
    quiet_ms: Vec<f64>,
    figure: Option<(&'static str, f64, f64)>,
}

type Case = fn() -> Measured;

const CASES: [(&str, Case); 8] = [
    ("failing jobs, and nobody reads stderr", unread_stderr),
    ("jobs that flood the log", log_flood),
    ("40,000 job types", many_types),
    ("8 MiB payloads in 12 types", large_payloads),
    ("8 MiB results in 40 types", large_results),
    ("3,000 waiting requests", waiting_requests),
    ("8 MiB results with follow-ups", results_past_the_quota),
    ("jobs that increment one key", state_conflicts),
];

pub(crate) fn measure() -> bool {
    println!("A quiet tenant's job from enqueue to done, in ms (target: p99 under {MAX_P99_MS})");
    let mut is_met = true;
    for (name, case) in CASES {
        let Measured { mut quiet_ms, figure } = case();
        quiet_ms.sort_by(f64::total_cmp);
        let jobs = quiet_ms.len();
        let (p50, p99) = (quiet_ms[jobs / 2], quiet_ms[jobs * 99 / 100]);
        println!("  beside {name:<38} p50 {p50:>6.1}  p99 {p99:>6.1}  of {jobs}");
        is_met &= p99 < MAX_P99_MS;
        if let Some((unit, value, bound)) = figure {
            println!("    {value:.1} {unit} (target: under {bound})");
            is_met &= value < bound;
        }
    }
    is_met
}

/// The tenant `loud` gets the handler `work` with these flags, and `default` the handler `quiet`.
fn site(tenant_flags: &[&str], handler_flags: &[&str]) -> Site {
    let site = Site::with_shared_cache();
    site.ok(&[&["tenant", "create", "loud"], tenant_flags].concat());
    site.deploy_puppet("quiet", &["--tenant", "default"]);
    site.deploy_puppet("work", &[&["--tenant", "loud"], handler_flags].concat());
    site.ok(&["pause", "--all", "--tenant", "loud"]);
    site
}

/// Lets the loud tenant's jobs start once the daemon has loaded the quiet handler.
fn resume(site: &Site) {
    site.ok(&["enqueue", "quiet", "--wait", "--tenant", "default"]);
    site.ok(&["resume", "--all", "--tenant", "loud"]);
}

fn serve(site: &Site) -> Running {
    let daemon = site.serve(&[]);
    resume(site);
    daemon
}

/// Runs quiet jobs one at a time, until the loud tenant has no jobs left or `WATCHED` is over.
fn time_quiet_jobs(site: &Site) -> Vec<f64> {
    site.with_client(async |client| {
        let (queue, loud) = (client.queue("quiet").unwrap(), client.tenant("loud").unwrap());
        let (mut took, end) = (Vec::new(), Instant::now() + WATCHED);
        loop {
            let began = Instant::now();
            let id = queue.enqueue(NewJob::new("").awaited()).await.unwrap().id;
            assert_eq!(queue.wait(&id, DEADLINE).await.unwrap().unwrap().state, State::Done);
            took.push(began.elapsed().as_secs_f64() * 1000.0);
            if Instant::now() > end || loud.totals().await.unwrap().queued == 0 {
                return took;
            }
            tokio::time::sleep(BETWEEN_QUIET_JOBS).await;
        }
    })
}

fn wait_for_the_loud_jobs(site: &Site) {
    let queued =
        || site.with_client(async |client| client.tenant("loud").unwrap().totals().await.unwrap().queued);
    wait_until("the loud tenant's jobs to end", || queued() == 0);
}

fn redis_figure(site: &Site, field: &str) -> f64 {
    site.redis().info(field).unwrap().parse().unwrap()
}

/// With no quiet jobs, which would add to it.
fn redis_load(site: &Site, bound: f64) -> (&'static str, f64, f64) {
    let cpu_seconds = || redis_figure(site, "used_cpu_user") + redis_figure(site, "used_cpu_sys");
    let before = cpu_seconds();
    std::thread::sleep(WATCHED);
    ("% of Redis's core", (cpu_seconds() - before) / WATCHED.as_secs_f64() * 100.0, bound)
}

fn unread_stderr() -> Measured {
    let site = site(&[], &["--max-attempts", "1"]);
    site.flood("loud", "work", "retry as told", 50_000);
    let _daemon = Process::spawn(site.command(BINARY, &["serve"]).stderr(Stdio::piped()));
    resume(&site);
    let quiet_ms = time_quiet_jobs(&site);
    wait_for_the_loud_jobs(&site);
    Measured { quiet_ms, figure: None }
}

fn log_flood() -> Measured {
    let site = site(&[], &[]);
    site.flood("loud", "work", "flood 50", 200_000);
    let daemon = serve(&site);
    let quiet_ms = time_quiet_jobs(&site);
    Measured { quiet_ms, figure: Some(("MiB of log", daemon.log().len() as f64 / MIB, 4.0)) }
}

fn many_types() -> Measured {
    let site = site(&["--unset", "max-types"], &[]);
    site.with_client(async |client| {
        for number in 0..40_000 {
            let queue = client.tenant("loud").unwrap().queue(&format!("type-{number}")).unwrap();
            queue.enqueue(NewJob::new("")).await.unwrap();
        }
    });
    let _daemon = serve(&site);
    Measured { quiet_ms: time_quiet_jobs(&site), figure: Some(redis_load(&site, 5.0)) }
}

fn beside_large_jobs(types: usize, payload: &str, jobs_of_each: usize) -> Measured {
    let site = site(&["--unset", "max-stored"], &[]);
    for job_type in (0..types).map(|number| format!("type-{number}")) {
        site.deploy_puppet(&job_type, &["--tenant", "loud", "--keep-results", "1"]);
        site.flood("loud", &job_type, payload, jobs_of_each);
    }
    let _daemon = serve(&site);
    Measured { quiet_ms: time_quiet_jobs(&site), figure: None }
}

fn large_payloads() -> Measured {
    beside_large_jobs(12, &format!("trivial {}", "x".repeat(LARGE)), 10)
}

fn large_results() -> Measured {
    beside_large_jobs(40, &format!("return {LARGE}"), 20)
}

fn waiting_requests() -> Measured {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let site = site(&[], &[]);
    let jobs = site.with_client(async |client| {
        let queue = client.tenant("loud").unwrap().queue("no-handler").unwrap();
        queue.enqueue_many(vec![NewJob::new("").awaited(); 3000]).await.unwrap()
    });
    let token = site.ok(&["token", "create", "--tenant", "loud", "--scope", "read"]);
    let daemon = site.serve(&["--api-rate=10000", "--api-connections=3000", "--api-waits=3000"]);
    resume(&site);
    let address = daemon.url().replace("http://", "");
    let requests = Vec::from_iter(jobs.iter().map(|job| {
        let (id, token) = (job.id.to_string().replace('/', "%2F"), token.trim());
        let request = format!("GET /v1/jobs/{id}?wait=55s HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n");
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream.set_nonblocking(true).unwrap();
        stream
    }));
    let measured = Measured { quiet_ms: time_quiet_jobs(&site), figure: Some(redis_load(&site, 10.0)) };
    assert!(requests.iter().all(|stream| stream.peek(&mut [0]).is_err()), "a request did not wait");
    measured
}

fn results_past_the_quota() -> Measured {
    let site = site(&["--max-stored", "50MiB"], &[]);
    site.with_client(async |client| {
        let job = NewJob::new(format!("return {LARGE}")).follow_up(FollowUp::new("next".parse().unwrap()));
        client.tenant("loud").unwrap().queue("work").unwrap().enqueue_many(vec![job; 20]).await.unwrap();
    });
    let _daemon = serve(&site);
    let quiet_ms = time_quiet_jobs(&site);
    site.wait_for_count("next", "ready", 20);
    let stored =
        site.with_client(async |client| client.tenant("loud").unwrap().totals().await.unwrap().stored_bytes);
    Measured { quiet_ms, figure: Some(("MiB stored under a quota of 50", stored as f64 / MIB, 75.0)) }
}

fn state_conflicts() -> Measured {
    const JOBS: usize = 1000;
    let site = site(&[], &["--allow-state"]);
    site.flood("loud", "work", "steps increment count", JOBS);
    let daemon = serve(&site);
    let quiet_ms = time_quiet_jobs(&site);
    wait_for_the_loud_jobs(&site);
    assert_eq!(site.ok(&["state", "get", "count", "--tenant", "loud"]), JOBS.to_string());

    let token = site.ok(&["token", "create", "--tenant", "default", "--scope", "metrics"]);
    let (header, url) =
        (format!("Authorization: Bearer {}", token.trim()), format!("{}/metrics", daemon.url()));
    let metrics = site
        .spawn(&mut site.command("curl", &["--fail", "--silent", "--header", &header, &url]))
        .finish()
        .ok();
    let conflicts = metrics
        .lines()
        .find_map(|line| line.split_once("outcome=\"conflict-retried\"} ")?.1.parse::<f64>().ok());
    Measured { quiet_ms, figure: Some(("runs for each job", 1.0 + conflicts.unwrap() / JOBS as f64, 2.0)) }
}
