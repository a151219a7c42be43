//! Jobs for a set time, promoting them, and running and pausing schedules.

use jobcell_test_support::{Signal, wait_until};
use serde_json::{Value, json};

use crate::site::{Site, assert_contains};

#[test]
fn a_job_waits_for_its_time_and_a_past_time_is_now() {
    let site = Site::new();
    let later = site.job(&site.enqueue_with("work", "", &["--at", "2100-01-01T01:00:00+01:00"]));
    assert_eq!((&later["state"], &later["due_at"]), (&json!("delayed"), &json!("2100-01-01T00:00:00.000Z")));
    assert_eq!(site.job(&site.enqueue_with("work", "", &["--at", "2001-01-01T00:00:00Z"]))["state"], "ready");
    assert_contains(&site.refused(&["enqueue", "work", "--at", "9999-01-01T00:00:00Z"]), &["1970 to 2285"]);
}

#[test]
fn promoting_runs_delayed_jobs_and_retries_now_and_each_only_once() {
    let site = Site::new();
    site.deploy_puppet("work", &["--backoff", "1h"]);
    let _daemon = site.serve(&[]);
    let one = site.enqueue_with("work", "one", &["--delay", "1h"]);
    site.ok(&["promote", &one]);
    site.wait_for_state(&one, "done");
    assert_contains(&site.refused(&["promote", &one]), &["only a delayed job"]);

    site.flood("default", "work", "retry still down", 2000);
    site.wait_for_count("work", "delayed", 2000);
    assert_eq!(site.json(&["promote", "--type", "work", "--cause", "timeout"])["promoted"], 0);
    assert_eq!(site.json(&["promote", "--type", "work"])["promoted"], 2000);
    site.wait_for_count("work", "delayed", 2000);
    assert_eq!(site.column(&["jobs", "--type", "work", "--state", "delayed"], "attempts"), vec!["2"; 2000]);
    site.ok(&["check"]);
}

#[test]
fn a_run_of_a_schedule_keeps_its_tick_through_a_retry_and_is_followed_up() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "2", "--backoff", "0s"]);
    site.deploy_puppet("next", &[]);
    let flags = [
        "--cron",
        "@yearly",
        "--payload",
        "steps panic-once; origin",
        "--follow-up",
        "next",
        "--follow-up-data",
        "7",
    ];
    site.ok(&[&["schedule", "set", "nightly", "--type", "work"], &flags[..]].concat());
    let id = site.line(&["schedule", "run", "nightly", "--tick", "2020-02-29T02:30:00Z"]);
    site.ok(&["serve", "--until-idle"]);
    let job = site.job(&id);
    assert_eq!(
        json!([job["schedule"], job["tick"], job["attempts"]]),
        json!(["nightly", "2020-02-29T02:30:00.000Z", 2])
    );
    assert_eq!(job["result"], r#"(Some("nightly"), Some(1582943400000), None)"#);
    let told: Value = serde_json::from_str(&site.results("next")[0]).unwrap();
    assert_eq!(
        json!([told["data"], told["schedule"], told["tick"]]),
        json!([7, "nightly", "2020-02-29T02:30:00Z"])
    );
    assert_contains(&site.refused(&["schedule", "run", "weekly"]), &["there is no schedule"]);
}

#[test]
fn a_paused_schedule_gets_no_jobs_and_does_not_make_up_for_them() {
    let site = Site::new();
    let set = |name: &str| site.ok(&["schedule", "set", name, "--type", name, "--cron", "* * * * * *"]);
    set("paused");
    site.ok(&["schedule", "pause", "paused"]);
    assert_contains(&set("paused"), &["next      paused"]);
    set("clock");
    let daemon = site.serve(&[]);
    wait_until("two seconds to pass", || site.count("clock", "ready") >= 3);
    assert_eq!(site.count("paused", "ready"), 0);

    // A daemon could take the first tick before the reply names it.
    daemon.process.signal(Signal::STOP);
    let resumed = site.json(&["schedule", "resume", "paused"]);
    daemon.process.signal(Signal::CONT);
    wait_until("a tick", || site.count("paused", "ready") > 0);
    assert_eq!(site.json_lines(&["jobs", "--type", "paused"])[0]["tick"], resumed["next"][0]);
}
