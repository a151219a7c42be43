//! Metrics, traces and readiness.

use std::{fs, process::Command};

use jobcell_queue::NewJob;
use jobcell_test_support::{HttpMock, Redis, repository, wait_for, wait_until};

use crate::{
    api::{bearer, get, send, token},
    site::{Running, Site, assert_contains},
};

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

fn scrape(site: &Site, daemon: &Running) -> String {
    let (status, metrics) = get(daemon, "/metrics", Some(&token(site, "default", "metrics")));
    assert_eq!(status, 200, "{metrics}");
    metrics
}

/// The sum of the series with this name whose labels have all of `labels`.
fn sum(metrics: &str, name: &str, labels: &[&str]) -> f64 {
    let is_named = |line: &&str| line.split(['{', ' ']).next() == Some(name);
    let series = metrics.lines().filter(is_named).filter(|line| labels.iter().all(|it| line.contains(it)));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

fn promtool(arguments: &[&str], stdin: fs::File) -> (Option<i32>, String) {
    let ran =
        Command::new("promtool").args(arguments).stdin(stdin).output().expect("scripts/test installs it");
    (ran.status.code(), String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into())
}

#[test]
fn metrics_count_what_happened_and_the_example_alerts_fit_them() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1"]);
    let daemon = site.serve(&["--concurrency", "9"]);
    site.flood("default", "work", "compute 20", 3);
    site.flood("default", "work", "panic", 2);
    site.flood("default", r#"no "handler" \n"#, "", 4);
    site.wait_for_count("work", "abandoned", 2);
    site.wait_for_count("work", "done", 3);
    let has_cpu = |metrics: &String| sum(metrics, "jobcell_cpu_seconds_total", &["default"]) >= 0.04;
    let metrics = wait_for("the CPU time", || Some(scrape(&site, &daemon)).filter(has_cpu));

    for (name, labels, expected) in [
        ("jobcell_attempts_total", &[r#"type="work""#, r#"outcome="done""#][..], 3.0),
        ("jobcell_attempts_total", &[r#"outcome="trap""#], 2.0),
        ("jobcell_jobs", &[r#"state="abandoned""#], 2.0),
        ("jobcell_jobs", &[r#"type="no \"handler\" \\n""#, r#"state="ready""#], 4.0),
        ("jobcell_running_seconds_count", &[], 5.0),
        ("jobcell_waiting_seconds_count", &[], 5.0),
        ("jobcell_slots", &[], 9.0),
        ("jobcell_slots_used", &[], 0.0),
    ] {
        assert_eq!(sum(&metrics, name, labels), expected, "{name} {labels:?} in\n{metrics}");
    }
    assert!(sum(&metrics, "jobcell_oldest_ready_seconds", &["handler"]) > 0.0);
    assert!(sum(&metrics, "jobcell_redis_seconds_count", &[]) > 0.0);

    // 3 stands for remarks on style, and 1 for text that does not parse.
    let (status, said) = promtool(&["check", "metrics"], fs::File::open(site.write("m", &metrics)).unwrap());
    assert!([Some(0), Some(3)].contains(&status), "{said}");
    let tests = repository().join("docs/alerts-test.yml");
    let (status, said) =
        promtool(&["test", "rules", tests.to_str().unwrap()], fs::File::open(&tests).unwrap());
    assert_eq!(status, Some(0), "{said}");
    let rules = fs::read_to_string(repository().join("docs/alerts.yml")).unwrap();
    let words = rules.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    for name in words.filter(|word| word.starts_with("jobcell_")) {
        assert!(metrics.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name}");
    }
}

#[test]
fn labels_are_bounded_and_only_the_operators_tenant_may_read_them() {
    let site = Site::new();
    site.with_client(async |client| {
        for number in 0..250 {
            client.queue(&format!("type-{number}")).unwrap().enqueue(NewJob::new("")).await.unwrap();
        }
    });
    let daemon = site.serve(&[]);
    let metrics = scrape(&site, &daemon);
    assert_eq!(metrics.lines().filter(|line| line.contains(r#"state="ready""#)).count(), 201);
    assert_eq!(
        [sum(&metrics, "jobcell_jobs", &[]), sum(&metrics, "jobcell_jobs", &["_other"])],
        [250.0, 50.0]
    );

    site.ok(&["tenant", "create", "acme"]);
    let refused = [None, Some(token(&site, "acme", "admin")), Some(token(&site, "default", "read"))];
    assert_eq!(refused.map(|token| get(&daemon, "/metrics", token.as_deref()).0), [401, 403, 403]);
}

#[test]
fn a_trace_follows_a_job_to_its_children_requests_and_log_lines() {
    let (site, service) = (Site::new(), HttpMock::start(|_, _| ("200 OK", String::new())));
    site.deploy_puppet("work", &["--allow-http", &service.url(), "--allow-children", "--log-all"]);
    site.deploy_puppet("next", &[]);
    let daemon = site.serve(&["--log-level", "debug"]);
    let headers = bearer(&token(&site, "default", "enqueue"));
    let traced = format!("{headers}traceparent: 00-{TRACE_ID}-00f067aa0ba902b7-01\r\n");
    let payload = format!("steps GET {}; children next 1", service.url());
    assert_eq!(send(&daemon, "POST /v1/queues/work/jobs", &traced, payload.as_bytes()).0, 200);

    site.wait_for_count("next", "done", 1);
    assert_contains(service.requests()[0].header("traceparent").unwrap(), &[TRACE_ID]);
    let lines =
        || daemon.log().lines().filter(|line| line.contains("job done") && line.contains(TRACE_ID)).count();
    wait_until("the daemon's log", || lines() >= 2);
    assert_eq!(lines(), 2);
    wait_until("the tenant's log", || site.ok(&["logs", "--json"]).contains(TRACE_ID));

    // As the standard asks, a header that is not valid is ignored.
    let garbled = format!("{headers}traceparent: nonsense\r\n");
    assert_eq!(send(&daemon, "POST /v1/queues/work/jobs", &garbled, payload.as_bytes()).0, 200);
    site.wait_for_count("next", "done", 2);
    assert_eq!(service.requests()[1].header("traceparent"), None);
}

#[test]
fn a_daemon_is_not_ready_while_redis_takes_no_writes() {
    let (site, primary) = (Site::new(), Redis::start());
    let daemon = site.serve(&[]);
    let wait_for_status =
        |status| wait_until("/readyz to change", || get(&daemon, "/readyz", None).0 == status);
    wait_for_status(200);
    site.redis().run(&["REPLICAOF", "127.0.0.1", &primary.port().to_string()]);
    wait_for_status(503);
    assert_eq!(get(&daemon, "/healthz", None).0, 200);
    site.redis().run(&["REPLICAOF", "NO", "ONE"]);
    wait_for_status(200);
}

#[test]
fn while_redis_is_away_the_last_scraper_still_gets_the_daemons_own_metrics() {
    let mut site = Site::new();
    let (daemon, scraper, other) =
        (site.serve(&[]), token(&site, "default", "metrics"), token(&site, "default", "read"));
    wait_until("it to be ready", || get(&daemon, "/metrics", Some(&scraper)).1.contains("jobcell_ready 1"));
    site.redis.as_mut().unwrap().kill();
    assert_eq!(get(&daemon, "/metrics", Some(&other)).0, 503);
    let (_, metrics) = get(&daemon, "/metrics", Some(&scraper));
    assert_contains(&metrics, &["jobcell_ready 0", "jobcell_unread_partitions 64", "# EOF"]);
}
