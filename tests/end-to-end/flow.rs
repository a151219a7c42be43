//! Flow control, with two daemons.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;
use jobcell_queue::NewJob;
use jobcell_test_support::{HttpMock, SilentServer, wait_for, wait_until};
use serde_json::{Value, json};

use crate::site::{Running, Site, assert_contains, causes};

const SHORT_LEASE: &[&str] = &["--lease", "1s"];

fn two_daemons(site: &Site, flags: &[&str]) -> [Running; 2] {
    [site.serve(flags), site.serve(flags)]
}

fn enqueue(site: &Site, arguments: &[&str]) -> String {
    site.ok(&[&["enqueue", "work"], arguments].concat()).trim().to_owned()
}

fn done(site: &Site, job_type: &str) -> Vec<Value> {
    site.json_lines(&["jobs", "--type", job_type, "--state", "done"]).into_iter().rev().collect()
}

fn time(job: &Value, field: &str) -> Timestamp {
    job[field].as_str().unwrap().parse().unwrap()
}

/// The payload of the one follow-up, which the puppet returns as it is.
fn follow_up(site: &Site) -> Value {
    site.wait_for_count("next", "done", 1);
    site.ok(&["serve", "--until-idle"]);
    let [payload] = &site.results("next")[..] else { panic!("it ran more than once") };
    serde_json::from_str(payload).unwrap()
}

#[test]
fn priorities_go_first_in_first_out_and_last_through_retries_and_delays() {
    let site = Site::new();
    site.deploy_puppet("work", &["--concurrency", "1", "--backoff", "0s"]);
    site.ok(&["pause", "work"]);
    let _daemons = two_daemons(&site, &[]);
    for (payload, priority) in [
        ("l1", "low"),
        ("n1", "normal"),
        ("panic-until 3", "high"),
        ("l2", "low"),
        ("h2", "high"),
        ("n2", "normal"),
    ] {
        enqueue(&site, &[payload, "--priority", priority]);
    }
    site.wait_for_state(&enqueue(&site, &["h3", "--priority", "high", "--delay", "50ms"]), "ready");
    assert_eq!((site.count("work", "done"), &site.json(&["status"])["paused"]), (0, &json!(true)));

    site.ok(&["resume", "work"]);
    site.wait_for_count("work", "done", 7);
    assert_eq!(site.results("work"), ["h2", "h3", "panic-until 3", "n1", "n2", "l1", "l2"]);
}

#[test]
fn jobs_of_one_key_run_one_at_a_time_in_order_through_retries_and_a_kill() {
    let site = Site::new();
    let server = HttpMock::start(|_, _| ("200 OK", String::new()));
    site.deploy_puppet("work", &["--allow-http", &server.url(), "--backoff", "10ms", "--max-attempts", "9"]);
    let [mut killed, _survivor] = two_daemons(&site, SHORT_LEASE);
    site.with_client(async |client| {
        let jobs = (0..120).map(|number| {
            let (key, url) = (number % 4, server.url());
            let crash = if number % 7 == 0 { "panic-once" } else { "" };
            NewJob::new(format!(
                "steps POST {url}/{key} {number}; sleep 10; {crash}; POST {url}/{key} {number}"
            ))
            .order_key(key.to_string())
        });
        client.queue("work").unwrap().enqueue_many(jobs).await.unwrap();
    });
    wait_until("some to have run", || server.requests().len() > 60);
    killed.process.kill();
    site.wait_for_count("work", "done", 120);

    for key in 0..4 {
        let of_key = server
            .requests()
            .into_iter()
            .filter(|request| request.head.starts_with(&format!("POST /{key} ")));
        let mut seen: Vec<usize> = of_key.map(|request| request.body.parse().unwrap()).collect();
        seen.dedup();
        assert_eq!(seen, Vec::from_iter((key..120).step_by(4)));
    }
    site.ok(&["check"]);
}

#[test]
fn an_abandoned_job_frees_its_key_and_rejoins_at_the_back_within_its_batch() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemons = two_daemons(&site, &[]);
    let batch = site.ok(&["batch", "create"]).trim().to_owned();
    let abandoned = enqueue(&site, &["abandon", "--order-key", "k", "--batch", &batch]);
    let running = enqueue(&site, &["sleep 600000", "--order-key", "k"]);
    let waiting = enqueue(&site, &["third", "--order-key", "k"]);
    site.wait_for_state(&running, "claimed");
    site.ok(&["retry", &abandoned]);
    let line = site.json_lines(&["jobs", "--type", "work", "--state", "waiting"]);
    assert_eq!(
        Vec::from_iter(line.iter().map(|job| (&job["id"], &job["batch"]))),
        [(&json!(waiting), &Value::Null), (&json!(abandoned), &json!(batch))]
    );

    site.ok(&["cancel", &running]);
    site.wait_for_state(&waiting, "done");
    assert_eq!(causes(&site.wait_for_state(&abandoned, "abandoned")), ["rejected"; 2]);
    assert_eq!(site.json(&["batch", "show", &batch])["failed"], 1);
}

#[test]
fn a_concurrency_limit_holds_over_the_fleet_and_through_a_kill() {
    let site = Site::new();
    site.deploy_puppet("work", &["--concurrency", "3"]);
    let [mut killed, _survivor] = two_daemons(&site, SHORT_LEASE);
    site.flood("default", "work", "sleep 40", 60);
    wait_until("some to have run", || site.count("work", "done") > 10);
    killed.process.kill();
    site.wait_for_count("work", "done", 60);

    let jobs = done(&site, "work");
    let running_at =
        |at| jobs.iter().filter(|job| time(job, "started_at") <= at && at < time(job, "finished_at")).count();
    assert_eq!(jobs.iter().map(|job| running_at(time(job, "started_at"))).max(), Some(3));
    assert!(jobs.iter().filter(|job| job["attempts"] != 1).count() <= 3);
}

#[test]
fn a_rate_holds_over_the_fleet_uses_no_attempts_and_polls_little() {
    let site = Site::new();
    site.deploy_puppet("work", &["--rate", "10/400ms"]);
    let _daemons = two_daemons(&site, &[]);
    site.ok(&["enqueue", "work", "warm", "--wait"]);
    let claims = || site.redis().calls("rpop");
    let before = claims();
    site.flood("default", "work", "sleep 1", 50);
    site.wait_for_count("work", "done", 51);

    let jobs = done(&site, "work");
    let mut starts: Vec<_> = jobs.iter().map(|job| time(job, "started_at")).collect();
    starts.sort();
    assert!(
        starts.windows(11).all(|eleven| eleven[0] + Duration::from_millis(400) <= eleven[10]),
        "{starts:?}"
    );
    assert!(jobs.iter().all(|job| job["attempts"] == 1) && claims() - before <= 3 * 100);

    site.ok(&["handler", "set", "work", "--rate", "1/1h", "--concurrency", "none"]);
    site.flood("default", "work", "held back", 5);
    let (exchanges, reads) = (site.redis().calls("smismember"), site.redis().calls("sscan"));
    wait_until("the daemons to have read the index ten times", || site.redis().calls("sscan") >= reads + 10);
    assert!(site.redis().calls("smismember") - exchanges < 50);
    site.ok(&["handler", "set", "work", "--rate", "none"]);
    site.wait_for_count("work", "done", 56);
}

#[test]
fn a_debounced_job_runs_once_with_the_newest_payload() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemons = two_daemons(&site, &[]);
    let debounce = |payload, delay| {
        site.json(&["enqueue", "work", payload, "--debounce", "page 7", "--delay", delay, "--max-wait", "1d"])
    };
    let id = debounce("first", "1h")["id"].as_str().unwrap().to_owned();
    let due = time(&site.job(&id), "due_at");
    assert_eq!(debounce("second", "1h"), json!({ "id": id, "duplicate": true }));
    assert!(time(&site.job(&id), "due_at") > due);
    debounce("third", "20ms");
    assert_eq!(site.wait_for_state(&id, "done")["result"], "third");
    assert_eq!(debounce("fourth", "1h")["duplicate"], false);
}

#[test]
fn each_tick_gets_one_job_however_many_daemons_run_or_die() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let [mut killed, _survivor] = two_daemons(&site, SHORT_LEASE);
    let schedule = site.json(&[
        "schedule",
        "set",
        "beat",
        "--type",
        "work",
        "--cron",
        "* * * * * *",
        "--payload",
        "tick",
    ]);
    wait_until("two ticks", || site.count("work", "done") >= 2);
    killed.process.kill();
    wait_until("four ticks", || site.count("work", "done") >= 4);

    site.ok(&["schedule", "set", "beat", "--type", "work", "--cron", "@yearly", "--payload", "tick"]);
    site.ok(&["serve", "--until-idle"]);
    let ticks = site.redis().keys("*h-ticks").remove(0);
    let state: Value =
        serde_json::from_str(&site.redis().query::<String>(&["HGET", &ticks, "beat"])).unwrap();
    let first: Timestamp = schedule["next"][0].as_str().unwrap().parse().unwrap();
    let passed = (state["last_ms"].as_i64().unwrap() - first.as_millisecond()) / 1000 + 1;
    assert_eq!(site.results("work"), vec!["tick"; passed as usize]);

    site.ok(&["schedule", "remove", "beat"]);
    assert!(site.json_lines(&["schedule", "list"]).is_empty());
}

#[test]
fn a_schedule_can_be_previewed_and_a_wrong_one_is_refused() {
    let site = Site::new();
    let set = |flags: &[&str]| site.run(&[&["schedule", "set", "nightly", "--type", "work"], flags].concat());
    let preview = set(&["--cron", "30 2 1 JUL *", "--time-zone", "Europe/Berlin", "--dry-run"]).ok();
    assert_eq!(preview.matches("-07-01 02:30:00 CEST").count(), 5, "{preview}");
    assert_contains(&set(&["--cron", "61 * * * *"]).refused(), &["not a valid cron pattern", "minute, hour"]);
    assert_contains(&set(&["--cron", "0 0 30 2 *"]).refused(), &["never ticks"]);
    assert_contains(&set(&["--cron", "@daily", "--time-zone", "Berlin"]).refused(), &["Europe/Berlin"]);
    assert!(site.json_lines(&["schedule", "list"]).is_empty());
}

#[test]
fn a_batch_grows_by_its_jobs_children_and_is_followed_up_once_through_a_kill() {
    let site = Site::new();
    site.deploy_puppet("work", &["--allow-children"]);
    site.deploy_puppet("leaf", &[]);
    site.deploy_puppet("next", &[]);
    let [mut killed, _survivor] = two_daemons(&site, SHORT_LEASE);
    let batch = site
        .ok(&["batch", "create", "--follow-up", "next", "--follow-up-data", r#"{"report": 7}"#])
        .trim()
        .to_owned();
    let lines = site.write(
        "jobs.jsonl",
        "\"steps sleep 50; batch-children leaf 100; children leaf 1\"\n".repeat(40) + "\"abandon\"\n",
    );
    site.ok(&["enqueue", "work", "--jsonl", &lines, "--batch", &batch]);
    site.ok(&["batch", "seal", &batch]);
    assert_contains(&site.refused(&["enqueue", "work", "--batch", &batch]), &["is sealed"]);
    wait_until("some progress", || site.json(&["batch", "show", &batch])["succeeded"] != 0);
    killed.process.kill();

    assert_eq!(
        follow_up(&site),
        json!({ "batch": batch, "total": 4041, "succeeded": 4040, "failed": 1, "data": { "report": 7 } })
    );
    let finished = site.json(&["batch", "list"]);
    assert_eq!(site.job(finished["follow_up"].as_str().unwrap())["state"], "done");
    site.ok(&["check"]);
}

#[test]
fn children_have_priorities_keys_deadlines_and_follow_ups() {
    let site = Site::new();
    site.deploy_puppet("work", &["--allow-children"]);
    site.deploy_puppet("next", &[]);
    let _daemons = two_daemons(&site, &[]);
    site.ok(&["enqueue", "work", "steps ordered-children leaf 5; urgent-child leaf next", "--wait"]);
    let ready = site.json_lines(&["jobs", "--type", "leaf", "--state", "ready"]);
    assert!(
        ready.len() == 2
            && ready[0]["priority"] == "high"
            && ready[0]["deadline"].is_string()
            && site.count("leaf", "waiting") == 4
    );

    site.deploy_puppet("leaf", &["--concurrency", "1"]);
    assert_eq!(
        follow_up(&site),
        json!({ "job": ready[0]["id"], "state": "done", "result": "urgent", "data": 7 })
    );
    assert_eq!(site.results("leaf"), ["urgent", "0", "1", "2", "3", "4"]);
    assert_eq!(site.job(ready[0]["id"].as_str().unwrap())["follow_up"], ready[0]["follow_up"]);
}

#[test]
fn a_running_job_is_stopped_from_elsewhere_and_commits_nothing() {
    let site = Site::new();
    let silent = SilentServer::start();
    let url = silent.url();
    site.deploy_puppet("work", &["--timeout", "1h", "--allow-state", "--allow-http", &url]);
    let daemons = two_daemons(&site, &[]);
    let token = site.ok(&["token", "create", "--scope", "enqueue"]);
    let bystander = site.enqueue("work", "sleep 3000000");
    for (payload, daemon) in ["spin 3000000", "steps set k v; sleep 3000000", &format!("steps GET {url}")]
        .into_iter()
        .zip(daemons.iter().cycle())
    {
        let mut waiter = site.start(&["enqueue", "work", payload, "--wait", "--idempotency-key", payload]);
        site.wait_for_count("work", "claimed", 2);
        let job = site.json(&["job", "--type", "work", "--idempotency-key", payload]);
        let id = job["id"].as_str().unwrap();
        site.ok(&["cancel", id, "--url", &daemon.url(), "--token", token.trim()]);
        assert_eq!(site.job(id)["state"], "cancelled");
        // Only its daemon's settlement, which follows the guest's end, takes it out of this count within the lease.
        site.wait_for_count("work", "claimed", 1);
        assert_contains(&waiter.finish().refused(), &["it is cancelled"]);
        assert_eq!(causes(&site.job(id)), [""; 0]);
        assert_contains(&site.refused(&["cancel", id]), &["cancelled already"]);
    }
    assert_eq!(site.job(&bystander)["state"], "claimed");
    site.refused(&["state", "get", "k"]);
    assert_contains(
        &site.refused(&["job", "--type", "work", "--idempotency-key", "unused"]),
        &["no `work` job has"],
    );
}

#[test]
fn a_job_cancelled_under_a_dead_daemon_does_not_run_again() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let mut killed = site.serve(&["--lease", "2s"]);
    let id = site.enqueue("work", "sleep 3000000");
    site.wait_for_state(&id, "claimed");
    killed.process.kill();
    site.ok(&["cancel", &id]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!((&site.job(&id)["state"], &site.job(&id)["attempts"]), (&json!("cancelled"), &json!(1)));
}

#[test]
fn a_paused_tenant_s_jobs_wait_and_others_do_not() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site.deploy_puppet("work", &["--all-tenants"]);
    let _daemons = two_daemons(&site, &[]);
    let acme = |arguments: &[&str]| site.json(&[arguments, &["--tenant", "acme"]].concat());
    acme(&["enqueue", "work", "--wait"]);
    acme(&["pause", "--all"]);
    acme(&["resume", "work"]);
    acme(&["enqueue", "work"]);
    site.ok(&["enqueue", "work", "--wait"]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(acme(&["status"])["ready"], 1);
    acme(&["resume", "--all"]);
    site.wait_for_count("work", "done", 3);
}

#[test]
fn progress_shows_in_job_and_while_waiting() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemons = two_daemons(&site, &[]);
    let waiter = site.start(&[
        "enqueue",
        "work",
        "steps progress reading 10; progress writing 60; sleep 600000",
        "--wait",
    ]);
    waiter.wait_for_log("60% writing");
    let job = site.json(&["jobs", "--type", "work", "--state", "claimed"]);
    assert_eq!(job["progress"], json!({ "percent": 60, "message": "writing" }));
    assert_contains(&site.ok(&["job", job["id"].as_str().unwrap()]), &["progress  60% writing"]);
}

#[test]
fn no_attempt_starts_after_a_deadline_and_snoozing_ends() {
    let site = Site::new();
    site.deploy_puppet("work", &["--backoff", "1h", "--max-snooze-age", "300ms"]);
    let _daemons = two_daemons(&site, &[]);
    site.ok(&["enqueue", "work", "--wait"]);
    let late = site.wait_for_state(&enqueue(&site, &["--deadline", "2020-01-01T00:00:00Z"]), "expired");
    let retried = site.wait_for_state(&enqueue(&site, &["panic", "--expires-in", "2s"]), "expired");
    assert_eq!((&late["attempts"], causes(&retried)), (&json!(0), vec!["trap"]));

    let snoozer = site.wait_for_state(&site.enqueue("work", "snooze 20"), "abandoned");
    assert_contains(snoozer["failures"][0]["message"].as_str().unwrap(), &["--max-snooze-age", "later"]);
}

#[test]
fn bulk_commands_choose_by_state_and_cause_and_can_be_tried_first() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1", "--timeout", "1h"]);
    let _daemons = two_daemons(&site, &["--concurrency", "8"]);
    site.flood("default", "work", "panic", 300);
    site.flood("default", "work", "abandon", 400);
    site.wait_for_count("work", "abandoned", 700);
    site.ok(&["pause", "work"]);
    let bulk = |arguments: &[&str]| site.ok(&[arguments, &["--type", "work"]].concat());
    assert_eq!(bulk(&["retry", "--cause", "trap", "--dry-run"]), "would retry 300 jobs\n");
    assert_eq!(bulk(&["retry", "--older-than", "1h"]), "retried 0 jobs\n");
    assert_eq!(bulk(&["retry", "--cause", "trap"]), "retried 300 jobs\n");
    assert_eq!(bulk(&["purge", "--state", "abandoned"]), "purged 400 jobs\n");
    assert_eq!(bulk(&["cancel"]), "cancelled 300 jobs\n");
    assert_eq!(site.run(&["purge", "--type", "work"]).status, Some(2));

    site.ok(&["resume", "work"]);
    site.flood("default", "work", "sleep 3000000", 600);
    wait_for("some to run", || (site.count("work", "claimed") > 0).then_some(()));
    assert_eq!(bulk(&["cancel"]), "cancelled 600 jobs\n");
    site.wait_for_count("work", "claimed", 0);
    let cancelled = site.json_lines(&["jobs", "--type", "work", "--state", "cancelled"]);
    assert_eq!(HashSet::<_>::from_iter(cancelled.iter().map(|job| job["id"].to_string())).len(), 900);
    site.ok(&["check"]);
}

#[test]
fn a_rate_is_not_used_up_by_jobs_that_never_started() {
    let site = Site::new();
    site.deploy_puppet("work", &["--rate", "240/1h"]);
    site.flood("default", "work", "quick", 200);
    site.flood("default", "work", "spin 40", 40);
    let _daemons = two_daemons(&site, &[]);
    site.wait_for_count("work", "done", 240);
}
