//! Daemons that share a Redis, are stopped, killed or frozen, or lose their Redis.

use std::collections::HashSet;

use jobcell_test_support::{Redis, Signal, wait_until};

use crate::site::{Site, assert_contains, causes};

fn numbers(count: u32) -> String {
    (0..count).map(|number| format!("{number}\n")).collect()
}

#[test]
fn several_daemons_run_every_job_once() {
    let site = Site::new();
    site.deploy_puppet("work", &["--keep-results", "6000"]);
    site.ok(&["enqueue", "work", "--jsonl", &site.write("jobs.jsonl", numbers(6000))]);
    let daemons = [(); 3].map(|()| site.start(&["serve", "--until-idle"]));
    site.ok(&["check"]);
    for mut daemon in daemons {
        daemon.finish().ok();
    }

    let jobs = site.json_lines(&["jobs", "--type", "work", "--state", "done"]);
    assert!(jobs.iter().all(|job| job["attempts"] == 1));
    let results: HashSet<_> = jobs.iter().map(|job| job["result"].as_str().unwrap()).collect();
    assert_eq!((results.len(), site.count("work", "done")), (6000, 6000));
    site.ok(&["check"]);
}

#[test]
fn one_slot_runs_jobs_in_order() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    site.ok(&["enqueue", "work", "--jsonl", &site.write("first.jsonl", numbers(400))]);
    site.enqueue("work", "sleep 100");
    site.ok(&["enqueue", "work", "--jsonl", &site.write("second.jsonl", numbers(400))]);
    site.ok(&["serve", "--until-idle", "--concurrency", "1"]);

    let jobs = site.json_lines(&["jobs", "--type", "work", "--state", "done"]);
    let results: String =
        jobs.iter().rev().map(|job| format!("{}\n", job["result"].as_str().unwrap())).collect();
    assert_eq!(results, format!("{0}sleep 100\n{0}", numbers(400)));
}

#[test]
fn waiting_jobs_fill_the_slots_and_no_more() {
    let site = Site::new();
    site.deploy_puppet("work", &["--timeout", "1h"]);
    for _ in 0..30 {
        site.enqueue("work", "sleep 3000000");
    }
    let _first = site.serve(&["--concurrency", "22"]);
    // An eighth is kept for other tenants.
    site.wait_for_count("work", "claimed", 20);
    let _second = site.serve(&["--concurrency", "7"]);
    site.wait_for_count("work", "ready", 3);
}

#[test]
fn a_backlog_of_one_type_does_not_starve_another() {
    let site = Site::new();
    site.deploy_puppet("busy", &[]);
    site.deploy_puppet("quiet", &[]);
    let _daemon = site.serve(&["--concurrency", "1"]);
    for _ in 0..40 {
        site.enqueue("busy", "sleep 500");
    }
    site.ok(&["enqueue", "quiet", "--wait"]);
    assert!(site.count("busy", "ready") > 0);
}

#[test]
fn leases_are_renewed_while_guests_take_every_core() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&["--lease", "1s"]);
    let ids = [(); 6].map(|()| site.enqueue("work", "spin 3500"));
    for id in ids {
        let job = site.wait_for_state(&id, "done");
        assert_eq!((&job["attempts"], causes(&job)), (&1.into(), vec![]));
    }
}

#[test]
fn a_job_does_not_time_out_for_waiting_its_turn_on_a_core() {
    let site = Site::new();
    let cores = std::thread::available_parallelism().unwrap().get();
    // Sixteen jobs share each core, so each takes about 2.4 s in all.
    let job_types: Vec<_> = (0..16).map(|number| number.to_string()).collect();
    for job_type in &job_types {
        site.deploy_puppet(job_type, &["--timeout", "1500ms", "--max-attempts", "1"]);
        site.flood("default", job_type, "compute 150", cores);
    }
    site.ok(&["serve", "--until-idle"]);
    assert!(site.json_lines(&["status"]).iter().all(|queue| queue["done"] == cores));
}

#[test]
fn a_shutdown_under_load_leaves_nothing_claimed() {
    let site = Site::new();
    site.deploy_puppet("work", &["--keep-results", "0"]);
    site.ok(&["enqueue", "work", "--jsonl", &site.write("jobs.jsonl", numbers(100_000))]);
    for _ in 0..3 {
        let (before, mut daemon) = (site.count("work", "done"), site.serve(&["--grace", "0s"]));
        wait_until("jobs to be done", || site.count("work", "done") > before);
        daemon.stop().ok();
        assert_eq!(site.count("work", "ready") + site.count("work", "done"), 100_000);
        assert_eq!(site.redis().keys("*h-attempts"), [""; 0]);
    }
}

#[test]
fn another_daemon_finishes_the_work_of_a_killed_one() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1", "--timeout", "1h"]);
    let mut doomed = site.serve(&["--lease", "1s"]);
    let id = site.enqueue("work", "sleep-once 3000000");
    site.wait_for_state(&id, "claimed");
    doomed.process.kill();

    site.ok(&["serve", "--until-idle"]);
    let job = site.job(&id);
    assert_eq!(
        (job["state"].as_str(), &job["attempts"], causes(&job)),
        (Some("done"), &2.into(), vec!["lease-expired"])
    );
}

#[test]
fn a_frozen_daemon_stops_its_guest_and_changes_nothing_when_it_thaws() {
    let site = Site::new();
    site.deploy_puppet("work", &["--timeout", "1h"]);
    let frozen = site.serve(&["--lease", "1s", "--concurrency", "1"]);
    let id = site.enqueue("work", "sleep-once 3000000");
    site.wait_for_state(&id, "claimed");
    frozen.process.signal(Signal::STOP);
    site.ok(&["serve", "--until-idle"]);
    let done = site.job(&id);

    frozen.process.signal(Signal::CONT);
    assert_eq!(site.ok(&["enqueue", "work", "its one slot is free", "--wait"]), "its one slot is free");
    assert_eq!((site.job(&id), site.count("work", "done")), (done, 2));
    site.ok(&["check"]);
}

#[test]
fn deleting_a_queue_stops_its_running_jobs() {
    let site = Site::new();
    site.deploy_puppet("work", &["--timeout", "1h"]);
    let _daemon = site.serve(&["--lease", "1s", "--concurrency", "1"]);
    site.wait_for_state(&site.enqueue("work", "spin"), "claimed");
    assert_eq!(site.ok(&["queue", "delete", "work"]), "deleted 1 job\n");
    assert_eq!(site.ok(&["enqueue", "work", "next", "--wait"]), "next");
}

#[test]
fn sigterm_lets_jobs_finish_within_the_grace_period_and_gives_back_the_rest() {
    let site = Site::new();
    site.deploy_puppet("work", &["--timeout", "1h"]);
    let ids = ["sleep 2000", "sleep 3000000", "spin"].map(|payload| site.enqueue("work", payload));
    let mut daemon = site.serve(&["--grace", "4s"]);
    site.wait_for_count("work", "claimed", 3);
    daemon.process.signal(Signal::TERM);
    daemon.wait_for_log("waiting for running jobs");
    let late = site.enqueue("work", "too late");
    daemon.finish().ok();

    assert_eq!(site.job(&ids[0])["state"], "done");
    for job in [&ids[1], &ids[2], &late].map(|id| site.job(id)) {
        assert_eq!(
            (job["state"].as_str(), &job["attempts"], causes(&job)),
            (Some("ready"), &0.into(), vec![])
        );
    }
    site.ok(&["check"]);
}

#[test]
fn a_second_signal_cuts_the_grace_period_short() {
    let site = Site::new();
    site.deploy_puppet("work", &["--timeout", "1h"]);
    let mut daemon = site.serve(&["--grace", "1h"]);
    let id = site.enqueue("work", "spin");
    site.wait_for_state(&id, "claimed");
    daemon.process.signal(Signal::INT);
    daemon.wait_for_log("waiting for running jobs");
    daemon.process.signal(Signal::INT);
    daemon.finish().ok();
    assert_eq!(site.job(&id)["state"], "ready");
}

#[test]
fn a_daemon_outlives_a_redis_restart_and_a_script_flush() {
    let mut site = Site::on(Some(Redis::start_with(&["--appendonly", "yes", "--appendfsync", "always"])));
    site.deploy_puppet("work", &[]);
    let daemon = site.serve(&[]);
    let running = site.enqueue("work", "sleep 1000");
    site.wait_for_state(&running, "claimed");

    site.redis.as_mut().unwrap().kill();
    wait_until("/readyz to turn red", || crate::api::get(&daemon, "/readyz", None).0 == 503);
    site.redis.as_mut().unwrap().restart();
    assert_eq!(site.wait_for_state(&running, "done")["attempts"], 1);
    wait_until("/readyz to turn green", || crate::api::get(&daemon, "/readyz", None).0 == 200);

    site.redis().run(&["SCRIPT", "FLUSH"]);
    assert_eq!(site.ok(&["enqueue", "work", "again", "--wait"]), "again");
}

#[test]
fn an_evicting_redis_is_refused_and_one_without_persistence_gets_a_warning() {
    let site = Site::on(Some(Redis::start_with(&["--maxmemory-policy", "allkeys-lru"])));
    assert_contains(&site.refused(&["serve"]), &["allkeys-lru", "noeviction", "--allow-eviction"]);
    let log = site.serve(&["--allow-eviction"]).log();
    assert_contains(&log, &["may delete jobs", "a crash of it loses every job and handler"]);

    let safe = Site::on(Some(Redis::start_with(&["--appendonly", "yes"])));
    assert!(!safe.serve(&[]).log().contains("WARN"));
}

#[test]
fn a_daemon_stops_at_a_format_that_it_does_not_know() {
    let site = Site::new();
    site.enqueue("work", "");
    site.deploy_puppet("slow", &[]);
    let mut running = site.serve(&[]);
    site.wait_for_state(&site.enqueue("slow", "sleep 2000"), "claimed");
    site.redis().run(&["SET", &site.redis().keys("*:format")[0], "3"]);
    let changes = site.redis().info("rdb_changes_since_last_save");

    for refusal in [running.finish().refused(), site.refused(&["serve"]), site.refused(&["enqueue", "work"])]
    {
        assert_contains(&refusal, &["format 3", "upgrade jobcell"]);
    }
    assert_eq!(site.redis().info("rdb_changes_since_last_save"), changes);
}

#[test]
fn a_guest_can_neither_forge_a_log_line_nor_drive_the_terminal() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1"]);
    let attack = "x\"\n1999-01-01T00:00:00Z ERROR forged\r\x1b[2J\u{9b}2J";
    let is_tame = |text: &str| {
        !text.contains(['\x1b', '\r', '\u{9b}']) && !text.lines().any(|line| line.starts_with("1999"))
    };

    for format in ["text", "json"] {
        let ids =
            ["print", "panic", "retry"].map(|command| site.enqueue("work", &format!("{command} {attack}")));
        let log = site.run(&["serve", "--until-idle", "--log-format", format]).stderr;
        assert!(is_tame(&log) && log.matches("forged").count() >= 3, "{log}");
        if format == "json" {
            assert!(
                log.lines()
                    .all(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["level"] != "ERROR")
            );
        }
        for id in &ids {
            for shown in [site.ok(&["job", id]), site.ok(&["job", id, "--json"])] {
                assert!(is_tame(&shown) && shown.contains("forged"), "{shown}");
            }
        }
        assert_eq!(site.job(&ids[2])["failures"][0]["message"], attack);
    }
    assert!(is_tame(&site.ok(&["jobs", "--type", "work", "--state", "abandoned"])));
}
