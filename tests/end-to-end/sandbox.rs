//! Real guests on both sides of each limit.

use std::net::TcpListener;

use serde_json::Value;

use crate::site::{BINARY, Site, assert_contains, causes, puppet};

fn attempt(site: &Site, payload: &str, flags: &[&str]) -> Value {
    let ran = site.run(&[&["run", &puppet(), payload, "--json"], flags].concat());
    let report: Value = serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    assert_eq!(ran.status, Some(i32::from(report["outcome"] != "done")), "{report}");
    report
}

#[test]
fn a_guest_within_its_limits_succeeds() {
    let site = Site::on(None);
    for payload in [
        "sleep 20",
        "spin 20",
        "allocate 14",
        "recurse 20000",
        "recurse-wide 400",
        "flood 2000",
        "hoard 500",
        "random 65536",
        "return 8388608",
    ] {
        assert_eq!(attempt(&site, payload, &["--memory", "20MiB"])["outcome"], "done", "{payload}");
    }
}

#[test]
fn a_guest_that_fails_is_given_the_true_cause() {
    let site = Site::on(None);
    for (payload, cause, message) in [
        ("spin", "timeout", "ran past its 700ms"),
        ("sleep 1000000", "timeout", "ran past its 700ms"),
        ("flood", "timeout", "ran past its 700ms"),
        ("allocate", "memory", "its limit is 20.0 MiB"),
        ("allocate-politely 30000000", "memory", "it ended with: not my fault"),
        ("recurse 100000000", "limit", "stack overflow: the handler's calls nest too deeply"),
        ("recurse-wide 100000000", "limit", "stack overflow: the handler used up the stack"),
        ("hoard 100000", "limit", "over 512 streams"),
        ("random 65537", "limit", "random bytes"),
        ("return 8388609", "limit", "over the limit of 8.0 MiB"),
        ("panic oh no", "trap", ": oh no"),
        ("exit 0", "exit", "status 0"),
        ("exit 3", "exit", "a failure status"),
        ("retry not now", "error", "not now"),
        ("retry-after 5", "error", "later"),
        ("abandon never", "rejected", "never"),
        ("throw bad value", "exception", "ValueError: bad value"),
    ] {
        let timeout = if cause == "timeout" { "700ms" } else { "50s" };
        let report = attempt(&site, payload, &["--timeout", timeout, "--memory", "20MiB"]);
        assert_eq!(causes(&report), [cause], "{payload}: {report}");
        assert_contains(report["failures"][0]["message"].as_str().unwrap(), &[message]);
    }
}

#[test]
fn a_failure_keeps_its_backtrace_and_the_end_of_the_output() {
    let site = Site::on(None);
    let failure = |payload, field| {
        attempt(&site, payload, &["--timeout", "1s"])["failures"][0][field].as_str().unwrap().to_owned()
    };
    assert_contains(&failure("panic oh no", "log"), &["panicked at puppet/src/lib.rs", "oh no"]);
    assert_contains(&failure("panic oh no", "backtrace"), &["puppet::crash"]);
    assert_eq!(failure("recurse 100000000", "backtrace"), " 0: puppet::recurse (32 times)\n");
    assert_eq!(failure("throw it", "backtrace"), "at line 7");
    assert_eq!(failure("retry-long 100000", "message").len(), 4095);

    let log = attempt(&site, "flood 3000", &[])["log"].as_str().unwrap().to_owned();
    assert!(log.starts_with("[3009808 earlier bytes were dropped]\n") && log.ends_with("02999\n"), "{log}");
}

#[test]
fn the_result_limit_can_be_set() {
    let site = Site::on(None);
    let config = site.write("small.toml", "[limits]\nresult = 10\n");
    assert_eq!(attempt(&site, "return 10", &["--config", &config])["result"], "xxxxxxxxxx");
    assert_eq!(causes(&attempt(&site, "return 11", &["--config", &config])), ["limit"]);
}

#[test]
fn a_guest_gets_no_files_environment_or_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    let seen =
        site.ok(&["enqueue", "work", &format!("look-around {}", listener.local_addr().unwrap()), "--wait"]);
    assert_eq!(seen, "variables=0 arguments=0 files=false network=false");
}

#[test]
fn every_job_gets_a_fresh_instance_and_its_own_context() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "7", "--timeout", "50s"]);
    let _daemon = site.serve(&["--concurrency", "1"]);
    for _ in 0..3 {
        assert_eq!(site.ok(&["enqueue", "work", "count-calls", "--wait"]), "1");
    }
    let job = site.json(&["enqueue", "work", "context", "--wait"]);
    let (context, time_left) = job["result"].as_str().unwrap().rsplit_once(' ').unwrap();
    assert_eq!(context, format!("{} default work 1/7", job["id"].as_str().unwrap()));
    assert!((1..=50_000).contains(&time_left.parse::<u64>().unwrap()));
}

#[test]
fn the_daemon_does_not_grow_with_what_guests_do() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1", "--memory", "64MiB"]);
    let daemon = site.serve(&["--concurrency", "2"]);
    let mut ended = 0;
    let mut misbehave = |rounds| {
        for payload in ["allocate", "recurse 100000000", "flood 30000", "hoard 100000", "retry-long 3000000"]
            .repeat(rounds)
        {
            site.enqueue("work", payload);
            ended += 1;
        }
        jobcell_test_support::wait_until("the jobs to end", || {
            site.count("work", "abandoned") + site.count("work", "done") == ended
        });
        daemon.kib("VmRSS")
    };
    // Together the later rounds touch over 1 GiB.
    let (warm, later) = (misbehave(2), misbehave(12));
    assert!(later < warm + (48 << 10), "{warm} KiB grew to {later} KiB");
}

#[test]
fn jobs_run_where_the_address_space_is_too_small_for_a_pool() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1", "--memory", "40MiB"]);
    let (fits, greedy) = (site.enqueue("work", "allocate 30"), site.enqueue("work", "allocate"));
    let ran = site
        .spawn(&mut site.command("prlimit", &["--as=3000000000", BINARY, "serve", "--until-idle"]))
        .finish();
    assert_contains(&ran.stderr, &["the address space is too small"]);
    ran.ok();
    assert_eq!(site.job(&fits)["state"], "done");
    assert_eq!(causes(&site.job(&greedy)), ["memory"]);
}

#[test]
fn truncating_the_cache_under_a_running_daemon_harms_nothing() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    for payload in ["recurse 10", "return 5"] {
        site.ok(&["enqueue", "work", payload, "--wait"]);
        let files = std::fs::read_dir(site.path().join("data/cache")).unwrap();
        assert!(
            files
                .map(|file| file.unwrap().path())
                .filter(|path| path.is_file())
                .map(|path| std::fs::write(path, "").unwrap())
                .count()
                > 0
        );
    }
}
